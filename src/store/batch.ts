/** What a shard keeps about a batch and its items. */
import { decode, type Encoded, encode, type Json } from "../lib/json.ts";
import { all, first, run, type Storage } from "./sql.ts";

/** "waiting" is for an operator, and "asking" for the partner. Neither takes a `parallel` place. */
export type ItemState = "pending" | "active" | "waiting" | "asking" | "completed" | "failed";

/** One stage of a batch: the pilot, or the rest. It lets the items before `upTo` run. */
export interface Stage {
  /** The items' skill. */
  skill: string;
  total: number;
  upTo: number;
  parallel: number;
  maxFailures?: number | undefined;
  /** Set if the partner has declined to go on. */
  skips?: true | undefined;
}

export type BatchEntry =
  /** Value, for the first stage: an `ItemRequest` for every item. */
  | ({ kind: "items" } & Stage)
  /** `left` is how many have yet to begin. */
  | { kind: "items-ended"; completed: number; failed: number; left: number };

export interface ItemsWait {
  kind: "items";
}

/** An item as the batch's pass has read it: what its task needs, or why it gets none. */
export type ItemRequest = { input: Json } & (
  | { invalid: string }
  | {
      invalid?: undefined;
      isText: boolean;
      digest: string;
      inputVersion: number;
      fromText?: true | undefined;
      reference?: string | undefined;
      /** What it weighs, if it is large. */
      bytes?: number | undefined;
    }
);

/** How many items are in each state, so that an ending reads no other. Those from `next` on are pending. */
export interface BatchRow extends Record<Exclude<ItemState, "pending">, number> {
  task: number;
  plan: Stage;
  next: number;
  /** How many were done at the last report of progress, or −1. */
  told: number;
}

/** A batch as operators see it. */
export interface BatchView {
  /** The items' skill. */
  skill: string;
  total: number;
  completed: number;
  failed: number;
  /** Begun, and not yet ended. */
  open: number;
}

export interface ItemView {
  /** From 0, in the order sent. */
  position: number;
  state: ItemState;
  taskId?: string;
  failure?: { kind: string; message: string };
}

export function batchAt(storage: Storage, task: number): BatchRow | undefined {
  type Stored = Omit<BatchRow, "plan"> & { plan: Encoded<Stage> };
  const row = first<Stored>(storage, "SELECT * FROM batches WHERE task = ?", task);
  return row && { ...row, plan: decode(row.plan) };
}

export function batchView(storage: Storage, task: number): BatchView | undefined {
  const batch = batchAt(storage, task);
  if (!batch) return undefined;
  const { plan, completed, failed, next } = batch;
  return {
    skill: plan.skill,
    total: plan.total,
    completed,
    failed,
    open: next - completed - failed,
  };
}

/** Begins a stage. Only the first brings requests. */
export function saveStage(
  storage: Storage,
  task: number,
  plan: Stage,
  requests: readonly ItemRequest[],
): void {
  run(
    storage,
    `INSERT INTO batches (task, plan, next, active, waiting, asking, completed, failed, told)
     VALUES (?, ?, 0, 0, 0, 0, 0, 0, -1)
     ON CONFLICT DO UPDATE SET plan = excluded.plan`,
    task,
    encode(plan),
  );
  for (const [position, request] of requests.entries()) {
    const statement =
      "INSERT INTO items (batch, position, state, request) VALUES (?, ?, 'pending', ?)";
    run(storage, statement, task, position, encode(request));
  }
}

/** Moves an item to another state, and its batch's counts with it. Pending items leave in order. */
export function moveItem(storage: Storage, batch: number, from: ItemState, item: ItemView): void {
  const { position, state, taskId = null, failure } = item;
  run(
    storage,
    "UPDATE items SET state = ?, taskId = ?, failure = ? WHERE batch = ? AND position = ?",
    state,
    taskId,
    failure ? encode(failure) : null,
    batch,
    position,
  );
  // The states are columns, and come from no caller.
  const leave = from === "pending" ? "next = next + 1" : `${from} = ${from} - 1`;
  run(storage, `UPDATE batches SET ${leave}, ${state} = ${state} + 1 WHERE task = ?`, batch);
}

export function saveReported(storage: Storage, batch: number, done: number): void {
  run(storage, "UPDATE batches SET told = ? WHERE task = ?", done, batch);
}

export function requestAt(storage: Storage, batch: number, position: number): ItemRequest {
  const query = "SELECT request FROM items WHERE batch = ? AND position = ?";
  const row = first<{ request: Encoded<ItemRequest> }>(storage, query, batch, position);
  if (!row) throw new Error(`The batch has no item ${position}.`);
  return decode(row.request);
}

export interface ItemFilter {
  state?: ItemState | undefined;
  /** A position. */
  from: number;
  limit: number;
}

export function itemsOf(storage: Storage, batch: number, filter: ItemFilter): ItemView[] {
  type Stored = Pick<ItemView, "position" | "state"> & {
    taskId: string | null;
    failure: Encoded<NonNullable<ItemView["failure"]>> | null;
  };
  const query = `SELECT position, state, taskId, failure FROM items
    WHERE batch = ? AND position >= ? AND state = coalesce(?, state) ORDER BY position LIMIT ?`;
  return all<Stored>(storage, query, batch, filter.from, filter.state ?? null, filter.limit).map(
    ({ taskId, failure, ...item }) => ({
      ...item,
      ...(taskId && { taskId }),
      ...(failure && { failure: decode(failure) }),
    }),
  );
}

/** The task of the first item that has a question for the partner. */
export function firstAsking(storage: Storage, batch: number): string | undefined {
  const query = `SELECT taskId FROM items INDEXED BY items_asking
    WHERE batch = ? AND state = 'asking' ORDER BY position LIMIT 1`;
  return first<{ taskId: string }>(storage, query, batch)?.taskId;
}

export function deleteBatch(storage: Storage, task: number): void {
  run(storage, "DELETE FROM items WHERE batch = ?", task);
  run(storage, "DELETE FROM batches WHERE task = ?", task);
}
