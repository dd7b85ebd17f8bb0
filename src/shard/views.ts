/**
 * All that a partner reads is built here, from the record's public fields alone. A draft is never
 * in one of those, so no view can show one.
 */
import { MiB } from "../lib/bytes.ts";
import {
  EXTENSION,
  type Message,
  type SendMessageResponse,
  type StreamResponse,
  type Task,
  type TaskStatus,
} from "../protocol/types.ts";
import { sizeOf } from "../store/shard/chunks.ts";
import { open, type Row, rowAt, rows } from "../store/shard/record.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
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
  withArtifacts?: boolean;
  /** The event at which to show the task. Default: now. */
  asOf?: number;
}

export function taskView(storage: Storage, task: TaskRow, options: ViewOptions = {}): Task {
  const { historyLength, withArtifacts = true, asOf } = options;
  const upTo = asOf === undefined ? undefined : Math.floor(asOf / 2);
  const fields = ["status", "artifact"] as const;
  const row =
    upTo === undefined
      ? rowAt(storage, task.n, task.statusSeq, fields)
      : rows(storage, task.n, fields, {
          to: upTo,
          having: "status",
          newestFirst: true,
          limit: 1,
        })[0];
  const released =
    asOf !== undefined && eventId.isArtifact(asOf)
      ? rowAt(storage, task.n, eventId.seq(asOf), fields)
      : row;
  const artifact = withArtifacts ? open(storage, released, "artifact") : undefined;
  return {
    id: task.id,
    contextId: task.contextId,
    status: statusIn(storage, row),
    ...(artifact && { artifacts: [artifact] }),
    ...(historyLength !== 0 && { history: historyOf(storage, task, upTo, historyLength) }),
    metadata: {
      [EXTENSION]: { skill: task.skill, deadline: new Date(task.deadline).toISOString() },
    },
  };
}

function statusIn(storage: Storage, row: Row<"status"> | undefined): TaskStatus {
  const status = open(storage, row, "status");
  if (!status) throw new Error("The task's status is missing from the record.");
  return status;
}

function historyOf(
  storage: Storage,
  task: TaskRow,
  to: number | undefined,
  limit: number | undefined,
): Message[] {
  const history: Message[] = [];
  let bytes = 0;
  const span = { to, limit, having: "message", newestFirst: true } as const;
  for (const row of rows(storage, task.n, ["message"], span)) {
    bytes += row.message ? sizeOf(row.message) : 0;
    if (bytes > MAX_HISTORY_BYTES && history.length > 0) break;
    const message = open(storage, row, "message");
    if (message) history.unshift(message);
  }
  return history;
}

/** The first event after the given one, if there is one yet. */
export function eventAfter(
  storage: Storage,
  task: TaskRow,
  after: number,
): { id: number; event: StreamResponse } | undefined {
  const span = { from: eventId.seq(after + 1), having: "status", limit: 1 } as const;
  const [row] = rows(storage, task.n, ["status", "artifact"], span);
  if (!row) return undefined;
  const ids = { taskId: task.id, contextId: task.contextId };
  const artifact = after < eventId.ofArtifact(row.seq) && open(storage, row, "artifact");
  return artifact
    ? {
        id: eventId.ofArtifact(row.seq),
        event: { artifactUpdate: { ...ids, artifact, lastChunk: true } },
      }
    : {
        id: eventId.ofStatus(row.seq),
        event: { statusUpdate: { ...ids, status: statusIn(storage, row) } },
      };
}

/** The reply to a send: the task or, for a skill that replies so, its result as a message. */
export function replyView(task: Task, asMessage: boolean): SendMessageResponse {
  const artifact = asMessage ? task.artifacts?.[0] : undefined;
  if (!artifact) return { task };
  const { artifactId: messageId, parts, metadata } = artifact;
  const { id: taskId, contextId } = task;
  return { message: { messageId, contextId, taskId, role: "ROLE_AGENT", parts, metadata } };
}
