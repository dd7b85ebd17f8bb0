/** What a shard tells the inbox and the board. Those are only indexes: the shard decides. */
import { encode } from "../../lib/json.ts";
import { type BoardListing, listingOf } from "../../store/board.ts";
import type { Wait } from "../../store/entries.ts";
import type { InboxEntry } from "../../store/notice.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import type { Projection, Transaction } from "../tasks/transaction.ts";

export const inbox: Projection = {
  write(tx, { before, after: task, appended }) {
    if (before) announceWaits(tx, before, task);
    for (const { entry } of appended) {
      if (entry.kind === "dismissed" && !entry.deliveryId) withdrawCrash(tx, task);
      if (entry.kind !== "failed") continue;
      const { id: taskId, skill, updatedAt: since } = task;
      tx.notify(`${taskId}/failed`, { failed: { taskId, skill, failure: entry.failure.kind } });
      if (entry.failure.kind !== "crashed") continue;
      const summary = "The runtime died each time this task ran, so it was failed.";
      tx.notify(`${taskId}/crashed`, {
        entry: { ...about(task), kind: "crashed", summary, since },
      });
    }
  },
  remove: withdrawCrash,
};

function withdrawCrash(tx: Transaction, task: TaskRow): void {
  if (task.ending?.failure === "crashed") tx.notify(`${task.id}/crashed`, { entry: null });
}

function isSame(a: Wait | undefined, b: Wait): boolean {
  return a === b || encode(a) === encode(b);
}

function announceWaits(tx: Transaction, before: TaskRow, task: TaskRow): void {
  if (before.waits === task.waits && before.deadline === task.deadline) return;
  const was = new Map(before.waits.map((wait) => [wait.seq, wait]));
  for (const wait of task.waits) {
    const hasChanged = !isSame(was.get(wait.seq), wait) || before.deadline !== task.deadline;
    const entry = hasChanged && entryFor(task, wait);
    if (entry) tx.notify(`${task.id}/${wait.seq}`, { entry });
    was.delete(wait.seq);
  }
  for (const wait of was.values()) {
    if (entryFor(before, wait)) tx.notify(`${task.id}/${wait.seq}`, { entry: null });
  }
}

function about({
  id,
  skill,
  reference,
}: TaskRow): Pick<InboxEntry, "taskId" | "skill" | "reference"> {
  return { taskId: id, skill, ...(reference !== null && { reference }) };
}

function entryFor(task: TaskRow, wait: Wait): InboxEntry | BoardListing | undefined {
  if (wait.kind === "board") return listingOf(task, wait);
  const described = describe(wait);
  if (!described) return undefined;
  const expiresAt = Math.min(described.expiresAt ?? task.deadline, task.deadline);
  return { ...described, ...about(task), since: wait.since, seen: wait.seq, expiresAt };
}

function describe(wait: Wait): Omit<InboxEntry, "taskId" | "skill" | "since"> | undefined {
  switch (wait.kind) {
    case "question":
    case "board":
    case "callback":
    case "outage":
    case "items":
      return undefined;
    case "authorization": {
      const { name } = wait;
      return { kind: "authorization", summary: `"${name}" waits to be authorised.`, name };
    }
    case "approval": {
      const { name, digest, approvers, approvedBy, expiresAt, doubts, attemptsLeft } = wait;
      const votes = approvers > 1 ? ` (${approvedBy.length} of ${approvers})` : "";
      const subject = name === undefined ? "A result" : `"${name}"`;
      const summary = `${subject} waits for approval${votes}.`;
      return {
        kind: "approval",
        summary,
        digest,
        approvers,
        approvedBy,
        expiresAt,
        doubts,
        attemptsLeft,
      };
    }
    case "held":
      return {
        kind: "held",
        summary: `No attempt passed. The last failed: ${wait.checks.join(", ")}.`,
      };
    case "error":
      // Its message may quote the partner's data, which the inbox never holds.
      return {
        kind: "error",
        summary: `The task met an error (${wait.error.name}).`,
        ...(!wait.retryable && { retryable: false }),
      };
    case "version":
      return { kind: "version", summary: wait.detail };
  }
}
