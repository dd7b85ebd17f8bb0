/** A client for tests, written against the wire alone. It runs in workerd and in Node. */
import type { Json, JsonObject } from "../../src/lib/json.ts";
import type {
  Message,
  Part,
  SendMessageRequest,
  StreamResponse,
  Task,
  TaskState,
} from "../../src/protocol/types.ts";
import { readEvents, type ServerEvent } from "./sse.ts";
import { until } from "./until.ts";

export interface Target {
  origin: string;
  fetch(url: string, init: RequestInit): Promise<Response>;
}

type HeaderMap = Record<string, string>;

/** An error reply. `code` is JSON-RPC's, or else the HTTP status. */
export class Refused extends Error {
  override name = "Refused";
  readonly status: number;
  readonly code: number;
  /** The whole `error` member of the reply. */
  readonly error: unknown;

  constructor(status: number, error: { code: number; message: string }) {
    super(error.message);
    this.status = status;
    this.code = error.code;
    this.error = error;
  }
}

/** Anyone with a bearer token. */
export class Bearer {
  readonly target: Target;
  readonly token: string;

  constructor(target: Target, token: string) {
    this.target = target;
    this.token = token;
  }

  /** The raw reply. `body` is sent as JSON. */
  request(method: string, path: string, body?: unknown, headers?: HeaderMap): Promise<Response> {
    return this.target.fetch(this.target.origin + path, {
      method,
      headers: {
        authorization: `Bearer ${this.token}`,
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      ...(body !== undefined && { body: JSON.stringify(body) }),
    });
  }

  /** The parsed reply. An error is thrown as `Refused`. */
  async call<T = JsonObject>(
    method: string,
    path: string,
    body?: unknown,
    headers?: HeaderMap,
  ): Promise<T> {
    return bodyOf(await this.request(method, path, body, headers));
  }
}

async function bodyOf<T>(response: Response): Promise<T> {
  const text = await response.text();
  const body = response.headers.get("content-type")?.includes("json") ? JSON.parse(text) : text;
  if (response.ok && !(body?.jsonrpc && body.error)) return body;
  throw new Refused(response.status, body?.error ?? { code: response.status, message: text });
}

export class Operator extends Bearer {
  /** Creates a partner, under a fresh id unless one is given. */
  async addPartner(settings: JsonObject = {}): Promise<Partner> {
    const body = { id: freshId("partner"), ...settings };
    const created = await this.call<PartnerSecrets>("POST", "/admin/api/partners", body);
    return new Partner(this.target, { ...created, id: body.id });
  }

  async addOperator(role: string, id: string = freshId(role)): Promise<Operator & { id: string }> {
    const created = await this.call<{ token: string }>("POST", "/admin/api/operators", {
      id,
      role,
    });
    return Object.assign(new Operator(this.target, created.token), { id });
  }
}

function freshId(prefix: string): string {
  return `${prefix}-${crypto.randomUUID().slice(0, 8)}`;
}

interface PartnerSecrets {
  id: string;
  key: string;
  keyId: string;
  webhookSecret: string;
}

/** A message in short. `text`, `data` and `parts` become its parts, in that order. */
export interface Draft extends Partial<Message> {
  skill?: string;
  text?: string;
  data?: Json;
  configuration?: SendMessageRequest["configuration"];
}

export function sendRequest(draft: Draft): SendMessageRequest {
  const { skill, text, data, configuration, parts = [], ...message } = draft;
  const content: Part[] = [
    ...(text === undefined ? [] : [{ text }]),
    ...(data === undefined ? [] : [{ data }]),
  ];
  return {
    message: {
      messageId: crypto.randomUUID(),
      role: "ROLE_USER",
      ...message,
      parts: [...content, ...parts],
      ...(skill && { metadata: { skillId: skill, ...message.metadata } }),
    },
    ...(configuration && { configuration }),
  };
}

type ShortState = TaskState extends `TASK_STATE_${infer Name}` ? Name : never;
export type Events = AsyncGenerator<ServerEvent<StreamResponse>, void>;

export class Partner extends Bearer implements PartnerSecrets {
  readonly id: string;
  readonly key: string;
  readonly keyId: string;
  readonly webhookSecret: string;

