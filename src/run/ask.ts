import type { Duration } from "../lib/duration.ts";
import { summarizeError } from "../lib/errors.ts";
import { copyJson, deepFreeze, type Json, whyNotJson } from "../lib/json.ts";
import { describeFaults, validate } from "../lib/schema.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Message } from "../protocol/types.ts";
import type { Prompt, Schema } from "../skill/context.ts";
import { readAnswer } from "../skill/request.ts";
import { isSchema, SCHEMA_HINT, shapeOf } from "../skill/shape.ts";
import type { Shape } from "../skill/types.ts";
import type { Question } from "../store/entries.ts";
import { isKind } from "./journal.ts";
import { never } from "./pass.ts";
import { type Call, mayWait, type Replay, recordable, takeName, withinLimit } from "./replay.ts";
import { awaitEntry, expiryOf, hasText, withdrawalTurn } from "./waits.ts";

/** Puts the question until the author's schema takes an answer, or its time is up. */
export async function ask(
  replay: Replay,
  call: Call,
  prompt: Prompt & { answer?: Schema; within?: Duration },
): Promise<unknown> {
  const { pass, journal } = replay;
  const taken = takeName(replay, call, ["question", "answer", "withdrawn"]);
  if (!taken || !mayWait(replay, taken)) return never();
  const { key, label, named } = taken;
  if (!hasText(prompt)) return pass.misuse(`${label} needs its question as { text }.`);
  const shape = askedShape(prompt.answer);
  if (typeof shape === "string") return pass.misuse(`${label}, answer: ${shape}.`);
  // Asking again gives no more time.
  const [first] = journal.history(key);
  const expiry = isKind(first, "question") ? first.entry : expiryOf(replay, taken, prompt.within);
  if (!expiry) return never();
  const { expiresAt } = expiry;

  for (let line = taken.found; ; ) {
    if (isKind(line, "withdrawn")) return withdrawalTurn(replay, taken);
    let refused: string | undefined;
    if (isKind(line, "answer")) {
      const message = deepFreeze(await pass.read<Message>(line));
      const answer = await pass.prepare(() => parseAnswer(message, shape));
      if (typeof answer !== "string") {
        await pass.turn(line);
        replay.messages.push(message);
        replay.answers = { ...replay.answers, [named.name]: answer.forChecks };
        return answer.value;
      }
      refused = answer;
    }

    let open = isKind(line, "question") ? line : undefined;
    if (!open) {
      if (!pass.isOpen || !withinLimit(replay, "questions")) return never();
      const question: Question = {
        text: prompt.text,
        data: prompt.data ?? undefined,
        schema: shape?.jsonSchema,
      };
      const value = await recordable(replay, taken, "question", question);
      open = await pass.append(key, { kind: "question", ...named, refused, expiresAt }, value);
    }
    const repeated = open.entry.refused !== undefined;
    const wait = { key, seq: open.seq, since: open.at, ...named, repeated, expiresAt };
    line = await awaitEntry(replay, taken, { kind: "question", ...wait }, open);
  }
}

/** The shape of what somebody outside is asked for, or what is wrong with its schema. */
export function askedShape(schema: unknown): Shape | string | undefined {
  if (schema === undefined) return undefined;
  if (!isSchema(schema)) return SCHEMA_HINT;
  try {
    return shapeOf(schema, "input");
  } catch (error) {
    return `the partner needs its JSON Schema: ${summarizeError(error).message}`;
  }
}

/** The answer, with a copy that `run` cannot reach, or what is wrong with it. */
async function parseAnswer(
  message: Message,
  shape: Shape | undefined,
): Promise<{ value: unknown; forChecks: Json } | string> {
  let given: Json;
  try {
    given = readAnswer(message, shape?.jsonSchema).content;
  } catch (error) {
    // A deploy has changed what kind of answer is wanted.
    if (error instanceof ApiError) return error.message;
    throw error;
  }
  if (!shape) return { value: given, forChecks: given };
  const parsed = await validate(shape.schema, copyJson(given), "answer");
  if (parsed.faults) return describeFaults(parsed.faults);
  const isJson = whyNotJson(parsed.value, "answer") === undefined;
  return {
    value: parsed.value,
    forChecks: isJson ? JSON.parse(JSON.stringify(parsed.value)) : given,
  };
}
