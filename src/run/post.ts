/** Putting work on the board, and waiting for a worker's result. */
import { clip, summarizeError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { describeFaults, validate } from "../lib/schema.ts";
import type { PostOptions } from "../skill/post.ts";
import { isSchema, SCHEMA_HINT, shapeOf } from "../skill/shape.ts";
import { QUEUE_HINT, QUEUE_NAME } from "../store/board.ts";
import { isKind } from "./journal.ts";
import { never } from "./pass.ts";
import { type Call, mayWait, type Replay, recordable, takeName, withinLimit } from "./replay.ts";

const DEFAULT_CLAIMS = 5;
const MAX_CLAIMS = 100;

export async function post(replay: Replay, call: Call, options: PostOptions): Promise<unknown> {
  const { pass, journal } = replay;
  const taken = takeName(replay, call, ["posted", "lapsed", "submitted"]);
  if (!taken || !mayWait(replay, taken)) return never();
  const { key, label, named } = taken;
  const mistake = mistakeIn(options);
  if (mistake) return pass.misuse(`${label}, ${mistake}.`);
  const { queue, input, output, claims = DEFAULT_CLAIMS } = options;

  let posted = journal.history(key).find((line) => isKind(line, "posted"));
  if (!posted) {
    const outputSchema = jsonSchemaOf(options);
    if (typeof outputSchema === "string") return pass.misuse(`${label}, ${outputSchema}.`);
    if (!withinLimit(replay, "steps")) return never();
    const value = await recordable(replay, taken, "item", { input: input ?? null, outputSchema });
    posted = await pass.append(key, { kind: "posted", ...named, queue, claims }, value);
  }

  for (;;) {
    const line = journal.get(key) ?? posted;
    if (isKind(line, "submitted")) {
      // The shard checked the JSON Schema, which cannot say all that the author's schema does.
      const given = await pass.read(line);
      const parsed = await pass.prepare(() => validate(output, given, "output"));
      if (!parsed.faults) {
        await pass.turn(line);
        return parsed.value;
      }
      const reason = clip(describeFaults(parsed.faults));
      await pass.append(key, { ...line.entry, kind: "lapsed", cause: "refused", reason });
      continue;
    }

    const lapses = journal.history(key).filter((one) => isKind(one, "lapsed")).length;
    if (isKind(line, "lapsed") && lapses >= posted.entry.claims) {
      await pass.turn(line);
      throw new Error(`${label} has used all its claims. The last: ${line.entry.reason}`);
    }
    const { kind: _, attempt: __, ...item } = posted.entry;
    const place = { key, seq: posted.seq, since: posted.at };
    await pass.wait({ kind: "board", ...place, ...item, lapses }, line);
  }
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
