/** Who holds each board item, and which result is accepted. The directory only points here. */
import { byteLength } from "../../lib/bytes.ts";
import { canonical } from "../../lib/digest.ts";
import { encode, type Json } from "../../lib/json.ts";
import { validateJson } from "../../lib/schema.ts";
import { ApiError, invalidFields } from "../../protocol/errors.ts";
import { MAX_VALUE_BYTES } from "../../run/replay.ts";
import type { BoardEntry, Posting } from "../../store/board.ts";
import type { Journaled } from "../../store/entries.ts";
import { journalOf, valueAt } from "../../store/shard/record.ts";
import { type TaskRow, taskWithId } from "../../store/shard/tasks.ts";
import type { BoardCalls, BoardClaim, ClaimedItem, Handlers } from "../api.ts";
import type { Tasks } from "./tasks.ts";
import type { Transaction } from "./transaction.ts";
import { settle, type WaitOf, waitsOf } from "./waits.ts";

type Item = WaitOf<"board">;
type Lapse = Pick<Extract<BoardEntry, { kind: "lapsed" }>, "cause" | "reason">;

export function boardCalls(tasks: Tasks): Handlers<BoardCalls> {
  const committing =
    <A, T>(work: (tx: Transaction, claim: BoardClaim, argument: A) => T) =>
    (claim: BoardClaim, argument: A): T =>
      tasks.commit((tx) => work(tx, claim, argument));
  return {
    claimItem: committing(claimItem),
    extendClaim: committing(extendClaim),
    submitResult: committing(submitResult),
    returnItem: committing(returnItem),
  };
}

/** Frees each of the task's items whose lease has run out. */
export function expireLeases(tx: Transaction, task: TaskRow): TaskRow {
  const expired: Lapse = { cause: "expired", reason: "The lease ran out." };
  return waitsOf(task, "board")
    .filter(({ lease }) => lease && lease.expiresAt <= Date.now())
    .reduce((current, item) => lapse(tx, current, item, expired), task);
}

function claimItem(
  tx: Transaction,
  claim: BoardClaim,
  milliseconds: number,
): ClaimedItem | undefined {
  const stored = taskWithId(tx.storage, claim.taskId);
  // The alarm expires leases too, but only those of a task that is at rest.
  const task = stored && expireLeases(tx, stored);
  const item = task && itemOf(task, claim);
  if (!item || (item.lease && item.lease.id !== claim.lease)) return undefined;

  const { name } = item;
  const expiresAt = item.lease?.expiresAt ?? grantLease(tx, task, item, claim, milliseconds);
  if (!item.lease)
    tx.note(task, { entry: { kind: "claimed", ...byClaim(item, claim), expiresAt } });
  const journal = item.lapses > 0 ? journalOf(tx.storage, task.n, item.seq) : [];
  const earlier = journal.flatMap(({ key, entry }) =>
    key === item.key && entry.kind === "lapsed"
      ? [{ worker: entry.worker, reason: entry.reason }]
      : [],
  );
  return { ...postingOf(tx, task, item), name, expiresAt, earlier };
}

function extendClaim(tx: Transaction, claim: BoardClaim, milliseconds: number): number {
  const claimed = claimedItem(tx, claim);
  if (!claimed) throw claimEnded();
  return grantLease(tx, claimed.task, claimed.item, claim, milliseconds);
}

function submitResult(tx: Transaction, claim: BoardClaim, output: Json): void {
  const claimed = claimedItem(tx, claim);
  if (!claimed) {
    const ended = endingOf(tx, claim);
    const isRepeat =
      ended?.entry.kind === "submitted" &&
      canonical(valueAt(tx.storage, ended.task, ended.seq)) === canonical(output);
    if (isRepeat) return;
    throw claimEnded();
  }
  const { task, item } = claimed;
  const value = encode(output);
  if (byteLength(value) > MAX_VALUE_BYTES) {
    throw new ApiError("TOO_LARGE", "A result from the board may be 1 MiB at most.");
  }
  const faults = validateJson(postingOf(tx, task, item).outputSchema, output, "output");
  if (faults.length > 0) throw invalidFields(faults, "you still hold the item");
  settle(tx, task, item, { entry: { kind: "submitted", ...byClaim(item, claim) }, value });
}

