/**
 * Every change to a task goes through a transaction, which only writes SQL. All else follows from
 * its changes: projections within it, and observers once it has committed.
 */
import type { JsonObject } from "../../lib/json.ts";
import {
  EXTENSION,
  isTerminal,
  type Message,
  type Part,
  type TaskState,
  type TaskStatus,
} from "../../protocol/types.ts";
import type { AgentDefinition } from "../../skill/types.ts";
import type { EntryPosition } from "../../store/entries.ts";
import type { NoticeBody } from "../../store/notice.ts";
import { insertNotice } from "../../store/shard/notices.ts";
import {
  append,
  deleteRecord,
  findTurns,
  type Line,
  type NewEntry,
  NO_ENTRY,
} from "../../store/shard/record.ts";
import { deleteTask, insertTask, saveTask, type TaskRow } from "../../store/shard/tasks.ts";
import type { Storage } from "../../store/sql.ts";
import type { Identity } from "./identity.ts";

/** One step of one task. `before` is absent if the task is new, and is `after` if only lines are. */
export interface Change {
  before?: TaskRow;
  after: TaskRow;
  appended: Line[];
  /** Set for a new task that nobody hears of until it comes to rest. */
  isAwaited?: boolean;
}

/** Keeps tables of its own in step with tasks. It runs in the transaction, and may fail it. */
export interface Projection {
  write?(tx: Transaction, change: Change): void;
  /** Called before an ended task's content goes. It is called again when an erased one expires. */
  remove?(tx: Transaction, task: TaskRow, cause: "erased" | "expired"): void;
  /** Whether retention must leave an ended task for now. */
  keeps?(storage: Storage, task: TaskRow): boolean;
}

/** Follows what has been committed, in order. It runs in the same turn, before any flush. */
export interface Observer {
  committed(commit: Commit): void;
}

export interface Commit {
  changes: readonly Change[];
  hasNotices: boolean;
}

export type Changes = Partial<
  Omit<TaskRow, "n" | "id" | "skill" | "state" | "createdAt" | "statusSeq" | "parent">
>;

/** A new status, with the entry that it is recorded under. */
export interface Event extends Omit<NewEntry, "status"> {
  state: TaskState;
  /** What the agent tells the partner. */
  says?: { parts: Part[]; metadata?: JsonObject } | undefined;
  /** Whether that is a turn of the conversation, and so belongs in the task's history. */
  isTurn?: boolean;
}

export interface TransactionScope {
  storage: Storage;
  agent: AgentDefinition;
  identity: Identity;
  projections: readonly Projection[];
  at(n: number): TaskRow | undefined;
  lastOf(n: number): EntryPosition;
}

type Ref = Pick<TaskRow, "n">;

export function statusOf(state: TaskState, at: number, message?: Message): TaskStatus {
  return { state, ...(message && { message }), timestamp: new Date(at).toISOString() };
}

/** A task that has begun can reach any state but its first, since another branch may go on. */
function isLegal(from: TaskState, to: TaskState): boolean {
  if (isTerminal(from) || to === "TASK_STATE_SUBMITTED") return false;
  const unbegun: TaskState[] = ["TASK_STATE_WORKING", "TASK_STATE_FAILED", "TASK_STATE_CANCELED"];
  return from !== "TASK_STATE_SUBMITTED" || unbegun.includes(to);
}

export class Transaction implements Commit {
  readonly storage: Storage;
  readonly agent: AgentDefinition;
  readonly identity: Identity;
  readonly changes: Change[] = [];
  /** Each task that it has written, as it now stands. */
  readonly written = new Map<number, TaskRow | undefined>();
  /** Where each record that it has written now ends. */
  readonly recordEnds = new Map<number, EntryPosition>();
  /** To be called once it has committed. */
  readonly afterwards: (() => void)[] = [];
  hasNotices = false;
  readonly #scope: TransactionScope;

  constructor(scope: TransactionScope) {
    this.storage = scope.storage;
    this.agent = scope.agent;
    this.identity = scope.identity;
    this.#scope = scope;
  }

