/** The last step of the gate: a verified result becomes an artifact, with its receipt. */
import type { Keyring } from "../keys/keyring.ts";
import { signJwt } from "../keys/sign.ts";
import { digest } from "../lib/digest.ts";
import { type Encoded, encode, type Json, type JsonObject } from "../lib/json.ts";
import { digestAnswers, digestParts } from "../protocol/parts.ts";
import { RECEIPT_TYPE, type Receipt } from "../protocol/receipt.ts";
import { type Artifact, EXTENSION } from "../protocol/types.ts";
import { partsToRelease, type ResultAsText } from "../skill/result-parts.ts";
import type { SkillDefinition } from "../skill/types.ts";
import { findingsWith } from "../store/verdicts.ts";
import type { Verified } from "./gate.ts";

/** The handoff that a receipt speaks of. */
export interface Handoff {
  skill: SkillDefinition;
  origin: string;
  partnerId: string;
  taskId: string;
  attempts: number;
  approvals: number;
  inputDigest: string;
  /** Of each answer's parts, in order. */
  answerDigests: string[];
  accept: JsonObject | undefined;
  resultAsText?: ResultAsText | undefined;
  agentVersion?: string | undefined;
  /** The input that `fromText` made of the message. */
  derivedInput?: Json | undefined;
  /** The request's files that were fetched by URL. */
  inputFiles?: Receipt["inputFiles"];
}

/** The artifact to release, or nothing if the skill gave neither output nor attachments. */
export async function release(
  result: Verified,
  handoff: Handoff,
  keyring: Keyring,
): Promise<Artifact | undefined> {
  const { skill, answerDigests, accept, agentVersion, derivedInput, inputFiles } = handoff;
  if (handoff.approvals < result.approvers) throw new Error("The result lacks its approvals.");
  if (result.parts.length === 0) return undefined;
  const parts = partsToRelease(result.parts, handoff.resultAsText);
  const claims: Receipt = {
    iss: handoff.origin,
    aud: handoff.partnerId,
    sub: handoff.taskId,
    iat: Math.floor(Date.now() / 1000),
    skill: skill.id,
    skillVersion: skill.version,
    ...(agentVersion !== undefined && { agentVersion }),
    ...verdictClaims(skill, result),
    attempts: handoff.attempts,
    approvals: handoff.approvals,
    inputDigest: handoff.inputDigest,
    ...(derivedInput !== undefined && { derivedInputDigest: digest(derivedInput) }),
    ...(inputFiles?.length && { inputFiles }),
    outputDigest: handoff.resultAsText ? digestParts(parts) : result.digest,
    ...(answerDigests.length > 0 && { answersDigest: digestAnswers(answerDigests) }),
    ...(accept && { acceptDigest: digest(accept) }),
  };
  const receipt = await signJwt(keyring, RECEIPT_TYPE, claims);
  const isJsonText = handoff.resultAsText === "only" && result.parts.some((part) => "data" in part);
  return {
    artifactId: `${handoff.taskId}-result`,
    name: "result",
    parts,
    metadata: { [EXTENSION]: { receipt, ...(isJsonText && { jsonText: true }) } },
  };
}

function verdictClaims(
  skill: SkillDefinition,
  { findings }: Verified,
): Pick<Receipt, "checks" | "reviewed" | "warned" | "unread"> {
  const passed = new Set(findings.filter((one) => one.passed).map(({ check }) => check));
  const reviewed = findingsWith(findings, "review").map(({ check }) => check);
  const warned = findingsWith(findings, "warn").map(({ check }) => check);
  const unread = findings.flatMap(({ check, unread = [] }) =>
    unread.map((file) => ({ check, ...file })),
  );
  return {
    checks: Object.keys(skill.checks).filter((name) => passed.has(name)),
    ...(reviewed.length > 0 && { reviewed }),
    ...(warned.length > 0 && { warned }),
    ...(unread.length > 0 && { unread }),
  };
}

/** What the checks saw that the artifact and the request do not hold. A backtest reads it. */
export function releasedValue({
  candidate,
}: Verified): Encoded<{ answers: JsonObject }> | undefined {
  const { answers } = candidate;
  return Object.keys(answers).length > 0 ? encode({ answers }) : undefined;
}
