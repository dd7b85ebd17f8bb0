/** Finding tasks in order, at a cost that does not grow with how many are stored. */

import type { Encoded } from "../../lib/json.ts";
import { isTerminal, TASK_STATES, type TaskState, TERMINAL_STATES } from "../../protocol/types.ts";
import { all, first, type SqlValue, type Storage } from "../sql.ts";
import { type Activity, countTasks, type Ending, selectTasks, type TaskRow } from "./tasks.ts";

export interface Criteria {
  state?: TaskState | undefined;
  contextId?: string | undefined;
  skill?: string | undefined;
  since?: number | undefined;
}

export interface Place {
  n: number;
  updatedAt: number;
}

/** A context's tasks: those that named it, and the one whose message's key it is. */
const IN_CONTEXT = `n IN (
  SELECT n FROM tasks INDEXED BY tasks_by_context WHERE contextGiven AND contextId = ?
  UNION ALL SELECT task FROM messages WHERE key = ?
) AND contextId = ?`;

interface Range {
  where: string;
  values: SqlValue[];
}

/** Runs of an index that together hold the matching tasks, each in order of update. */
function rangesOf({ state, contextId, skill, since = 0 }: Criteria): Range[] {
  const rest = `AND updatedAt >= ? ${skill === undefined ? "" : "AND skill = ?"}`;
  const restValues = skill === undefined ? [since] : [since, skill];
  if (contextId !== undefined) {
    const where = `${IN_CONTEXT} AND state = coalesce(?, state) ${rest}`;
    return [{ where, values: [contextId, contextId, contextId, state ?? null, ...restValues] }];
  }
  return (state ? [state] : TASK_STATES).flatMap((one) =>
    activitiesIn(one).map((activity) => ({
      where: `activity = ? AND state = ? ${rest}`,
      values: [activity, one, ...restValues],
    })),
  );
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
  return rangesOf(criteria)
    .flatMap(({ where, values }) =>
      all<Place>(
        storage,
        `SELECT n, updatedAt FROM tasks WHERE ${where} AND (updatedAt, n) < (?, ?)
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

export function countMatching(storage: Storage, criteria: Criteria): number {
  const { state, contextId, skill, since } = criteria;
  if ((state ?? contextId ?? skill ?? since) === undefined) return countTasks(storage);
  return rangesOf(criteria).reduce((sum, { where, values }) => {
    const query = `SELECT count(*) AS count FROM tasks WHERE ${where}`;
    return sum + (first<{ count: number }>(storage, query, ...values)?.count ?? 0);
  }, 0);
}

/** The tasks that came before this one in its context, the latest first. */
export function earlierTasks(storage: Storage, task: TaskRow, limit: number): TaskRow[] {
  const { contextId, n } = task;
  const clause = `WHERE ${IN_CONTEXT} AND n < ? ORDER BY n DESC LIMIT ?`;
  return selectTasks(storage, clause, contextId, contextId, contextId, n, limit);
}

/** The finished tasks that have rested longest and have no delivery pending. */
export function oldestFinished(storage: Storage, limit: number): TaskRow[] {
  const clause = `WHERE activity = ? AND state = ?
    AND NOT EXISTS (SELECT 1 FROM deliveries WHERE task = tasks.n AND deliveries.state = 'pending')
    ORDER BY updatedAt LIMIT ?`;
  return ["ended", "erased"]
    .flatMap((activity) =>
      TERMINAL_STATES.flatMap((state) => selectTasks(storage, clause, activity, state, limit)),
    )
    .sort((a, b) => a.updatedAt - b.updatedAt)
    .slice(0, limit);
}

/** The first task after a row that was made within a span of time. */
export function nextMadeWithin(
  storage: Storage,
  after: number,
  { from = 0, to = Number.MAX_SAFE_INTEGER }: { from?: number; to?: number },
): TaskRow | undefined {
  const clause = "WHERE n > ? AND createdAt >= ? AND createdAt < ? ORDER BY n LIMIT 1";
  return selectTasks(storage, clause, after, from, to)[0];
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
