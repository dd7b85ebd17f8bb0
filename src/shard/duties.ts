import { logFault } from "../lib/log.ts";
import { dueTasks, nextTaskDue } from "../store/shard/tasks.ts";
import { expireLeases } from "./board.ts";
import { fail } from "./endings.ts";
import { removeExpired } from "./retention.ts";
import type { Shard } from "./shard.ts";
import { wake } from "./waits.ts";

const BATCH = 100;

/** Each does what is due without waiting for it, and tells the alarm when it is next needed. */
const DUTIES: Record<string, (shard: Shard) => void> = {
  tasks: attendToDueTasks,
  passes: (shard) => shard.scheduler.fill(),
  deliveries: (shard) => shard.courier.sweep(),
  notices: (shard) => shard.notifier.flush(),
  retention: removeExpired,
};

/** What the alarm does, and a new instance too. It never throws: the platform would give up. */
export function attend(shard: Shard): void {
  if (!shard.isConfigured) return;
  for (const [name, duty] of Object.entries(DUTIES)) {
    try {
      duty(shard);
    } catch (error) {
      logFault(name, error);
      shard.alarm.keepAlive();
    }
  }
}

function attendToDueTasks(shard: Shard): void {
  const now = Date.now();
  for (const task of dueTasks(shard.storage, now, BATCH)) {
    shard.commit(() =>
      now >= task.deadline
        ? fail(shard, task, { kind: "limit", limit: "deadline" })
        : wake(shard, expireLeases(shard, task)),
    );
  }
  shard.alarm.need(nextTaskDue(shard.storage));
}
