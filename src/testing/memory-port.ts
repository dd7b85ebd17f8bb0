import type { TaskFileCall } from "../files/calls.ts";
import { decode, type Encoded, encode } from "../lib/json.ts";
import type { Outcome, Port, Rest, Update, Write } from "../run/port.ts";
import type { ItemOutcome } from "../skill/batch-plan.ts";
import type { EarlierTask } from "../skill/context.ts";
import type { JournalEntry, Journaled } from "../store/entries.ts";
import { MemoryFiles } from "./memory-files.ts";

/** One task's record in memory, under a clock that can be put forward. */
export class MemoryRecord {
  readonly entries: Journaled[] = [];
  readonly progress: string[] = [];
  readonly files: MemoryFiles = new MemoryFiles();
  /** For a batch: how each item has ended so far. */
  readonly items: ItemOutcome[] = [];
  /** The entries whose values the latest pass has read or written. */
  readonly reached = new Set<number>();
  readonly #values = new Map<number, Encoded<unknown>>();
  #skipped = 0;

  now(): number {
    return Date.now() + this.#skipped;
  }

  skipTo(time: number): void {
    this.#skipped += Math.max(0, time - this.now());
  }

  since(seen: number): Update {
    return { lines: this.entries.slice(seen), seq: this.entries.length, now: this.now() };
  }

  read(seq: number): Encoded<unknown> | undefined {
    this.reached.add(seq);
    return this.#values.get(seq);
  }

  /** The value beside an entry. Its kind says what type that has. */
  stored<T>(seq: number): T {
    const value = this.#values.get(seq);
    if (value === undefined) throw new Error(`Entry ${seq} has no value.`);
    return decode(value) as T;
  }

  append(key: string, entry: JournalEntry, value?: Encoded<unknown>): void {
    const seq = this.entries.push({ seq: this.entries.length + 1, at: this.now(), key, entry });
    if (value !== undefined) this.#values.set(seq, value);
    this.reached.add(seq);
  }
}

/** What a pass last told its port. */
export type Stop = Outcome | ({ kind: "resting" } & Rest);

/** One pass's port to such a record. A pass that rests goes on whenever it asks to. */
export class MemoryPort implements Port {
  readonly #record: MemoryRecord;
  readonly #earlier: EarlierTask[];
  readonly #stops: Stop[] = [];
  #onStop: (() => void) | undefined;
  #isReplaced = false;
  /** Whether the pass has rested, and has not been heard from since. */
  isResting = false;

  constructor(record: MemoryRecord, earlier: EarlierTask[] = []) {
    this.#record = record;
    this.#earlier = earlier;
    record.reached.clear();
  }

  /** Waits until the pass next rests or ends. */
  async nextStop(): Promise<Stop> {
    for (;;) {
      const stop = this.#stops.shift();
      if (stop) return stop;
      await new Promise<void>((resolve) => {
        this.#onStop = resolve;
      });
    }
  }

  /** Whether it has done so since that was last asked. */
  get hasStopped(): boolean {
    return this.#stops.length > 0;
  }

  /** From now on the pass can write nothing. */
  replace(): void {
    this.#isReplaced = true;
  }

  async exchange(seen: number, writes: Write[]): Promise<Update> {
    this.#write(writes);
    return this.#record.since(seen);
  }

  async read(seq: number): Promise<Encoded<unknown> | undefined> {
    return this.#record.read(seq);
  }

  async earlier(): Promise<EarlierTask[]> {
    return this.#earlier;
  }

  readonly files: TaskFileCall = async (name, ...values) => {
    const { calls } = this.#record.files;
    return Reflect.apply(calls[name], calls, values);
  };

  async items(from: number, form: "whole" | "brief"): Promise<ItemOutcome[]> {
    const page = structuredClone(this.#record.items.slice(from));
    if (form === "whole") return page;
    return page.map(({ taskId, failure }) => ({
      input: null,
      ...(taskId && { taskId }),
      ...(failure && { failure }),
    }));
  }

  async reserveLanes(): Promise<boolean> {
    return true;
  }

  async rest(rest: Rest, seen: number): Promise<"committed" | "behind"> {
    this.#write([]);
    if (seen < this.#record.entries.length) return "behind";
    this.isResting = true;
    this.#stops.push({ kind: "resting", ...rest });
    this.#onStop?.();
    return "committed";
  }

  async finish(outcome: Outcome, _seen: number, writes: Write[]): Promise<void> {
    if (this.#isReplaced) return;
    this.#write(writes);
    this.#stops.push(outcome);
    this.#onStop?.();
  }

  #write(writes: Write[]): void {
    if (this.#isReplaced) throw new Error("This pass has been stopped.");
    this.isResting = false;
    for (const write of writes) {
      if ("progress" in write) this.#record.progress.push(write.progress);
      else {
        const { key, entry, value, message } = write;
        this.#record.append(key, entry, value ?? (message && encode(message)));
      }
    }
  }
}
