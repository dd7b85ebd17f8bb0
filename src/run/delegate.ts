/**
 * `delegate`: a handoff that survives restarts. Each message is recorded before it is sent, under
 * an id that never changes, so sending it again finds the same remote task.
 */
import type { Reply } from "../client/connection.ts";
import { ClientError, type ClientErrorCode } from "../client/errors.ts";
import { answerMessage, questionOf } from "../client/message.ts";
import { readOutput } from "../client/result.ts";
import { summarizeError } from "../lib/errors.ts";
import type { Message, Task } from "../protocol/types.ts";
import type { Delegate, Delegated, DelegateOptions } from "../skill/delegation.ts";
import { filesFrom, recordWithFiles } from "./delegation/files.ts";
import { History, type Line } from "./delegation/history.ts";
import type { Exchange } from "./delegation/poll.ts";
import { mistakeIn, prepare } from "./delegation/prepare.ts";
import { type Delegation, fail } from "./delegation/retry.ts";
import type { Verdict } from "./delegation/verify.ts";
import { watch } from "./delegation/watch.ts";
import { never } from "./pass.ts";
import {
  type Call,
  mayWait,
  type Replay,
  type TakenName,
  takeName,
  withinLimit,
} from "./replay.ts";

export function delegateIn(replay: Replay, attempt: number | undefined): Delegate {
  const method = async (
    name: string,
    options: DelegateOptions & { details?: boolean },
  ): Promise<unknown> => {
    const delegated = await delegate(replay, { method: "delegate", name, attempt }, options);
    return options.details ? delegated : delegated.output;
  };
  // One function serves both overloads, and the schema vouches for the output's type.
  return method as Delegate;
}

async function delegate(replay: Replay, call: Call, options: DelegateOptions): Promise<Delegated> {
  const { pass } = replay;
  const taken = takeName(replay, call, ["delegation"]);
  if (!taken || !mayWait(replay, taken)) return never();
  const mistake = mistakeIn(options);
  if (mistake) return pass.misuse(`${taken.label}, ${mistake}.`);
  if (!taken.found && !withinLimit(replay, "delegations")) return never();

  const history = new History(replay, taken);
  const delegation = { replay, history, options };
  const opening = history.next() ?? (await open(delegation, taken));
  if (opening.entry.stage !== "sent") return outcomeOf(delegation, opening);
  const { peer = "", deadline } = opening.entry;
  const first = await pass.read<Message>(opening);
  const exchange: Exchange = { peer, deadline, first, answers: [] };

  for (let questions = 0; ; ) {
    const line = history.next() ?? (await watch(delegation, exchange));
    if (line.entry.stage === "withdrawn") {
      exchange.answers.pop();
      continue;
    }
    if (line.entry.stage !== "asked") return outcomeOf(delegation, line);
    const { refused } = line.entry;
    if (refused) exchange.answers.pop();
    const task = await pass.read<Task>(line);
    exchange.handled = task;
    await pass.turn(line);

    // The callbacks run in every pass, as the rest of `run` does, since they may hold steps.
    if (task.status.state === "TASK_STATE_AUTH_REQUIRED") {
      await options.onAuthorization?.({ taskId: task.id, text: questionOf(task, 0).text });
      continue;
    }
    const answer = await options.onQuestion?.(questionOf(task, ++questions, refused));
    const compose = (): Message => answerMessage(task, answer, `${first.messageId}-${questions}`);
    const answered = history.next() ?? (await noteAnswer(delegation, taken, compose));
    exchange.answers.push(await pass.read<Message>(answered));
  }
}

async function open(delegation: Delegation, { key, label }: TakenName): Promise<Line> {
  const { replay, history, options } = delegation;
  try {
    const prepared = await prepare(replay, key, options, history.startedAt ?? replay.host.now());
    history.peer = prepared.peer;
    return await recordWithFiles(delegation, prepared);
  } catch (error) {
    if (error instanceof ClientError) return fail(delegation, error);
    return replay.pass.misuse(`${label}: ${summarizeError(error).message}`);
  }
}

function noteAnswer(
  { replay, history }: Delegation,
  { label }: TakenName,
  compose: () => Message,
): Promise<Line> {
  try {
    return history.add({ stage: "answered" }, compose());
  } catch (error) {
    return replay.pass.misuse(`${label}, onQuestion: ${summarizeError(error).message}`);
  }
}

/** The first pass reads the outcome back from the record, and so gets just what a replay would. */
async function outcomeOf({ replay, options }: Delegation, line: Line): Promise<Delegated> {
  const { pass } = replay;
  const { entry } = line;
  if (entry.stage === "failed") {
    await pass.turn(line);
    // It was recorded from a ClientError.
    throw new ClientError(entry.code as ClientErrorCode, entry.reason, {
      problems: entry.problems,
    });
  }
  const { peer = "" } = entry;
  const { reply, ...verdict } = await pass.read<{ reply: Reply } & Verdict>(line);
  const { output, files } = await pass.prepare(() => readOutput(reply, options.output));
  await pass.turn(line);
  return { output, attachments: filesFrom(replay, peer, files), peer, ...verdict };
}
