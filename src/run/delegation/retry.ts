/** Trying a peer again and again: ever less often, never before it has asked, and not for ever. */
import { isTask, type Reply } from "../../client/connection.ts";
import { ClientError } from "../../client/errors.ts";
import { MINUTE, SECOND } from "../../lib/duration.ts";
import { clip, summarizeError } from "../../lib/errors.ts";
import { LIMITS } from "../../lib/limits.ts";
import { outageOf } from "../../lib/outage.ts";
import { isTerminal } from "../../protocol/types.ts";
import type { DelegateOptions } from "../../skill/delegation.ts";
import type { Replay } from "../replay.ts";
import { jittered } from "../uncaught.ts";
import type { History, Line } from "./history.ts";

export interface Delegation {
  replay: Replay;
  history: History;
  options: DelegateOptions;
}

const SHORTEST_WAIT = 100;
const LONGEST_WAIT = 5 * MINUTE;

/** Repeats `work`, with the pass at rest in between, until it gives an entry or the time is over. */
export async function keepTrying(
  delegation: Delegation,
  deadline: number,
  work: () => Promise<Line | undefined>,
): Promise<Line> {
  const { replay, history } = delegation;
  const { host, pass } = replay;
  const isLate = (): boolean => host.now() >= deadline;
  const rest = (): Promise<void> => {
    const until = Math.min(nextTry(history, host.now()), deadline);
    return pass.until(until, history.outageUntil(until));
  };
  // A restart, or anything else that wakes the task, may come before the peer's time.
  if (host.now() < history.notBefore) await rest();
  // A result that came in time is still taken after a long outage of ours, but nothing is sent.
  while ((!isLate() || !history.hasUnsent) && history.notBefore <= deadline) {
    const line = await pass
      .call(work)
      // Not the peer's doing, such as a missing key. It is not recorded, so `run` may not catch it.
      .catch((error: unknown) => pass.fail(error));
    if (line) return line;
    if (isLate()) break;
    await rest();
  }
  return fail(delegation, tooLate());
}

/** Worked out from the record, so that a try writes nothing to it. */
function nextTry({ delay, notBefore, latest }: History, now: number): number {
  if (notBefore > now) return jittered(now, notBefore, 0);
  if (delay) {
    return jittered(now, now, Math.min(Math.max(now - delay.at, SECOND), LIMITS.outagePause));
  }
  const waited = now - (latest?.at ?? 0);
  return now + Math.round(Math.min(Math.max(waited / 8, SHORTEST_WAIT), LONGEST_WAIT));
}

/** An outage that the author's own code met, as a failure of the delegation. Any other is thrown on. */
export function asClientError(error: unknown, subject: string): ClientError {
  if (error instanceof ClientError) return error;
  const outage = outageOf(error);
  if (!outage) throw error;
  const message = `${subject} met an outage: ${summarizeError(error).message}`;
  return new ClientError("unreachable", message, { retryAfterMs: outage.after });
}

/**
 * Notes a failure that may be temporary. With `isLimited` it gives the delegation up instead, once the
 * outage has lasted longer than `limits.outage` or asks for a wait beyond that. A `result` that
 * could not be verified is kept, since to ask the peer again may be to have the work done again.
 */
export async function postpone(
  delegation: Delegation,
  error: ClientError,
  { isLimited, result }: { isLimited: boolean; result?: Reply | undefined },
): Promise<Line | undefined> {
  const { replay, history } = delegation;
  const now = replay.host.now();
  const notBefore = error.retryAfterMs ? now + error.retryAfterMs : undefined;
  const { delay, limitedSince, unverified } = history;
  const mustKeepResult = result !== undefined && !unverified;
  const end = (limitedSince ?? now) + replay.job.skill.limits.outage;
  const isOver = isLimited && (notBefore ?? now) > end;
  const isNewKind = !delay || isLimited !== (limitedSince !== undefined);
  if (mustKeepResult || (!isOver && (notBefore || isNewKind))) {
    const kind = { isLimited: isLimited || undefined, hasResult: mustKeepResult || undefined };
    const noted = { stage: "delayed", reason: clip(error.message), notBefore, ...kind } as const;
    await history.add(noted, mustKeepResult ? { reply: result } : undefined);
  }
  return isOver ? fail(delegation, error, result) : undefined;
}

export async function fail(
  { replay, history }: Delegation,
  error: ClientError,
  reply?: Reply,
): Promise<Line> {
  const { peer, remoteTaskId } = history;
  const hasEnded = reply && isTask(reply) && isTerminal(reply.status.state);
  // Before the entry, so that no crash between the two leaves the remote task running.
  if (peer && remoteTaskId && !hasEnded) {
    await replay.pass
      .busy(() => replay.host.registry.abandon({ peer, remoteTaskId }))
      .catch(() => {});
  }
  const { code, message, problems } = error;
  return history.add({ stage: "failed", code, reason: clip(message), problems }, { reply });
}

export function tooLate(): ClientError {
  return new ClientError("deadline-passed", "The peer gave no result in time.");
}
