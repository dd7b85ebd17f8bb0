/** What a caller says about its task in `metadata`, on the message or else on the request. */

import { admitAcceptance } from "../../gate/acceptance.ts";
import { digest } from "../../lib/digest.ts";
import type { JsonObject } from "../../lib/json.ts";
import { invalidField } from "../../protocol/errors.ts";
import { fields, integer, text, timestamp } from "../../protocol/fields.ts";
import { json } from "../../protocol/requests.ts";
import { EXTENSION, type SendMessageRequest } from "../../protocol/types.ts";
import { parseWith } from "../../protocol/validate.ts";
import { MAX_HOPS } from "../../run/delegation/prepare.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import type { Sender } from "../../store/entries.ts";
import type { Terms } from "../../store/shard/tasks.ts";
import type { Submission } from "../api.ts";

export const CONDITIONS = `metadata["${EXTENSION}"]`;

export interface Conditions {
  skillId?: string | undefined;
  skillVersion?: number | undefined;
  accept?: JsonObject | undefined;
  acceptEach?: JsonObject | undefined;
  deadline?: number | undefined;
  hops?: number | undefined;
  questionId?: string | undefined;
}

/** A message with what has been worked out from it. */
export interface Arrival extends Submission {
  conditions: Conditions;
  conditionsDigest: string | null;
  sender: Sender;
  /** What it weighs, if it is large. */
  bytes: number | undefined;
}

const ours = fields({
  skillVersion: integer(0).optional(),
  accept: json.optional(),
  acceptEach: json.optional(),
  deadline: timestamp.transform(Date.parse).optional(),
  hops: integer(0)
    .refine((hops) => hops <= MAX_HOPS, `this work has been handed on more than ${MAX_HOPS} times`)
    .optional(),
  questionId: text.optional(),
});

export function readConditions({ message, metadata }: SendMessageRequest): Conditions {
  const skillId = message.metadata?.skillId || metadata?.skillId || undefined;
  if (skillId !== undefined && typeof skillId !== "string") {
    throw invalidField("metadata.skillId", "expected a skill's id, as a string");
  }
  const [outer, inner] = [metadata, message.metadata].map((one) =>
    one?.[EXTENSION] ? parseWith(ours, one[EXTENSION], CONDITIONS) : undefined,
  );
  const { accept, acceptEach, ...rest } = { ...outer, ...inner };
  return {
    skillId,
    ...rest,
    accept: accept === undefined ? undefined : admitAcceptance(accept, `${CONDITIONS}.accept`),
    acceptEach:
      acceptEach === undefined
        ? undefined
        : admitAcceptance(acceptEach, `${CONDITIONS}.acceptEach`),
  };
}

/** Throws unless the caller's conditions are of the kind that the skill takes. */
export function batchTerms(
  { id, batch }: SkillDefinition,
  { accept, acceptEach }: Conditions,
): Pick<Terms, "isBatch" | "acceptEach"> {
  if (batch && accept) {
    const why =
      "would withhold a whole batch for one item; send it as acceptEach, for each item's result";
    throw invalidField(`${CONDITIONS}.accept`, why);
  }
  if (!batch && acceptEach) {
    throw invalidField(
      `${CONDITIONS}.acceptEach`,
      `the skill "${id}" is no batch; send it as accept`,
    );
  }
  return batch ? { isBatch: true, acceptEach } : {};
}

/** A deadline, or the caller's if that is sooner. */
export function shortened(deadline: number, conditions: Conditions): number {
  if (conditions.deadline === undefined) return deadline;
  if (conditions.deadline > Date.now()) return Math.min(deadline, conditions.deadline);
  throw invalidField(`${CONDITIONS}.deadline`, "has already passed");
}

/** What a retry must repeat, besides its parts, task, context and skill. */
export function digestConditions(conditions: Conditions): string | null {
  const { accept, acceptEach, deadline, questionId, skillVersion } = conditions;
  if ((accept ?? acceptEach ?? deadline ?? questionId ?? skillVersion) === undefined) return null;
  return digest({ accept, acceptEach, deadline, questionId, skillVersion });
}
