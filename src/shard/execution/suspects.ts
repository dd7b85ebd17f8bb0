/**
 * Finding the task that kills the runtime. It takes every task in its isolate with it, and they
 * cannot be told apart afterwards: nor from tasks that were only hit by deploys.
 *
 * So tasks that have been interrupted twice in a row run in ever smaller groups. First half of them
 * run at once, then the square root of those that were interrupted again, and on its last chance a
 * suspect runs beside no other in the isolate. The innocent finish on the way, and other work is
 * never held back: it risks no more than becoming a suspect itself.
 */
import { LIMITS } from "../../lib/limits.ts";

export const SUSPECT_AT = 2;

/** By shard, the suspects that run in this isolate. A shard that dies cannot say so, so they lapse. */
const running = new Map<string, { suspicions: Map<number, number>; seenAt: number }>();

function isLastChance(suspicion: number): boolean {
  return suspicion >= LIMITS.interruptions - 1;
}

export class Suspects {
  readonly #shard: string;
  /** How many are running, by their interruptions. */
  readonly #running = new Map<number, number>();
  /** How many there were at most, since there were last none. */
  readonly #peaks = new Map<number, number>();

  constructor(shard: string) {
    this.#shard = shard;
    running.delete(shard);
  }

  mayStart(suspicion: number, queued: number): boolean {
    if (suspicion === 0) return true;
    for (const [shard, { suspicions, seenAt }] of running) {
      if (Date.now() - seenAt > 3 * LIMITS.heartbeat) running.delete(shard);
      else if ([suspicion, ...suspicions.keys()].some(isLastChance)) return false;
    }
    const count = this.#running.get(suspicion) ?? 0;
    const peak = Math.max(this.#peaks.get(suspicion) ?? 0, count + queued);
    this.#peaks.set(suspicion, peak);
    return count < (suspicion === SUSPECT_AT ? peak / 2 : Math.sqrt(peak));
  }

  /** Counts one more suspect as running, or one less. */
  count(suspicion: number, by: 1 | -1): void {
    if (suspicion === 0) return;
    const count = (this.#running.get(suspicion) ?? 0) + by;
    if (count > 0) this.#running.set(suspicion, count);
    else this.#running.delete(suspicion);
    this.renew();
  }

  /** With none queued and none running, the next crash begins a new search. */
  noteEmptyQueue(): void {
    if (this.#running.size === 0) this.#peaks.clear();
  }

  renew(): void {
    if (this.#running.size === 0) running.delete(this.#shard);
    else running.set(this.#shard, { suspicions: this.#running, seenAt: Date.now() });
  }
}
