/** Takes a task through its questions and authorisations, to its end. */
import { isInterrupted, isTerminal, type Message, type Task } from "../protocol/types.ts";
import { isTask, type Reply } from "./connection.ts";
import { ClientError, hasCode } from "./errors.ts";
import { type Following, follow } from "./follow.ts";
import { answerMessage, cameTooLate, questionOf, statusText } from "./message.ts";
import type { HandoffOptions } from "./options.ts";
import { unlessAborted } from "./waiting.ts";

type Callbacks = Pick<HandoffOptions, "webhook" | "onQuestion" | "onAuthorization">;

interface Exchange {
  asked: number;
  /** The answers that the agent took. */
  answers: Message[];
}

/** How often one question is put to the caller, if the agent keeps refusing the answer. */
const MAX_ANSWER_TRIES = 5;

/** Returns a finished task or a direct message, with the answers that the agent took. */
export async function converse(
  following: Following,
  message: Message,
  callbacks: Callbacks,
): Promise<{ reply: Reply; answers: Message[] }> {
  const configuration = { taskPushNotificationConfig: callbacks.webhook };
  const exchange: Exchange = { asked: 0, answers: [] };
  let reply = await follow(following, { request: { message, configuration } });
  while (isTask(reply) && isInterrupted(reply.status.state)) {
    reply =
      reply.status.state === "TASK_STATE_AUTH_REQUIRED"
        ? await awaitAuthorization(following, reply, callbacks)
        : await answer(following, reply, callbacks, exchange);
  }
  return { reply, answers: exchange.answers };
}

async function answer(
  following: Following,
  task: Task,
  { onQuestion }: Callbacks,
  exchange: Exchange,
): Promise<Reply> {
  if (!onQuestion) {
    const message = `The agent asks: ${questionOf(task, 1).text}\nTo answer it, give onQuestion.`;
    throw new ClientError("input-required", message, { task });
  }
  let refused: string | undefined;
  for (let tries = 1; ; tries++) {
    const question = questionOf(task, ++exchange.asked, refused);
    const given = await unlessAborted(following.signal, () => onQuestion(question));
    const message = answerMessage(task, given, crypto.randomUUID());
    try {
      const reply = await follow(following, { request: { message }, handled: task });
      exchange.answers.push(message);
      return reply;
    } catch (error) {
      if (!hasCode(error, "refused")) throw error;
      // The task may have ended while the caller was thinking.
      const now = await following.connection.get(task.id, following.signal);
      if (isTerminal(now.status.state)) return follow(following, { handled: now });
      if (cameTooLate(task, error)) return follow(following, { handled: task });
      if (error.reason !== "INVALID_PARAMS" || tries === MAX_ANSWER_TRIES) throw error;
      refused = error.message;
    }
  }
}

async function awaitAuthorization(
  following: Following,
  task: Task,
  { onAuthorization }: Callbacks,
): Promise<Reply> {
  const text = statusText(task);
  if (!onAuthorization) {
    const message = `The agent needs an authorisation: ${text}\nTo wait for it, give onAuthorization.`;
    throw new ClientError("auth-required", message, { task });
  }
  await unlessAborted(following.signal, () => onAuthorization({ taskId: task.id, text }));
  return follow(following, { handled: task });
}
