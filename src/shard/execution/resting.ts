import { LIMITS } from "../../lib/limits.ts";
import type { Session } from "./session.ts";

/** The passes that only wait, kept for a few seconds so that a short wait needs no replay. */
export class Resting {
  /** The oldest first. */
  readonly #kept = new Map<number, { session: Session; until: number }>();
  #timer: ReturnType<typeof setTimeout> | undefined;

  get(n: number): Session | undefined {
    return this.#kept.get(n)?.session;
  }

  keep(session: Session): void {
    this.take(session.n);
    this.#kept.set(session.n, { session, until: Date.now() + LIMITS.idle });
    this.#timer ??= setTimeout(() => this.#dropIdle(), LIMITS.idle);
  }

  take(n: number): Session | undefined {
    const session = this.get(n);
    this.#kept.delete(n);
    if (this.#kept.size === 0) {
      clearTimeout(this.#timer);
      this.#timer = undefined;
    }
    return session;
  }

  stopAll(): void {
    for (const n of this.#kept.keys()) this.take(n)?.stop();
  }

  /** Lets go of those that hold memory which a queued task needs. */
  dropHeavy(weightOf: (n: number) => number): void {
    for (const { session } of this.#kept.values()) {
      if (weightOf(session.n) <= LIMITS.memory.small) continue;
      this.take(session.n);
      drop(session);
    }
  }

  #dropIdle(): void {
    this.#timer = undefined;
    for (const { session, until } of this.#kept.values()) {
      if (until > Date.now()) {
        this.#timer = setTimeout(() => this.#dropIdle(), Math.min(until - Date.now(), LIMITS.idle));
        return;
      }
      this.#kept.delete(session.n);
      drop(session);
    }
  }
}

/**
 * A pass in the shard is only let go of. It is collected, unless its code awaits something of its
 * own, and then it asks to be recalled when that comes.
 */
export function drop(session: Session): void {
  if (session.reservation.object === 0) session.release();
  else session.stop();
}
