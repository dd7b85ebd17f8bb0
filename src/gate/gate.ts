/**
 * The gate. Nothing else can make a `Verified`, and only a `Verified` can be released.
 * It judges a candidate and never repairs one.
 */

import { digest as digestJson } from "../lib/digest.ts";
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
import { optionsOf } from "../skill/check.ts";
import type { Partner } from "../skill/context.ts";
import { GATE_CHECKS } from "../skill/define.ts";
import { type Download, filesOf, isFilePart, mediaTypeOf } from "../skill/files.ts";
import { besides, readRequest, type SkillRequest } from "../skill/request.ts";
import type { SkillDefinition } from "../skill/types.ts";
import type { Candidate } from "../store/entries.ts";
import { doubtsIn, type Finding, problemsIn } from "../store/verdicts.ts";
import { meetsAcceptance } from "./acceptance.ts";
import { finding, type Ledger, type NoVerdict, type Trial, tryCheck } from "./check.ts";
import type { ContextMaker } from "./reading.ts";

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
  /** The version of the contract that took the message. */
  inputVersion?: number | undefined;
  /** The input that `fromText` made of the message. */
  derivedInput?: Json | undefined;
  download: Download;
  signal: AbortSignal;
  attempt?: number;
  /** Without one, a `once` check runs every time and spend is not counted. */
  ledger?: Ledger;
  /** Wraps each check, which may call out. */
  calling?<T>(work: () => Promise<T>): Promise<T>;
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
  kind: "verified";
  parts: readonly Part[];
  /** How many operators must approve before it may leave. A doubt makes that one at least. */
  approvers: number;
}

/** "undecided" says that nothing refused the candidate, and that a check has yet to answer. */
export type Verdict =
  Verified | (Examined & { kind: "refused" }) | (Examined & NoVerdict & { kind: "undecided" });

/** Judges what `run` returned, or an operator supplied. The output is parsed here, once. */
export async function examine(subject: Case, draft: Candidate): Promise<Verdict> {
  const parsed = await parseOutput(subject.skill, draft.output);
  if (typeof parsed === "string") return refuse(draft, parsed);
  const output = copyJson(parsed.output);
  const isChanged = output !== draft.output && encode(output) !== encode(draft.output);
  return judge(subject, { ...draft, output, ...(isChanged && { unparsed: draft.output }) }, false);
}

/**
 * Judges a kept candidate by today's schema and checks, leaving its content as it is. People may
 * have approved it, so a check that throws leaves it undecided.
 */
export async function reexamine(subject: Case, candidate: Candidate): Promise<Verdict> {
  const returned = "unparsed" in candidate ? candidate.unparsed : candidate.output;
  const parsed = await parseOutput(subject.skill, returned);
  if (typeof parsed === "string") return refuse(candidate, parsed);
  if ((parsed.output === undefined) !== (candidate.output === undefined)) {
    return refuse(candidate, "output: the skill's schema has changed since this result was made");
  }
  return judge(subject, candidate, true);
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

function refuse(candidate: Candidate, detail: string): Verdict {
  const digest = digestParts(partsOf(candidate));
  const findings = [finding(GATE_CHECKS.schema, detail)];
  return { kind: "refused", candidate, digest, findings };
}

async function judge(subject: Case, candidate: Candidate, isKept: boolean): Promise<Verdict> {
  const { skill, ledger, signal, attempt = 1, calling = (work) => work() } = subject;
  deepFreeze(candidate);
  const parts = deepFreeze(partsOf(candidate));
  const digest = digestParts(parts);
  const context = await contextFor(subject, candidate);
  const identity = (): string => digestJson([digest, candidate.answers]);
  const trial: Trial = { attempt, digest, identity, isKept, ledger, signal, context };

  const checks = Object.entries(skill.checks);
  const plain = checks.filter(([, check]) => !optionsOf(check).once);
  const results = [
    finding(GATE_CHECKS.schema, true),
    ...(await Promise.all(
      plain.map(([name, check]) => calling(() => tryCheck(name, check, trial))),
    )),
    ...callersFindings(subject, candidate),
  ];
  // In turn, so that none is paid for once the candidate is lost or has to wait.
  for (const [name, check] of checks.filter(([, one]) => optionsOf(one).once)) {
    if (results.some((result) => "error" in result || !(result.passed || result.effect))) break;
    results.push(await calling(() => tryCheck(name, check, trial)));
  }

  const findings = results.filter((result) => "passed" in result);
  const examined = { candidate, findings, digest };
  if (problemsIn(findings).length > 0) return { ...examined, kind: "refused" };
  const [silent] = results
    .filter((result) => "error" in result)
    .sort((a, b) => (b.after ?? 0) - (a.after ?? 0));
  if (silent) return { ...examined, ...silent, kind: "undecided" };
  const approvers = Math.max(await approversFor(skill, context), doubtsIn(findings).length && 1);
  // The one place where the brand is given.
  return { ...examined, kind: "verified", parts, approvers } as unknown as Verified;
}

function callersFindings({ accept, outputModes }: Case, candidate: Candidate): Finding[] {
  const findings: Finding[] = [];
  if (accept) {
    findings.push(finding(GATE_CHECKS.accept, meetsAcceptance(accept, candidate.output ?? null)));
  }
  if (outputModes && candidate.attachments.length > 0) {
    findings.push(finding(GATE_CHECKS.outputModes, fitsModes(outputModes, candidate.attachments)));
  }
  return findings;
}

/** The request is read afresh, so that nothing `run` did to its own copy shows here. */
async function contextFor(subject: Case, candidate: Candidate): Promise<ContextMaker> {
  const { input, text, files } = await requestOf(subject);
  deepFreeze(input);
  return (watch) => {
    const download = watch(subject.download);
    return {
      input,
      text,
      files: filesOf(files, download),
      answers: candidate.answers,
      output: candidate.output,
      attachments: filesOf(candidate.attachments, download),
      partner: subject.partner,
      env: subject.env,
      signal: subject.signal,
    };
  };
}

export async function requestOf(
  subject: Pick<Case, "skill" | "message" | "inputVersion" | "derivedInput">,
): Promise<SkillRequest> {
  const { skill, message, inputVersion, derivedInput } = subject;
  if (derivedInput === undefined) return readRequest(skill, message, inputVersion);
  const { input } = await readRequest(skill, { ...message, parts: [{ data: derivedInput }] });
  return { input, ...besides(skill, message.parts) };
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

async function approversFor({ approval }: SkillDefinition, context: ContextMaker): Promise<number> {
  if (!approval) return 0;
  try {
    return (await approval.when(Object.freeze(context((download) => download)))) === false
      ? 0
      : approval.approvers;
  } catch {
    // When in doubt, people decide.
    return approval.approvers;
  }
}