  constructor(target: Target, secrets: PartnerSecrets) {
    super(target, secrets.key);
    this.id = secrets.id;
    this.key = secrets.key;
    this.keyId = secrets.keyId;
    this.webhookSecret = secrets.webhookSecret;
  }

  /** The raw reply to a JSON-RPC call. */
  rpcRequest(method: string, params?: unknown, headers?: HeaderMap): Promise<Response> {
    return this.request("POST", "/a2a", { jsonrpc: "2.0", id: 1, method, params }, headers);
  }

  /** The result of a JSON-RPC call. An error is thrown as `Refused`. */
  async rpc<T = JsonObject>(method: string, params?: unknown, headers?: HeaderMap): Promise<T> {
    return (await bodyOf<{ result: T }>(await this.rpcRequest(method, params, headers))).result;
  }

  /** A blocking send. */
  async send(draft: Draft, headers?: HeaderMap): Promise<Task> {
    const reply = await this.rpc<{ task?: Task }>("SendMessage", sendRequest(draft), headers);
    if (!reply.task) throw new Error(`Expected a task, got ${JSON.stringify(reply)}`);
    return reply.task;
  }

  /** A send that returns at once. */
  start(draft: Draft, headers?: HeaderMap): Promise<Task> {
    const configuration = { ...draft.configuration, returnImmediately: true };
    return this.send({ ...draft, configuration }, headers);
  }

  get(id: string): Promise<Task> {
    return this.rpc("GetTask", { id });
  }

  cancel(id: string): Promise<Task> {
    return this.rpc("CancelTask", { id });
  }

  /** Polls until the task is in a state, such as `"COMPLETED"`. It fails at once on another end. */
  waitFor(id: string, state: ShortState, timeout?: number): Promise<Task> {
    let status = "";
    const probe = async (): Promise<Task | undefined> => {
      const task = await this.get(id);
      if (task.status.state === `TASK_STATE_${state}`) return task;
      status = JSON.stringify(task.status);
      if (!/COMPLETED|FAILED|CANCELED|REJECTED/.test(task.status.state)) return undefined;
      throw new Error(`Expected ${state}, but the task ended as ${status}`);
    };
    return until(probe, () => `${state}; the task is at ${status}`, timeout);
  }

  /** Resolves once the stream is open. `Array.fromAsync` reads it to its end. */
  stream(draft: Draft, headers?: HeaderMap): Promise<Events> {
    return this.#open("SendStreamingMessage", sendRequest(draft), headers);
  }

  subscribe(id: string, headers?: HeaderMap): Promise<Events> {
    return this.#open("SubscribeToTask", { id }, headers);
  }

  async #open(method: string, params: unknown, headers?: HeaderMap): Promise<Events> {
    const response = await this.rpcRequest(method, params, headers);
    if (response.headers.get("content-type")?.includes("json")) await bodyOf(response);
    return resultsOf(response);
  }
}

async function* resultsOf(response: Response): Events {
  type Reply = { result: StreamResponse } | { error: { code: number; message: string } };
  for await (const { id, data } of readEvents<Reply>(response)) {
    if ("error" in data) throw new Refused(response.status, data.error);
    yield { id, data: data.result };
  }
}

/** The released result: the text or data of the artifact's first part. */
export function resultOf(task: Task): Json | undefined {
  const part = task.artifacts?.[0]?.parts[0];
  if (part && "text" in part) return part.text;
  return part && "data" in part ? part.data : undefined;
}

/** Each event's state, less `TASK_STATE_`, or else `"artifact"` or `"message"`. */
export function labelOf(event: StreamResponse): string {
  if ("artifactUpdate" in event) return "artifact";
  if ("message" in event) return "message";
  const { status } = "task" in event ? event.task : event.statusUpdate;
  return status.state.replace("TASK_STATE_", "");
}
