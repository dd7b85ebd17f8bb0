import { SECOND } from "../lib/duration.ts";
import { logFault } from "../lib/log.ts";

/**
 * While anything is under way the alarm rings this often. That keeps the object in memory, and
 * brings it back after a crash with no request coming in.
 */
export const HEARTBEAT = 10 * SECOND;

/** The only code that sets the object's alarm. Setting it is a billed write, so it is lazy. */
export class Alarm {
  readonly #storage: DurableObjectStorage;
  /** A copy of what is stored, so that it need not be asked for. */
  armedFor: number | null = null;

  constructor(storage: DurableObjectStorage) {
    this.#storage = storage;
  }

  async load(): Promise<void> {
    this.armedFor = await this.#storage.getAlarm();
  }

  /** Sees to it that the alarm rings by then. Ringing early is harmless: everyone asks again. */
  need(time: number | null | undefined): void {
    if (time == null || (this.armedFor !== null && this.armedFor <= time)) return;
    this.armedFor = time;
    this.#storage.setAlarm(time).catch((error: unknown) => logFault("setting the alarm", error));
  }

  keepAlive(): void {
    this.need(Date.now() + HEARTBEAT);
  }

  hasRung(): void {
    this.armedFor = null;
  }
}
