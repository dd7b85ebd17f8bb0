import { decode, type Encoded, encode, type JsonObject } from "../../lib/json.ts";
import type { TaskState } from "../../protocol/types.ts";
import type { Failure, Wait } from "../entries.ts";
import { parseId } from "../ids.ts";
import { all, first, run, type SqlValue, type Storage } from "../sql.ts";
import type { CheckTotals } from "../verdicts.ts";
import { readMeta, writeMeta } from "./meta.ts";

/** What the shard is doing with a task, which its partner does not see. */
export type Activity = "queued" | "running" | "waiting" | "ended" | "erased";

/** What the first message fixed for the whole task. */
export interface Terms {
  /** The agent's origin, kept because an alarm has no request to take it from. */
  origin: string;
  inputDigest: string;
  accept?: JsonObject | undefined;
  outputModes?: string[] | undefined;
  traceparent?: string | undefined;
  hops?: number | undefined;
  /** What the message weighs, if it is large. */
  bytes?: number | undefined;
  /** The version of the contract that took the message. Absent: the task's `skillVersion`. */
  inputVersion?: number | undefined;
  /** Whether a result that is data leaves as JSON text as well, or in its place. */
  resultAsText?: "also" | "only" | undefined;
  /** Set if the message is prose, which `fromText` makes an input of. */
  fromText?: true | undefined;
  /** For a batch: the caller's condition on each item's result. */
  acceptEach?: JsonObject | undefined;
  isBatch?: true | undefined;
  /** For a batch's item: its position, and the batch's id. */
  item?: number | undefined;
  batchId?: string | undefined;
}

/** Totals of an ended task, so that an overview need not read its record. */
export interface Ending extends CheckTotals {
  failure?: Failure["kind"] | undefined;
  spend: Record<string, number>;
}

export interface TaskRow {
  readonly n: number;
  readonly id: string;
  readonly contextId: string;
  /** 1 if the caller named the context. */
  readonly contextGiven: 0 | 1;
  readonly skill: string;
  readonly skillVersion: number;
  readonly state: TaskState;
  readonly activity: Activity;
  readonly attempt: number;
  readonly firstAttempt: number;
  /** Passes that a restart cut short since the task last recorded a step or came to rest. */
  readonly interruptions: number;
  readonly createdAt: number;
  /** When the status last changed. */
  readonly updatedAt: number;
  readonly deadline: number;
  /** When it next needs attention: at its deadline or before, or once ended, from retention. */
  readonly due: number | null;
  /** The entry that holds the current status. */
  readonly statusSeq: number;
  readonly waits: readonly Wait[];
  readonly ending: Ending | null;
  readonly terms: Terms;
  /** The memory that its next pass will need, as far as that is known. */
  readonly weight: number;
  /** The entries after the first that hold a message. Format 1 kept no such list. */
  readonly turns: readonly number[] | null;
  /** The partner's own name for it. */
  readonly reference: string | null;
  /** The row of the batch that it is an item of. */
  readonly parent: number | null;
}

type Stored = Omit<TaskRow, "waits" | "ending" | "terms" | "turns"> & {
  turns: Encoded<number[]> | null;
  waits: Encoded<Wait[]>;
  ending: Encoded<Ending> | null;
  terms: Encoded<Terms>;
};

/** Tasks that a clause such as `WHERE due <= ?` picks. */
export function selectTasks(storage: Storage, clause: string, ...values: SqlValue[]): TaskRow[] {
  return all<Stored>(storage, `SELECT * FROM tasks ${clause}`, ...values).map((row) => ({
    ...row,
    waits: decode(row.waits),
    ending: row.ending && decode(row.ending),
    terms: decode(row.terms),
    turns: row.turns && decode(row.turns),
  }));
}

export function taskAt(storage: Storage, n: number): TaskRow | undefined {
  return selectTasks(storage, "WHERE n = ?", n)[0];
}

export function taskWithId(storage: Storage, id: string): TaskRow | undefined {
  const place = parseId(id);
  const task = place && taskAt(storage, place.row);
  return task?.id === id ? task : undefined;
}

