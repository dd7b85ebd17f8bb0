/** Waiting for a peer: polling its task, with the pass at rest in between. */
import { isTask, type Reply } from "../../client/connection.ts";
import { ClientError, hasCode } from "../../client/errors.ts";
import { cameTooLate, questionOf } from "../../client/message.ts";
import { clip } from "../../lib/errors.ts";
import { isInterrupted, type Task } from "../../protocol/types.ts";
import type { DelegateOptions } from "../../skill/delegation.ts";
import type { PeerLink } from "../registry.ts";
import type { History, Line } from "./history.ts";
import { type Exchange, poll } from "./poll.ts";
import { asClientError, type Delegation, fail, keepTrying, postpone, tooLate } from "./retry.ts";
import { verifyResult } from "./verify.ts";

/** A peer that keeps asking, or keeps refusing the answer, is given up. */
const MAX_QUESTIONS = 20;

/** Polls ever less often, until there is something to record: a question, a result or a failure. */
export function watch(delegation: Delegation, exchange: Exchange): Promise<Line> {
  return keepTrying(delegation, exchange.deadline, () => tryOnce(delegation, exchange));
}

/** Gives the entry that it has recorded, or nothing if there must be another try. */
async function tryOnce(delegation: Delegation, exchange: Exchange): Promise<Line | undefined> {
  const { replay, history, options } = delegation;
  const { host, job, pass } = replay;
  const mayAsk = history.count("asked") < MAX_QUESTIONS;
  let link: PeerLink | undefined;
  let reply: Reply | undefined;
  try {
    const open = (mayBeStale: boolean): Promise<PeerLink> =>
      host.registry.open(exchange.peer, { traceparent: job.traceparent, mayBeStale });
    // A poll that only asks for news spares the directory, unless the link has had trouble.
    const isRoutine = !history.hasUnsent && !history.hadDelay;
    link = await open(isRoutine);
    const { unverified } = history;
    reply = unverified
      ? (await pass.read<{ reply: Reply }>(unverified)).reply
      : await poll(replay, history, link, exchange);
    if (!reply) {
      if (history.delay) await history.add({ stage: "resumed" });
      return undefined;
    }
    if (isTask(reply) && isInterrupted(reply.status.state)) {
      assertAnswerable(reply, options);
      if (!mayAsk) {
        throw new ClientError(
          "input-required",
          `The peer has asked ${MAX_QUESTIONS} times, and asks again.`,
        );
      }
      return await history.add({ stage: "asked" }, { ...reply, artifacts: undefined });
    }
    if (isRoutine) link = await open(false);
    // What delayed the result has ended, so that an outage in a check has its own time.
    if (history.limitedSince !== undefined && !unverified) await history.add({ stage: "resumed" });
    const verdict = await verifyResult(replay, link, reply, exchange, options);
    return await history.add({ stage: "returned" }, { reply, ...verdict });
  } catch (thrown) {
    const error = asClientError(thrown, "A check");
    if (error !== thrown) return postpone(delegation, error, { isLimited: true, result: reply });
    // A direct message can be had again only by sending ours again, which may repeat the work.
    const isUnrepeatable = reply && !isTask(reply) && !link?.card.signsReceipts;
    if (!isUnrepeatable && isTemporary(error, history)) {
      // A peer that has the work has until the deadline, as has an operator who must mend a link.
      const isLimited = link !== undefined && !history.remoteTaskId;
      return postpone(delegation, error, { isLimited });
    }
    const answered = history.latest?.entry.stage === "answered" ? exchange.handled : undefined;
    if (answered && cameTooLate(answered, error)) return history.add({ stage: "withdrawn" });
    if (answered && mayAsk && error.reason === "INVALID_PARAMS") {
      return history.add({ stage: "asked", refused: error.message }, answered);
    }
    // A Waybill peer keeps the deadline too, and may be the first to notice it.
    const ranOut = hasCode(error, "task-failed") && host.now() >= exchange.deadline;
    return fail(delegation, ranOut ? tooLate() : error, reply);
  }
}

/**
 * Work that a peer has taken is not thrown away over a failure to read it, which a deploy there or
 * a new credential here may mend.
 */
function isTemporary({ code, status, reason }: ClientError, history: History): boolean {
  if (code === "unreachable") return true;
  if (code !== "refused" || !history.remoteTaskId || reason === "TASK_NOT_FOUND") return false;
  return status === 401 || (!history.hasUnsent && (status !== undefined || reason === "INTERNAL"));
}

/** What a peer wants is never passed on to our own caller, unless the author's code does so. */
function assertAnswerable(task: Task, { onQuestion, onAuthorization }: DelegateOptions): void {
  const text = clip(questionOf(task, 0).text, 1000);
  if (task.status.state === "TASK_STATE_INPUT_REQUIRED") {
    if (onQuestion) return;
    throw new ClientError(
      "input-required",
      `The peer asks: ${text}\nTo answer it, give onQuestion.`,
    );
  }
  if (onAuthorization) return;
  throw new ClientError(
    "auth-required",
    `The peer needs an authorisation: ${text}\nTo wait for it, give onAuthorization.`,
  );
}
