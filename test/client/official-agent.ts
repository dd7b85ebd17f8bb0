/** Agents on loopback that are built on the official SDK, 1.3 or 0.3, and know nothing of Waybill. */
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import * as sdk from "@a2a-js/sdk";
import * as server from "@a2a-js/sdk/server";
import type * as legacy from "a2a-sdk-0.3";
import * as legacyServer from "a2a-sdk-0.3/server";
import { exportJWK, generateKeyPair, type JWK } from "jose";
import type { JsonObject } from "../../src/lib/json.ts";

export type Content = { text: string } | { data: JsonObject };

/** What a test's agent can do with one message, in words that suit both versions. */
export interface Turn {
  parts: Content[];
  metadata: unknown;
  /** Whether the message continues a task. */
  isAnswer: boolean;
  status(state: legacy.TaskState, text?: string): void;
  artifact(part: Content, append?: boolean): void;
  /** Answers with a direct message, and makes no task. */
  reply(part: Content): void;
}

export interface Call {
  method: string;
  params: { message?: { messageId: string } };
  headers: IncomingHttpHeaders;
}

/** `"cut"` lets the call through and breaks the connection: at once, or after a stream's first event. */
type Fault = "cut" | { status: number; headers?: Record<string, string> } | undefined;

export interface OfficialAgent extends AsyncDisposable {
  url: string;
  /** What is served, by path. A test may change it. */
  documents: Record<string, JsonObject>;
  key: JWK;
  calls: Call[];
  canceled: string[];
  fault(call: Call): Fault;
}

export interface Setup {
  version: "1.0" | "0.3";
  streaming: boolean;
  work(turn: Turn): void | Promise<void>;
}

type Handler = (body: JsonObject) => Promise<object | AsyncIterable<object>>;

export const CARD = "/.well-known/agent-card.json";

