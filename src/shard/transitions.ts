/**
 * Every change to a task goes through here, inside `shard.commit`, and so carries with it all that
 * must follow: the record, the webhooks' outbox, the inbox, the alarm and whoever is watching.
 */
import type { JsonObject } from "../lib/json.ts";
import { log } from "../lib/log.ts";
import type { Message, Part, TaskState, TaskStatus } from "../protocol/types.ts";
import { EXTENSION } from "../protocol/types.ts";
import { append, type NewEntry, nextSeq } from "../store/shard/record.ts";
import { saveTask, type TaskRow } from "../store/shard/tasks.ts";
import { announceWaits } from "./inbox.ts";
import { enqueueEvent } from "./outbox.ts";
import type { Shard } from "./shard.ts";

const ONWARD: TaskState[] = [
  "TASK_STATE_WORKING",
  "TASK_STATE_INPUT_REQUIRED",
  "TASK_STATE_AUTH_REQUIRED",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_REJECTED",
];

/** An interrupted task can reach any state, since another branch of its work may go on. */
const LEGAL: Record<TaskState, readonly TaskState[]> = {
  TASK_STATE_SUBMITTED: ["TASK_STATE_WORKING", "TASK_STATE_FAILED", "TASK_STATE_CANCELED"],
  TASK_STATE_WORKING: ONWARD,
  TASK_STATE_INPUT_REQUIRED: ONWARD,
  TASK_STATE_AUTH_REQUIRED: ONWARD,
  TASK_STATE_COMPLETED: [],
  TASK_STATE_FAILED: [],
  TASK_STATE_CANCELED: [],
  TASK_STATE_REJECTED: [],
};

export type Changes = Partial<
  Pick<
    TaskRow,
    | "activity"
    | "attempt"
    | "firstAttempt"
    | "skillVersion"
    | "interruptions"
    | "deadline"
    | "due"
    | "waits"
    | "ending"
  >
>;

/** A new status, with the entry that it is recorded under. */
export interface Event extends Omit<NewEntry, "status"> {
  state: TaskState;
  /** What the agent tells the partner. */
  says?: { parts: Part[]; metadata?: JsonObject } | undefined;
  /** Whether that is a turn of the conversation, and so belongs in the task's history. */
  isTurn?: boolean;
}

/** A change that the partner does not see. */
export function update(shard: Shard, task: TaskRow, changes: Changes): TaskRow {
  return save(shard, task, { ...task, ...changes });
}

/** An entry that the partner does not see. */
export function note(
  shard: Shard,
  task: TaskRow,
  entry: Omit<NewEntry, "status" | "artifact">,
  at: number = Date.now(),
): number {
  shard.recent.addTo(task.n);
  return append(shard.storage, task.n, at, entry);
}

/** A change that the partner sees. */
export function publish(shard: Shard, task: TaskRow, event: Event, changes?: Changes): TaskRow {
  const { state, says, isTurn, ...entry } = event;
  if (!LEGAL[task.state].includes(state)) {
    throw new Error(`A task cannot go from ${task.state} to ${state}.`);
  }
  const now = Math.max(Date.now(), task.updatedAt);
  const wasBare = shard.recent.addTo(task.n);
  const seq = wasBare ? 2 : nextSeq(shard.storage, task.n);
  const message: Message | undefined = says && {
    messageId: `${task.id}-${seq}`,
    contextId: task.contextId,
    taskId: task.id,
    role: "ROLE_AGENT",
    parts: says.parts,
    ...(says.metadata && { metadata: { [EXTENSION]: says.metadata } }),
  };
  const status = statusOf(state, now, message);
  append(shard.storage, task.n, now, { ...entry, status, ...(isTurn && { message }) }, seq);
  const next = save(shard, task, { ...task, ...changes, state, updatedAt: now, statusSeq: seq });
  if (!wasBare) enqueueEvent(shard, next, entry);
  if (state !== task.state) logState(shard, next);
  return next;
}

export function statusOf(state: TaskState, at: number, message?: Message): TaskStatus {
  return { state, ...(message && { message }), timestamp: new Date(at).toISOString() };
}

export function logState(shard: Shard, task: TaskRow): void {
  log("task", {
    partner: shard.profile.id,
    task: task.id,
    skill: task.skill,
    state: task.state,
    attempt: task.attempt,
    failure: task.ending?.failure,
    traceId: task.terms.traceparent?.split("-")[1],
  });
}

function save(shard: Shard, before: TaskRow, after: TaskRow): TaskRow {
  saveTask(shard.storage, after);
  shard.recent.put(after);
  announceWaits(shard, before, after);
  shard.alarm.need(after.due);
  shard.watchers.wake(after.n);
  return after;
}
