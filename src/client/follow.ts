/** Sends one message and stays with its task, through dropped streams and restarts of the agent. */
import { SECOND } from "../lib/duration.ts";
import {
  isInterrupted,
  isTerminal,
  type SendMessageRequest,
  type Task,
} from "../protocol/types.ts";
import { type Connection, isTask, type Reply } from "./connection.ts";
import { ClientError } from "./errors.ts";
import { within } from "./http.ts";
import { interruptionOf } from "./message.ts";
import { backoff, pause, retrying } from "./waiting.ts";

export interface Following {
  connection: Connection;
  /** How long the agent may stay unreachable, in milliseconds. */
  patience: number;
  signal: AbortSignal;
  /** Called each time that the task is read. */
  onTask(task: Task): void;
}

type Turn =
  { request: SendMessageRequest; handled?: Task } | { request?: undefined; handled: Task };

/** A connection can die without a sign, so a subscription is renewed after this long. */
const SUBSCRIPTION = 60 * SECOND;

/**
 * Sends a message, waits on a task, or both, until there is something to act on: a direct message,
 * a finished task, or an interruption other than the one that `handled` stands at.
 */
export async function follow(following: Following, { request, handled }: Turn): Promise<Reply> {
  const { connection, signal } = following;
  let stale = handled && interruptionOf(handled);
  const needsUs = (reply: Reply): boolean => {
    if (!isTask(reply)) return true;
    following.onTask(reply);
    const { state } = reply.status;
    if (!isInterrupted(state)) stale = undefined;
    return isTerminal(state) || (isInterrupted(state) && interruptionOf(reply) !== stale);
  };

  let latest: Reply = request
    ? await retrying(following, () => sendAndRead(following, request, handled, needsUs))
    : handled;
  for (let round = 0; isTask(latest) && !needsUs(latest); round++) {
    const task: Task = latest;
    await pause(backoff(round), signal);
    // The stream only says when to look: one that was joined late may have missed part of the result.
    await within(SUBSCRIPTION, signal, async (signal) => {
      for await (const reply of connection.subscribe(task, signal)) if (needsUs(reply)) return;
    }).catch((error) => {
      if (!(error instanceof ClientError)) throw error;
    });
    latest = await retrying(following, () => connection.get(task.id, signal), isPassingFault);
  }
  return latest;
}

/** Fails only if nothing came back. The same request is then safe to send again. */
async function sendAndRead(
  { connection, signal }: Following,
  request: SendMessageRequest,
  known: Task | undefined,
  needsUs: (reply: Reply) => boolean,
): Promise<Reply> {
  let latest: Reply | undefined;
  try {
    for await (latest of connection.send(request, signal, known)) if (needsUs(latest)) break;
  } catch (error) {
    if (!latest || signal.aborted || !(error instanceof ClientError)) throw error;
  }
  if (!latest) throw new ClientError("invalid-reply", "The agent gave no reply.");
  return latest;
}

/** The SDKs report an internal error with HTTP 200. After a send it may be the work's own failure. */
function isPassingFault(error: ClientError): boolean {
  return error.code === "unreachable" || error.reason === "INTERNAL";
}
