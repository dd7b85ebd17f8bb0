import { Hono } from "hono";
import type { HttpEnv } from "../env.ts";
import { jsonRpcErrorResponse } from "../errors.ts";
import { serveJsonRpc } from "./json-rpc.ts";
import { serveRest, wrongVerb } from "./rest.ts";

const JSON_RPC_INTERFACES = [
  ["/a2a", ["1.0", "0.3"]],
  ["/a2a/v0.3", ["0.3"]],
] as const;

/** The A2A interfaces: JSON-RPC at `/a2a` and `/a2a/v0.3`, and HTTP+JSON below `/a2a`. */
export const a2aRoutes: Hono<HttpEnv> = new Hono<HttpEnv>();

for (const [base, versions] of JSON_RPC_INTERFACES) {
  for (const path of [base, `${base}/`]) {
    a2aRoutes.all(path, (c) => {
      const request = c.req.raw;
      return request.method === "POST"
        ? serveJsonRpc(c.get("service"), request, versions)
        : jsonRpcErrorResponse(wrongVerb(request.method, ["POST"]), request, "null");
    });
  }
}

a2aRoutes.all("/a2a/*", (c, next) =>
  // The card is served below `/a2a` too.
  c.req.path.includes("/.well-known/") ? next() : serveRest(c.get("service"), c.req.raw),
);
