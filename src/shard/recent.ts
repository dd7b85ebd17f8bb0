import type { TaskRow } from "../store/shard/tasks.ts";

const CAPACITY = 256;

/** The rows of the tasks that were written last, since those are the ones that are read next. */
export class Recent {
  readonly #rows = new Map<number, TaskRow>();

  get(n: number): TaskRow | undefined {
    return this.#rows.get(n);
  }

  /** To be called with every row that is written. */
  put(task: TaskRow): void {
    this.#rows.set(task.n, task);
    if (this.#rows.size > CAPACITY) this.#rows.delete(this.#rows.keys().next().value ?? task.n);
  }

  /** For when rows are removed, or a transaction is rolled back. */
  clear(): void {
    this.#rows.clear();
  }
}
