/** After a deploy, finds the waiting tasks that the new code cannot resume, before they wake. */
import type { Job } from "../../lib/alarm.ts";
import { logFault } from "../../lib/log.ts";
import { type TaskRow, tasksThatAre } from "../../store/shard/tasks.ts";
import type { Tasks } from "./tasks.ts";
import type { Transaction } from "./transaction.ts";
import { suspend, waitsOf, whyOutdated } from "./waits.ts";

/** The skills' versions that every waiting task has been compared with. */
const COMPARED_WITH = "waybill:versions";
const BATCH = 500;

export function versionSweep(tasks: Tasks): Job {
  const { storage, agent, identity } = tasks;
  const versions = [...agent.skills.values()].map(({ id, version }) => `${id}@${version}`).join();
  let isDone = storage.kv.get(COMPARED_WITH) === versions;
  let left: number[] | undefined;

  return {
    name: "finding outdated tasks",
    nextDue: () => (isDone || !identity.isKnown ? undefined : 0),
    run() {
      left ??= tasksThatAre(storage, "waiting");
      for (const n of left.splice(0, BATCH)) {
        try {
          const task = tasks.at(n);
          if (task?.activity === "waiting") tasks.commit((tx) => compareVersion(tx, task));
        } catch (error) {
          logFault("finding an outdated task", error);
        }
      }
      isDone = left.length === 0;
      if (isDone) storage.kv.put(COMPARED_WITH, versions);
    },
  };
}

/**
 * A task keeps its other waits and its time, so an answer or a callback is still taken, and a
 * deploy that is rolled back before then leaves no mark on it but a line in its record.
 */
function compareVersion(tx: Transaction, task: TaskRow): void {
  const detail = whyOutdated(tx.agent, task);
  const [held] = waitsOf(task, "version");
  const others = task.waits.filter((wait) => wait !== held);
  const wakeAt = task.due ?? task.deadline;
  if (detail === undefined) {
    const isUntouched = others.length > 0 || wakeAt < task.deadline;
    if (held && isUntouched) suspend(tx, task, others, wakeAt);
    return;
  }
  // A task that may have undone its work can only be failed, in any version.
  if (held?.detail === detail || waitsOf(task, "error").some(({ retryable }) => !retryable)) return;
  const { seq, at } = tx.note(task, { entry: { kind: "outdated", detail } });
  const wait = { kind: "version", key: "version", seq, since: held?.since ?? at, detail } as const;
  suspend(tx, tx.current(task), [...others, wait], wakeAt);
}
