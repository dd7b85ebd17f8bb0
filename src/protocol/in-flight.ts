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
const SETTLED_SHARE = 2 / 5;

/**
 * When a client disconnects, the runtime may drop its request without running a `finally`. So a
 * claim lapses unless it is renewed, by a timer that dies with the request.
 */
const RENEW_EVERY = SECOND;
const LAPSE_AFTER = 5 * SECOND;

/** Counted apart, since many Workers may send to one shard, and one may share its isolate. */
const POOLS = { worker: new Set<Claim>(), shard: new Set<Claim>() };

/** One request's share of the bytes in flight. It costs nothing until it first grows. */
export class Claim {
  readonly #pool: Set<Claim>;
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
    for (const claim of this.#pool) {
      const share = now - claim.#grewAt > SETTLE_AFTER ? SETTLED_SHARE : 1;
      if (now - claim.#renewedAt > LAPSE_AFTER) this.#pool.delete(claim);
      else if (claim !== this) total += claim.#bytes * share;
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
