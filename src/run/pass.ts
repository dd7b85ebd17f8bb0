/**
 * One run through a task's code, from the top. One loop decides what that code is given next:
 * always the earliest result that it has asked for, in the record's order, and one to a turn of the
 * event loop. So every pass of a task sees the same things happen in the same order, whether they
 * are replayed or new, and `Promise.race` has one winner.
 */
import { summarizeError } from "../lib/errors.ts";
import { decode, type Encoded } from "../lib/json.ts";
import { logFault } from "../lib/log.ts";
import type { Share } from "../protocol/in-flight.ts";
import type { EntryPosition, JournalEntry, Journaled, Limit, Wait } from "../store/entries.ts";
import { Feed } from "./feed.ts";
import { Journal } from "./journal.ts";
import { Lanes } from "./lanes.ts";
import type { Append, Footprint, Job, Outcome, Port, Update } from "./port.ts";
import type { Ticks } from "./ticks.ts";

/** Suspends its caller for good. Unlike an exception, an author's `catch` cannot swallow it. */
export function never(): Promise<never> {
  return new Promise(() => {});
}

/** A longer delay would overflow, and fire at once. */
export function timerDelay(milliseconds: number): number {
  return Math.min(milliseconds, 2 ** 31 - 1);
}

/** Ends at a new entry under `key`, or at `until`. `shown` is what the task is said to wait for. */
interface Waiter {
  key?: string | undefined;
  until?: number | undefined;
  shown?: Wait | undefined;
  go(): void;
}

export interface PassOptions {
  job: Job;
  port: Port;
  now(): number;
  ticks: Ticks;
  share: Share | undefined;
  /** What an error that `run` cannot catch leads to. */
  onError(error: unknown): Outcome;
}

type Timer = ReturnType<typeof setTimeout>;

export class Pass {
  readonly journal = new Journal();
  readonly #options: PassOptions;
  readonly #feed: Feed;
  readonly #lanes: Lanes;
  readonly #controller = new AbortController();
  readonly #ending = Promise.withResolvers<void>();
  /** The results that are asked for and have yet to be given. */
  readonly #turns: (EntryPosition & { go(): void })[] = [];
  readonly #waiters = new Set<Waiter>();
  readonly #lastReplayed: number;
  #state: "open" | "closing" | "over" = "open";
  /** Set while the waits are published. It resolves when the task runs again. */
  #resting: PromiseWithResolvers<void> | undefined;
  #drained: PromiseWithResolvers<void> | undefined;
  /** The record is known up to this time. */
  #knownUntil = 0;
  #endsAt = 0;
  #limitTimer: Timer | undefined;
  #waitTimer: Timer | undefined;
  readonly #tick = (): void => {
    if (!this.isOver && !this.#resting) this.#next();
  };
  #active = 0;
  #preparing = 0;
  #isGivingWay = false;
  #mayGoOnSince: number | undefined;
  #ownWorkSince: number | undefined;
  /** Whether the code has awaited something of its own, which moving the pass would repeat. */
  #hasOwnWork = false;
  #weight: number;
  #isOverweight = false;
  #reports = 0;

