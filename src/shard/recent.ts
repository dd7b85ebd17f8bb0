import type { TaskRow } from "../store/shard/tasks.ts";

const CAPACITY = 256;

/**
 * What the shard has just written, since that is what it reads next. A query that finds nothing
 * costs about as much as a write, and a plain task would otherwise make five of them.
 */
export class Recent {
  readonly #rows = new Map<number, TaskRow>();
  readonly #bare = new Set<number>();
  /** The highest row that a task has had, if that is known. */
  highestRow: number | undefined;

  get(n: number): TaskRow | undefined {
    return this.#rows.get(n);
  }

  /** To be called with every row that is written. */
  put(task: TaskRow): void {
    this.#rows.set(task.n, task);
    if (this.#rows.size <= CAPACITY) return;
    const [oldest = task.n] = this.#rows.keys();
    this.#rows.delete(oldest);
    this.#bare.delete(oldest);
  }

  putNew(task: TaskRow): void {
    this.put(task);
    this.#bare.add(task.n);
    this.highestRow = task.n;
  }

  /** Whether the task is known to have no webhook, and nothing in its record but the request. */
  isBare(n: number): boolean {
    return this.#bare.has(n);
  }

  /**
   * To be called when a task gets either. It says whether the task was bare until now. The outbox
   * appends without it, since a task with a delivery has a webhook.
   */
  addTo(n: number): boolean {
    return this.#bare.delete(n);
  }

  /** For when rows are removed, or a transaction is rolled back. */
  clear(): void {
    this.#rows.clear();
    this.#bare.clear();
    this.highestRow = undefined;
  }
}
