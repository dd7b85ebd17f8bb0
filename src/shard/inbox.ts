/** What a shard tells the operators' inbox. The inbox is only an index: the shard decides. */
import { encode } from "../lib/json.ts";
import { type BoardListing, listingOf } from "../store/board.ts";
import type { Wait } from "../store/entries.ts";
import type { InboxEntry } from "../store/notice.ts";
import type { DeliveryRow } from "../store/shard/deliveries.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import type { Shard } from "./shard.ts";

export function announceWaits({ notifier }: Shard, before: TaskRow, after: TaskRow): void {
  if (before.waits === after.waits || before.waits.length + after.waits.length === 0) return;
  const [was, is] = [entriesOf(before), entriesOf(after)];
  for (const key of was.keys()) if (!is.has(key)) notifier.post(key, { entry: null });
  for (const [key, entry] of is) {
    if (encode(entry) !== encode(was.get(key))) notifier.post(key, { entry });
  }
}

function entriesOf(task: TaskRow): Map<string, InboxEntry | BoardListing> {
  const entries = new Map<string, InboxEntry | BoardListing>();
  for (const wait of task.waits) {
    const key = `${task.id}/${wait.seq}`;
    if (wait.kind === "board") entries.set(key, listingOf(task, wait));
    const described = describe(wait);
    if (!described) continue;
    const expiresAt = Math.min(described.expiresAt ?? task.deadline, task.deadline);
    const entry = {
      ...described,
      taskId: task.id,
      skill: task.skill,
      since: wait.since,
      expiresAt,
    };
    entries.set(key, entry);
  }
  return entries;
}

function describe(wait: Wait): Omit<InboxEntry, "taskId" | "skill" | "since"> | undefined {
  switch (wait.kind) {
    case "question":
    case "board":
      return undefined;
    case "authorization": {
      const { name } = wait;
      return { kind: "authorization", summary: `"${name}" waits to be authorised.`, name };
    }
    case "approval": {
      const { name, digest, approvers, approvedBy, expiresAt } = wait;
      const votes = approvers > 1 ? ` (${approvedBy.length} of ${approvers})` : "";
      const subject = name === undefined ? "A result" : `"${name}"`;
      const summary = `${subject} waits for approval${votes}.`;
      return { kind: "approval", summary, digest, ...(expiresAt !== undefined && { expiresAt }) };
    }
    case "held":
      return {
        kind: "held",
        summary: `No attempt passed. The last failed: ${wait.checks.join(", ")}.`,
      };
    case "version":
      return { kind: "version", summary: wait.detail };
  }
}

export function announceCrash({ notifier }: Shard, task: TaskRow): void {
  notifier.post(`${task.id}/crashed`, {
    entry: {
      kind: "crashed",
      taskId: task.id,
      skill: task.skill,
      summary: "The runtime died each time this task ran, so it was failed.",
      since: task.updatedAt,
    },
  });
}

export function withdrawCrash({ notifier }: Shard, task: TaskRow): void {
  if (task.ending?.failure === "crashed") notifier.post(`${task.id}/crashed`, { entry: null });
}

export function announceDeadLetter({ notifier }: Shard, task: TaskRow, letter: DeliveryRow): void {
  notifier.post(letter.id, {
    entry: {
      kind: "dead-letter",
      taskId: task.id,
      skill: task.skill,
      summary: `A notification did not reach ${letter.host}: ${letter.lastError}`,
      since: Date.now(),
      deliveryId: letter.id,
    },
  });
}

export function withdrawDeadLetter({ notifier }: Shard, letter: DeliveryRow): void {
  if (letter.state === "dead") notifier.post(letter.id, { entry: null });
}