  constructor(options: PassOptions, opening: Update) {
    const { port, job } = options;
    this.#options = options;
    this.#weight = job.bytes ?? 0;
    this.#lastReplayed = opening.seq;
    this.#lanes = new Lanes(port, job.lanes);
    this.#feed = new Feed(port, opening.seq, {
      receive: (update) => this.#receive(update),
      idle: () => this.#schedule(),
      broken: () => this.stop(),
    });
    this.#startClock();
    this.#receive(opening);
  }

  get done(): Promise<void> {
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

  /** Whether results from before this pass still wait for their turn. */
  get isReplaying(): boolean {
    return this.#turns.some(({ seq }) => seq <= this.#lastReplayed);
  }

  get millisecondsLeft(): number {
    return Math.max(0, this.#endsAt - this.#options.now());
  }

  /** Whether a time has come, and all that happened before it is known. */
  hasPassed(time: number): boolean {
    return time <= this.#knownUntil;
  }

  /** Keeps the pass from resting while `work` is under way. */
  async busy<T>(work: () => Promise<T>): Promise<T> {
    if (this.isOver) return never();
    this.#active++;
    try {
      this.#stir();
      if (this.#resting) await this.#resting.promise;
      const result = await work();
      return this.isOver ? never() : result;
    } catch (error) {
      if (this.isOver) return never();
      throw error;
    } finally {
      this.#active--;
      this.#schedule();
    }
  }

  /** For work that comes before a result's `turn`. No other result can go ahead of it meanwhile. */
  async prepare<T>(work: () => Promise<T>): Promise<T> {
    this.#preparing++;
    try {
      return await this.busy(work);
    } finally {
      this.#preparing--;
    }
  }

  /** For work that calls out. If there is no room for it here, the pass ends and goes on elsewhere. */
  call<T>(work: () => Promise<T>): Promise<T> {
    const { now } = this.#options;
    return this.busy(async () => {
      if (this.#isOverweight && this.#mayMove) this.end({ kind: "again" });
      if (!(await this.#fromPort(this.#lanes.enter(() => this.#mayMove)))) this.#move();
      if (this.isOver) return never();
      const startedAt = now();
      try {
        return await work();
      } finally {
        this.#lanes.leave(now() - startedAt);
      }
    });
  }

  /** For work that may call out, and is never moved. */
  async mayCall<T>(work: () => Promise<T>): Promise<T> {
    const { now } = this.#options;
    const startedAt = now();
    this.#lanes.enterUnreserved();
    this.#schedule();
    try {
      return await work();
    } finally {
      this.#lanes.leave(now() - startedAt);
    }
  }

  /** Goes on on a runner, if the pass is in its shard and has nothing under way. */
  async leaveShard(): Promise<void> {
    if (this.#options.job.isInShard && this.#lanes.isIdle && !this.#hasOwnWork) this.#move();
    if (this.isOver) return never();
  }

  /** For a call of the port, whose faults are not the author's to catch. */
  ask<T>(call: (port: Port) => Promise<T>): Promise<T> {
    return this.prepare(() => this.#fromPort(call(this.#options.port)));
  }

  /** The value beside an entry. Its kind says what type that has. */
  async read<T>({ seq }: Journaled): Promise<T> {
    const text = await this.ask((port) => port.read(seq));
    if (text === undefined) return this.fail(new Error(`Entry ${seq} of the record has no value.`));
    this.#grow(text.length);
    return decode(text) as T;
  }

  /** Resolves once the entry is on disk and in the journal. */
  append<E extends JournalEntry>(
    key: string,
    entry: E,
    value?: Encoded<unknown>,
  ): Promise<Journaled<E>> {
    this.#grow(value?.length ?? 0);
    return this.busy(
      () =>
        new Promise((resolve) =>
          this.#feed.append({ key, entry, value }, (line) => resolve({ ...line, entry })),
        ),
    );
  }

  /** An entry that nothing waits for. It is still written if the pass ends in this turn. */
  note(append: Append): void {
    this.#feed.append(append);
  }

  /** `isNew` is false for a report that an earlier pass made. Only those outside steps replay. */
  progress(text: string, { isNew, isInStep }: { isNew: boolean; isInStep: boolean }): void {
    const wasHandedOver = !isInStep && ++this.#reports <= this.#options.job.told;
    if (isNew && !wasHandedOver && !this.isOver && text !== "") this.#feed.progress(text);
  }

  /** Counts memory that the pass is about to keep, and says whether there is room for it. */
  hasRoomFor(bytes: number): boolean {
    this.#weight += bytes;
    const { share, job } = this.#options;
    if (!share || this.#weight <= job.weight) return true;
    if (!share.hasRoom(this.#weight)) return false;
    share.count(this.#weight);
    return true;
  }

  /** Waits until a result is the earliest that the code has asked for. A time has its own `at`. */
  turn({ at, seq }: EntryPosition): Promise<void> {
    this.#stir();
    return new Promise((go) => {
      // The latest first, and most often it is the latest.
      const index = this.#turns.findIndex((one) => (one.at - at || one.seq - seq) < 0);
      this.#turns.splice(index < 0 ? this.#turns.length : index, 0, { at, seq, go });
      this.#schedule();
    });
  }

  /** Waits for an entry after `last` under the wait's key or, failing that, for a time. */
  wait(shown: Wait, last: Journaled, until?: number): Promise<void> {
    if (this.journal.get(last.key)?.seq !== last.seq) return Promise.resolve();
    return this.#wait({ key: last.key, shown, until });
  }

  until(until: number, shown?: Wait): Promise<void> {
    return this.#wait({ until, shown });
  }

  /** Leaves the rest to a new pass, which is to start at once. */
  giveWay(): Promise<never> {
    this.#isGivingWay = true;
    this.#schedule();
    return never();
  }

  /** For when `run` has ended: nothing more begins, and what has begun is finished. */
  async close(): Promise<void> {
    if (this.isOver) return never();
    this.#stir();
    this.#state = "closing";
    this.#waiters.clear();
    clearTimeout(this.#waitTimer);
    if (this.#active === 0 && this.journal.entries.length === 0) return;
    this.#drained ??= Promise.withResolvers();
    this.#schedule();
    await this.#drained.promise;
  }

  nudge(): void {
    this.#feed.catchUp();
  }

  stop(): void {
    this.end({ kind: "stopped" });
  }

  /** The first outcome stands. If the task ends with it, whatever is under way is aborted. */
  end(outcome: Outcome, aborts = ["failed", "rejected", "stopped"].includes(outcome.kind)): void {
    if (this.isOver) return;
    this.#state = "over";
    this.#options.ticks.delete(this.#tick);
    this.#clearTimers();
    if (aborts) this.#controller.abort(new DOMException("The task has ended.", "AbortError"));
    this.#feed.finish(outcome, this.#footprint).then(this.#ending.resolve, (error: unknown) => {
      if (outcome.kind !== "stopped") logFault("ending a pass", error);
      this.#ending.resolve();
    });
  }

  /** Ends the pass over an error, past any `catch`. */
  fail(error: unknown): Promise<never> {
    if (!this.isOver) this.end(this.#options.onError(error), true);
    return never();
  }

  exceed(limit: Limit, detail?: string): void {
    this.end({ kind: "failed", failure: { kind: "limit", limit, ...(detail && { detail }) } });
  }

  /** For a mistake in the task's code. The text says how to mend it. */
  misuse(text: string): Promise<never> {
    return this.fail(Object.assign(new Error(text), { name: "MisuseError" }));
  }

  get #mayMove(): boolean {
    return this.isOpen && this.#lanes.isIdle && !this.#hasOwnWork;
  }

  get #footprint(): Footprint {
    return { weight: this.#weight, lanes: this.#lanes.slowPeak };
  }

  #move(): void {
    this.end({ kind: "moved", lanes: Math.max(1, this.#lanes.needed), told: this.#reports });
  }

  #fromPort<T>(call: Promise<T>): Promise<T> {
    return call.catch((error: unknown) => {
      if (!this.isOver) logFault("a pass's port", summarizeError(error).message);
      this.stop();
      return never();
    });
  }

  #grow(bytes: number): void {
    if (this.hasRoomFor(bytes)) return;
    this.#options.share?.count(this.#weight);
    this.#isOverweight = true;
  }

  #wait(waiter: Omit<Waiter, "go">): Promise<void> {
    if (!this.isOpen) return never();
    if (waiter.until !== undefined && this.hasPassed(waiter.until)) return Promise.resolve();
    this.#stir();
    this.#mayGoOnSince = undefined;
    return new Promise((go) => {
      this.#waiters.add({ ...waiter, go });
      this.#schedule();
    });
  }

  /** The code has made a call. If the pass was resting, that was not all that it waited for. */
  #stir(): void {
    if (this.#resting) {
      this.#hasOwnWork = true;
      this.#feed.catchUp();
    }
    if (this.#ownWorkSince === undefined) return;
    this.#lanes.noteWork(this.#options.now() - this.#ownWorkSince);
    this.#ownWorkSince = undefined;
  }

  #receive({ lines, now }: Update): void {
    for (const line of lines) this.journal.add(line);
    this.#knownUntil = Math.max(this.#knownUntil, now);
    if (this.#resting) {
      this.#resting.resolve();
      this.#resting = undefined;
      this.#startClock();
    }
    const keys = new Set(lines.map(({ key }) => key));
    for (const waiter of this.#waiters) {
      const { key = "", until = Number.POSITIVE_INFINITY } = waiter;
      if (!keys.has(key) && !this.hasPassed(until)) continue;
      this.#waiters.delete(waiter);
      waiter.go();
    }
    this.#schedule();
  }

  #startClock(): void {
    const { now, job } = this.#options;
    this.#endsAt = Math.min(now() + job.skill.limits.running, job.deadline);
  }

  #clearTimers(): void {
    clearTimeout(this.#limitTimer);
    clearTimeout(this.#waitTimer);
    this.#limitTimer = undefined;
  }

  #schedule(): void {
    if (!this.isOver) this.#options.ticks.add(this.#tick);
  }

  /** The loop. By now every branch of the code has gone as far as it can. */
  #next(): void {
    const { now, job } = this.#options;
    this.#limitTimer ??= setTimeout(
      () => this.exceed(this.#endsAt === job.deadline ? "deadline" : "running"),
      timerDelay(this.millisecondsLeft),
    );
    this.#lanes.reserveForLasting();
    const turn = this.#preparing === 0 ? this.#turns.pop() : undefined;
    if (turn) {
      this.#mayGoOnSince = turn.at;
      turn.go();
      this.#schedule();
      return;
    }

    const wakeAt = this.#wakeAt();
    if (this.#active > 0) {
      this.#catchUpAt(wakeAt);
    } else if (!this.isOpen) {
      this.#drained?.resolve();
    } else if (this.#waiters.size === 0 && !this.#isGivingWay) {
      this.#hasOwnWork = true;
      this.#ownWorkSince ??= now();
    } else {
      this.#feed.flushProgress();
      if (this.#feed.isIdle) this.#rest(wakeAt);
    }
  }

  #wakeAt(): number | undefined {
    if (this.#isGivingWay) return this.#knownUntil;
    let first: number | undefined;
    for (const { until } of this.#waiters) {
      if (until !== undefined) first = Math.min(first ?? until, until);
    }
    return first;
  }

  /** A timer only asks for news. What came before its time may still be on its way. */
  #catchUpAt(time: number | undefined): void {
    clearTimeout(this.#waitTimer);
    if (time === undefined || this.#isGivingWay) return;
    const delay = timerDelay(Math.max(1, time - this.#options.now()));
    this.#waitTimer = setTimeout(() => this.#feed.catchUp(), delay);
  }

  #rest(wakeAt: number | undefined): void {
    const waits = [...this.#waiters].flatMap(({ shown }) => shown ?? []);
    this.#resting = Promise.withResolvers();
    this.#clearTimers();
    this.#feed.rest({ waits, wakeAt, mayGoOnSince: this.#mayGoOnSince }, this.#footprint);
  }
}
