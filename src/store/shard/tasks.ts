import { decode, type Encoded, encode, type JsonObject } from "../../lib/json.ts";
import type { TaskState } from "../../protocol/types.ts";
import type { Failure, Wait } from "../entries.ts";
import { parseId } from "../ids.ts";
import { all, first, run, type SqlValue, type Storage } from "../sql.ts";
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
  /** The size of the message, if it is large. */
  bytes?: number | undefined;
}

/** Totals of an ended task, so that an overview need not read its record. */
export interface Ending {
  failure?: Failure["kind"] | undefined;
  failedChecks: string[];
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
  /** When a queued or waiting task next needs attention: its deadline, or a time before it. */
  readonly due: number | null;
  /** The entry that holds the current status. */
  readonly statusSeq: number;
  readonly waits: readonly Wait[];
  readonly ending: Ending | null;
  readonly terms: Terms;
}

type Stored = Omit<TaskRow, "waits" | "ending" | "terms"> & {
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

/** What a view needs of a task. */
export type Heading = Pick<TaskRow, "n" | "id" | "contextId" | "skill" | "deadline" | "statusSeq">;

export function taskHeading(storage: Storage, id: string): Heading | undefined {
  const query = `SELECT n, id, contextId, skill, deadline, statusSeq FROM tasks
    WHERE n = ? AND id = ? AND activity != 'erased'`;
  return first<Heading>(storage, query, parseId(id)?.row ?? 0, id);
}

export function insertTask(storage: Storage, task: TaskRow): void {
  run(
    storage,
    "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?, ?, '[]', NULL, ?)",
    task.n,
    task.id,
    task.contextId,
    task.contextGiven,
    task.skill,
    task.skillVersion,
    task.state,
    task.activity,
    task.attempt,
    task.firstAttempt,
    task.createdAt,
    task.updatedAt,
    task.deadline,
    task.due,
    task.statusSeq,
    encode(task.terms),
  );
}

export function saveTask(storage: Storage, task: TaskRow): void {
  run(
    storage,
    `UPDATE tasks SET skillVersion = ?, state = ?, activity = ?, attempt = ?, firstAttempt = ?,
       interruptions = ?, updatedAt = ?, deadline = ?, due = ?, statusSeq = ?, waits = ?, ending = ?
     WHERE n = ?`,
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
    task.n,
  );
}

export function dueTasks(storage: Storage, now: number, limit: number): TaskRow[] {
  return selectTasks(storage, "WHERE due <= ? ORDER BY due LIMIT ?", now, limit);
}

export function nextTaskDue(storage: Storage): number | undefined {
  const query = "SELECT due FROM tasks WHERE due IS NOT NULL ORDER BY due LIMIT 1";
  return first<{ due: number }>(storage, query)?.due;
}

export function runningTasks(storage: Storage): TaskRow[] {
  return selectTasks(storage, "WHERE activity = 'running'");
}

/** Tasks that have begun come before new ones, and each kind in the order it came to wait. */
export function queuedTasks(storage: Storage, limit: number): TaskRow[] {
  const oldest = "ORDER BY state, updatedAt, n LIMIT ?";
  const submitted: TaskState = "TASK_STATE_SUBMITTED";
  const tasks: TaskRow[] = [];
  for (const side of [">", "<", "="]) {
    const clause = `WHERE activity = 'queued' AND state ${side} ? ${oldest}`;
    tasks.push(...selectTasks(storage, clause, submitted, limit - tasks.length));
  }
  return tasks;
}

export function countOpenTasks(storage: Storage): number {
  const query =
    "SELECT count(*) AS count FROM tasks WHERE activity IN ('queued', 'running', 'waiting')";
  return first<{ count: number }>(storage, query)?.count ?? 0;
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

/** Leaves the row with nothing that the partner wrote. */
export function blankTask(storage: Storage, task: TaskRow, now: number): void {
  run(
    storage,
    `UPDATE tasks SET activity = 'erased', contextId = '', contextGiven = 0, updatedAt = ?, terms = ?
     WHERE n = ?`,
    now,
    encode<Terms>({ origin: task.terms.origin, inputDigest: "" }),
    task.n,
  );
}

export function deleteTask(storage: Storage, n: number): void {
  run(storage, "DELETE FROM tasks WHERE n = ?", n);
}
