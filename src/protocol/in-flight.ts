/**
 * The memory governor. It counts all that is large and that this isolate holds for tasks, whichever
 * Worker request or object holds it, and gives no partner all of the room.
 */
import { MiB } from "../lib/bytes.ts";
import { SECOND } from "../lib/duration.ts";
import { LIMITS } from "../lib/limits.ts";
import { ApiError } from "./errors.ts";

/**
 * What memory is held for: a request, a pass, a part of a file, or a reply, event or delivery. Only
 * a request can be refused, so it alone yields to the other uses. Those wait for room among their
 * own kind, or requests that await their replies could block those very replies.
 */
export type Use = "arriving" | "working" | "storing" | "leaving";

/** What has stopped growing, as when a send is waiting, is soon down from five copies to two. */
const SETTLE_AFTER = 2 * SECOND;
const SETTLED_WEIGHT = 2 / 5;

/**
 * When a client disconnects or an object is reset, the runtime runs no `finally`. So a share lapses
 * unless it is renewed, by a timer that dies with its owner.
 */
const RENEW_EVERY = SECOND;
const LAPSE_AFTER = 5 * SECOND;

/** Requests and objects cannot wake each other, so whoever waits for room looks again this often. */
export const LOOK_AGAIN = 50;

const shares = new Set<Share>();

/** Who was last refused room, by use and partner. Partners that hold more leave it for them. */
const refused = new Map<string, { use: Use; partner: string; bytes: number; at: number }>();

let isolate: string | undefined;

/** Tells a callee whether what its caller holds is already counted here. */
export function isolateId(): string {
  isolate ??= crypto.randomUUID();
  return isolate;
}

/** What a JSON value counts for: its text, and more for each value, which parsing makes larger. */
export function weigh(value: unknown): number {
  const { container, value: each } = LIMITS.memory;
  if (typeof value === "string") return each + value.length;
  if (typeof value !== "object" || value === null) return 2 * each;
  let weight = container;
  for (const member of Array.isArray(value) ? value : Object.values(value)) weight += weigh(member);
  return weight;
}

/** One holder's share of the isolate's memory. It costs nothing until it holds something large. */
export class Share {
  readonly #use: Use;
  /** Whose it is. An operator's is nobody's. */
  partner: string | undefined;
  #bytes = 0;
  #grewAt = 0;
  #renewedAt = 0;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(use: Use = "arriving", partner?: string) {
    this.#use = use;
    this.partner = partner;
  }

  /** Whether it may hold so many bytes in all. What is too large to share the room runs alone. */
  hasRoom(wanted: number): boolean {
    const { small, total, partner: most, modest, ceiling } = LIMITS.memory;
    if (wanted <= small) return true;
    const { partner } = this;
    const bytes = this.#use === "arriving" ? wanted : Math.min(wanted, most);
    if (bytes <= this.#bytes) return true;
    const held = this.#heldByOthers();
    const all = [...held.values()].reduce((sum, one) => sum + one, bytes);
    if (partner === undefined) return all <= total;

    const own = held.get(partner) ?? 0;
    const fits =
      (own + bytes <= modest && all <= ceiling) ||
      (own + bytes <= most && all + this.#owedToOthers(held, own) <= total);
    const key = `${this.#use}/${partner}`;
    if (fits) refused.delete(key);
    else refused.set(key, { use: this.#use, partner, bytes, at: Date.now() });
    return fits;
  }

  /** Throws unless there is room for a request of this size. */
  checkRoom(bytes: number): void {
    if (this.hasRoom(bytes)) return;
    throw new ApiError(
      "OVERLOADED",
      `The agent takes ${LIMITS.memory.total / MiB} MiB of large requests at a time, and has no ` +
        "room for this one. Send it again in a moment, or send files by URL.",
      { retryAfterSeconds: 2 },
    );
  }

  growTo(bytes: number): void {
    this.checkRoom(bytes);
    this.count(bytes);
  }

  async waitFor(bytes: number): Promise<void> {
    while (!this.hasRoom(bytes)) await new Promise((resolve) => setTimeout(resolve, LOOK_AGAIN));
    this.count(bytes);
  }

  /** Counts what is held in any case, room or not. */
  count(bytes: number): void {
    if (bytes <= LIMITS.memory.small) {
      this.release();
      return;
    }
    this.#bytes = this.#use === "arriving" ? bytes : Math.min(bytes, LIMITS.memory.partner);
    this.#grewAt = Date.now();
    this.#renew();
    this.#timer ??= setInterval(() => this.#renew(), RENEW_EVERY);
  }

  release(): void {
    if (this.#timer === undefined) return;
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.#bytes = 0;
    shares.delete(this);
  }

  #renew(): void {
    this.#renewedAt = Date.now();
    shares.add(this);
  }

  /** By partner, what the other shares weigh for this one's use. */
  #heldByOthers(): Map<string | undefined, number> {
    const now = Date.now();
    const held = new Map<string | undefined, number>();
    for (const share of shares) {
      if (now - share.#renewedAt > LAPSE_AFTER) shares.delete(share);
      const isAlike = share.#use === this.#use;
      // A request that is partly in is not thrown away for a reply, which will soon be gone.
      const yields = this.#use === "arriving" && (this.#bytes === 0 || share.#use !== "leaving");
      if (share === this || !shares.has(share) || !(isAlike || yields)) continue;
      const isFull = isAlike && (share.#use === "working" || now - share.#grewAt <= SETTLE_AFTER);
      const weight = share.#bytes * (isFull ? 1 : SETTLED_WEIGHT);
      held.set(share.partner, (held.get(share.partner) ?? 0) + weight);
    }
    return held;
  }

  #owedToOthers(held: Map<string | undefined, number>, own: number): number {
    let owed = 0;
    for (const [key, { use, partner, bytes, at }] of refused) {
      if (Math.abs(Date.now() - at) > LAPSE_AFTER) refused.delete(key);
      else if (use === this.#use && (held.get(partner) ?? 0) < own) owed += bytes;
    }
    return owed;
  }
}
