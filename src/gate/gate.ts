/**
 * The gate. Nothing else can make a `Verified`, and only a `Verified` can be released.
 * It judges a candidate and never repairs one.
 */
import {
  copyJson,
  deepFreeze,
  encode,
  type Json,
  type JsonObject,
  whyNotJson,
} from "../lib/json.ts";
import { covers } from "../lib/media-type.ts";
import { describeFaults, validate } from "../lib/schema.ts";
import { digestParts } from "../protocol/parts.ts";
import type { Message, Part } from "../protocol/types.ts";
import type { Partner } from "../skill/context.ts";
import { GATE_CHECKS } from "../skill/define.ts";
import { type Download, filesOf, isFilePart, mediaTypeOf } from "../skill/files.ts";
import { readRequest } from "../skill/request.ts";
import type { CheckContext, SkillDefinition } from "../skill/types.ts";
import type { Candidate, Finding } from "../store/entries.ts";
import { meetsAcceptance } from "./acceptance.ts";
import { finding, runCheck } from "./check.ts";

/** What a candidate is judged against. */
export interface Case {
  skill: SkillDefinition;
  message: Message;
  partner: Partner;
  env: Cloudflare.Env;
  /** The caller's acceptance condition. */
  accept?: JsonObject | undefined;
  /** The caller's `acceptedOutputModes`. */
  outputModes?: string[] | undefined;
  download: Download;
  signal: AbortSignal;
}

interface Examined {
  candidate: Candidate;
  /** Of the parts that would leave. */
  digest: string;
  findings: Finding[];
}

declare const verified: unique symbol;

export interface Verified extends Examined {
  readonly [verified]: true;
  passed: true;
  parts: readonly Part[];
  /** How many operators must approve before it may leave. */
  approvers: number;
}

export type Verdict = Verified | (Examined & { passed: false });

/** Judges what `run` returned, or an operator supplied. The output is parsed here, once. */
export async function examine(subject: Case, draft: Candidate): Promise<Verdict> {
  const parsed = await parseOutput(subject.skill, draft.output);
  if (typeof parsed === "string") return refuse(draft, parsed);
  const output = copyJson(parsed.output);
  const isChanged = output !== draft.output && encode(output) !== encode(draft.output);
  return judge(subject, { ...draft, output, ...(isChanged && { unparsed: draft.output }) });
}

/** Judges a kept candidate by today's schema and checks, leaving its content as it is. */
export async function reexamine(subject: Case, candidate: Candidate): Promise<Verdict> {
  const returned = "unparsed" in candidate ? candidate.unparsed : candidate.output;
  const parsed = await parseOutput(subject.skill, returned);
  if (typeof parsed === "string") return refuse(candidate, parsed);
  if ((parsed.output === undefined) !== (candidate.output === undefined)) {
    return refuse(candidate, "output: the skill's schema has changed since this result was made");
  }
  return judge(subject, candidate);
}

/** The parsed output, or what is wrong with it. */
async function parseOutput(
  { output: shape }: SkillDefinition,
  output: Json | undefined,
): Promise<{ output: Json | undefined } | string> {
  if (!shape) return { output: undefined };
  const result = await validate(shape.schema, copyJson(output), "output");
  if (result.faults) return describeFaults(result.faults);
  if (result.value === null) return "output: null cannot be a whole A2A data part";
  if (result.value === undefined) return { output: undefined };
  // What passes this is JSON.
  return whyNotJson(result.value, "output") ?? { output: result.value as Json };
}

async function refuse(candidate: Candidate, detail: string): Promise<Verdict> {
  const digest = await digestParts(partsOf(candidate));
  return { passed: false, candidate, digest, findings: [finding(GATE_CHECKS.schema, detail)] };
}

async function judge(subject: Case, candidate: Candidate): Promise<Verdict> {
  const { skill, accept, outputModes } = subject;
  deepFreeze(candidate);
  const context = await contextFor(subject, candidate);
  const findings = [
    finding(GATE_CHECKS.schema, true),
    ...(await Promise.all(
      Object.entries(skill.checks).map(([name, check]) => runCheck(name, check, context)),
    )),
  ];
  if (accept) {
    findings.push(finding(GATE_CHECKS.accept, meetsAcceptance(accept, candidate.output ?? null)));
  }
  if (outputModes && candidate.attachments.length > 0) {
    findings.push(finding(GATE_CHECKS.outputModes, fitsModes(outputModes, candidate.attachments)));
  }

  const parts = deepFreeze(partsOf(candidate));
  const examined = { candidate, findings, digest: await digestParts(parts) };
  if (findings.some(({ passed }) => !passed)) return { ...examined, passed: false };
  const approvers = await approversFor(skill, context);
  // The one place where the brand is given.
  return { ...examined, passed: true, parts, approvers } as unknown as Verified;
}

/** The request is read afresh, so that nothing `run` did to its own copy shows here. */
async function contextFor(subject: Case, candidate: Candidate): Promise<CheckContext> {
  const { input, text, files } = await readRequest(subject.skill, subject.message);
  return Object.freeze({
    input: deepFreeze(input),
    text,
    files: filesOf(files, subject.download),
    answers: candidate.answers,
    output: candidate.output,
    attachments: filesOf(candidate.attachments, subject.download),
    partner: subject.partner,
    env: subject.env,
    signal: subject.signal,
  });
}

/** The result first, then the attachments. */
function partsOf({ output, attachments }: Candidate): Part[] {
  if (output === undefined) return [...attachments];
  return [typeof output === "string" ? { text: output } : { data: output }, ...attachments];
}

function fitsModes(modes: string[], attachments: Part[]): true | string {
  const types = attachments.filter(isFilePart).map(mediaTypeOf);
  const unwanted = types.filter((type) => !covers(modes, type));
  return (
    unwanted.length === 0 || `The caller takes ${modes.join(", ")}, not ${unwanted.join(", ")}.`
  );
}

async function approversFor({ approval }: SkillDefinition, context: CheckContext): Promise<number> {
  if (!approval) return 0;
  try {
    return (await approval.when(context)) === false ? 0 : approval.approvers;
  } catch {
    // When in doubt, people decide.
    return approval.approvers;
  }
}