const CHANGING = `skillVersion, state, activity, attempt, firstAttempt, interruptions, updatedAt,
  deadline, due, statusSeq, waits, ending, weight, turns`;
const INSERT = `INSERT INTO tasks (${CHANGING}, n, id, contextId, contextGiven, skill, createdAt,
  terms, reference, parent) VALUES (${Array(23).fill("?")})`;
const UPDATE = `UPDATE tasks SET (${CHANGING}) = (${Array(14).fill("?")}) WHERE n = ?`;

function changingOf(task: TaskRow): SqlValue[] {
  return [
    task.skillVersion,
    task.state,
    task.activity,
    task.attempt,
    task.firstAttempt,
    task.interruptions,
    task.updatedAt,
    task.deadline,
    task.due,
    task.statusSeq,
    encode(task.waits),
    task.ending && encode(task.ending),
    task.weight,
    task.turns && encode(task.turns),
  ];
}

export function insertTask(storage: Storage, task: TaskRow): void {
  const { n, id, contextId, contextGiven, skill, createdAt, terms, reference, parent } = task;
  const fixed = [
    n,
    id,
    contextId,
    contextGiven,
    skill,
    createdAt,
    encode(terms),
    reference,
    parent,
  ];
  run(storage, INSERT, ...changingOf(task), ...fixed);
}

/** A column that is set is written to its indexes too, so those that seldom change are set apart. */
export function saveTask(storage: Storage, before: TaskRow, task: TaskRow): void {
  run(storage, UPDATE, ...changingOf(task), task.n);
  const { n, terms, reference, contextId, contextGiven } = task;
  if (terms === before.terms && reference === before.reference) return;
  const statement = `UPDATE tasks SET (terms, reference, contextId, contextGiven) = (?, ?, ?, ?)
    WHERE n = ?`;
  run(storage, statement, encode(terms), reference, contextId, contextGiven, n);
}

/** Rows, so that one task that cannot be read keeps no other from its time. */
export function dueTasks(storage: Storage, now: number, limit: number): number[] {
  const query = "SELECT n FROM tasks WHERE due <= ? ORDER BY due LIMIT ?";
  return all<{ n: number }>(storage, query, now, limit).map(({ n }) => n);
}

export function postponeTask(storage: Storage, n: number, due: number): void {
  run(storage, "UPDATE tasks SET due = ? WHERE n = ?", due, n);
}

export function nextTaskDue(storage: Storage): number | undefined {
  const query = "SELECT due FROM tasks WHERE due IS NOT NULL ORDER BY due LIMIT 1";
  return first<{ due: number }>(storage, query)?.due;
}

/** Rows, in the order in which they came to that activity. */
export function tasksThatAre(storage: Storage, activity: Activity): number[] {
  const query = "SELECT n FROM tasks WHERE activity = ? ORDER BY updatedAt, n";
  return all<{ n: number }>(storage, query, activity).map(({ n }) => n);
}

/** The highest row that a task has ever had. Rows are never given out twice. */
export function highestRow(storage: Storage): number {
  const query = `SELECT max(
    coalesce((SELECT max(n) FROM tasks), 0),
    coalesce((SELECT value ->> 'highestRow' FROM meta WHERE key = 'removals'), 0)
  ) AS n`;
  return first<{ n: number }>(storage, query)?.n ?? 0;
}

export function countTasks(storage: Storage): number {
  return highestRow(storage) - (readMeta(storage, "removals")?.hidden ?? 0);
}

/** To be called before tasks are erased or deleted, with how many of them were still listed. */
export function noteRemovals(storage: Storage, listed: number): void {
  const hidden = (readMeta(storage, "removals")?.hidden ?? 0) + listed;
  writeMeta(storage, "removals", { hidden, highestRow: highestRow(storage) });
}

export function deleteTask(storage: Storage, n: number): void {
  run(storage, "DELETE FROM tasks WHERE n = ?", n);
}
