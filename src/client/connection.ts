/** One agent's operations: its events gathered into whole tasks, which are checked before use. */
import * as sdk from "@a2a-js/sdk";
import { whyNotJson } from "../lib/json.ts";
import {
  type Artifact,
  type Message,
  type SendMessageRequest,
  TASK_STATES,
  type Task,
} from "../protocol/types.ts";
import type { CardFacts } from "./card.ts";
import { ClientError, hasCode } from "./errors.ts";
import { BrokenReply, type Fetch, READ_TIMEOUT, within } from "./http.ts";
import { call, type Operation, type Payload } from "./transport.ts";

/** What a message leads to. */
export type Reply = Task | Message;

export function isTask(reply: Reply): reply is Task {
  return "status" in reply;
}

/** One agent's operations. Each fails with a `ClientError`, or with its signal's reason. */
export interface Connection {
  /**
   * Sends a message, to the task `known` if it is an answer. It gives at least one reply: a direct
   * message, or the whole task as it stands, and again after each change while a stream lasts.
   */
  send(request: SendMessageRequest, signal: AbortSignal, known?: Task): AsyncIterable<Reply>;
  /** Gives nothing if the agent does not stream. */
  subscribe(task: Task, signal: AbortSignal): AsyncIterable<Reply>;
  get(id: string, signal: AbortSignal): Promise<Task>;
  cancel(id: string, signal?: AbortSignal): Promise<Task>;
}

/** `headers` is asked before each call, so that a token can be renewed. */
export function connect(
  card: Pick<CardFacts, "endpoint" | "streaming" | "signsReceipts">,
  fetch: Fetch,
  headers: () => Promise<Record<string, string>>,
): Connection {
  async function* replies(
    operation: Operation,
    signal: AbortSignal,
    known?: Task,
  ): AsyncGenerator<Reply> {
    const events = call(fetch, card.endpoint, operation, { headers: await headers(), signal });
    yield* snapshots(events, known);
  }

  const taskAfter = (operation: Operation, outer: AbortSignal | undefined): Promise<Task> =>
    within(READ_TIMEOUT, outer, async (signal) => {
      for await (const reply of replies(operation, signal)) if (isTask(reply)) return reply;
      throw new ClientError("invalid-reply", "The agent's reply holds no task.");
    });

  async function* sendAs(
    name: "send" | "stream",
    request: SendMessageRequest,
    signal: AbortSignal,
    known: Task | undefined,
  ): AsyncGenerator<Reply> {
    // Holding the task's id from the start is what makes a broken connection harmless.
    const returnImmediately = name === "send" || undefined;
    const configuration = { ...request.configuration, historyLength: 0, returnImmediately };
    const operation = { name, request: { ...request, configuration } };
    let answered = false;
    try {
      for await (const reply of replies(operation, signal, known)) {
        answered = true;
        yield reply;
      }
      if (!answered) throw new BrokenReply("invalid-reply", "The agent's reply holds no event.");
    } catch (error) {
      if (answered) throw error;
      // A card may promise a stream that the agent, or a proxy, does not give.
      const isRefused = hasCode(error, "refused") && error.reason === "UNSUPPORTED_OPERATION";
      const isBroken = error instanceof BrokenReply;
      // Only a Waybill agent is known to give the same task for the same message.
      const isSafeToRepeat = isRefused || (isBroken && card.signsReceipts);
      if (isSafeToRepeat && name === "stream") yield* sendAs("send", request, signal, known);
      else if (isSafeToRepeat || !isBroken) throw error;
      else if (known) yield await taskAfter({ name: "get", id: known.id }, signal);
      else throw notRepeated(error);
    }
  }

  return {
    send: (request, signal, known) =>
      sendAs(card.streaming ? "stream" : "send", request, signal, known),
    async *subscribe(task, signal) {
      if (card.streaming) yield* replies({ name: "subscribe", id: task.id }, signal, task);
    },
    get: (id, signal) => taskAfter({ name: "get", id }, signal),
    cancel: (id, signal) => taskAfter({ name: "cancel", id }, signal),
  };
}

function notRepeated(cause: ClientError): ClientError {
  const advice = "The agent may have started a task, so the message was not sent again.";
  return new ClientError("invalid-reply", `${cause.message.replace(/\.?$/, ".")} ${advice}`, {
    cause,
  });
}

async function* snapshots(
  events: AsyncIterable<Payload>,
  known: Task | undefined,
): AsyncGenerator<Reply> {
  let task: sdk.Task | undefined;
  let lastMessage: sdk.Message | undefined;
  for await (const event of events) {
    if (event.$case === "message") {
      lastMessage = event.value;
      if (!task) break;
      continue;
    }
    // A result may come in thousands of pieces, and matters only once it is whole.
    const isNews = !task || event.$case !== "artifactUpdate";
    task = applyEvent(task ?? (known && sdk.Task.fromJSON(known)), event);
    lastMessage = undefined;
    if (isNews) yield toTask(task);
  }
  // Inside a task's stream a bare message is no result, unless the agent ends the stream with it.
  if (lastMessage) yield toMessage(lastMessage);
}

/** It changes `known`, which nobody else holds, so that a piece costs the same however many came. */
function applyEvent(
  known: sdk.Task | undefined,
  event: Exclude<Payload, { $case: "message" }>,
): sdk.Task {
  if (event.$case === "task") return event.value;
  // Some agents open their stream with an update.
  const task =
    known ?? sdk.Task.fromJSON({ ...event.value, id: event.value.taskId, status: WORKING });
  if (event.$case === "statusUpdate") return { ...task, status: event.value.status };
  const { artifact, append } = event.value;
  if (!artifact) return task;
  const { artifacts } = task;
  const index = artifacts.findLastIndex(({ artifactId }) => artifactId === artifact.artifactId);
  const before = artifacts[index];
  if (!before) artifacts.push(artifact);
  else if (append) for (const part of artifact.parts) before.parts.push(part);
  else artifacts[index] = artifact;
  return task;
}

const MAX_ID_LENGTH = 1024;
const WORKING = { state: "TASK_STATE_WORKING" };

function toTask(typed: sdk.Task): Task {
  // The SDK writes canonical JSON. What it lets through though A2A requires more is checked here.
  const task = sdk.Task.toJSON({ ...typed, history: [] }) as Task;
  const hasId = task.id && task.id.length <= MAX_ID_LENGTH && task.id.isWellFormed();
  if (!hasId || !TASK_STATES.includes(task.status?.state)) {
    throw new ClientError(
      "invalid-reply",
      "The agent sent a task without a usable id or a known state.",
    );
  }
  for (const holder of [task.status.message ?? [], task.artifacts ?? []].flat()) checkParts(holder);
  return task;
}

function toMessage(typed: sdk.Message): Message {
  // The SDK writes canonical JSON.
  const message = sdk.Message.toJSON(typed) as Message;
  checkParts(message);
  return message;
}

function checkParts(holder: Message | Artifact): void {
  holder.parts ??= [];
  for (const part of holder.parts) {
    const [content] = Object.entries(part).filter(([key]) => /^(text|data|raw|url)$/.test(key));
    const why = content ? whyNotJson(content[1], content[0]) : "it has no content";
    if (why) {
      throw new ClientError("invalid-reply", `The agent sent a part that is unusable: ${why}.`);
    }
  }
}
