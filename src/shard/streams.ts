/**
 * Streams of a task's events. A stream is only a place in the record, read as its reader asks for
 * more: so it has no gap or repeat, resumes after a restart, and buffers nothing for a slow reader.
 */
import { SECOND } from "../lib/duration.ts";
import { splice } from "../lib/json.ts";
import { logFault } from "../lib/log.ts";
import { ApiError, invalidField, type Refusal } from "../protocol/errors.ts";
import type { Frame } from "../protocol/operations.ts";
import { isTerminal, type TaskState } from "../protocol/types.ts";
import { parseId } from "../store/ids.ts";
import type { Caller } from "../store/profile.ts";
import { rowAt } from "../store/shard/record.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import { checkCaller, partnersTask } from "./access.ts";
import type { FrameLines } from "./api.ts";
import { type Admitted, receive } from "./intake.ts";
import { closeBytes, packFrame } from "./packing.ts";
import { repliesWithMessage } from "./sends.ts";
import type { Shard } from "./shard.ts";
import { eventAfter, eventId, replyView, taskView } from "./views.ts";

const IDLE = 15 * SECOND;
/** A reader that takes nothing for this long loses its stream, and may resume it. */
const STALLED = 30 * SECOND;

type Source = AsyncGenerator<Frame | "idle">;

interface Following {
  caller: Caller;
  /** The event at which the stream's first Task stands. */
  from: number;
  historyLength?: number | undefined;
  closesAt(state: TaskState): boolean;
}

export async function streamMessage(shard: Shard, submission: Admitted): Promise<FrameLines> {
  const { caller, options, request } = submission;
  const { taskId } = request.message;
  // Asked before an answer is taken, so that a refusal stores nothing.
  if (taskId !== undefined) shard.quota.takeStream(parseId(taskId)?.row ?? 0)();
  const task = await receive(shard, submission, false);
  const { historyLength } = request.configuration ?? {};
  if (repliesWithMessage(shard, task)) {
    return serve(shard, task, awaitReply(shard, task, caller, historyLength));
  }
  // A message that is new has no events to resume from, whatever header a client left in place.
  const from = isEvent(shard, task, options.lastEventId) ? options.lastEventId : latestEvent(task);
  const closesAt = (state: TaskState): boolean =>
    isTerminal(state) || state === "TASK_STATE_INPUT_REQUIRED";
  return serve(shard, task, follow(shard, task, { caller, from, historyLength, closesAt }));
}

export function subscribe(
  shard: Shard,
  caller: Caller,
  id: string,
  lastEventId: number | undefined,
): FrameLines {
  const task = partnersTask(shard, id);
  if (lastEventId === undefined && isTerminal(task.state)) {
    throw new ApiError(
      "UNSUPPORTED_OPERATION",
      `The task has ended (${task.state}). Get it instead.`,
    );
  }
  if (lastEventId !== undefined && !isEvent(shard, task, lastEventId)) {
    throw invalidField("Last-Event-ID", "is not the id of an event of this task");
  }
  const from = lastEventId ?? latestEvent(task);
  return serve(shard, task, follow(shard, task, { caller, from, closesAt: isTerminal }));
}

function latestEvent(task: TaskRow): number {
  return eventId.ofStatus(task.statusSeq);
}

function isEvent({ storage }: Shard, task: TaskRow, id: number | undefined): id is number {
  if (id === undefined || id > latestEvent(task)) return false;
  const row = rowAt(storage, task.n, eventId.seq(id), ["status", "artifact"]);
  return Boolean(eventId.isArtifact(id) ? row?.artifact : row?.status);
}

async function* follow(shard: Shard, task: TaskRow, following: Following): Source {
  const { storage } = shard;
  const { caller, from, historyLength, closesAt } = following;
  // A question that has been answered since does not end a stream that is catching up.
  const isLast = (id: number, state: TaskState | undefined): boolean =>
    id >= latestEvent(task) && state !== undefined && closesAt(state);

  const isBehind = from < latestEvent(partnersTask(shard, task.n));
  const snapshot = taskView(storage, task, { historyLength, asOf: isBehind ? from : undefined });
  yield { id: from, last: isLast(from, task.state), event: splice({ task: snapshot }) };
  for (let cursor = from; ; ) {
    checkCaller(shard, caller);
    const next = eventAfter(storage, partnersTask(shard, task.n), cursor);
    if (next) {
      cursor = next.id;
      yield { id: next.id, last: isLast(next.id, next.state), event: next.event };
    } else if (!(await shard.watchers.next(task.n, IDLE))) {
      yield "idle";
    }
  }
}

async function* awaitReply(
  shard: Shard,
  { n }: TaskRow,
  caller: Caller,
  historyLength: number | undefined,
): Source {
  let task = partnersTask(shard, n);
  for (; !isTerminal(task.state); task = partnersTask(shard, n)) {
    if (!(await shard.watchers.next(n, IDLE))) yield "idle";
    checkCaller(shard, caller);
  }
  const reply = replyView(taskView(shard.storage, task, { historyLength }), true);
  yield { id: latestEvent(task), last: true, event: reply };
}

function serve(shard: Shard, task: TaskRow, source: Source): FrameLines {
  let free: (() => void) | undefined = shard.quota.takeStream(task.n);
  let stall: ReturnType<typeof setTimeout> | undefined;
  const finish = (): void => {
    clearTimeout(stall);
    free?.();
    free = undefined;
  };
  return new ReadableStream({
    type: "bytes",
    cancel: finish,
    async pull(controller): Promise<void> {
      const close = (): void => {
        finish();
        closeBytes(controller);
      };
      clearTimeout(stall);
      const frame = await nextFrame(source);
      // The output gate does not watch a stream that is already open.
      await shard.storage.sync();
      if (!free) return;
      controller.enqueue(packFrame(frame));
      if (frame !== "idle" && ("reason" in frame || frame.last)) close();
      else stall = setTimeout(close, STALLED);
    },
  });
}

async function nextFrame(source: Source): Promise<Frame | "idle" | Refusal> {
  try {
    return (await source.next()).value;
  } catch (error) {
    if (error instanceof ApiError) return error.refusal;
    logFault("streaming a task", error);
    return { reason: "INTERNAL", message: "The stream broke. Subscribe again." };
  }
}
