/**
 * Counts tasks and their spend by month. A counter that every ending wrote would cost each task a
 * row, so ended tasks are counted in batches: exactly those that ended up to a stored time have been.
 */
import { HOUR } from "../../lib/duration.ts";
import { LIMITS } from "../../lib/limits.ts";
import { readMeta, writeMeta } from "../../store/shard/meta.ts";
import { journalOf } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import {
  addUsage,
  type Ended,
  endedBetween,
  openTasksWithin,
  readUsage,
} from "../../store/shard/usage.ts";
import type { Storage } from "../../store/sql.ts";
import {
  monthOf,
  noOutcomes,
  outcomeOf,
  type SkillUsage,
  spanOf,
  sumAmounts,
  sumUsage,
} from "../../store/usage.ts";
import { spendIn } from "./endings.ts";
import type { Change, Projection, Transaction } from "./transaction.ts";

export class UsageCounts implements Projection {
  readonly #storage: Storage;
  /** Never before the stored time, even if a transaction was rolled back. It only saves a read. */
  #countedAtMost: number;
  #endings = 0;

  constructor(storage: Storage) {
    this.#storage = storage;
    this.#countedAtMost = this.#countedUpTo;
  }

  /** Of the tasks that were sent in a month, ended or not. */
  of(month: string): SkillUsage[] {
    const storage = this.#storage;
    storage.transactionSync(() => this.#countUpTo(Date.now()));
    const open = openTasksWithin(storage, spanOf(month)).map(({ n, skill }) => ({
      skill,
      outcomes: { ...noOutcomes(), open: 1 },
      spend: spendIn(journalOf(storage, n).map(({ entry }) => entry)),
    }));
    const bySkill = Map.groupBy([...readUsage(storage, month), ...open], ({ skill }) => skill);
    return [...bySkill].map(([skill, parts]) => ({ skill, ...sumUsage(parts) }));
  }

  write(_: Transaction, { before, after }: Change): void {
    if (after.activity !== "ended" || after.ending === before?.ending) return;
    const isCounted =
      after.updatedAt <= this.#countedAtMost && after.updatedAt <= this.#countedUpTo;
    if (before?.ending) {
      // A step that the ending cut off has been recorded after it.
      const known = Object.entries(before.ending.spend).map(([unit, amount]) => [unit, -amount]);
      const spend = sumAmounts([after.ending?.spend ?? {}, Object.fromEntries(known)]);
      const late = { skill: after.skill, outcomes: noOutcomes(), spend };
      if (isCounted && !after.terms.isBatch)
        addUsage(this.#storage, monthOf(after.createdAt), late);
      return;
    }
    // It ended in the millisecond of the last count, or the clock has gone back.
    if (isCounted) this.#countOne(after);
    if (++this.#endings % LIMITS.uncountedTasks === 0) this.#countUpTo(Date.now() - 1);
  }

  remove(_: Transaction, task: TaskRow, cause: "erased" | "expired"): void {
    if (task.activity !== "ended" || task.updatedAt <= this.#countedUpTo) return;
    // Retention takes the oldest first, so one count serves those that follow.
    const upTo = Math.min(task.updatedAt + HOUR, Date.now());
    if (cause === "expired" && upTo >= task.updatedAt) this.#countUpTo(upTo);
    else this.#countOne(task);
  }

  get #countedUpTo(): number {
    return readMeta(this.#storage, "usage")?.countedUpTo ?? 0;
  }

  #countUpTo(time: number): void {
    let found = 0;
    for (const page of endedBetween(this.#storage, this.#countedUpTo, time)) {
      this.#count(page);
      found += page.length;
    }
    if (found === 0) return;
    writeMeta(this.#storage, "usage", { countedUpTo: time });
    this.#countedAtMost = Math.max(this.#countedAtMost, time);
  }

  /** A batch is left out, since its items count. */
  #countOne(task: TaskRow): void {
    if (!task.terms.isBatch) this.#count([{ ...task, spend: task.ending?.spend ?? {} }]);
  }

  #count(ended: Ended[]): void {
    for (const [month, tasks] of Map.groupBy(ended, ({ createdAt }) => monthOf(createdAt))) {
      for (const [skill, own] of Map.groupBy(tasks, (task) => task.skill)) {
        const outcomes = noOutcomes();
        for (const { state } of own) outcomes[outcomeOf(state)]++;
        const spend = sumAmounts(own.map((task) => task.spend));
        addUsage(this.#storage, month, { skill, outcomes, spend });
      }
    }
  }
}
