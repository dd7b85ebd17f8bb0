/** What a caller says about its task in `metadata`, on the message or else on the request. */
import * as z from "zod";
import { admitAcceptance } from "../gate/acceptance.ts";
import { digest } from "../lib/digest.ts";
import { isObject, type JsonObject } from "../lib/json.ts";
import { invalidField } from "../protocol/errors.ts";
import { isEmptyList } from "../protocol/fields.ts";
import { EXTENSION, type SendMessageRequest } from "../protocol/types.ts";
import { parseWith } from "../protocol/validate.ts";

/** How many agents may hand one piece of work on, so that a circle of them stops. */
export const MAX_HOPS = 8;

export const CONDITIONS = `metadata["${EXTENSION}"]`;

export interface Conditions {
  skillId?: string | undefined;
  accept?: JsonObject | undefined;
  deadline?: number | undefined;
  hops?: number | undefined;
  questionId?: string | undefined;
}

const TIME_HINT = 'expected an RFC 3339 time with its offset, such as "2030-01-31T17:00:00Z"';

const ours = z.object({
  deadline: z
    .string(TIME_HINT)
    .transform((text) => text.toUpperCase().replace(" ", "T"))
    .pipe(z.iso.datetime({ offset: true, error: TIME_HINT }))
    .transform(Date.parse)
    .optional(),
  hops: z
    .int("expected a whole number")
    .min(0)
    .max(MAX_HOPS, `this work has been handed on more than ${MAX_HOPS} times`)
    .optional(),
  questionId: z.string("expected a string").optional(),
});

export function readConditions({ message, metadata }: SendMessageRequest): Conditions {
  const skillId = (message.metadata?.skillId ?? metadata?.skillId ?? "") || undefined;
  if (skillId !== undefined && typeof skillId !== "string") {
    throw invalidField("metadata.skillId", "expected a skill's id, as a string");
  }
  if (!(message.metadata?.[EXTENSION] ?? metadata?.[EXTENSION])) return { skillId };

  const { accept, ...rest } = { ...extensionIn(metadata), ...extensionIn(message.metadata) };
  return {
    skillId,
    ...parseWith(ours, rest, CONDITIONS),
    accept: accept === undefined ? undefined : admitAcceptance(accept, `${CONDITIONS}.accept`),
  };
}

/** Without the nulls and empty strings that typed clients send for what is unset. */
function extensionIn(metadata: JsonObject | undefined): JsonObject {
  const value = metadata?.[EXTENSION] ?? {};
  if (isEmptyList(value)) return {};
  if (!isObject(value)) throw invalidField(CONDITIONS, "expected an object");
  return Object.fromEntries(
    Object.entries(value).filter(([, member]) => member !== null && member !== ""),
  );
}

/** What a retry must repeat, besides its parts, task, context and skill. */
export async function digestConditions(conditions: Conditions): Promise<string | null> {
  const { accept, deadline, questionId } = conditions;
  if ((accept ?? deadline ?? questionId) === undefined) return null;
  return digest({ accept, deadline, questionId });
}
