/** One shard's page of a list of tasks. The Worker merges the pages of several. */
import { MiB } from "../lib/bytes.ts";
import { type Encoded, encode } from "../lib/json.ts";
import { type Criteria, countMatching, newestTasks, type Place } from "../store/shard/listing.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import { partnersTask } from "./access.ts";
import type { Page, Position, TaskFilter, TaskPage, TaskQuery } from "./api.ts";
import type { Shard } from "./shard.ts";
import { taskView } from "./views.ts";

/** Over all shards. A page that is full ends early, and always has at least one task. */
const MAX_PAGE_LENGTH = 4 * MiB;

export function listTasks(shard: Shard, query: TaskQuery): Encoded<TaskPage> {
  const { storage, profile } = shard;
  const { historyLength } = query;
  const artifacts = query.includeArtifacts ? "always" : "never";
  let room = MAX_PAGE_LENGTH / profile.shards;
  const page = pageOf(shard, query, (task) => {
    if (room <= 0) return undefined;
    const view = taskView(storage, task, { historyLength, artifacts });
    room -= view.length;
    return view;
  });
  return encode({ ...page, total: countMatching(storage, query) });
}

/** The page ends at the first task for which `show` gives nothing. */
export function pageOf<Item>(
  shard: Shard,
  filter: TaskFilter & Criteria,
  show: (task: TaskRow) => Item | undefined,
): Page<Item> {
  const before = filter.after && placeOf(filter.after, shard.index);
  const places = newestTasks(shard.storage, filter, before, filter.limit + 1);
  const items: Page<Item>["items"] = [];
  for (const { n, updatedAt } of places.slice(0, filter.limit)) {
    const item = show(partnersTask(shard, n));
    if (item === undefined) break;
    items.push({ position: { updatedAt, shard: shard.index, row: n }, item });
  }
  return { items, more: places.length > items.length };
}

/** Tasks that were updated in the same millisecond go by shard, and then by row, highest first. */
function placeOf({ updatedAt, shard, row }: Position, index: number): Place {
  if (shard === index) return { updatedAt, n: row };
  return { updatedAt, n: index < shard ? Number.MAX_SAFE_INTEGER : 0 };
}
