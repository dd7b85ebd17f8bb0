/** A batch's items, as its pass reaches them. The shard runs them, and the pass only waits. */
import { byteLength } from "../lib/bytes.ts";
import { clip } from "../lib/errors.ts";
import { encode, type Json, whyNotJson } from "../lib/json.ts";
import { LIMITS } from "../lib/limits.ts";
import { outageOf } from "../lib/outage.ts";
import { ApiError } from "../protocol/errors.ts";
import { weigh } from "../protocol/in-flight.ts";
import { digestParts } from "../protocol/parts.ts";
import type { Message } from "../protocol/types.ts";
import {
  type BatchPlan,
  type Items,
  itemParts,
  MAX_FAILURE_LENGTH,
  type Tally,
} from "../skill/batch-plan.ts";
import { MAX_CONTENT_BYTES } from "../skill/files.ts";
import { referenceOf } from "../skill/reference.ts";
import { fitOf } from "../skill/request.ts";
import type { SkillDefinition } from "../skill/types.ts";
import type { ItemRequest, Stage } from "../store/batch.ts";
import { weightOf } from "./attach.ts";
import { isKind } from "./journal.ts";
import { MAX_VALUE_BYTES, type Replay } from "./replay.ts";

const FIRST = "task#items/1";
const REST = "task#items/2";

export function itemsIn(replay: Replay, plan: BatchPlan<SkillDefinition>): Items {
  const { job, pass, journal } = replay;
  const { item: skill, parallel, pilot, maxFailures } = plan;

  async function ended(key: string): Promise<Tally> {
    for (let line = journal.get(key); line; line = journal.get(key)) {
      if (isKind(line, "items-ended")) {
        await pass.turn(line);
        return line.entry;
      }
      await pass.wait({ kind: "items", key, seq: line.seq, since: line.at }, line);
    }
    return pass.fail(new Error("The batch's stage is missing from the record."));
  }

  return {
    async begin(inputs) {
      if (journal.get(FIRST)) return ended(FIRST);
      const requests = await pass.busy(async () => {
        const read: ItemRequest[] = [];
        for (const input of inputs) read.push(await readItem(skill, input));
        return read;
      });
      const total = requests.length;
      const valid = requests.flatMap(({ invalid }, position) => (invalid ? [] : position));
      const upTo = pilot > 0 && pilot < valid.length ? (valid[pilot - 1] ?? 0) + 1 : total;
      const stage: Stage = { skill: skill.id, total, upTo, parallel, maxFailures };
      await pass.append(FIRST, { kind: "items", ...stage }, encode(requests));
      return ended(FIRST);
    },
    async finish(proceed) {
      const [first] = journal.history(FIRST);
      if (!journal.get(REST) && isKind(first, "items")) {
        const skips = proceed ? undefined : true;
        await pass.append(REST, { ...first.entry, upTo: first.entry.total, skips });
      }
      return ended(REST);
    },
    async *read(form) {
      for (let from = 0; ; ) {
        const page = await pass.ask((port) => port.items(from, form));
        if (page.length === 0) return;
        from += page.length;
        yield* page;
      }
    },
    room: () =>
      (MAX_CONTENT_BYTES - weightOf(replay.attachments)) / (job.resultAsText === "also" ? 2 : 1),
  };
}

/** Judges an item as intake would judge a message of its own. */
async function readItem(skill: SkillDefinition, given: unknown): Promise<ItemRequest> {
  const why = whyNotJson(given, "item");
  if (why) return { input: null, invalid: clip(why, MAX_FAILURE_LENGTH) };
  // It has just been found to be JSON.
  const input = given as Json;
  if (input === null) return { input, invalid: "item: null cannot be a whole input" };
  if (byteLength(encode(input)) > MAX_VALUE_BYTES) {
    return { input: null, invalid: "item: is over 1 MiB; send it as a task of its own" };
  }
  const takesText = !skill.input || skill.input.isText || skill.fromText !== undefined;
  const isText = typeof input === "string" && takesText;
  const message: Message = {
    messageId: "item",
    role: "ROLE_USER",
    parts: itemParts({ input, isText }),
  };
  try {
    const fit = await fitOf(skill, message);
    const weight = weigh(input);
    return {
      input,
      isText,
      digest: digestParts(message.parts),
      inputVersion: fit.version,
      ...(fit.form === "prose" ? { fromText: true } : { reference: referenceOf(skill, fit.input) }),
      ...(weight > LIMITS.memory.small && { bytes: weight }),
    };
  } catch (error) {
    if (outageOf(error)) throw error;
    const told = error instanceof ApiError ? error.message : "item: the skill could not read it";
    return { input, invalid: clip(told, MAX_FAILURE_LENGTH) };
  }
}