  /** A task as it stands in this transaction. */
  current({ n }: Ref): TaskRow {
    const task = this.written.has(n) ? this.written.get(n) : this.#scope.at(n);
    if (!task) throw new Error(`There is no task in row ${n}.`);
    return task;
  }

  /** The last entry of a task's record. */
  last({ n }: Ref): EntryPosition {
    return this.recordEnds.get(n) ?? this.#scope.lastOf(n);
  }

  insert(task: TaskRow, first: NewEntry, isAwaited: boolean): void {
    insertTask(this.storage, task);
    this.written.set(task.n, task);
    const line = { ...first, seq: 1, at: task.createdAt };
    this.#append(task, line);
    this.#project({ after: task, appended: [line], isAwaited });
  }

  /** A change that the partner does not see. */
  update(task: Ref, changes: Changes): TaskRow {
    return this.#change(task, undefined, changes);
  }

  /** An entry that changes no status. */
  note(task: Ref, entry: Omit<NewEntry, "status" | "artifact">, changes?: Changes): Line {
    const line = { ...entry, ...this.#nextPosition(task) };
    this.#change(task, line, changes);
    return line;
  }

  /** A change that the partner sees. */
  publish(ref: Ref, { state, says, isTurn, ...entry }: Event, changes?: Changes): TaskRow {
    const task = this.current(ref);
    if (!isLegal(task.state, state)) {
      throw new Error(`A task cannot go from ${task.state} to ${state}.`);
    }
    const { seq, at } = this.#nextPosition(task);
    const message: Message | undefined = says && {
      messageId: `${task.id}-${seq}`,
      contextId: task.contextId,
      taskId: task.id,
      role: "ROLE_AGENT",
      parts: says.parts,
      ...(says.metadata && { metadata: { [EXTENSION]: says.metadata } }),
    };
    const status = statusOf(state, at, message);
    const line = { ...entry, seq, at, status, ...(isTurn && { message }) };
    return this.#change(task, line, { ...changes, state, updatedAt: at, statusSeq: seq });
  }

  /** Tells the directory, at least once and in order. */
  notify(key: string, body: NoticeBody): void {
    insertNotice(this.storage, key, body);
    this.hasNotices = true;
  }

  /** Deletes an ended task's record and all that hangs on it. An expired task's row goes too. */
  clear(task: TaskRow, cause: "erased" | "expired"): void {
    for (const projection of this.#scope.projections) projection.remove?.(this, task, cause);
    deleteRecord(this.storage, task.n);
    this.recordEnds.set(task.n, NO_ENTRY);
    if (cause === "erased") return;
    deleteTask(this.storage, task.n);
    this.written.set(task.n, undefined);
  }

  #append({ n }: Ref, line: Line): void {
    append(this.storage, n, line);
    this.recordEnds.set(n, { seq: line.seq, at: line.at });
  }

  #nextPosition(task: Ref): EntryPosition {
    const { seq, at } = this.last(task);
    return { seq: seq + 1, at: Math.max(Date.now(), at) };
  }

  #change(ref: Ref, line: Line | undefined, changes: Partial<TaskRow> | undefined): TaskRow {
    const before = this.current(ref);
    let after = changes ? { ...before, ...changes } : before;
    if (line?.message) {
      after = { ...after, turns: [...turnsOf(this.storage, before), line.seq] };
    }
    if (line) this.#append(before, line);
    if (after !== before) saveTask(this.storage, before, after);
    this.written.set(before.n, after);
    this.#project({ before, after, appended: line ? [line] : [] });
    return this.current(after);
  }

  #project(change: Change): void {
    this.changes.push(change);
    for (const projection of this.#scope.projections) projection.write?.(this, change);
  }
}

/** The entries after the first that hold a message. */
export function turnsOf(storage: Storage, task: TaskRow): readonly number[] {
  return task.turns ?? findTurns(storage, task.n);
}
