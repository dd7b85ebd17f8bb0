import { SECOND } from "../lib/duration.ts";
import { logFault } from "../lib/log.ts";

/** Work that the directory does with no request coming in. */
export interface Job {
  name: string;
  nextDue(): number | undefined;
  /**
   * Does what is due. Before its first `await` it must move that work's due time ahead, so that
   * the work is tried again if the object dies, and not before.
   */
  run(now: number): Promise<void>;
}

export interface Alarm {
  arm(): void;
  ring(): void;
}

/** Keeps a job that throws without moving its due time from spinning. */
const PAUSE_AFTER_FAULT = 10 * SECOND;

/** The only owner of the directory's alarm. */
export function createAlarm(storage: Pick<DurableObjectStorage, "setAlarm">, jobs: Job[]): Alarm {
  let armedFor = Number.POSITIVE_INFINITY;
  const pausedUntil = new Map<Job, number>();

  function dueTime(job: Job): number {
    return Math.max(job.nextDue() ?? Number.POSITIVE_INFINITY, pausedUntil.get(job) ?? 0);
  }

  function arm(): void {
    const due = Math.min(...jobs.map(dueTime));
    // A time that has passed proves nothing: the transaction that set it may have been rolled back.
    if (armedFor <= Date.now()) armedFor = Number.POSITIVE_INFINITY;
    if (due >= armedFor) return;
    armedFor = due;
    // Not awaited, so that it commits together with the write that made the work due.
    void storage.setAlarm(Math.max(due, Date.now()));
  }

  async function start(job: Job, now: number): Promise<void> {
    try {
      await job.run(now);
    } catch (error) {
      logFault(job.name, error);
      pausedUntil.set(job, Date.now() + PAUSE_AFTER_FAULT);
    }
    arm();
  }

  function ring(): void {
    armedFor = Number.POSITIVE_INFINITY;
    const now = Date.now();
    // Alarms never overlap, so awaiting a slow job here would hold up the others.
    for (const job of jobs) if (dueTime(job) <= now) void start(job, now);
    arm();
  }

  return { arm, ring };
}