function returnItem(tx: Transaction, claim: BoardClaim, reason: string): void {
  const claimed = claimedItem(tx, claim);
  if (claimed) {
    lapse(tx, claimed.task, claimed.item, { cause: "returned", reason });
    return;
  }
  const entry = endingOf(tx, claim)?.entry;
  const isRepeat = entry?.kind === "lapsed" && entry.cause === "returned";
  if (!isRepeat) throw claimEnded();
}

/** Starts or renews a lease, and gives its end. */
function grantLease(
  tx: Transaction,
  task: TaskRow,
  item: Item,
  claim: BoardClaim,
  milliseconds: number,
): number {
  const expiresAt = Math.min(Date.now() + milliseconds, task.deadline);
  const lease = { id: claim.lease, worker: claim.worker, expiresAt };
  // A task that is running has no due time, and gets one that counts its leases when it rests.
  const due = task.activity === "waiting" ? Math.min(task.due ?? expiresAt, expiresAt) : task.due;
  tx.update(task, { waits: waitsWith(task, { ...item, lease }), due });
  return expiresAt;
}

/** Frees an item, or after its last claim wakes the task, whose `post` then throws. */
function lapse(tx: Transaction, task: TaskRow, item: Item, why: Lapse): TaskRow {
  const { lease, ...free } = item;
  if (!lease) return task;
  const entry = {
    kind: "lapsed",
    ...byClaim(item, { ...lease, lease: lease.id }),
    ...why,
  } as const;
  const lapses = item.lapses + 1;
  if (lapses >= item.claims) return settle(tx, task, item, { entry });
  tx.note(task, { key: item.key, entry });
  return tx.update(task, { waits: waitsWith(task, { ...free, lapses }) });
}

function claimedItem(
  { storage }: Transaction,
  claim: BoardClaim,
): { task: TaskRow; item: Item } | undefined {
  const task = taskWithId(storage, claim.taskId);
  const item = task && itemOf(task, claim);
  const lease = item?.lease;
  const isClaimed = lease?.id === claim.lease && lease.worker === claim.worker;
  return task && item && isClaimed && Date.now() < lease.expiresAt ? { task, item } : undefined;
}

/** The entry that ended a claim, by which a repeated call is known. */
function endingOf(
  { storage }: Transaction,
  claim: BoardClaim,
): (Journaled & { task: number }) | undefined {
  const task = taskWithId(storage, claim.taskId);
  if (!task) return undefined;
  const found = journalOf(storage, task.n, claim.seq).find(
    ({ entry }) => "lease" in entry && entry.lease === claim.lease && entry.worker === claim.worker,
  );
  return found && { ...found, task: task.n };
}

function claimEnded(): ApiError {
  return new ApiError(
    "CONFLICT",
    "You do not hold this item: the lease ran out, the claim is over, or the task no longer " +
      "wants it. Drop the work and claim again.",
  );
}

function itemOf(task: TaskRow, { seq }: BoardClaim): Item | undefined {
  return waitsOf(task, "board").find((item) => item.seq === seq);
}

function postingOf({ storage }: Transaction, task: TaskRow, item: Item): Posting {
  const posting = valueAt<Posting>(storage, task.n, item.seq);
  if (!posting) throw new Error("A board item is missing from the record.");
  return posting;
}

function waitsWith(task: TaskRow, item: Item): TaskRow["waits"] {
  return task.waits.map((wait) => (wait.seq === item.seq ? item : wait));
}

function byClaim(
  { name }: Item,
  { worker, lease }: Pick<BoardClaim, "worker" | "lease">,
): { name: string; worker: string; lease: string } {
  return { name, worker, lease };
}
