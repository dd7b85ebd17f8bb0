/** `batch()`: a skill that runs another for each of many items, each as a task of its own. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import * as z from "zod";
import { byteLength, KiB, MiB } from "../lib/bytes.ts";
import type { Duration } from "../lib/duration.ts";
import { SetupError } from "../lib/errors.ts";
import { encode, isObject, type Json } from "../lib/json.ts";
import {
  BATCH_PLAN,
  type BatchItem,
  type BatchPlan,
  ITEMS,
  type ItemOutcome,
  type Items,
  MAX_ITEMS,
  type Tally,
} from "./batch-plan.ts";
import { batchInput, batchOutput } from "./batch-schemas.ts";
import type { Attachment, AttemptContext, Schema, TaskContext } from "./context.ts";
import { callable, parseOptions } from "./options.ts";
import { isStreamed, type StreamedFile } from "./streamed.ts";
import type { AnyCheck, AnySkill, Skill } from "./types.ts";

type InputOf<S> = S extends Schema ? StandardSchemaV1.InferInput<S> : Json;
type OutputOf<S> = S extends Schema ? StandardSchemaV1.InferOutput<S> : undefined;

export interface BatchResult<Output = Json> {
  completed: number;
  /** Every item without a result, also one that was skipped. */
  failed: number;
  /** In the order sent. */
  items: BatchItem<Output>[];
}

export interface BatchOptions<Output = Json> {
  /** Default: made from that of the items' skill. */
  description?: string;
  name?: string;
  tags?: string[];
  /** How many items run at once. One that waits for a person takes no place. Default 10. */
  parallel?: number;
  /** Runs this many first, shows the partner their results, and asks whether to go on. */
  pilot?: number;
  /** One failure more than this ends the batch, with what has passed so far. Default: no limit. */
  maxFailures?: number;
  /** From the first message to the result. Default `"7 days"`. */
  deadline?: Duration;
  /** Media types of the files that `itemsFrom` reads. */
  accepts?: string[];
  /** Finds the items in the request, in place of `{ items }`. It is replayed like `run`. */
  itemsFrom?(task: TaskContext<undefined>): unknown[] | Promise<unknown[]>;
  /** Makes a file of the outcomes, which leaves with the result. It runs as a step. */
  report?(
    items: AsyncIterable<ItemOutcome<Output>>,
    task: TaskContext,
  ): Attachment | StreamedFile | Promise<Attachment | StreamedFile>;
  /** For the batch's own result and report. Each item has passed its own skill's. */
  checks?: Record<string, AnyCheck<unknown, BatchResult<Output>>>;
  /** Only for partners that are granted it by name. It is so anyway if the items' skill is. */
  private?: boolean;
}

/** The rest are a skill's options, and are judged as those. */
const ownOptions = z.looseObject({
  parallel: z.int().min(1).max(1000).default(10),
  pilot: z.int().min(0).max(MAX_ITEMS).default(0),
  maxFailures: z.int().min(0).optional(),
  itemsFrom: callable().optional(),
  report: callable().optional(),
});

/**
 * Makes a skill that takes `{ items }`, up to 5,000, and gives `{ completed, failed, items }`.
 * Each item is a task of `item`, so it is checked, retried, approved or held alone.
 *
 * @example
 * skills: { classify, "classify-many": batch(classify, { parallel: 20, pilot: 1, maxFailures: 10 }) }
 */
export function batch<I extends Schema | undefined, O extends Schema | undefined>(
  item: Skill<I, O>,
  options: BatchOptions<OutputOf<O>> = {},
): Skill<Schema<{ items: InputOf<I>[] }>, Schema<BatchResult<OutputOf<O>>>> {
  if (!isObject(item?.options)) throw new SetupError("batch: expected a skill, then options.");
  if (BATCH_PLAN in item) throw new SetupError("batch: its items cannot be batches themselves.");
  const parsed = parseOptions("batch", ownOptions, options);
  const { parallel, pilot, maxFailures, itemsFrom, report: _, deadline, ...rest } = parsed;
  if (options.accepts?.length && !itemsFrom) {
    throw new SetupError("batch, accepts: items get no files, so add `itemsFrom` to read them.");
  }
  const plan: BatchPlan<AnySkill> = { item, parallel, pilot, maxFailures };
  const declared = {
    description: `${item.options.description} For up to 5,000 items at once, each judged alone.`,
    checks: {},
    ...rest,
    input: itemsFrom ? undefined : batchInput(item.options.input),
    output: batchOutput(item.options.output),
    // The options' types say only what the item's schemas will have made sure of.
    run: (task: TaskContext, attempt: AttemptContext) =>
      runBatch(task, attempt, options as unknown as BatchOptions),
    // Every attempt would find the same items ended in the same way.
    attempts: 1,
    // Its items' questions are put through it, and each item has its own limit on those.
    limits: { deadline, questions: Number.MAX_SAFE_INTEGER },
    private: options.private || item.options.private,
  };
  // The schemas are made from the item's, in a way that the compiler cannot follow.
  return { options: declared, [BATCH_PLAN]: plan } as never;
}

const PROCEED = z.object({ proceed: z.boolean() });
/** A question may hold 1 MiB. */
const MAX_SHOWN_BYTES = MiB - 16 * KiB;

async function runBatch(
  task: TaskContext,
  attempt: AttemptContext,
  { itemsFrom, report }: BatchOptions,
): Promise<BatchResult> {
  const items: Items = Reflect.get(task, ITEMS);
  // With `itemsFrom` the batch has no input schema, and without it that schema requires `items`.
  const inputs = itemsFrom
    ? await itemsFrom(task as TaskContext<undefined>)
    : (task.input as { items: unknown[] }).items;
  if (!Array.isArray(inputs)) throw new TypeError("itemsFrom must return an array.");
  if (inputs.length > MAX_ITEMS) {
    task.reject(
      `This has ${inputs.length} items, and a batch takes ${MAX_ITEMS} at most. Split it.`,
    );
  }

  let tally = await items.begin(inputs);
  if (tally.left > 0) {
    const { completed, failed, left } = tally;
    const result = await resultOf(items, tally, MAX_SHOWN_BYTES);
    // Thousands of malformed items can come before the pilot's last.
    const shown = byteLength(encode(result)) > MAX_SHOWN_BYTES ? { ...result, items: [] } : result;
    const { proceed } = await task.ask("pilot", {
      text: `The pilot has ended: ${completed} completed and ${failed} failed. Go on with the other ${left}?`,
      // It holds only what was read from JSON.
      data: shown as unknown as Json,
      answer: PROCEED,
    });
    tally = await items.finish(proceed);
  }

  if (report) {
    await attempt.step("report", async () => {
      const file = await report(items.read("whole"), task);
      // Each branch calls another overload.
      await (isStreamed(file) ? attempt.attach(file) : attempt.attach(file));
    });
  }
  return resultOf(items, tally, items.room() - KiB);
}

/** With every item's result if they all fit, and else with none. */
async function resultOf(
  items: Items,
  { completed, failed }: Tally,
  maxBytes: number,
): Promise<BatchResult> {
  const read = async (form: "whole" | "brief"): Promise<BatchItem[] | undefined> => {
    const all: BatchItem[] = [];
    let bytes = 0;
    for await (const { input: _, ...item } of items.read(form)) {
      bytes += byteLength(encode(item)) + 1;
      if (form === "whole" && bytes > maxBytes) return undefined;
      all.push(item);
    }
    return all;
  };
  return { completed, failed, items: (await read("whole")) ?? (await read("brief")) ?? [] };
}
