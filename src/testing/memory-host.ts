import { decode, type Encoded } from "../lib/json.ts";
import type { Host } from "../run/host.ts";
import type { Registry } from "../run/peers.ts";
import type { EarlierTask } from "../skill/context.ts";
import type { JournalEntry, Journaled } from "../store/entries.ts";
import { download } from "./request.ts";

/** Keeps one task in memory, under a clock that can be put forward. */
export class MemoryHost implements Host {
  readonly entries: Journaled[] = [];
  readonly said: string[] = [];
  /** The entries whose values the latest pass has read or written. */
  readonly reached = new Set<number>();
  readonly download = download;
  readonly registry: Registry;
  readonly #values = new Map<number, Encoded<unknown>>();
  readonly #earlier: EarlierTask[];
  #skipped = 0;

  constructor(earlier: EarlierTask[], registry: Registry) {
    this.registry = registry;
    this.#earlier = earlier;
  }

  now(): number {
    return Date.now() + this.#skipped;
  }

  skipTo(time: number): void {
    this.#skipped += Math.max(0, time - this.now());
  }

  async journal(): Promise<Journaled[]> {
    this.reached.clear();
    return [...this.entries];
  }

  async read(seq: number): Promise<Encoded<unknown> | undefined> {
    this.reached.add(seq);
    return this.#values.get(seq);
  }

  /** The value beside an entry. Its kind says what type that has. */
  stored<T>(seq: number): T {
    const value = this.#values.get(seq);
    if (value === undefined) throw new Error(`Entry ${seq} has no value.`);
    return decode(value) as T;
  }

  async append(
    key: string,
    entry: JournalEntry,
    value?: Encoded<unknown>,
  ): Promise<{ seq: number; at: number }> {
    const place = { seq: this.entries.length + 1, at: this.now() };
    this.entries.push({ ...place, key, entry });
    if (value !== undefined) this.#values.set(place.seq, value);
    this.reached.add(place.seq);
    return place;
  }

  progress(text: string): void {
    this.said.push(text);
  }

  async earlier(): Promise<EarlierTask[]> {
    return this.#earlier;
  }
}
