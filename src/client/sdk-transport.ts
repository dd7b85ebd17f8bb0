import { AgentCard } from "@a2a-js/sdk";
import { JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import type { Endpoint } from "./card.ts";
import type { Transport } from "./connection.ts";
import { type Fetch, isEventStream, request } from "./http.ts";

/** The official client, for either binding of either version. */
export function sdkTransport(
  { url, binding, version }: Endpoint,
  fetch: Fetch,
): Promise<Transport> {
  const Factory = binding === "JSONRPC" ? JsonRpcTransportFactory : RestTransportFactory;
  const factory = new Factory({
    fetchImpl: (input, init = {}) => call(fetch, String(input), init),
    legacyCompat: { enabled: true },
  });
  const supportedInterfaces = [{ url, protocolBinding: binding, protocolVersion: version }];
  return factory.create(url, AgentCard.fromJSON({ supportedInterfaces }));
}

/** Some agents answer a request for a stream in plain JSON. The SDK would throw that reply away. */
async function call(fetch: Fetch, url: string, init: RequestInit): Promise<Response> {
  const response = await request(fetch, url, init);
  const wantsStream = isEventStream(new Headers(init.headers).get("accept"));
  if (!wantsStream || isEventStream(response.headers.get("content-type"))) return response;
  const event = `data: ${(await response.text()).replace(/[\r\n]/g, " ")}\n\n`;
  return new Response(event, { headers: { "content-type": "text/event-stream" } });
}
