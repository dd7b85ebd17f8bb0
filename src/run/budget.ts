import type { Remaining, Spend } from "../skill/context.ts";
import type { SkillDefinition } from "../skill/types.ts";
import type { JournalEntry, Journaled } from "../store/entries.ts";
import { isReachable } from "./journal.ts";

export type Counter = "steps" | "questions" | "delegations";

class Tally {
  readonly counts: Record<Counter, number> = { steps: 0, questions: 0, delegations: 0 };
  readonly spend = new Map<string, number>();

  charge(amounts: Iterable<[string, number]>): void {
    for (const [unit, amount] of amounts) this.spend.set(unit, this.spent(unit) + amount);
  }

  spent(unit: string): number {
    return this.spend.get(unit) ?? 0;
  }

  add(other: Tally): void {
    this.counts.steps += other.counts.steps;
    this.counts.questions += other.counts.questions;
    this.counts.delegations += other.counts.delegations;
    this.charge(other.spend);
  }

  /** A step counts once however often it is tried. A question counts each time it is asked. */
  note(entry: JournalEntry): void {
    switch (entry.kind) {
      case "step":
      case "step-failed":
        this.counts.steps = 1;
        this.charge(Object.entries(entry.spend ?? {}));
        return;
      case "check":
        this.charge(Object.entries(entry.spend ?? {}));
        return;
      case "sleep":
      case "callback":
      case "posted":
      case "authorization":
        this.counts.steps = 1;
        return;
      case "approval":
        this.counts.steps = entry.name === undefined ? 0 : 1;
        return;
      case "question":
        this.counts.questions++;
        return;
      case "delegation":
        this.counts.delegations = 1;
        return;
      default:
    }
  }
}

/**
 * What a task has used, over all its attempts. Limits apply to the total. The author is
 * shown only what this pass has reached, so that a loop that reads it takes the same turns again.
 */
export class Budget {
  readonly #limits: SkillDefinition["limits"];
  readonly #recorded = new Map<string, Tally>();
  readonly #total = new Tally();
  readonly #seen = new Tally();

  constructor(limits: SkillDefinition["limits"], entries: readonly Journaled[], attempt: number) {
    this.#limits = limits;
    for (const { key, entry } of entries) {
      const tally = this.#recorded.get(key) ?? new Tally();
      this.#recorded.set(key, tally);
      tally.note(entry);
    }
    for (const [key, tally] of this.#recorded) {
      this.#total.add(tally);
      if (!isReachable(key, attempt)) this.#seen.add(tally);
    }
  }

  /** Counts what was recorded under a key as seen, now that the pass has come to it. */
  reach(key: string): void {
    const tally = this.#recorded.get(key);
    if (tally) this.#seen.add(tally);
  }

  /** Counts one more, and says whether that is within the limit. */
  take(counter: Counter): boolean {
    this.#seen.counts[counter]++;
    return ++this.#total.counts[counter] <= this.#limits[counter];
  }

  charge(amounts: Spend): void {
    this.#total.charge(Object.entries(amounts));
    this.#seen.charge(Object.entries(amounts));
  }

  /** Says which unit is over its limit, if one is. */
  overspent(): string | undefined {
    for (const [unit, limit] of Object.entries(this.#limits.spend)) {
      const spent = this.#total.spent(unit);
      if (spent > limit) return `${spent} ${unit} spent, of ${limit} allowed`;
    }
    return undefined;
  }

  remaining(): Omit<Remaining, "milliseconds"> {
    const left = (counter: Counter): number =>
      Math.max(0, this.#limits[counter] - this.#seen.counts[counter]);
    const spend = Object.entries(this.#limits.spend).map(([unit, limit]): [string, number] => [
      unit,
      Math.max(0, limit - this.#seen.spent(unit)),
    ]);
    return {
      steps: left("steps"),
      questions: left("questions"),
      delegations: left("delegations"),
      spend: Object.fromEntries(spend),
    };
  }
}
