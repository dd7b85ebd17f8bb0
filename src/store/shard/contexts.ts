/**
 * The order and the counts of a crowded context's tasks. Keeping them costs four rows for each
 * change of state, so a context with few tasks has none, and is simply read whole.
 */
import type { TaskState } from "../../protocol/types.ts";
import { first, run, type Storage } from "../sql.ts";
import type { TaskRow } from "./tasks.ts";

/** What follows `FROM tasks`, for the tasks that named a context. */
export const IN_CONTEXT = "INDEXED BY tasks_by_context WHERE contextGiven AND contextId = ?";
const NAMED = `FROM tasks ${IN_CONTEXT}`;

/** How many of the tasks that named it are in a state, or nothing if it is not indexed. */
export function countInContext(
  storage: Storage,
  contextId: string,
  state?: TaskState,
): number | undefined {
  const query = `SELECT sum(count * (state = coalesce(?, state))) AS count FROM context_counts
    WHERE contextId = ?`;
  return (
    first<{ count: number | null }>(storage, query, state ?? null, contextId)?.count ?? undefined
  );
}

export function indexContextIfCrowded(storage: Storage, contextId: string, crowd: number): void {
  if (!first(storage, `SELECT 1 ${NAMED} LIMIT 1 OFFSET ?`, contextId, crowd - 1)) return;
  run(
    storage,
    `INSERT INTO context_tasks (contextId, state, updatedAt, n)
     SELECT contextId, state, updatedAt, n ${NAMED}`,
    contextId,
  );
  run(
    storage,
    `INSERT INTO context_counts (contextId, state, count)
     SELECT contextId, state, count(*) FROM context_tasks WHERE contextId = ? GROUP BY state`,
    contextId,
  );
}

export function moveInContext(storage: Storage, from?: TaskRow, to?: TaskRow): void {
  const columns = "(contextId, state, updatedAt, n)";
  if (from) {
    const statement = `DELETE FROM context_tasks WHERE ${columns} = (?, ?, ?, ?)`;
    run(storage, statement, from.contextId, from.state, from.updatedAt, from.n);
  }
  if (to) {
    const statement = `INSERT INTO context_tasks ${columns} VALUES (?, ?, ?, ?)`;
    run(storage, statement, to.contextId, to.state, to.updatedAt, to.n);
  }
  if (from?.state === to?.state) return;
  if (to) count(storage, to, 1);
  if (from) count(storage, from, -1);
}

function count(storage: Storage, { contextId, state }: TaskRow, by: number): void {
  const row = first<{ count: number }>(
    storage,
    `INSERT INTO context_counts (contextId, state, count) VALUES (?1, ?2, ?3)
     ON CONFLICT DO UPDATE SET count = count + ?3 RETURNING count`,
    contextId,
    state,
    by,
  );
  if (row?.count !== 0) return;
  run(storage, "DELETE FROM context_counts WHERE contextId = ? AND state = ?", contextId, state);
}
