/** The same calls on either binding, so that one test covers both. */
import { afterAll, beforeAll, expect } from "vitest";
import { isObject } from "../../../src/lib/json.ts";
import type { StreamResponse, Task } from "../../../src/protocol/types.ts";
import { type Draft, type Events, type Partner, sendRequest } from "../../support/client.ts";
import { type Runtime, startRuntime } from "../../support/runtime.ts";
import { readEvents } from "../../support/sse.ts";

export type HeaderMap = Record<string, string>;
type Params = Record<string, unknown>;

/** Starts the agent for the tests of one file. */
export function useAgent(): () => Runtime {
  let runtime: Runtime;
  beforeAll(async () => {
    runtime = await startRuntime({ entry: "test/agent/wire.ts" });
  });
  afterAll(() => runtime?.stop());
  return () => runtime;
}

const PATHS = {
  SendMessage: "POST /message:send",
  SendStreamingMessage: "POST /message:stream",
  GetTask: "GET /tasks/{id}",
  ListTasks: "GET /tasks",
  CancelTask: "POST /tasks/{id}:cancel",
  SubscribeToTask: "POST /tasks/{id}:subscribe",
  CreateTaskPushNotificationConfig: "POST /tasks/{taskId}/pushNotificationConfigs",
  GetTaskPushNotificationConfig: "GET /tasks/{taskId}/pushNotificationConfigs/{id}",
  ListTaskPushNotificationConfigs: "GET /tasks/{taskId}/pushNotificationConfigs",
  DeleteTaskPushNotificationConfig: "DELETE /tasks/{taskId}/pushNotificationConfigs/{id}",
  GetExtendedAgentCard: "GET /extendedAgentCard",
};
export type MethodName = keyof typeof PATHS;

/** For each reason: the JSON-RPC code, the HTTP status that it comes with, and HTTP+JSON's. */
const ERRORS = {
  TASK_NOT_FOUND: [-32001, 200, 404],
  TASK_NOT_CANCELABLE: [-32002, 200, 400],
  UNSUPPORTED_OPERATION: [-32004, 200, 400],
  CONTENT_TYPE_NOT_SUPPORTED: [-32005, 200, 400],
  VERSION_NOT_SUPPORTED: [-32009, 200, 400],
  PARSE_ERROR: [-32700, 200, 400],
  INVALID_PARAMS: [-32602, 200, 400],
  UNAUTHENTICATED: [-32000, 401, 401],
  FORBIDDEN: [-32000, 403, 403],
  TOO_LARGE: [-32000, 413, 413],
  RATE_LIMITED: [-32000, 429, 429],
  TOO_MANY_OPEN_TASKS: [-32000, 429, 429],
  OVERLOADED: [-32000, 429, 429],
};

interface Detail {
  "@type": string;
  fieldViolations?: { field: string }[];
}
interface Reply<T> {
  id?: unknown;
  result: T;
  error?: { code: number; message: string; data?: Detail[]; details?: Detail[] };
}

export interface Refusal {
  message: string;
  fields: string[];
  headers: Headers;
  id: unknown;
}

export const BINDINGS = ["JSONRPC", "HTTP+JSON"] as const;

export class Binding {
  readonly partner: Partner;
  readonly isRpc: boolean;

  constructor(name: (typeof BINDINGS)[number], partner: Partner) {
    this.partner = partner;
    this.isRpc = name === "JSONRPC";
  }

  request(method: MethodName, params: object = {}, headers?: HeaderMap): Promise<Response> {
    if (this.isRpc) return this.partner.rpcRequest(method, params, headers);
    const [verb = "", template = ""] = PATHS[method].split(" ");
    const rest: Params = { ...params };
    const path = template.replace(/\{(\w+)\}/g, (_, name: string) => {
      const id = String(rest[name]);
      delete rest[name];
      return encodeURIComponent(id);
    });
    if (verb === "POST") return this.partner.request(verb, `/a2a${path}`, rest, headers);
    const query = new URLSearchParams(
      Object.entries(rest).map(([key, value]) => [key, `${value}`]),
    );
    return this.partner.request(verb, `/a2a${path}?${query}`, undefined, headers);
  }

  get sendUrl(): string {
    return `${this.partner.target.origin}/a2a${this.isRpc ? "" : "/message:send"}`;
  }

  /** The body of a send whose parameters are this JSON text. */
  bodyOf(params: string): string {
    return this.isRpc
      ? `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":${params}}`
      : params;
  }

  /** A send of exactly these bytes, with no header but these and the key. */
  post(body: Uint8Array, headers?: HeaderMap, query = ""): Promise<Response> {
    const authorization = `Bearer ${this.partner.key}`;
    return fetch(this.sendUrl + query, {
      method: "POST",
      body,
      headers: { authorization, ...headers },
    });
  }

  /** A send whose parameters are exactly this JSON text. */
  postText(params: string, headers?: HeaderMap, query?: string): Promise<Response> {
    return this.post(new TextEncoder().encode(this.bodyOf(params)), headers, query);
  }

  async resultOf<T = { task: Task }>(pending: Response | Promise<Response>): Promise<T> {
    const response = await pending;
    const body: Reply<T> & T = JSON.parse(await response.text());
    expect(body.error).toBeUndefined();
    expect(response.status).toBe(200);
    return this.isRpc ? body.result : body;
  }

  call<T = Task>(method: MethodName, params?: object, headers?: HeaderMap): Promise<T> {
    return this.resultOf<T>(this.request(method, params, headers));
  }

  async send(draft: Draft, headers?: HeaderMap): Promise<Task> {
    return (await this.call<{ task: Task }>("SendMessage", sendRequest(draft), headers)).task;
  }

  start(draft: Draft): Promise<Task> {
    const configuration = { ...draft.configuration, returnImmediately: true };
    return this.send({ ...draft, configuration });
  }

  /** Resolves once the stream is open. */
  async open(method: MethodName, params: object, headers?: HeaderMap): Promise<Events> {
    const response = await this.request(method, params, headers);
    return unwrap(readEvents<Reply<StreamResponse> & StreamResponse>(response), this.isRpc);
  }

  /** Expects a refusal for this reason, with the codes that it has on this binding. */
  async refusal(
    pending: Response | Promise<Response>,
    reason: keyof typeof ERRORS,
  ): Promise<Refusal> {
    const response = await pending;
    const { id, error, result }: Reply<unknown> = JSON.parse(await response.text());
    const details = (this.isRpc ? error?.data : error?.details) ?? [];
    const info = { "@type": "type.googleapis.com/google.rpc.ErrorInfo", reason };
    expect(details[0], JSON.stringify(error ?? result)).toMatchObject(info);
    const [code, rpcStatus, status] = ERRORS[reason];
    expect([error?.code, response.status]).toEqual(
      this.isRpc ? [code, rpcStatus] : [status, status],
    );
    const fields = details.flatMap((detail) => detail.fieldViolations ?? []).map((v) => v.field);
    return { message: error?.message ?? "", fields, headers: response.headers, id };
  }

  refusedSend(draft: Draft, reason: keyof typeof ERRORS): Promise<Refusal> {
    return this.refusal(this.request("SendMessage", sendRequest(draft)), reason);
  }

  async taskCount(): Promise<number> {
    return (await this.call<{ totalSize: number }>("ListTasks")).totalSize;
  }
}

async function* unwrap(
  events: ReturnType<typeof readEvents<Reply<StreamResponse> & StreamResponse>>,
  isRpc: boolean,
): Events {
  for await (const { id, data } of events) {
    if (isObject(data.error)) throw new Error(data.error.message);
    yield { id, data: isRpc ? data.result : data };
  }
}
