import { Hono } from "hono";
import type { HttpEnv } from "../env.ts";
import { jsonRpcErrorResponse, wrongVerb } from "../errors.ts";
import { serveJsonRpc } from "./json-rpc.ts";
import { serveRest } from "./rest.ts";

const JSON_RPC_PATH = /^\/+a2a(\/+v0\.3)?\/*$/;

/** The A2A interfaces: JSON-RPC at `/a2a` and `/a2a/v0.3`, and HTTP+JSON below `/a2a`. */
export const a2aRoutes: Hono<HttpEnv> = new Hono<HttpEnv>();

// Joining a base URL to a path leaves stray slashes.
for (const pattern of ["/a2a/*", "//a2a/*"]) {
  a2aRoutes.all(pattern, (c, next) => {
    const { path, raw: request } = c.req;
    // The card is served below `/a2a` too.
    if (path.includes("/.well-known/")) return next();
    const jsonRpc = JSON_RPC_PATH.exec(path);
    if (!jsonRpc) return serveRest(c.env, request);
    return request.method === "POST"
      ? serveJsonRpc(c.env, request, jsonRpc[1] ? ["0.3"] : ["1.0", "0.3"])
      : jsonRpcErrorResponse(wrongVerb(request.method, ["POST"]), request, "null");
  });
}
