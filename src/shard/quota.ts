import { SECOND } from "../lib/duration.ts";
import { ApiError } from "../protocol/errors.ts";
import { countOpenTasks } from "../store/shard/tasks.ts";
import type { Shard } from "./shard.ts";

/** An object holds 10 GB. The rest is for open tasks to finish in. */
const MAX_DATABASE_BYTES = 8e9;
const MAX_STREAMS = 100;

/** This shard's share of its partner's limits. */
export class Quota {
  readonly #shard: Shard;
  readonly #streams = new Map<number, number>();
  #requests = { left: Number.POSITIVE_INFINITY, at: 0 };
  #database = { bytes: 0, at: 0 };
  /** Counted when first needed, and kept up to date from then on. */
  openTasks: number | undefined;

  constructor(shard: Shard) {
    this.#shard = shard;
  }

  /** A token bucket that holds one second's worth. */
  takeRequest(): void {
    const { limits, shards } = this.#shard.profile;
    const rate = limits.requestsPerSecond / shards;
    const now = Date.now();
    const earned = ((now - this.#requests.at) / SECOND) * rate;
    const left = Math.min(Math.max(1, rate), this.#requests.left + earned);
    this.#requests = { left: left >= 1 ? left - 1 : left, at: now };
    if (left >= 1) return;
    throw new ApiError(
      "RATE_LIMITED",
      `Too many requests: the limit is ${limits.requestsPerSecond} requests a second.`,
      { retryAfterSeconds: Math.ceil((1 - left) / rate) },
    );
  }

  /** Throws unless there is room for one more task. */
  takeTask(): void {
    const { storage, profile } = this.#shard;
    const { openTasks } = profile.limits;
    this.openTasks ??= countOpenTasks(storage);
    if (this.openTasks >= Math.ceil(openTasks / profile.shards)) {
      throw new ApiError(
        "TOO_MANY_OPEN_TASKS",
        `Too many open tasks: the limit is ${openTasks}. Let some finish, or cancel some.`,
        { retryAfterSeconds: 5 },
      );
    }
    if (Date.now() - this.#database.at >= SECOND) {
      this.#database = { bytes: storage.sql.databaseSize, at: Date.now() };
    }
    if (this.#database.bytes >= MAX_DATABASE_BYTES) {
      throw new ApiError(
        "UNAVAILABLE",
        "Your tasks fill their 8 GB of storage. Tell the operator.",
      );
    }
    this.openTasks++;
  }

  returnTask(): void {
    if (this.openTasks !== undefined) this.openTasks--;
  }

  /** Throws unless there is room for one more stream. Call what it returns once, at the end. */
  takeStream(task: number): () => void {
    const open = (): number => this.#streams.get(task) ?? 0;
    if (open() >= MAX_STREAMS) {
      throw new ApiError("RATE_LIMITED", `A task may have ${MAX_STREAMS} streams open at most.`, {
        retryAfterSeconds: 15,
      });
    }
    this.#streams.set(task, open() + 1);
    return () => {
      if (open() > 1) this.#streams.set(task, open() - 1);
      else this.#streams.delete(task);
    };
  }
}
