/** Removing finished tasks: when their time is up, or when an operator erases one. */
import { HOUR } from "../lib/duration.ts";
import { ApiError } from "../protocol/errors.ts";
import { deleteDelivery, laneOf } from "../store/shard/deliveries.ts";
import { oldestFinished } from "../store/shard/listing.ts";
import { blankMessage, deleteMessage } from "../store/shard/messages.ts";
import { append, deleteRecord, open, rows } from "../store/shard/record.ts";
import { blankTask, deleteTask, noteRemovals, type TaskRow } from "../store/shard/tasks.ts";
import { deleteWebhook, webhooksOf } from "../store/shard/webhooks.ts";
import { operatorsTask } from "./access.ts";
import type { Act } from "./api.ts";
import { withdrawCrash, withdrawDeadLetter } from "./inbox.ts";
import type { Shard } from "./shard.ts";

const BATCH = 50;

/** Asks for the alarm at a finished task's expiry, rounded up so that one ring serves many. */
export function retainFrom({ agent, alarm }: Shard, { updatedAt }: TaskRow): void {
  const grain = Math.ceil(Math.min(agent.retention / 10, HOUR));
  alarm.need(Math.ceil((updatedAt + agent.retention) / grain) * grain);
}

/** One small batch. If more have expired, the alarm rings again at once. */
export function removeExpired(shard: Shard): void {
  const { storage, agent } = shard;
  const hasExpired = (task: TaskRow): boolean => task.updatedAt + agent.retention <= Date.now();
  if (oldestFinished(storage, 1).some(hasExpired)) {
    const expired = oldestFinished(storage, BATCH).filter(hasExpired);
    shard.commit(() => {
      noteRemovals(storage, expired.filter(({ activity }) => activity === "ended").length);
      for (const task of expired) {
        for (const key of empty(shard, task)) deleteMessage(storage, key);
        deleteTask(storage, task.n);
      }
    });
  }
  const [next] = oldestFinished(storage, 1);
  if (next) retainFrom(shard, next);
}

export function erase(shard: Shard, task: TaskRow, { operator, note }: Act): TaskRow {
  const { storage } = shard;
  if (task.activity === "erased") return task;
  if (task.activity !== "ended") {
    throw new ApiError("CONFLICT", "The task is still open. Cancel it first, and then erase it.");
  }
  const now = Date.now();
  noteRemovals(storage, 1);
  const messageKeys = empty(shard, task);
  for (const key of messageKeys) blankMessage(storage, key);
  append(storage, task.n, now, { entry: { kind: "erased", messageKeys, operator, note } });
  blankTask(storage, task, now);
  const erased = operatorsTask(shard, task.id);
  retainFrom(shard, erased);
  return erased;
}

/** Deletes all that hangs on a task, and gives the keys of its messages. */
function empty(shard: Shard, task: TaskRow): string[] {
  const { storage } = shard;
  const messageKeys = rows(storage, task.n, ["entry"]).flatMap((row) => {
    const entry = open(storage, row, "entry");
    if (entry?.kind === "erased") return entry.messageKeys;
    return entry && "messageKey" in entry ? [entry.messageKey] : [];
  });
  for (const webhook of webhooksOf(storage, task.n)) {
    for (const delivery of laneOf(storage, { task: task.n, webhook: webhook.id })) {
      deleteDelivery(storage, delivery);
      withdrawDeadLetter(shard, delivery);
    }
    deleteWebhook(storage, webhook);
  }
  withdrawCrash(shard, task);
  deleteRecord(storage, task.n);
  shard.recent.clear();
  return messageKeys;
}
