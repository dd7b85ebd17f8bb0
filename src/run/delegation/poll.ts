/** One poll of a peer: it sends the message that has yet to arrive, or else gets the remote task. */
import { isTask, type Reply } from "../../client/connection.ts";
import { within } from "../../client/http.ts";
import { interruptionOf } from "../../client/message.ts";
import { MINUTE, SECOND } from "../../lib/duration.ts";
import { isInterrupted, isTerminal, type Message, type Task } from "../../protocol/types.ts";
import type { PeerLink } from "../registry.ts";
import type { Replay } from "../replay.ts";
import type { History } from "./history.ts";

/** Where the conversation with the peer stands. */
export interface Exchange {
  peer: string;
  deadline: number;
  first: Message;
  /** Those that the peer has not refused, and that did not come too late. */
  answers: Message[];
  /** The remote task, at the last interruption that was dealt with. */
  handled?: Task;
}

/** How long a pass stays on a peer's stream, so that a quick result needs no second poll. */
const STAY_ON_STREAM = 10 * SECOND;

/** Long, since a peer may do all the work before it answers, though it is asked not to. */
const SEND_TIMEOUT = 5 * MINUTE;

/** Gives a direct message, a finished task or a new interruption, or nothing if there is none yet. */
export async function poll(
  replay: Replay,
  history: History,
  link: PeerLink,
  exchange: Exchange,
): Promise<Reply | undefined> {
  const { remoteTaskId } = history;
  const task = remoteTaskId
    ? await link.connection.get(remoteTaskId, replay.pass.signal)
    : undefined;
  if (task) {
    const isNews = needsAction(task, exchange);
    if (!history.hasUnsent) return isNews ? task : undefined;
    // If the question is gone, the answer arrived before a crash, or is no longer wanted. A receipt
    // holds only the answers that were taken, and sending again is how to learn which it was.
    const { state } = task.status;
    const maySign =
      link.card.signsReceipts && (state === "TASK_STATE_COMPLETED" || !isTerminal(state));
    if (!maySign && (isNews || !isInterrupted(state))) {
      await history.add({ stage: "accepted" });
      return isNews ? task : undefined;
    }
  }
  return sendMessage(replay, history, link, exchange, task);
}

function needsAction(reply: Reply, { handled }: Exchange): boolean {
  if (!isTask(reply) || isTerminal(reply.status.state)) return true;
  return (
    isInterrupted(reply.status.state) &&
    (!handled || interruptionOf(reply) !== interruptionOf(handled))
  );
}

/** An answer's stream may give only changes, so `known` is the whole task, with its artifacts so far. */
async function sendMessage(
  replay: Replay,
  history: History,
  link: PeerLink,
  exchange: Exchange,
  known: Task | undefined,
): Promise<Reply | undefined> {
  const { host, pass } = replay;
  const timeout = Math.min(SEND_TIMEOUT, pass.millisecondsLeft / 2, exchange.deadline - host.now());
  const message = exchange.answers.at(-1) ?? exchange.first;
  // Until the peer has named its task the call outlives a cancel, or that task could not be stopped.
  const leave = new AbortController();
  const stop = (): void => leave.abort();
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    return await within(timeout, leave.signal, async (signal) => {
      for await (const reply of link.connection.send({ message }, signal, known)) {
        if (isTask(reply) && timer === undefined) {
          timer = setTimeout(stop, STAY_ON_STREAM);
          pass.signal.addEventListener("abort", stop);
          await noteAccepted(replay, history, exchange.peer, reply.id);
        }
        if (needsAction(reply, exchange)) return reply;
      }
      return undefined;
    });
  } catch (error) {
    // Once the task is known, a stream that ends badly only means that we poll again later.
    if (timer === undefined) throw error;
    return undefined;
  } finally {
    clearTimeout(timer);
    pass.signal.removeEventListener("abort", stop);
  }
}

/** Once this is recorded, the end of our task cancels the remote one. Until then, this does. */
async function noteAccepted(
  { host, pass }: Replay,
  history: History,
  peer: string,
  remoteTaskId: string,
): Promise<void> {
  const abandon = (): void => void host.registry.abandon({ peer, remoteTaskId }).catch(() => {});
  if (pass.signal.aborted) abandon();
  pass.signal.throwIfAborted();
  pass.signal.addEventListener("abort", abandon);
  history.remoteTaskId ??= remoteTaskId;
  await history.add({ stage: "accepted" });
  pass.signal.removeEventListener("abort", abandon);
}
