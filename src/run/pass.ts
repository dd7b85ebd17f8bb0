import { summarizeError } from "../lib/errors.ts";
import type { Limit, Wait } from "../store/entries.ts";
import type { Outcome } from "./host.ts";

/** Suspends its caller for good. Unlike an exception, an author's `catch` cannot swallow it. */
export function never(): Promise<never> {
  return new Promise(() => {});
}

type Timer = ReturnType<typeof setTimeout>;

/**
 * One run through a task's code, from the top. It knows what is under way and what is waiting,
 * and ends as "waiting" once nothing but waits are left.
 */
export class Pass {
  readonly #ending = Promise.withResolvers<Outcome>();
  readonly #controller = new AbortController();
  readonly #now: () => number;
  readonly #endsAt: number;
  readonly #waits: Wait[] = [];
  /** The times that are waited for, each with its timer if it comes within this pass. */
  readonly #times = new Set<{ until: number; timer: Timer | undefined }>();
  readonly #limitTimer: Timer;
  #idleTimer: Timer | undefined;
  #state: "open" | "closing" | "over" = "open";
  #active = 0;
  #whenDrained: (() => void) | undefined;

  constructor(now: () => number, running: number, deadline: number) {
    this.#now = now;
    this.#endsAt = Math.min(now() + running, deadline);
    const limit = this.#endsAt === deadline ? "deadline" : "running";
    this.#limitTimer = setTimeout(() => this.exceed(limit), timerDelay(this.millisecondsLeft));
  }

  get outcome(): Promise<Outcome> {
    return this.#ending.promise;
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Whether the author's code may still begin something. */
  get isOpen(): boolean {
    return this.#state === "open";
  }

  get isOver(): boolean {
    return this.#state === "over";
  }

  get millisecondsLeft(): number {
    return Math.max(0, this.#endsAt - this.#now());
  }

  /** The first outcome stands. Whatever is still under way is aborted. */
  end(outcome: Outcome): void {
    if (this.isOver) return;
    this.#state = "over";
    clearTimeout(this.#limitTimer);
    this.#forgetWaits();
    if (["failed", "rejected", "stopped"].includes(outcome.kind)) {
      this.#controller.abort(new DOMException("The task has ended.", "AbortError"));
    }
    this.#ending.resolve(outcome);
  }

  fail(error: unknown): void {
    this.end({ kind: "failed", failure: { kind: "error", error: summarizeError(error) } });
  }

  exceed(limit: Limit, detail?: string): void {
    this.end({ kind: "failed", failure: { kind: "limit", limit, ...(detail && { detail }) } });
  }

  /** Fails the task over a mistake in its code, past any `catch`. The text says how to mend it. */
  misuse(text: string): Promise<never> {
    this.fail(Object.assign(new Error(text), { name: "MisuseError" }));
    return never();
  }

  /** Keeps the pass from suspending while `work` is under way. */
  async busy<T>(work: () => Promise<T>): Promise<T> {
    if (this.isOver) return never();
    this.#active++;
    clearTimeout(this.#idleTimer);
    try {
      const result = await work();
      return this.isOver ? never() : result;
    } catch (error) {
      if (this.isOver) return never();
      throw error;
    } finally {
      if (--this.#active === 0) this.#whenDrained?.();
      this.#suspendIfIdle();
    }
  }

  /** Waits for something that only a later pass will find settled. */
  wait(wait: Wait): Promise<never> {
    if (this.isOpen) this.#waits.push(wait);
    this.#suspendIfIdle();
    return never();
  }

  /** Waits for a time: in memory if other work keeps the pass alive that long, else suspended. */
  until(until: number): Promise<void> {
    if (!this.isOpen) return never();
    const left = until - this.#now();
    if (left <= 0) return Promise.resolve();
    return new Promise((resolve) => {
      const arrive = (): void => {
        this.#times.delete(time);
        this.#suspendIfIdle();
        resolve();
      };
      const timer = until < this.#endsAt ? setTimeout(arrive, timerDelay(left)) : undefined;
      const time = { until, timer };
      this.#times.add(time);
      this.#suspendIfIdle();
    });
  }

  /** Leaves the rest to a new pass, which is to start at once. */
  giveWay(): Promise<never> {
    if (this.isOpen) this.#times.add({ until: this.#now(), timer: undefined });
    this.#suspendIfIdle();
    return never();
  }

  /** For when `run` has returned: nothing more begins, and what has begun is finished. */
  async close(): Promise<void> {
    if (this.isOver) return never();
    this.#state = "closing";
    this.#forgetWaits();
    if (this.#active > 0) {
      await new Promise<void>((resolve) => {
        this.#whenDrained = resolve;
      });
    }
    if (this.isOver) return never();
  }

  #suspendIfIdle(): void {
    clearTimeout(this.#idleTimer);
    if (!this.isOpen || this.#active > 0 || this.#waits.length + this.#times.size === 0) return;
    // A turn of the event loop lets every branch of the author's code reach its next call.
    this.#idleTimer = setTimeout(() => {
      const times = [...this.#times].map(({ until }) => until);
      const wakeAt = times.length > 0 ? Math.min(...times) : undefined;
      this.end({ kind: "waiting", waits: [...this.#waits], wakeAt });
    }, 0);
  }

  #forgetWaits(): void {
    clearTimeout(this.#idleTimer);
    for (const { timer } of this.#times) clearTimeout(timer);
    this.#times.clear();
    this.#waits.length = 0;
  }
}

/** A longer delay would overflow, and fire at once. */
export function timerDelay(milliseconds: number): number {
  return Math.min(milliseconds, 2 ** 31 - 1);
}
