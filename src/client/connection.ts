/** A transport speaks in the official SDK's types. Here they become Waybill's wire types. */
import * as sdk from "@a2a-js/sdk";
import type { Transport as SdkTransport } from "@a2a-js/sdk/client";
import { clip, summarizeError } from "../lib/errors.ts";
import { isObject, whyNotJson } from "../lib/json.ts";
import {
  type Artifact,
  type Message,
  type SendMessageRequest,
  TASK_STATES,
  type Task,
} from "../protocol/types.ts";
import type { CardFacts } from "./card.ts";
import { ClientError, hasCode } from "./errors.ts";
import { READ_TIMEOUT, rpcRefusal, within } from "./http.ts";

export type Transport = Pick<
  SdkTransport,
  "sendMessage" | "sendMessageStream" | "getTask" | "cancelTask"
> &
  Partial<Pick<SdkTransport, "resubscribeTask">>;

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
  /** Gives nothing if the agent or the transport cannot. */
  subscribe(task: Task, signal: AbortSignal): AsyncIterable<Reply>;
  get(id: string, signal: AbortSignal): Promise<Task>;
  cancel(id: string, signal?: AbortSignal): Promise<Task>;
}

/** `headers` is asked before each call, so that a token can be renewed. */
export function connect(
  { endpoint, streaming }: Pick<CardFacts, "endpoint" | "streaming">,
  transport: Transport,
  headers: () => Promise<Record<string, string>>,
): Connection {
  const tenant = endpoint.tenant ?? "";
  const options = async (signal: AbortSignal): Promise<CallOptions> => ({
    signal,
    serviceParameters: { ...(await headers()), "A2A-Version": endpoint.version },
  });

  async function call<T>(
    signal: AbortSignal,
    work: (options: CallOptions) => Promise<T>,
  ): Promise<T> {
    return work(await options(signal)).catch((error) => {
      throw translate(error, signal);
    });
  }

  async function* send(
    request: SendMessageRequest,
    signal: AbortSignal,
    known?: Task,
  ): AsyncGenerator<Reply> {
    const typed = (returnImmediately: boolean): sdk.SendMessageRequest => {
      const configuration = { ...request.configuration, historyLength: 0, returnImmediately };
      return sdk.SendMessageRequest.fromJSON({ ...request, configuration, tenant });
    };
    let answered = false;
    try {
      const events = streaming
        ? transport.sendMessageStream(typed(false), await options(signal))
        : [];
      for await (const reply of snapshots(events, known, signal)) {
        answered = true;
        yield reply;
      }
    } catch (error) {
      // A card may promise a stream that the agent, or a proxy, does not give. And the SDK reads
      // no event over 4 MiB. An event that was read and found wrong is no reason to send again.
      const isNoStream =
        (hasCode(error, "invalid-reply") && error.cause) ||
        (hasCode(error, "refused") && error.reason === "UNSUPPORTED_OPERATION");
      if (answered || !isNoStream) throw error;
    }
    if (answered) return;
    // Holding the task's id from the start is what makes a broken connection harmless.
    const reply = await call(signal, (options) => transport.sendMessage(typed(true), options));
    yield "messageId" in reply ? toMessage(reply) : toTask(reply);
  }

  return {
    send,
    async *subscribe(task, signal) {
      if (!streaming || !transport.resubscribeTask) return;
      yield* snapshots(
        transport.resubscribeTask({ tenant, id: task.id }, await options(signal)),
        task,
        signal,
      );
    },
    get: (id, outer) =>
      within(READ_TIMEOUT, outer, async (signal) =>
        toTask(
          await call(signal, (options) =>
            transport.getTask({ tenant, id, historyLength: 0 }, options),
          ),
        ),
      ),
    cancel: (id, outer) =>
      within(READ_TIMEOUT, outer, async (signal) =>
        toTask(
          await call(signal, (options) =>
            transport.cancelTask({ tenant, id, metadata: undefined }, options),
          ),
        ),
      ),
  };
}

async function* snapshots(
  events: AsyncIterable<sdk.StreamResponse> | never[],
  known: Task | undefined,
  signal: AbortSignal,
): AsyncGenerator<Reply> {
  let task: sdk.Task | undefined;
  let lastWord: sdk.Message | undefined;
  try {
    for await (const { payload } of events) {
      if (!payload) continue;
      if (payload.$case === "message") {
        lastWord = payload.value;
        if (!task) break;
        continue;
      }
      // A result may come in thousands of pieces, and matters only once it is whole.
      const isNews = !task || payload.$case !== "artifactUpdate";
      task = applyEvent(task ?? (known && sdk.Task.fromJSON(known)), payload);
      lastWord = undefined;
      if (isNews) yield toTask(task);
    }
  } catch (error) {
    throw translate(error, signal);
  }
  // Inside a task's stream a bare message is chatter, unless the agent ends the stream with it.
  if (lastWord) yield toMessage(lastWord);
}

type CallOptions = { signal: AbortSignal; serviceParameters: Record<string, string> };

type TaskEvent = Exclude<NonNullable<sdk.StreamResponse["payload"]>, { $case: "message" }>;

function applyEvent(known: sdk.Task | undefined, event: TaskEvent): sdk.Task {
  if (event.$case === "task") return event.value;
  // Some agents open their stream with an update.
  const task =
    known ?? sdk.Task.fromJSON({ ...event.value, id: event.value.taskId, status: WORKING });
  if (event.$case === "statusUpdate") return { ...task, status: event.value.status };
  const { artifact, append } = event.value;
  if (!artifact) return task;
  const index = task.artifacts.findIndex(({ artifactId }) => artifactId === artifact.artifactId);
  const before = task.artifacts[index];
  if (!before) return { ...task, artifacts: [...task.artifacts, artifact] };
  const after = append ? { ...before, parts: [...before.parts, ...artifact.parts] } : artifact;
  return { ...task, artifacts: task.artifacts.with(index, after) };
}

const MAX_ID_LENGTH = 1024;
const WORKING = { state: "TASK_STATE_WORKING" };

function toTask(typed: sdk.Task): Task {
  // The SDK writes canonical JSON. What it lets through though A2A requires more is checked here.
  const task = sdk.Task.toJSON({ ...typed, history: [] }) as Task;
  if (!task.id || task.id.length > MAX_ID_LENGTH || !TASK_STATES.includes(task.status?.state)) {
    throw new ClientError(
      "invalid-reply",
      "The agent sent a task without a usable id or a known state.",
    );
  }
  for (const holder of [task.status.message ?? [], task.artifacts ?? []].flat()) checkParts(holder);
  return task;
}

function toMessage(typed: sdk.Message): Message {
  // As above.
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

/** The SDK reports a JSON-RPC error as a class with `envelopeCode`, and inside a stream as a cause. */
function translate(error: unknown, signal: AbortSignal): unknown {
  if (error instanceof ClientError) return error;
  if (signal.aborted) return signal.reason;
  const rpc = [error, isObject(error) && error.cause]
    .filter(isObject)
    .find((e) => "envelopeCode" in e);
  if (rpc) return rpcRefusal({ code: rpc.envelopeCode, message: rpc.message, data: rpc.data });
  const message = `The agent's reply could not be read: ${clip(summarizeError(error).message, 1000)}`;
  return new ClientError("invalid-reply", message, { cause: error });
}
