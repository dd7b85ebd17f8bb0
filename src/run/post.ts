/** Putting work on the board, and waiting for a worker's result. */
import { clip, summarizeError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { describeFaults, validate } from "../lib/schema.ts";
import type { PostOptions } from "../skill/post.ts";
import { isSchema, SCHEMA_HINT, shapeOf } from "../skill/shape.ts";
import { QUEUE_HINT, QUEUE_NAME } from "../store/board.ts";
import { isKind } from "./journal.ts";
import { never } from "./pass.ts";
import { type Call, claim, mayWait, type Replay, recordable, withinLimit } from "./replay.ts";

const DEFAULT_CLAIMS = 5;
const MAX_CLAIMS = 100;

export async function post(replay: Replay, call: Call, options: PostOptions): Promise<unknown> {
  const { pass, journal } = replay;
  const claimed = claim(replay, call, ["posted", "lapsed", "submitted"]);
  if (!claimed || !mayWait(replay, claimed)) return never();
  const { key, label, named, found } = claimed;
  const mistake = mistakeIn(options);
  if (mistake) return pass.misuse(`${label}, ${mistake}.`);
  const { queue, input, output, claims = DEFAULT_CLAIMS } = options;

  if (isKind(found, "submitted")) {
    // The shard checked the JSON Schema, which cannot say all that the author's schema does.
    const given = await journal.read(found);
    const parsed = await pass.busy(() => validate(output, given, "output"));
    if (!parsed.faults) {
      await journal.turn(found);
      return parsed.value;
    }
    const reason = clip(describeFaults(parsed.faults));
    await journal.append(key, { ...found.entry, kind: "lapsed", cause: "refused", reason });
  }

  const history = isKind(found, "posted") ? [found] : journal.entries.filter((e) => e.key === key);
  let posted = history.find((entry) => isKind(entry, "posted"));
  if (!posted) {
    const outputSchema = jsonSchemaOf(options);
    if (typeof outputSchema === "string") return pass.misuse(`${label}, ${outputSchema}.`);
    if (!withinLimit(replay, "steps")) return never();
    const value = await recordable(replay, claimed, "item", { input: input ?? null, outputSchema });
    posted = await journal.append(key, { kind: "posted", ...named, queue, claims }, value);
  }

  const lapses = history.filter((entry) => isKind(entry, "lapsed"));
  const last = lapses.at(-1);
  if (last && lapses.length >= posted.entry.claims) {
    await journal.turn(last);
    throw new Error(`${label} has used all its claims. The last: ${last.entry.reason}`);
  }
  const { kind: _, attempt: __, ...item } = posted.entry;
  const place = { key, seq: posted.seq, since: posted.at };
  return pass.wait({ kind: "board", ...place, ...item, lapses: lapses.length });
}

function mistakeIn(options: Partial<PostOptions> | undefined): string | undefined {
  const { queue, output, claims = DEFAULT_CLAIMS } = options ?? {};
  if (typeof queue !== "string" || !QUEUE_NAME.test(queue)) return `queue: ${QUEUE_HINT}`;
  if (!isSchema(output)) return `output: ${SCHEMA_HINT}`;
  if (Number.isInteger(claims) && claims >= 1 && claims <= MAX_CLAIMS) return undefined;
  return `claims: expected a whole number from 1 to ${MAX_CLAIMS}`;
}

function jsonSchemaOf({ output }: PostOptions): JsonObject | string {
  try {
    return shapeOf(output, "input").jsonSchema;
  } catch (error) {
    return `output: the worker needs its JSON Schema: ${summarizeError(error).message}`;
  }
}
