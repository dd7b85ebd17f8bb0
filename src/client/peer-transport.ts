/**
 * The transport that an agent calls its peers with. The official client cannot be cut down by a
 * bundler, and would be in every Worker, whether or not that ever delegates.
 */
import * as sdk from "@a2a-js/sdk";
import { isObject } from "../lib/json.ts";
import type { SendMessageRequest } from "../protocol/types.ts";
import type { Endpoint } from "./card.ts";
import type { Transport } from "./connection.ts";
import { type Fetch, isEventStream, request, rpcRefusal } from "./http.ts";
import { fieldsOf, fromLegacy, toLegacyRequest } from "./legacy.ts";

type Options = Parameters<Transport["getTask"]>[1];

interface Operation {
  /** Its JSON-RPC method in 1.0 and in 0.3. */
  methods: Record<Endpoint["version"], string>;
  params: object;
  /** Its method and path in HTTP+JSON. */
  route: ["GET" | "POST", string];
}

const JSON_TYPE = "application/json";

export function peerTransport(endpoint: Endpoint, fetch: Fetch): Transport {
  const { url, binding, version, tenant } = endpoint;
  const isRpc = binding === "JSONRPC";
  const base = url.replace(/\/+$/, "") + (tenant ? `/${encodeURIComponent(tenant)}` : "");

  function call(
    { methods, params, route }: Operation,
    accept: string,
    options: Options,
  ): Promise<Response> {
    const headers = { ...options?.serviceParameters, "content-type": JSON_TYPE, accept };
    const [method, target, body] = isRpc
      ? [
          "POST",
          url,
          { jsonrpc: "2.0", id: 1, method: methods[version], params: { ...params, tenant } },
        ]
      : [route[0], base + route[1], route[0] === "POST" ? params : undefined];
    return request(fetch, target, {
      method,
      headers,
      body: JSON.stringify(body),
      signal: options?.signal,
    });
  }

  /** The 1.0 JSON in a reply or an event. A 0.3 task comes as `{ task }`. */
  function unwrap(body: unknown): Record<string, unknown> {
    const { error, result } = fieldsOf(body);
    if (isObject(error)) throw rpcRefusal(error);
    return version === "0.3" ? fromLegacy(fieldsOf(result)) : fieldsOf(isRpc ? result : body);
  }

  async function unary(operation: Operation, options: Options): Promise<Record<string, unknown>> {
    return unwrap(await (await call(operation, JSON_TYPE, options)).json());
  }

  async function task(operation: Operation, options: Options): Promise<sdk.Task> {
    const result = await unary(operation, options);
    return sdk.Task.fromJSON(version === "0.3" ? fieldsOf(result.task) : result);
  }

  async function* stream(
    operation: Operation,
    options: Options,
  ): AsyncGenerator<sdk.StreamResponse, void> {
    const response = await call(operation, "text/event-stream", options);
    if (isEventStream(response.headers.get("content-type"))) {
      for await (const { data } of sdk.parseSseStream(response)) {
        yield sdk.StreamResponse.fromJSON(unwrap(JSON.parse(data)));
      }
    } else {
      yield sdk.StreamResponse.fromJSON(unwrap(await response.json()));
    }
  }

  function sending(typed: sdk.SendMessageRequest, method: string, verb: string): Operation {
    // The SDK writes canonical JSON.
    const params = sdk.SendMessageRequest.toJSON(typed) as SendMessageRequest;
    return {
      methods: { "1.0": method, "0.3": `message/${verb}` },
      params: version === "0.3" ? toLegacyRequest(params) : params,
      route: ["POST", `/message:${verb}`],
    };
  }

  const pathOf = (id: string): string => `/tasks/${encodeURIComponent(id)}`;
  return {
    async sendMessage(typed, options) {
      const { payload } = sdk.SendMessageResponse.fromJSON(
        await unary(sending(typed, "SendMessage", "send"), options),
      );
      if (!payload) throw new Error("It holds neither a task nor a message.");
      return payload.value;
    },
    sendMessageStream: (typed, options) =>
      stream(sending(typed, "SendStreamingMessage", "stream"), options),
    getTask({ id, historyLength }, options) {
      const methods = { "1.0": "GetTask", "0.3": "tasks/get" };
      const route = `${pathOf(id)}?historyLength=${historyLength}`;
      return task({ methods, params: { id, historyLength }, route: ["GET", route] }, options);
    },
    cancelTask({ id }, options) {
      const methods = { "1.0": "CancelTask", "0.3": "tasks/cancel" };
      return task({ methods, params: { id }, route: ["POST", `${pathOf(id)}:cancel`] }, options);
    },
  };
}
