/** The board as tools, for an agent that works behind the gate. */
import type { McpServer, Tool } from "@modelcontextprotocol/server";
import * as z from "zod";
import { clip } from "../lib/errors.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Operator } from "../service/admin/access.ts";
import {
  ClaimRequest,
  claimNext,
  ExtendRequest,
  extendClaim,
  ReturnRequest,
  returnItem,
  SubmitRequest,
  submitResult,
} from "../service/admin/board.ts";
import type { Service } from "../service/service.ts";
import { type Exchange, invalidParams, toolServer } from "./server.ts";
import { argumentsSchema, readArguments } from "./tools.ts";

interface BoardTool {
  tool: Tool;
  run(service: Service, operator: Operator, values: Record<string, unknown>): Promise<object>;
}

function boardTool<T>(
  name: string,
  description: string,
  schema: z.ZodType<T>,
  run: (service: Service, operator: Operator, values: T) => Promise<object>,
): BoardTool {
  return {
    tool: { name, description, inputSchema: argumentsSchema(schema) },
    run: (service, operator, values) => run(service, operator, readArguments(schema, values)),
  };
}

const ON_CLAIM = { claimId: z.string().describe("The id that claim_item gave.") };

const BOARD_TOOLS = [
  boardTool(
    "claim_item",
    "Takes a queue's oldest free item, which is then yours until expiresAt. It has the input to " +
      "work on and the schema of the result. If none comes in time, claim is null.",
    ClaimRequest,
    async (...call) => ({ claim: (await claimNext(...call)) ?? null }),
  ),
  boardTool(
    "extend_claim",
    "Keeps a claimed item for longer.",
    ExtendRequest.extend(ON_CLAIM),
    (service, operator, { claimId, ...lease }) => extendClaim(service, operator, claimId, lease),
  ),
  boardTool(
    "submit_result",
    "Hands in a claimed item's result, which must fit the item's schema.",
    SubmitRequest.extend(ON_CLAIM),
    async (service, operator, { claimId, output }) => {
      await submitResult(service, operator, claimId, { output });
      return { submitted: true };
    },
  ),
  boardTool(
    "return_item",
    "Gives a claimed item back. Whoever claims it next is shown the reason.",
    ReturnRequest.extend(ON_CLAIM),
    async (service, operator, { claimId, reason }) => {
      await returnItem(service, operator, claimId, { reason });
      return { returned: true };
    },
  ),
];

export function boardServer(exchange: Exchange, operator: Operator): McpServer {
  const queues = operator.queues ? ` Your queues: ${operator.queues.join(", ")}.` : "";
  const instructions = `Claim an item, do its work, and submit the result or return it.${queues}`;
  return toolServer(
    exchange,
    {
      list: () => BOARD_TOOLS.map(({ tool }) => tool),
      async call(name, values) {
        const found = BOARD_TOOLS.find(({ tool }) => tool.name === name);
        if (!found) throw invalidParams(`There is no tool "${clip(name, 80)}".`);
        const result = await found
          .run(exchange.service, operator, values)
          .catch(forbiddenAsInvalid);
        const text = JSON.stringify(result);
        return { content: [{ type: "text", text }], structuredContent: result };
      },
    },
    { instructions },
  );
}

/** The worker is authenticated, so FORBIDDEN is about one queue. Its model may try another. */
function forbiddenAsInvalid(error: unknown): never {
  const isQueue = error instanceof ApiError && error.refusal.reason === "FORBIDDEN";
  throw isQueue ? new ApiError("INVALID_PARAMS", error.message) : error;
}
