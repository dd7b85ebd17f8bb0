/** One request's server, on the official library, and how refusals reach its client. */
import {
  type CallToolResult,
  type InputRequiredResult,
  McpServer,
  type McpServerOptions,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
  type Tool,
} from "@modelcontextprotocol/server";
import { logFault } from "../lib/log.ts";
import { ApiError, type Reason } from "../protocol/errors.ts";
import { countRefusal } from "../service/refusals.ts";
import type { Service } from "../service/service.ts";

export interface Exchange {
  service: Service;
  request: Request;
  /** The JSON-RPC message, of which only the size has been checked. */
  message: Record<string, unknown>;
  /** A refusal of the caller, such as a 401 or a 429, which replaces the library's response. */
  refusal?: ApiError;
}

export type ToolOutcome = CallToolResult | InputRequiredResult;

export interface Tools {
  list(): Tool[] | Promise<Tool[]>;
  /** An `ApiError` that it throws is a result with `isError`, which a model can act on. */
  call(name: string, values: Record<string, unknown>, context: ServerContext): Promise<ToolOutcome>;
}

/** Refusals that a model can avoid by changing its call. The others are sent as HTTP errors. */
const CORRECTABLE: Reason[] = [
  "INVALID_PARAMS",
  "CONTENT_TYPE_NOT_SUPPORTED",
  "TOO_LARGE",
  "CONFLICT",
  "NOT_FOUND",
  "TASK_NOT_FOUND",
  "TASK_NOT_CANCELABLE",
];

export function toolServer(exchange: Exchange, tools: Tools, options: McpServerOptions): McpServer {
  const { name, version, description } = exchange.service.agent;
  const mcp = new McpServer({ name, version, description }, options);
  // Not `registerTool`: the list is the caller's own, and it is the shard that validates an input.
  mcp.server.registerCapabilities({ tools: {} });
  mcp.server.setRequestHandler("tools/list", () =>
    guarded(exchange, async () => ({ tools: await tools.list() })),
  );
  mcp.server.setRequestHandler("tools/call", ({ params }, context) =>
    guarded(exchange, () =>
      tools.call(params.name, params.arguments ?? {}, context).catch((error: unknown) => {
        if (!(error instanceof ApiError) || isToldInHttp(error)) throw error;
        countRefusal(exchange.request, error.refusal.reason);
        return { content: [{ type: "text", text: error.message }], isError: true };
      }),
    ),
  );
  return mcp;
}

function isToldInHttp({ refusal }: ApiError): boolean {
  return !CORRECTABLE.includes(refusal.reason);
}

/** The library would send the client the text of whatever a handler throws. */
export async function guarded<T>(exchange: Exchange, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof ProtocolError) throw error;
    if (error instanceof ApiError) {
      if (isToldInHttp(error)) exchange.refusal = error;
      else countRefusal(exchange.request, error.refusal.reason);
      throw invalidParams(error.message);
    }
    logFault("request", error);
    throw new ProtocolError(ProtocolErrorCode.InternalError, "The agent had an internal error.");
  }
}

export function invalidParams(message: string): ProtocolError {
  return new ProtocolError(ProtocolErrorCode.InvalidParams, message);
}
