/** Keeps the large requests that arrive together within an isolate's memory. */
import { KiB, MiB } from "../lib/bytes.ts";
import { SECOND } from "../lib/duration.ts";
import { ApiError } from "./errors.ts";

/** A request up to this size is let in however busy the isolate is. */
export const SMALL_REQUEST = 64 * KiB;

/** A body is in memory about five times on its way to storage, and an isolate has 128 MB. */
const MAX_BYTES_IN_FLIGHT = 24 * MiB;

/** A body that has stopped growing, as when its send is waiting, is soon down to two copies. */
const SETTLE_AFTER = 2 * SECOND;
const SETTLED_WEIGHT = 2 / 5;

/**
 * When a client disconnects, the runtime may drop its request without running a `finally`. So a
 * share lapses unless it is renewed, by a timer that dies with the request.
 */
const RENEW_EVERY = SECOND;
const LAPSE_AFTER = 5 * SECOND;

/** Counted apart, since many Workers may send to one shard, and one may share its isolate. */
const POOLS = { worker: new Set<Share>(), shard: new Set<Share>() };

/** One request's share of the bytes in flight. It costs nothing until it first grows. */
export class Share {
  readonly #pool: Set<Share>;
  #bytes = 0;
  #grewAt = 0;
  #renewedAt = 0;
  #timer: ReturnType<typeof setInterval> | undefined;

  constructor(where: keyof typeof POOLS = "worker") {
    this.#pool = POOLS[where];
  }

  /** Throws unless there is room, beside the other requests, for this one to hold so many bytes. */
  checkRoom(bytes: number): void {
    const now = Date.now();
    let total = bytes;
    for (const share of this.#pool) {
      const weight = now - share.#grewAt > SETTLE_AFTER ? SETTLED_WEIGHT : 1;
      if (now - share.#renewedAt > LAPSE_AFTER) this.#pool.delete(share);
      else if (share !== this) total += share.#bytes * weight;
    }
    if (total <= MAX_BYTES_IN_FLIGHT) return;
    throw new ApiError(
      "OVERLOADED",
      `The agent takes ${MAX_BYTES_IN_FLIGHT / MiB} MiB of large requests at a time, and has no ` +
        "room for this one. Send it again in a moment, or send files by URL.",
      { retryAfterSeconds: 2 },
    );
  }

  growTo(bytes: number): void {
    this.checkRoom(bytes);
    this.#bytes = bytes;
    this.#grewAt = Date.now();
    this.#renew();
    this.#timer ??= setInterval(() => this.#renew(), RENEW_EVERY);
  }

  release(): void {
    if (this.#timer === undefined) return;
    clearInterval(this.#timer);
    this.#pool.delete(this);
  }

  #renew(): void {
    this.#renewedAt = Date.now();
    this.#pool.add(this);
  }
}
