/** Tells the inbox that a shard is filling up, well before it refuses tasks. */
import type { Alarm, Job } from "../../lib/alarm.ts";
import { HOUR, SECOND } from "../../lib/duration.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Fullness } from "../api.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Observer } from "../tasks/transaction.ts";

/** Two thresholds, so that a shard near one is not warned of again and again. */
const WARN_FROM = 0.75;
const WARN_UNTIL = 0.7;

const WARNED = "waybill:nearly-full";

export function storageWatch(tasks: Tasks, alarm: Alarm): Job & Observer & { measure(): Fullness } {
  const { storage, identity } = tasks;
  let isWarned = storage.kv.get(WARNED) === true;
  let measuredAt = 0;

  function measure(): Fullness {
    measuredAt = Date.now();
    const [bytes, maxBytes] = [storage.sql.databaseSize, LIMITS.databaseBytes];
    const isNearlyFull = bytes >= maxBytes * (isWarned ? WARN_UNTIL : WARN_FROM);
    if (isNearlyFull !== isWarned) {
      const summary =
        `Shard ${identity.index} is over three quarters full, and at ${maxBytes / 1e9} GB it ` +
        "refuses new tasks. Shorten the agent's retention, or move the partner to more shards.";
      const entry = { kind: "storage", taskId: "", skill: "", summary, since: measuredAt } as const;
      tasks.commit((tx) => {
        storage.kv.put(WARNED, isNearlyFull);
        tx.notify(`storage/${identity.index}`, { entry: isNearlyFull ? entry : null });
      });
      isWarned = isNearlyFull;
      alarm.arm();
    }
    return { bytes, maxBytes, isNearlyFull };
  }

  return {
    name: "measuring storage",
    measure,
    nextDue: () => (isWarned ? measuredAt + HOUR : undefined),
    run: () => void measure(),
    committed() {
      if (Date.now() - measuredAt >= SECOND) measure();
    },
  };
}
