/** `/mcp` over HTTP. Each request is authenticated, and gets a server of its own. */

import {
  createMcpHandler,
  localhostAllowedOrigins,
  type McpServer,
  originValidationResponse,
} from "@modelcontextprotocol/server";
import type { Hono } from "hono";
import { optionsOf } from "../http/a2a/call.ts";
import { readJson } from "../http/body.ts";
import type { HttpEnv } from "../http/env.ts";
import { HttpError, jsonRpcErrorResponse, wrongVerb } from "../http/errors.ts";
import { SetupError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { ApiError } from "../protocol/errors.ts";
import { Share } from "../protocol/in-flight.ts";
import { refuseLosses } from "../protocol/json.ts";
import { authenticateOperator, requirePermission } from "../service/admin/access.ts";
import { authenticatePartner } from "../service/authenticate.ts";
import { bearerToken, OPERATOR_TOKEN } from "../service/credentials/secrets.ts";
import { plainTasksFor } from "../service/plain/tasks.ts";
import type { Service } from "../service/service.ts";
import { adviceOnLargeFiles } from "../skill/files.ts";
import type { AgentDefinition } from "../skill/types.ts";
import { boardServer } from "./board.ts";
import { challengeParameters, oauthMetadataRoutes } from "./oauth-metadata.ts";
import { partnerServer } from "./partner.ts";
import type { Exchange } from "./server.ts";
import { TASK_TOOLS } from "./tools.ts";

export function mcpRoutes(agent: AgentDefinition): Hono<HttpEnv> {
  const clash = TASK_TOOLS.find(({ name }) => agent.skills.has(name));
  if (clash) {
    throw new SetupError(
      `Skill "${clash.name}", id: mcp() has a tool of that name; choose another`,
    );
  }
  return oauthMetadataRoutes().on("ALL", ["/mcp", "/mcp/"], (c) => serve(c.env, c.req.raw));
}

async function serve(service: Service, request: Request): Promise<Response> {
  const { origin, settings } = service;
  // A page can rebind its own name to a local agent, and `origin` would then be that name.
  const allowedOrigins = settings.dev ? localhostAllowedOrigins() : [new URL(origin).hostname];
  const foreign = originValidationResponse(request, allowedOrigins);
  if (foreign) return foreign;

  const share = new Share();
  let id: unknown;
  try {
    const serverFor = await authenticate(service, request, share);
    if (request.method !== "POST") throw wrongVerb(request.method, ["POST"]);
    const message = await readMessage(service, request, share);
    id = message.id;
    const exchange: Exchange = { service, request, message };
    const server = await serverFor(exchange);
    const handler = createMcpHandler(() => server);
    const response = await afterFirstChunk(await handler.fetch(request, { parsedBody: message }));
    if (!exchange.refusal) return response;
    void response.body?.cancel();
    throw exchange.refusal;
  } catch (error) {
    const isId = typeof id === "string" || typeof id === "number";
    const response = jsonRpcErrorResponse(error, request, JSON.stringify(isId ? id : null));
    const challenge = response.headers.get("WWW-Authenticate");
    if (challenge) {
      response.headers.set("WWW-Authenticate", `${challenge}, ${challengeParameters(origin)}`);
    }
    return response;
  } finally {
    share.release();
  }
}

/** Gives a function that makes this credential's server: the board's, or a partner's. */
async function authenticate(
  service: Service,
  request: Request,
  share: Share,
): Promise<(exchange: Exchange) => McpServer | Promise<McpServer>> {
  const token = bearerToken(request) ?? "";
  if (OPERATOR_TOKEN.test(token)) {
    const operator = await authenticateOperator(service, token);
    requirePermission(operator, "work");
    return (exchange) => boardServer(exchange, operator);
  }
  const caller = await authenticatePartner(service, request);
  share.partner = caller.partnerId;
  const { traceparent } = optionsOf(request, "1.0");
  const tasks = plainTasksFor(service, caller, { version: "1.0", through: "mcp", traceparent });
  return (exchange) => partnerServer(exchange, caller.partnerId, tasks);
}

/** Read here and not by the library, so that a body meets the same limits as on A2A. */
async function readMessage(
  { agent }: Service,
  request: Request,
  share: Share,
): Promise<Record<string, unknown>> {
  try {
    const { value, losses } = await readJson(request, share, {
      envelope: 1,
      advice: adviceOnLargeFiles(agent),
    });
    refuseLosses(losses);
    if (isObject(value)) return value;
    throw new ApiError("INVALID_REQUEST", "Send one JSON-RPC message, as an object.");
  } catch (error) {
    const isMalformed =
      error instanceof ApiError &&
      ["PARSE_ERROR", "INVALID_REQUEST", "INVALID_PARAMS"].includes(error.refusal.reason);
    // With no id to answer to, a client would wait for ever on a 200.
    throw isMalformed ? new HttpError(400, error.refusal.reason, error.message) : error;
  }
}

/**
 * The library opens a stream before the handler has run. Waiting for its first chunk lets a refusal
 * of the caller still be sent in its place, with an HTTP status.
 */
async function afterFirstChunk(response: Response): Promise<Response> {
  if (!response.body) return response;
  const [start, whole] = response.body.tee();
  const reader = start.getReader();
  await reader.read();
  void reader.cancel();
  return new Response(whole, response);
}
