/** How a refusal is told: as a `google.rpc.Status`, or as a JSON-RPC error. */
import { SetupError } from "../lib/errors.ts";
import { logFault } from "../lib/log.ts";
import { ApiError, type Reason, type Refusal } from "../protocol/errors.ts";
import { countRefusal } from "../service/refusals.ts";

/** JSON-RPC has no codes for these refusals. Their HTTP status and their reason tell them apart. */
const SERVER_ERROR = -32000;

const CODES: Record<Reason, [http: number, status: string, jsonRpc: number]> = {
  TASK_NOT_FOUND: [404, "NOT_FOUND", -32001],
  TASK_NOT_CANCELABLE: [400, "FAILED_PRECONDITION", -32002],
  UNSUPPORTED_OPERATION: [400, "FAILED_PRECONDITION", -32004],
  CONTENT_TYPE_NOT_SUPPORTED: [400, "INVALID_ARGUMENT", -32005],
  VERSION_NOT_SUPPORTED: [400, "FAILED_PRECONDITION", -32009],
  PARSE_ERROR: [400, "INVALID_ARGUMENT", -32700],
  INVALID_REQUEST: [400, "INVALID_ARGUMENT", -32600],
  METHOD_NOT_FOUND: [404, "NOT_FOUND", -32601],
  INVALID_PARAMS: [400, "INVALID_ARGUMENT", -32602],
  INTERNAL: [500, "INTERNAL", -32603],
  UNAUTHENTICATED: [401, "UNAUTHENTICATED", SERVER_ERROR],
  FORBIDDEN: [403, "PERMISSION_DENIED", SERVER_ERROR],
  NOT_FOUND: [404, "NOT_FOUND", SERVER_ERROR],
  CONFLICT: [409, "ABORTED", SERVER_ERROR],
  TOO_LARGE: [413, "RESOURCE_EXHAUSTED", SERVER_ERROR],
  RATE_LIMITED: [429, "RESOURCE_EXHAUSTED", SERVER_ERROR],
  TOO_MANY_OPEN_TASKS: [429, "RESOURCE_EXHAUSTED", SERVER_ERROR],
  SPEND_LIMIT_REACHED: [429, "RESOURCE_EXHAUSTED", SERVER_ERROR],
  OVERLOADED: [429, "RESOURCE_EXHAUSTED", SERVER_ERROR],
  UNAVAILABLE: [503, "UNAVAILABLE", SERVER_ERROR],
};

const A2A_JSON = "application/a2a+json";

/** A refusal of the HTTP request itself, which has the same status on every binding. */
export class HttpError extends ApiError {
  readonly status: number;
  readonly headers: Record<string, string>;

  constructor(status: number, reason: Reason, message: string, headers: HttpError["headers"] = {}) {
    super(reason, message);
    this.status = status;
    this.headers = headers;
  }
}

/** The JSON type to answer with. Not every client knows A2A's own, so it has to be asked for. */
export function replyType({ headers }: Request): string {
  const named = `${headers.get("Content-Type")} ${headers.get("Accept")}`;
  return named.toLowerCase().includes(A2A_JSON) ? A2A_JSON : "application/json";
}

/** Answers any thrown value with a `google.rpc.Status`. */
export function errorResponse(error: unknown, request: Request): Response {
  const refusal = refusalOf(error);
  countRefusal(request, refusal.reason);
  const status = error instanceof HttpError ? error.status : CODES[refusal.reason][0];
  const headers = { "Content-Type": replyType(request), ...headersOf(error, status, request) };
  return new Response(statusBody(refusal, status), { status, headers });
}

/** Answers any thrown value with a JSON-RPC error. `id` is JSON text. */
export function jsonRpcErrorResponse(error: unknown, request: Request, id: string): Response {
  const refusal = refusalOf(error);
  countRefusal(request, refusal.reason);
  const [http, , code] = CODES[refusal.reason];
  const usual = code === SERVER_ERROR || http >= 500 ? http : 200;
  const status = error instanceof HttpError ? error.status : usual;
  const headers = { "Content-Type": "application/json", ...headersOf(error, status, request) };
  return new Response(jsonRpcErrorBody(refusal, id), { status, headers });
}

export function statusBody(refusal: Refusal, code: number = CODES[refusal.reason][0]): string {
  const [, status] = CODES[refusal.reason];
  const { message } = refusal;
  return JSON.stringify({ error: { code, status, message, details: detailsOf(refusal) } });
}

export function jsonRpcErrorBody(refusal: Refusal, id: string): string {
  const [, , code] = CODES[refusal.reason];
  const error = JSON.stringify({ code, message: refusal.message, data: detailsOf(refusal) });
  return `{"jsonrpc":"2.0","id":${id},"error":${error}}`;
}

/** What the caller may be told of a thrown value. A fault is logged, and its text goes no further. */
function refusalOf(error: unknown): Refusal {
  if (error instanceof ApiError) return error.refusal;
  logFault("request", error);
  const message =
    error instanceof SetupError
      ? error.message
      : "The agent had an internal error. It is safe to send the same request again.";
  return { reason: "INTERNAL", message };
}

function detailsOf({ reason, violations }: Refusal): object[] {
  const type = "type.googleapis.com/google.rpc";
  const domain = CODES[reason][2] === SERVER_ERROR ? "waybill" : "a2a-protocol.org";
  return [
    { "@type": `${type}.ErrorInfo`, reason, domain },
    ...(violations ? [{ "@type": `${type}.BadRequest`, fieldViolations: violations }] : []),
  ];
}

function headersOf(error: unknown, status: number, request: Request): Record<string, string> {
  if (error instanceof HttpError) return error.headers;
  if (status === 401) {
    const wasTried = request.headers.has("Authorization");
    return { "WWW-Authenticate": `Bearer realm="a2a"${wasTried ? ', error="invalid_token"' : ""}` };
  }
  if (error instanceof ApiError && (status === 429 || status === 503)) {
    return { "Retry-After": String(Math.max(1, Math.ceil(error.refusal.retryAfterSeconds ?? 1))) };
  }
  return {};
}

export function wrongVerb(verb: string, allowed: string[]): HttpError {
  const message = `This URL takes ${allowed.join(" or ")}, not ${verb}.`;
  return new HttpError(405, "METHOD_NOT_FOUND", message, { Allow: allowed.join(", ") });
}
