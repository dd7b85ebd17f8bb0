import type { Alarm, Job } from "../../lib/alarm.ts";
import { LIMITS } from "../../lib/limits.ts";
import { logFault } from "../../lib/log.ts";
import { dueTasks, nextTaskDue, postponeTask } from "../../store/shard/tasks.ts";
import { expireLeases } from "./board.ts";
import { fail } from "./endings.ts";
import { expire } from "./retention.ts";
import type { Tasks } from "./tasks.ts";
import type { Observer, Transaction } from "./transaction.ts";
import { wake } from "./waits.ts";

const BATCH = 100;

/** Wakes each task at its time, or ends it at its deadline. */
export function dueTimes(tasks: Tasks, alarm: Alarm): Job & Observer {
  const { storage } = tasks;

  function wakeOrEnd(tx: Transaction, n: number, now: number): void {
    const task = tx.current({ n });
    if (task.activity === "ended" || task.activity === "erased") expire(tasks, tx, task, now);
    else if (now >= task.deadline) fail(tx, task, { kind: "limit", limit: "deadline" });
    else wake(tx, expireLeases(tx, task));
  }

  return {
    name: "waking tasks",
    nextDue: () => nextTaskDue(storage),
    run(now) {
      for (const n of dueTasks(storage, now, BATCH)) {
        try {
          tasks.commit((tx) => wakeOrEnd(tx, n, now));
        } catch (error) {
          logFault("waking a task", error);
          postponeTask(storage, n, now + LIMITS.heartbeat);
          tasks.forget(n);
        }
      }
    },
    committed({ changes }) {
      for (const { before, after } of changes) if (after.due !== before?.due) alarm.need(after.due);
    },
  };
}
