import { SECOND } from "../lib/duration.ts";
import { logFault } from "../lib/log.ts";

/**
 * While anything is under way the alarm rings this often. That keeps the object in memory, and
 * brings it back after a crash with no request coming in.
 */
export const HEARTBEAT = 10 * SECOND;

/** An alarm this late is set again. If a crash had lost it, it would stand in for every later one. */
const OVERDUE = SECOND;

/** The only code that sets the object's alarm. Setting it is a billed write, so it is lazy. */
export class Alarm {
  readonly #storage: DurableObjectStorage;
  /** A copy of what is stored, so that it need not be asked for. */
  armedFor: number | null = null;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  /** A time that has passed may never ring, and a new instance does what is due in any case. */
  async load(): Promise<void> {
    const stored = await this.#storage.getAlarm();
    this.armedFor = stored !== null && stored > Date.now() ? stored : null;
  }

  /** Sees to it that the alarm rings by then. Ringing early is harmless: everyone asks again. */
  need(time: number | null | undefined): void {
    if (time == null) return;
    const { armedFor } = this;
    const isLost = armedFor !== null && armedFor < Date.now() - OVERDUE;
    if (!isLost && armedFor !== null && armedFor <= time) return;
    const next = isLost ? Date.now() : time;
    this.armedFor = next;
    this.#storage.setAlarm(next).catch((error: unknown) => logFault("setting the alarm", error));
  }

  keepAlive(): void {
    this.need(Date.now() + HEARTBEAT);
  }

  hasRung(): void {
    this.armedFor = null;
  }
}
