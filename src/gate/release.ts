/** The last step of the gate: a verified result becomes an artifact, with its receipt. */
import type { Keyring } from "../keys/keyring.ts";
import { signJwt } from "../keys/sign.ts";
import { digest } from "../lib/digest.ts";
import type { JsonObject } from "../lib/json.ts";
import { digestAnswers } from "../protocol/parts.ts";
import { RECEIPT_TYPE, type Receipt } from "../protocol/receipt.ts";
import { type Artifact, EXTENSION } from "../protocol/types.ts";
import type { SkillDefinition } from "../skill/types.ts";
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
}

/** The artifact to release, or nothing if the skill gave neither output nor attachments. */
export async function release(
  result: Verified,
  handoff: Handoff,
  keyring: Keyring,
): Promise<Artifact | undefined> {
  const { skill, answerDigests, accept } = handoff;
  if (handoff.approvals < result.approvers) throw new Error("The result lacks its approvals.");
  if (result.parts.length === 0) return undefined;
  const claims: Receipt = {
    iss: handoff.origin,
    aud: handoff.partnerId,
    sub: handoff.taskId,
    iat: Math.floor(Date.now() / 1000),
    skill: skill.id,
    skillVersion: skill.version,
    checks: Object.keys(skill.checks),
    attempts: handoff.attempts,
    approvals: handoff.approvals,
    inputDigest: handoff.inputDigest,
    outputDigest: result.digest,
    ...(answerDigests.length > 0 && { answersDigest: await digestAnswers(answerDigests) }),
    ...(accept && { acceptDigest: await digest(accept) }),
  };
  return {
    artifactId: `${handoff.taskId}-result`,
    name: "result",
    parts: [...result.parts],
    metadata: { [EXTENSION]: { receipt: await signJwt(keyring, RECEIPT_TYPE, claims) } },
  };
}
