/** Plays the shard for a batch, an item at a time. */
import type { Json } from "../lib/json.ts";
import { type BatchItem, releasedItem, SKIPPED } from "../skill/batch-plan.ts";
import type { ItemRequest } from "../store/batch.ts";
import type { MemoryRecord } from "./memory-port.ts";
import type { Ending, Run } from "./report.ts";

export type RunItem = (input: Json) => Promise<{ taskId: string; ending: Ending; run: Run }>;

/** Ends the stage that waits under a key, unless one of its items is left waiting. */
export async function runItems(
  key: string,
  record: MemoryRecord,
  runItem: RunItem,
): Promise<boolean> {
  const stages = record.entries.filter(({ entry }) => entry.kind === "items");
  const stage = stages.at(-1)?.entry;
  if (!stages[0] || stage?.kind !== "items") return false;
  const { items } = record;
  const { total, upTo, skips, maxFailures = total } = stage;
  const requests = record.stored<ItemRequest[]>(stages[0].seq);
  let failed = items.filter(({ failure }) => failure).length;

  for (const { input, invalid } of requests.slice(items.length)) {
    const why = skips ? SKIPPED.declined : failed > maxFailures && SKIPPED.tooMany(maxFailures);
    if (!why && items.length >= upTo) break;
    const failure = why
      ? { kind: "skipped", message: why }
      : invalid && { kind: "invalid", message: invalid };
    const item = failure ? { failure } : outcomeOf(await runItem(input));
    if (!item) return false;
    items.push({ input, ...item });
    if (item.failure) failed++;
  }
  const tally = { completed: items.length - failed, failed, left: total - items.length };
  record.append(key, { kind: "items-ended", ...tally });
  return true;
}

function outcomeOf({ taskId, ending, run }: Awaited<ReturnType<RunItem>>): BatchItem | undefined {
  if (ending.kind === "waiting") return undefined;
  if (ending.kind === "verified") return { taskId, ...releasedItem(ending.result.parts) };
  const kind = ending.kind === "failed" ? ending.failure.kind : "rejected";
  return { taskId, failure: { kind, message: run.reason ?? "" } };
}
