/**
 * All that a partner reads is built here, from the record's public fields alone. A draft is never
 * in one of those, so no view can show one. Stored JSON is passed on as it is, unparsed.
 */
import { MiB } from "../lib/bytes.ts";
import { decode, type Encoded, encode, splice, spliceList } from "../lib/json.ts";
import {
  EXTENSION,
  type Message,
  type SendMessageResponse,
  type StreamResponse,
  type Task,
  type TaskArtifactUpdateEvent,
  type TaskState,
  type TaskStatus,
  type TaskStatusUpdateEvent,
} from "../protocol/types.ts";
import { MAX_SEQ, sizeOf } from "../store/shard/chunks.ts";
import { openText, publicRows, type Row, rowAt, rows } from "../store/shard/record.ts";
import type { Heading } from "../store/shard/tasks.ts";
import type { Storage } from "../store/sql.ts";

/** Room for the largest message. Older ones are left out beyond that, as A2A allows. */
const MAX_HISTORY_BYTES = 12 * MiB;

/** Each entry with a status is an event. The artifact, when it has one, is the event before. */
export const eventId = {
  ofStatus: (seq: number): number => seq * 2,
  ofArtifact: (seq: number): number => seq * 2 - 1,
  seq: (id: number): number => Math.ceil(id / 2),
  isArtifact: (id: number): boolean => id % 2 === 1,
};

export interface ViewOptions {
  historyLength?: number | undefined;
  /** A list shows them only if asked, and then even when there are none. */
  artifacts?: "if any" | "always" | "never";
  /** The event at which to show the task. Default: now. */
  asOf?: number;
}

export function taskView(
  storage: Storage,
  task: Heading,
  options: ViewOptions = {},
): Encoded<Task> {
  const { historyLength, artifacts = "if any", asOf } = options;
  // An event's entry has a status, but an artifact comes before the status that it is stored with.
  const to = asOf === undefined ? MAX_SEQ : Math.floor(asOf / 2);
  const isBetween = asOf !== undefined && eventId.isArtifact(asOf);
  const statusSeq = isBetween ? lastStatusUpTo(storage, task, to) : Math.min(to, task.statusSeq);
  const span = historyLength === 0 ? { from: statusSeq, to: statusSeq } : { from: 0, to };
  const found = publicRows(storage, task.n, statusSeq, span);
  const current = found.find(({ seq }) => seq === statusSeq);
  const released = isBetween ? rowAt(storage, task.n, to + 1, ["artifact"]) : current;
  const artifact = artifacts === "never" ? undefined : openText(storage, released, "artifact");
  const deadline = new Date(task.deadline).toISOString();
  return splice<Task>({
    id: encode(task.id),
    contextId: encode(task.contextId),
    status: statusIn(storage, current),
    artifacts:
      artifact || artifacts === "always" ? spliceList(artifact ? [artifact] : []) : undefined,
    history: historyLength === 0 ? undefined : historyIn(storage, found, historyLength),
    metadata: encode({ [EXTENSION]: { skill: task.skill, deadline } }),
  });
}

function lastStatusUpTo(storage: Storage, task: Heading, to: number): number {
  const span = { to, having: "status", newestFirst: true, limit: 1 } as const;
  return rows(storage, task.n, ["status"], span)[0]?.seq ?? 1;
}

function statusIn(storage: Storage, row: Row<"status"> | undefined): Encoded<TaskStatus> {
  const status = openText(storage, row, "status");
  if (!status) throw new Error("The task's status is missing from the record.");
  return status;
}

function historyIn(
  storage: Storage,
  found: Row<"message">[],
  limit = Infinity,
): Encoded<Message[]> {
  const history: Encoded<Message>[] = [];
  let bytes = 0;
  for (const row of found.toReversed()) {
    bytes += row.message ? sizeOf(row.message) : 0;
    if (history.length === limit || (bytes > MAX_HISTORY_BYTES && history.length > 0)) break;
    const message = openText(storage, row, "message");
    if (message) history.unshift(message);
  }
  return spliceList(history);
}

export interface TaskEvent {
  id: number;
  /** Absent for an artifact. */
  state?: TaskState;
  event: Encoded<StreamResponse>;
}

/** The first event after the given one, if there is one yet. */
export function eventAfter(storage: Storage, task: Heading, after: number): TaskEvent | undefined {
  const span = { from: eventId.seq(after + 1), having: "status", limit: 1 } as const;
  const [row] = rows(storage, task.n, ["status", "artifact"], span);
  if (!row) return undefined;
  const ids = { taskId: encode(task.id), contextId: encode(task.contextId) };
  const artifact = after < eventId.ofArtifact(row.seq) && openText(storage, row, "artifact");
  if (artifact) {
    const artifactUpdate = splice<TaskArtifactUpdateEvent>({
      ...ids,
      artifact,
      lastChunk: encode(true),
    });
    return { id: eventId.ofArtifact(row.seq), event: splice({ artifactUpdate }) };
  }
  const status = statusIn(storage, row);
  const statusUpdate = splice<TaskStatusUpdateEvent>({ ...ids, status });
  return {
    id: eventId.ofStatus(row.seq),
    state: decode(status).state,
    event: splice({ statusUpdate }),
  };
}

/** The reply to a send: the task or, for a skill that replies so, its result as a message. */
export function replyView(task: Encoded<Task>, asMessage: boolean): Encoded<SendMessageResponse> {
  const whole = asMessage ? decode(task) : undefined;
  const artifact = whole?.artifacts?.[0];
  if (!whole || !artifact) return splice({ task });
  const { artifactId: messageId, parts, metadata } = artifact;
  const { id: taskId, contextId } = whole;
  return encode({ message: { messageId, contextId, taskId, role: "ROLE_AGENT", parts, metadata } });
}
