/** Finding tasks in order, at a cost that does not grow with how many are stored. */

import type { Encoded } from "../../lib/json.ts";
import { isTerminal, TASK_STATES, type TaskState, TERMINAL_STATES } from "../../protocol/types.ts";
import { all, first, type SqlValue, type Storage } from "../sql.ts";
import { countInContext, IN_CONTEXT } from "./contexts.ts";
import { type Activity, type Ending, selectTasks, type TaskRow } from "./tasks.ts";

export interface Criteria {
  state?: TaskState | undefined;
  contextId?: string | undefined;
  skill?: string | undefined;
  since?: number | undefined;
}

/** Where a task stands in the order of updates. */
export interface Place {
  n: number;
  updatedAt: number;
}

/** The task whose first message's key is the context, if it is stored. */
const FOUNDER =
  "n = (SELECT task FROM messages WHERE key = ?) AND NOT contextGiven AND contextId = ?";

interface Range {
  from: string;
  values: SqlValue[];
}

/** Runs of an index that together hold the matching tasks, each in order of update or else short. */
function rangesOf(storage: Storage, { state, contextId, skill, since = 0 }: Criteria): Range[] {
  const rest = `AND updatedAt >= ? ${skill === undefined ? "" : "AND skill = ?"}`;
  const restValues = skill === undefined ? [since] : [since, skill];
  const range = (from: string, ...values: SqlValue[]): Range => ({
    from: `${from} ${rest}`,
    values: [...values, ...restValues],
  });
  const states = state ? [state] : TASK_STATES;
  if (contextId === undefined) {
    return states.flatMap((one) =>
      activitiesIn(one).map((activity) =>
        range("tasks WHERE activity = ? AND state = ?", activity, one),
      ),
    );
  }
  const inState = "AND state = coalesce(?, state)";
  const isIndexed = skill === undefined && countInContext(storage, contextId) !== undefined;
  return [
    range(`tasks WHERE ${FOUNDER} ${inState}`, contextId, contextId, state ?? null),
    ...(isIndexed
      ? states.map((one) =>
          range("context_tasks WHERE contextId = ? AND state = ?", contextId, one),
        )
      : [range(`tasks ${IN_CONTEXT} ${inState}`, contextId, state ?? null)]),
  ];
}

function activitiesIn(state: TaskState): Activity[] {
  if (isTerminal(state)) return ["ended"];
  return state === "TASK_STATE_SUBMITTED" ? ["queued"] : ["queued", "running", "waiting"];
}

/** The newest matching tasks that are older than `before`. */
export function newestTasks(
  storage: Storage,
  criteria: Criteria,
  before: Place | undefined,
  limit: number,
): Place[] {
  const { updatedAt, n } = before ?? { updatedAt: Number.MAX_SAFE_INTEGER, n: 0 };
  return rangesOf(storage, criteria)
    .flatMap(({ from, values }) =>
      all<Place>(
        storage,
        `SELECT n, updatedAt FROM ${from} AND (updatedAt, n) < (?, ?)
         ORDER BY updatedAt DESC, n DESC LIMIT ?`,
        ...values,
        updatedAt,
        n,
        limit,
      ),
    )
    .sort((a, b) => b.updatedAt - a.updatedAt || b.n - a.n)
    .slice(0, limit);
}

/** It reads every match, unless they are a crowded context's. */
export function countMatching(storage: Storage, criteria: Criteria): number {
  const { state, contextId, skill, since } = criteria;
  const isWhole = contextId !== undefined && (skill ?? since) === undefined;
  const named = isWhole ? countInContext(storage, contextId, state) : undefined;
  return rangesOf(storage, criteria)
    .slice(0, named === undefined ? undefined : 1)
    .reduce((sum, { from, values }) => {
      const query = `SELECT count(*) AS count FROM ${from}`;
      return sum + (first<{ count: number }>(storage, query, ...values)?.count ?? 0);
    }, named ?? 0);
}

/** The tasks that came before this one in its context, the latest first. */
export function earlierTasks(storage: Storage, task: TaskRow, limit: number): TaskRow[] {
  const { contextId, n } = task;
  const named = `${IN_CONTEXT} AND n < ? ORDER BY n DESC LIMIT ?`;
  return [
    ...selectTasks(storage, named, contextId, n, limit),
    ...selectTasks(storage, `WHERE ${FOUNDER} AND n < ?`, contextId, contextId, n),
  ]
    .sort((a, b) => b.n - a.n)
    .slice(0, limit);
}

/** The rows of the next tasks in this one's context, less those of its own batch. */
export function laterTasks(storage: Storage, task: TaskRow, limit: number): number[] {
  const query = `SELECT n FROM (SELECT n, parent FROM tasks ${IN_CONTEXT} AND n > ? ORDER BY n LIMIT ?)
    WHERE coalesce(parent != ?, TRUE)`;
  const rows = all<{ n: number }>(storage, query, task.contextId, task.n, limit, task.parent);
  return rows.map(({ n }) => n);
}

/** The finished tasks after a place that have rested longest. */
export function oldestFinished(storage: Storage, after: Place, limit: number): Place[] {
  const query = `SELECT n, updatedAt FROM tasks WHERE activity = ? AND state = ?
    AND (updatedAt, n) > (?, ?) ORDER BY updatedAt, n LIMIT ?`;
  return ["ended", "erased"]
    .flatMap((activity) =>
      TERMINAL_STATES.flatMap((state) =>
        all<Place>(storage, query, activity, state, after.updatedAt, after.n, limit),
      ),
    )
    .sort((a, b) => a.updatedAt - b.updatedAt || a.n - b.n)
    .slice(0, limit);
}

/** The first task after a row that was made within a span of time. */
export function nextMadeWithin(
  storage: Storage,
  after: number,
  { from = 0, to = Number.MAX_SAFE_INTEGER, skill }: { from?: number; to?: number; skill?: string },
): TaskRow | undefined {
  const clause = `WHERE n > ? AND createdAt >= ? AND createdAt < ? AND skill = coalesce(?, skill)
    ORDER BY n LIMIT 1`;
  return selectTasks(storage, clause, after, from, to, skill ?? null)[0];
}

type Brief = Pick<TaskRow, "n" | "skill" | "state" | "createdAt" | "updatedAt"> & {
  ending: Encoded<Ending> | null;
};

/** The little that statistics need of each task, the last one made first. */
export function* lastMade(storage: Storage): Generator<Brief> {
  const query = `SELECT n, skill, state, createdAt, updatedAt, ending FROM tasks
    WHERE n < ? AND activity != 'erased' ORDER BY n DESC LIMIT 200`;
  for (let before: number | undefined = Number.MAX_SAFE_INTEGER; before !== undefined; ) {
    const batch: Brief[] = all<Brief>(storage, query, before);
    yield* batch;
    before = batch.at(-1)?.n;
  }
}