/** A 1.0 agent's card is signed, by the SDK. 0.3 has no signer. */
export async function startOfficialAgent(setup: Setup): Promise<OfficialAgent> {
  const http = createServer(async (request, response) => {
    if (request.method === "GET") {
      const document = agent.documents[request.url ?? ""];
      return void response.writeHead(document ? 200 : 404).end(JSON.stringify(document));
    }
    const body = (await json(request)) as JsonObject & Omit<Call, "headers">;
    const call = { method: body.method, params: body.params, headers: request.headers };
    agent.calls.push(call);
    const fault = agent.fault(call);
    if (typeof fault === "object") response.writeHead(fault.status, fault.headers).end();
    else await respond(response, await handle(body), fault === "cut");
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}`;

  const { privateKey, publicKey } = await generateKeyPair("ES256");
  const key = { ...(await exportJWK(publicKey)), kid: "official" };
  const canceled: string[] = [];
  const { card, handle } =
    setup.version === "1.0"
      ? await current(url, setup, canceled, privateKey)
      : older(url, setup, canceled);
  const agent: OfficialAgent = {
    url,
    documents: JSON.parse(JSON.stringify({ [CARD]: card, "/keys.json": { keys: [key] } })),
    key,
    calls: [],
    canceled,
    fault: () => undefined,
    async [Symbol.asyncDispose]() {
      http.close().closeAllConnections();
      await once(http, "close");
    },
  };
  return agent;
}

async function respond(
  response: ServerResponse,
  result: Awaited<ReturnType<Handler>>,
  cut: boolean,
): Promise<void> {
  if (!(Symbol.asyncIterator in result)) {
    if (cut) response.destroy();
    else
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(result));
    return;
  }
  response.writeHead(200, { "content-type": "text/event-stream" });
  try {
    // Read to the end even when cut, since that is how the SDK saves the task.
    for await (const event of result) {
      response.write(`data: ${JSON.stringify(event)}\n\n`, () => cut && response.destroy());
      if (cut) await once(response, "close");
      cut = false;
    }
  } catch (error) {
    const rpc = {
      jsonrpc: "2.0",
      id: null,
      error: server.JsonRpcTransportHandler.mapToJSONRPCError(error),
    };
    response.write(`event: error\ndata: ${JSON.stringify(rpc)}\n\n`);
  }
  response.end();
}

const ABOUT = {
  name: "Official agent",
  description: "Built on the official SDK.",
  version: "1.0.0",
  defaultInputModes: ["text/plain"],
  defaultOutputModes: ["text/plain"],
  skills: [{ id: "work", name: "Work", description: "Does the work.", tags: ["official"] }],
};

async function current(
  url: string,
  { streaming, work }: Setup,
  canceled: string[],
  privateKey: CryptoKey,
): Promise<{ card: object; handle: Handler }> {
  const says = (part: Content): JsonObject => ({
    messageId: crypto.randomUUID(),
    role: "ROLE_AGENT",
    parts: [part],
  });
  const update = (ids: object, state: string, text?: string): server.AgentExecutionEvent =>
    server.AgentEvent.statusUpdate(
      sdk.TaskStatusUpdateEvent.fromJSON({
        ...ids,
        status: {
          state: `TASK_STATE_${state.toUpperCase().replace("-", "_")}`,
          message: text && says({ text }),
        },
      }),
    );
  const contexts = new Map<string, string>();
  const executor: server.AgentExecutor = {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      contexts.set(taskId, contextId);
      const fresh = { id: taskId, contextId, status: { state: "TASK_STATE_SUBMITTED" } };
      const begin = onlyOnce(() =>
        bus.publish(server.AgentEvent.task(task ?? sdk.Task.fromJSON(fresh))),
      );
      await work({
        parts: userMessage.parts.map((part) => sdk.Part.toJSON(part) as Content),
        metadata: userMessage.metadata,
        isAnswer: task !== undefined,
        status(state, text) {
          begin();
          bus.publish(update({ taskId, contextId }, state, text));
        },
        artifact(part, append) {
          begin();
          const event = {
            taskId,
            contextId,
            append,
            artifact: { artifactId: "result", parts: [part] },
          };
          bus.publish(
            server.AgentEvent.artifactUpdate(sdk.TaskArtifactUpdateEvent.fromJSON(event)),
          );
        },
        reply: (part) => bus.publish(server.AgentEvent.message(sdk.Message.fromJSON(says(part)))),
      });
    },
    async cancelTask(taskId, bus) {
      canceled.push(taskId);
      bus.publish(update({ taskId, contextId: contexts.get(taskId) }, "canceled"));
    },
  };
  const typed = sdk.AgentCard.fromJSON({
    ...ABOUT,
    supportedInterfaces: [
      { url: `${url}/rpc`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    ],
    capabilities: { streaming },
    securitySchemes: { key: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
  });
  const header = { alg: "ES256", typ: "JOSE", kid: "official", jku: `${url}/keys.json` };
  const card = await sdk.generateAgentCardSignature(privateKey, header)(typed);
  const transport = new server.JsonRpcTransportHandler(
    new server.DefaultRequestHandler(typed, new server.InMemoryTaskStore(), executor),
  );
  const context = (): server.ServerCallContext =>
    new server.ServerCallContext({ requestedVersion: "1.0" });
  return { card, handle: (body) => transport.handle(body, context()) };
}

function older(
  url: string,
  { streaming, work }: Setup,
  canceled: string[],
): { card: object; handle: Handler } {
  const partOf = (part: Content): legacy.Part =>
    "text" in part ? { kind: "text", ...part } : { kind: "data", ...part };
  const says = (part: Content): legacy.Message => ({
    kind: "message",
    messageId: crypto.randomUUID(),
    role: "agent",
    parts: [partOf(part)],
  });
  const contexts = new Map<string, string>();
  const update = (
    taskId: string,
    state: legacy.TaskState,
    text?: string,
  ): legacy.TaskStatusUpdateEvent => ({
    kind: "status-update",
    taskId,
    contextId: contexts.get(taskId) ?? "",
    status: { state, ...(text && { message: says({ text }) }) },
    final: state !== "working",
  });
  const executor: legacyServer.AgentExecutor = {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      contexts.set(taskId, contextId);
      const begin = onlyOnce(() =>
        bus.publish(
          task ?? { kind: "task", id: taskId, contextId, status: { state: "submitted" } },
        ),
      );
      await work({
        parts: userMessage.parts.map(({ kind: _, ...content }) => content as Content),
        metadata: userMessage.metadata,
        isAnswer: task !== undefined,
        status(state, text) {
          begin();
          bus.publish(update(taskId, state, text));
        },
        artifact(part, append) {
          begin();
          const artifact = { artifactId: "result", parts: [partOf(part)] };
          bus.publish({ kind: "artifact-update", taskId, contextId, append, artifact });
        },
        reply: (part) => bus.publish(says(part)),
      });
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      canceled.push(taskId);
      bus.publish(update(taskId, "canceled"));
    },
  };
  const card = {
    ...ABOUT,
    protocolVersion: "0.3.0",
    url: `${url}/rpc`,
    capabilities: { streaming },
  };
  const transport = new legacyServer.JsonRpcTransportHandler(
    new legacyServer.DefaultRequestHandler(card, new legacyServer.InMemoryTaskStore(), executor),
  );
  return { card, handle: (body) => transport.handle(body) };
}

function onlyOnce(action: () => void): () => void {
  let done = false;
  return () => {
    if (!done) action();
    done = true;
  };
}
