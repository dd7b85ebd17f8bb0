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
import { type Call, claim, mayWait, type Replay, recordable, withinLimit } from "./replay.ts";

/** Returns the recorded answer if the author's schema takes it, or else puts the question. */
export async function ask(
  replay: Replay,
  call: Call,
  prompt: Prompt & { answer?: Schema },
): Promise<unknown> {
  const { pass, journal } = replay;
  const claimed = claim(replay, call, ["question", "answer"]);
  if (!claimed || !mayWait(replay, claimed)) return never();
  const { key, label, named, found } = claimed;
  if (!hasText(prompt)) return pass.misuse(`${label} needs its question as { text }.`);
  const shape = prompt.answer === undefined ? undefined : answerShape(prompt.answer);
  if (typeof shape === "string") return pass.misuse(`${label}, answer: ${shape}.`);

  let refused: string | undefined;
  if (isKind(found, "answer")) {
    const message = deepFreeze(await journal.read<Message>(found));
    const answer = await pass.busy(() => parseAnswer(message, shape));
    if (typeof answer !== "string") {
      await journal.turn(found);
      replay.messages.push(message);
      replay.answers = { ...replay.answers, [named.name]: answer.forChecks };
      return answer.value;
    }
    refused = answer;
  }

  let open = isKind(found, "question") ? found : undefined;
  if (!open) {
    if (!withinLimit(replay, "questions")) return never();
    const question: Question = {
      text: prompt.text,
      data: prompt.data ?? undefined,
      schema: shape?.jsonSchema,
    };
    const value = await recordable(replay, claimed, "question", question);
    open = await journal.append(key, { kind: "question", ...named, refused }, value);
  }
  const repeated = open.entry.refused !== undefined;
  return pass.wait({ kind: "question", key, seq: open.seq, since: open.at, ...named, repeated });
}

export function hasText(prompt: { text: string }): boolean {
  return typeof prompt?.text === "string" && prompt.text.trim() !== "";
}

function answerShape(schema: unknown): Shape | string {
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
