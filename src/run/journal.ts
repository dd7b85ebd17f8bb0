import { decode, type Encoded } from "../lib/json.ts";
import type { JournalEntry, Journaled } from "../store/entries.ts";
import type { Host } from "./host.ts";
import { never, type Pass } from "./pass.ts";

/** The key of an author's name, in an attempt or, without one, in the task. */
export function authorKey(attempt: number | undefined, name: string): string {
  return `${attempt ?? "task"}/${name}`;
}

/** The key of something Waybill records for itself. No author's name can give it. */
export function ownKey(
  attempt: number | undefined,
  what: "candidate" | "approval" | "hold" | "earlier",
): string {
  return `${attempt ?? "task"}#${what}`;
}

/** Whether an author's call in this attempt can reach the key. */
export function isReachable(key: string, attempt: number): boolean {
  return key.startsWith(authorKey(undefined, "")) || key.startsWith(authorKey(attempt, ""));
}

export function isKind<K extends JournalEntry["kind"]>(
  found: Journaled | undefined,
  kind: K,
): found is Journaled<Extract<JournalEntry, { kind: K }>> {
  return found?.entry.kind === kind;
}

/** A pass's view of what its task has recorded. Values are read only when they are replayed. */
export class Journal {
  readonly entries: Journaled[];
  readonly #host: Host;
  readonly #pass: Pass;
  readonly #latest: Map<string, Journaled>;
  readonly #replays: { at: number; seq: number; go(): void }[] = [];
  /** The place in `entries` after the last result that had its turn. */
  #cursor = 0;
  readonly #lastRecorded: number;
  #writing: Promise<unknown> | undefined;

  constructor(host: Host, pass: Pass, entries: Journaled[]) {
    this.entries = entries;
    this.#lastRecorded = entries.at(-1)?.seq ?? 0;
    this.#host = host;
    this.#pass = pass;
    this.#latest = new Map(entries.map((found) => [found.key, found]));
  }

  get(key: string): Journaled | undefined {
    return this.#latest.get(key);
  }

  /** The value beside an entry. Its kind says what type that has. */
  read<T>({ seq }: Journaled): Promise<T> {
    return this.#call(async () => {
      const text = await this.#host.read(seq);
      if (text === undefined) throw new Error(`Entry ${seq} of the record has no value.`);
      return decode(text) as T;
    });
  }

  append<E extends JournalEntry>(
    key: string,
    entry: E,
    value?: Encoded<unknown>,
  ): Promise<Journaled<E>> {
    const writing = this.#call(async () => {
      const appended = { ...(await this.#host.append(key, entry, value)), key, entry };
      this.entries.push(appended);
      this.#latest.set(key, appended);
      return appended;
    });
    this.#writing = writing;
    return writing;
  }

  /**
   * Waits for a recorded result's turn. Results that are wanted together come back in the order
   * in which they first arrived, so that `Promise.race` has the same winner in every pass.
   */
  turn({ at, seq }: { at: number; seq: number }): Promise<void> {
    return new Promise((go) => {
      if (this.#replays.push({ at, seq, go }) === 1) void this.#pass.busy(() => this.#takeTurns());
    });
  }

  /** Whether recorded results still wait for their turn. */
  get isReplaying(): boolean {
    return this.#replays.some(({ seq }) => seq <= this.#lastRecorded);
  }

  async #takeTurns(): Promise<void> {
    await Promise.resolve();
    // Unless this is simply the next step, an earlier result may still be on its way to the queue.
    const expected = this.entries[this.#cursor];
    let isNext = isKind(expected, "step") && this.#replays.every(({ seq }) => seq === expected.seq);
    for (; this.#replays.length > 0; isNext = false) {
      if (!isNext) {
        await this.#writing;
        await new Promise((resolve) => setTimeout(resolve, 0));
      }
      const next = this.#replays.sort((a, b) => b.at - a.at || b.seq - a.seq).pop();
      if (!isNext) this.#cursor = this.entries.findIndex(({ seq }) => seq === next?.seq);
      this.#cursor++;
      next?.go();
    }
  }

  /** A fault of the host ends the pass. It is not the author's to catch. */
  #call<T>(work: () => Promise<T>): Promise<T> {
    return this.#pass.busy(work).catch((error: unknown) => {
      this.#pass.fail(error);
      return never();
    });
  }
}
