/** A send that is answered once: at once, or when its task comes to rest. */
import { SECOND } from "../lib/duration.ts";
import type { Encoded } from "../lib/json.ts";
import { isInterrupted, isTerminal, type SendMessageResponse } from "../protocol/types.ts";
import { timerDelay } from "../run/pass.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import { checkCaller, partnersTask } from "./access.ts";
import { type Admitted, receive } from "./intake.ts";
import type { Shard } from "./shard.ts";
import { replyView, taskView } from "./views.ts";

/** People take longer than any connection lasts. */
const PATIENCE_WITH_PEOPLE = 20 * SECOND;

export function repliesWithMessage({ agent }: Shard, task: TaskRow): boolean {
  return agent.skills.get(task.skill)?.reply === "message";
}

export async function send(
  shard: Shard,
  submission: Admitted,
): Promise<Encoded<SendMessageResponse>> {
  const { returnImmediately = false, historyLength } = submission.request.configuration ?? {};
  let task = await receive(shard, submission, !returnImmediately);
  // The wait may be long, and the message is in storage now.
  Reflect.deleteProperty(submission, "request");
  const asMessage = repliesWithMessage(shard, task);
  task =
    returnImmediately && !asMessage
      ? partnersTask(shard, task.n)
      : await comeToRest(shard, task.n, submission);
  return replyView(taskView(shard.storage, task, { historyLength }), asMessage);
}

async function comeToRest(
  shard: Shard,
  n: number,
  { caller, options }: Admitted,
): Promise<TaskRow> {
  const startedAt = Date.now();
  const seconds = Math.min(
    options.waitSeconds ?? Infinity,
    shard.profile.maxWaitSeconds ?? Infinity,
  );
  for (;;) {
    const task = partnersTask(shard, n);
    if (isTerminal(task.state) || isInterrupted(task.state)) return task;
    const onPeople = task.waits.filter(({ kind }) => kind !== "question");
    const waitingSince = Math.max(startedAt, Math.min(...onPeople.map(({ since }) => since)));
    const left =
      Math.min(startedAt + seconds * SECOND, waitingSince + PATIENCE_WITH_PEOPLE) - Date.now();
    if (left <= 0) return task;
    await shard.watchers.next(n, Number.isFinite(left) ? timerDelay(left) : undefined);
    checkCaller(shard, caller);
  }
}
