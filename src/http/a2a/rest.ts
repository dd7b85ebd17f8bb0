/** The HTTP+JSON binding. */

import { clip } from "../../lib/errors.ts";
import { isObject } from "../../lib/json.ts";
import { ApiError, invalidField } from "../../protocol/errors.ts";
import { fold, isEmptyList } from "../../protocol/fields.ts";
import { Share } from "../../protocol/in-flight.ts";
import { refuseLosses } from "../../protocol/json.ts";
import { authenticatePartner } from "../../service/authenticate.ts";
import type { Service } from "../../service/service.ts";
import { adviceOnLargeFiles } from "../../skill/files.ts";
import { readJson } from "../body.ts";
import { errorResponse, replyType, statusBody, wrongVerb } from "../errors.ts";
import { callOf, requestedVersion } from "./call.ts";
import { METHODS, type Method } from "./methods.ts";
import { eventStream } from "./sse.ts";

type Params = Record<string, unknown>;

/** Matched in order, against the path below `/a2a` with its ids still escaped. */
const ROUTES: [path: RegExp, methods: Record<string, Method>][] = [
  [/^message:send$/, { POST: METHODS.SendMessage }],
  [/^message:stream$/, { POST: METHODS.SendStreamingMessage }],
  [/^tasks$/, { GET: METHODS.ListTasks }],
  [/^tasks\/(?<id>[^/]+):cancel$/, { POST: METHODS.CancelTask }],
  [
    /^tasks\/(?<id>[^/]+):subscribe$/,
    { GET: METHODS.SubscribeToTask, POST: METHODS.SubscribeToTask },
  ],
  [/^tasks\/(?<id>[^/]+)$/, { GET: METHODS.GetTask }],
  [
    /^tasks\/(?<taskId>[^/]+)\/pushNotificationConfigs$/,
    {
      GET: METHODS.ListTaskPushNotificationConfigs,
      POST: METHODS.CreateTaskPushNotificationConfig,
    },
  ],
  [
    /^tasks\/(?<taskId>[^/]+)\/pushNotificationConfigs\/(?<id>[^/]+)$/,
    {
      GET: METHODS.GetTaskPushNotificationConfig,
      DELETE: METHODS.DeleteTaskPushNotificationConfig,
    },
  ],
  [/^extendedAgentCard$/, { GET: METHODS.GetExtendedAgentCard }],
];

/** A query has no booleans: Python writes `True`, and PHP writes `1`. */
const QUERY_FLAGS = new Map([
  ["true", true],
  ["1", true],
  ["false", false],
  ["0", false],
]);

export async function serveRest(service: Service, request: Request): Promise<Response> {
  const share = new Share();
  try {
    const url = new URL(request.url);
    const { method, ids } = findRoute(request.method, url.pathname);
    const caller = await authenticatePartner(service, request);
    share.partner = caller.partnerId;
    requestedVersion(request, ["1.0"]);
    const params =
      request.method === "POST" ? await fromBody(service, request, share) : fromQuery(url);

    const reply = await method(callOf(service, caller, request, "1.0"), withIds(params, ids));
    return typeof reply === "string"
      ? new Response(reply, { headers: { "Content-Type": replyType(request) } })
      : eventStream(reply, { result: (json) => json, error: statusBody });
  } catch (error) {
    return errorResponse(error, request);
  } finally {
    share.release();
  }
}

function findRoute(
  verb: string,
  pathname: string,
): { method: Method; ids: Record<string, string> } {
  // Joining a base URL to a path leaves stray slashes, and many libraries escape the colon.
  const path = pathname.split("/").filter(Boolean).slice(1).join("/").replace(/%3A/gi, ":");
  for (const [pattern, methods] of ROUTES) {
    const match = pattern.exec(path);
    if (!match) continue;
    const method = methods[verb];
    if (method) return { method, ids: match.groups ?? {} };
    throw wrongVerb(verb, Object.keys(methods));
  }
  throw new ApiError(
    "METHOD_NOT_FOUND",
    `There is no operation at ${clip(pathname, 100)}. Send a message with POST /a2a/message:send, ` +
      "or JSON-RPC with POST /a2a.",
  );
}

async function fromBody({ agent }: Service, request: Request, share: Share): Promise<Params> {
  const { value, losses } = await readJson(request, share, { advice: adviceOnLargeFiles(agent) });
  refuseLosses(losses);
  if (isObject(value)) return value;
  if (value === undefined || value === null || isEmptyList(value)) return {};
  const hint = typeof value === "string" ? ", but got a string; was it encoded twice?" : "";
  throw invalidField("request", `expected an object${hint}`);
}

function fromQuery({ searchParams }: URL): Params {
  const params = new Map<string, unknown>();
  for (const [name, text] of searchParams) {
    const isFlag = fold(name) === "includeartifacts";
    const value = isFlag ? (QUERY_FLAGS.get(text.toLowerCase()) ?? text) : text;
    if (params.has(name) && params.get(name) !== value) {
      throw invalidField(clip(name, 100), "is given twice, with different values");
    }
    params.set(name, value);
  }
  return Object.fromEntries(params);
}

function withIds(params: Params, ids: Record<string, string>): Params {
  for (const [name, escaped] of Object.entries(ids)) {
    const id = unescapeId(name, escaped);
    if (params[name] && params[name] !== id) throw invalidField(name, "differs from the URL's");
    params[name] = id;
  }
  return params;
}

function unescapeId(name: string, escaped: string): string {
  try {
    return decodeURIComponent(escaped);
  } catch {
    throw invalidField(name, 'is not properly escaped in the URL; write "%" as "%25"');
  }
}
