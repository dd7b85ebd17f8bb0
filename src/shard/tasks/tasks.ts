import { Gathering } from "../../lib/gathering.ts";
import { log, logFault } from "../../lib/log.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { AgentDefinition } from "../../skill/types.ts";
import type { EntryPosition } from "../../store/entries.ts";
import { parseId } from "../../store/ids.ts";
import { lastOf } from "../../store/shard/record.ts";
import { type TaskRow, taskAt } from "../../store/shard/tasks.ts";
import type { Identity } from "./identity.ts";
import { type Observer, type Projection, Transaction } from "./transaction.ts";

const CACHED = 256;

/**
 * One partner's tasks: reading them, and committing to them. Storage is the truth. What any part
 * holds in memory only says what is under way, and a restart may lose all of it.
 */
export class Tasks {
  readonly storage: DurableObjectStorage;
  readonly agent: AgentDefinition;
  readonly identity: Identity;
  readonly projections: Projection[] = [];
  readonly observers: Observer[] = [];
  /** Joined before a commit, by whoever can wait a moment for it to share a flush. */
  readonly gathering = new Gathering();
  /** The rows that were last committed, and where their records end, since those are read next. */
  readonly #cache = new Map<number, { task: TaskRow; last: EntryPosition | undefined }>();
  #open: Transaction | undefined;
  /** Commits that the observers have yet to follow. */
  readonly #committed: Transaction[] = [];

  constructor(storage: DurableObjectStorage, agent: AgentDefinition, identity: Identity) {
    this.storage = storage;
    this.agent = agent;
    this.identity = identity;
  }

  /** A task by its row, erased or not. */
  at(n: number): TaskRow | undefined {
    if (this.#open?.written.has(n)) return this.#open.written.get(n);
    return this.#cache.get(n)?.task ?? taskAt(this.storage, n);
  }

  /** The last entry of a task's record. */
  lastOf(n: number): EntryPosition {
    return this.#open?.recordEnds.get(n) ?? this.#cache.get(n)?.last ?? lastOf(this.storage, n);
  }

  withId(id: string): TaskRow | undefined {
    const task = this.at(parseId(id)?.row ?? 0);
    return task?.id === id ? task : undefined;
  }

  /** A task, by its id or its row, unless it is gone or has been erased. */
  forPartner(which: string | number): TaskRow {
    const task = typeof which === "string" ? this.withId(which) : this.at(which);
    if (task && task.activity !== "erased") return task;
    throw new ApiError("TASK_NOT_FOUND", "You have no task with that id.");
  }

  /** Operators see erased tasks too, for the note that is left. */
  forOperator(id: string): TaskRow {
    const task = this.withId(id);
    if (!task) throw new ApiError("NOT_FOUND", "This partner has no task with that id.");
    return task;
  }

  /** Writes all of a change or none of it. Nobody follows one that throws. */
  commit<T>(change: (tx: Transaction) => T): T {
    if (this.#open) return change(this.#open);
    const tx = new Transaction(this);
    this.#open = tx;
    let result: T;
    try {
      result = this.storage.transactionSync(() => change(tx));
    } finally {
      this.#open = undefined;
    }
    for (const [n, task] of tx.written) this.#remember(n, task, tx.recordEnds.get(n));
    // An observer may commit too. The others then follow that after this.
    if (this.#committed.push(tx) > 1) return result;
    for (const next of this.#committed) this.#announce(next);
    this.#committed.length = 0;
    return result;
  }

  /** For a row that was written without a transaction. */
  forget(n: number): void {
    this.#cache.delete(n);
  }

  #remember(n: number, task: TaskRow | undefined, last = this.#cache.get(n)?.last): void {
    this.#cache.delete(n);
    if (task) this.#cache.set(n, { task, last });
    if (this.#cache.size <= CACHED) return;
    const [oldest = n] = this.#cache.keys();
    this.#cache.delete(oldest);
  }

  #announce(tx: Transaction): void {
    this.#log(tx);
    for (const follower of [...this.observers, ...tx.afterwards]) {
      try {
        if (typeof follower === "function") follower();
        else follower.committed(tx);
      } catch (error) {
        logFault("following a commit", error);
      }
    }
  }

  #log({ changes }: Transaction): void {
    for (const { before, after: task, isAwaited } of changes) {
      // Such a task is most often over at once, and then one line tells all.
      if (task.state === before?.state || (isAwaited && task.activity === "running")) continue;
      log("task", {
        partner: this.identity.profile.id,
        task: task.id,
        skill: task.skill,
        state: task.state,
        attempt: task.attempt,
        failure: task.ending?.failure,
        traceId: task.terms.traceparent?.split("-")[1],
      });
    }
  }
}
