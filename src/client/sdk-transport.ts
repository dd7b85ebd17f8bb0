import { AgentCard } from "@a2a-js/sdk";
import { JsonRpcTransportFactory, RestTransportFactory } from "@a2a-js/sdk/client";
import type { Endpoint } from "./card.ts";
import type { Transport } from "./connection.ts";
import { type Fetch, request } from "./http.ts";

/** The official client, for either binding of either version. */
export function sdkTransport(
  { url, binding, version }: Endpoint,
  fetch: Fetch,
): Promise<Transport> {
  const Factory = binding === "JSONRPC" ? JsonRpcTransportFactory : RestTransportFactory;
  const factory = new Factory({
    fetchImpl: (input, init = {}) => request(fetch, String(input), init),
    legacyCompat: { enabled: true },
  });
  const supportedInterfaces = [{ url, protocolBinding: binding, protocolVersion: version }];
  return factory.create(url, AgentCard.fromJSON({ supportedInterfaces }));
}
