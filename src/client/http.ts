/** Every request of the client goes through here, and every way it can fail gets a code. */
import { Buffer } from "node:buffer";
import { KiB, MiB } from "../lib/bytes.ts";
import { SECOND } from "../lib/duration.ts";
import { clip, summarizeError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { essence } from "../lib/media-type.ts";
import { GuardError, readCapped } from "../net/fetch.ts";
import { retryAfter } from "../net/header.ts";
import { ClientError, hasCode } from "./errors.ts";

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

export const globalFetch: Fetch = (url, init) => fetch(url, init);

/** For a call that asks for no work, such as reading a card or a task. */
export const READ_TIMEOUT = 30 * SECOND;

/** Room for 10 MiB of files in base64, with the request echoed beside them. */
export const MAX_REPLY = 32 * MiB;
const MAX_DOCUMENT = MiB;
const MAX_ERROR = 64 * KiB;
const NEWLINE = 10;

/** A Worker's `fetch` sends none, and many firewalls refuse a request without one. */
const USER_AGENT = "Waybill (A2A client)";

/** The agent took a call, and its reply broke off or made no sense. The call may have had its effect. */
export class BrokenReply extends ClientError {}

/** A successful reply, with its body already read unless it is an event stream that was asked for. */
export async function request(
  fetch: Fetch,
  url: string,
  init: RequestInit,
  maxBytes: number = MAX_REPLY,
): Promise<Response> {
  const response = await open(fetch, url, init);
  const types = [new Headers(init.headers).get("accept"), response.headers.get("content-type")];
  const body = types.every(isEventStream)
    ? response.body?.pipeThrough(wholeLines())
    : await readCapped(response, maxBytes).catch((error: unknown) => {
        throw failureOf(error, url, init.signal, BrokenReply);
      });
  return new Response(body, { headers: response.headers });
}

/** A successful reply, with its body still to be read. */
export async function open(fetch: Fetch, url: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  if (!headers.has("user-agent")) headers.set("user-agent", USER_AGENT);
  try {
    // A redirect would carry the credentials and the message to an address that nobody vouched for.
    const response = await fetch(url, {
      ...init,
      headers: Object.fromEntries(headers),
      redirect: "manual",
    });
    if (response.ok) return response;
    throw await refusalIn(response, new URL(url).origin);
  } catch (error) {
    throw failureOf(error, url, init.signal, ClientError);
  }
}

function failureOf(
  error: unknown,
  url: string,
  signal: RequestInit["signal"],
  Unreachable: typeof ClientError,
): unknown {
  const { origin } = new URL(url);
  if (error instanceof GuardError) return new ClientError("refused", `${origin}: ${error.message}`);
  if (signal?.aborted) return signal.reason;
  if (error instanceof ClientError) return error;
  // Node says only "fetch failed", and keeps the reason in the cause.
  const { message } = summarizeError((error instanceof Error && error.cause) || error);
  return new Unreachable("unreachable", `Could not reach ${origin}: ${clip(message, 200)}`, {
    cause: error,
  });
}

/** What went wrong while a successful reply was being read. */
export function unreadable(cause: unknown, signal: AbortSignal): unknown {
  if (signal.aborted && hasCode(signal.reason, "unreachable")) {
    return new BrokenReply("unreachable", signal.reason.message);
  }
  if (signal.aborted) return signal.reason;
  if (cause instanceof ClientError) return cause;
  const message = `The agent's reply could not be read: ${clip(summarizeError(cause).message, 1000)}`;
  return new BrokenReply("invalid-reply", message, { cause });
}

export function isEventStream(type: string | null): boolean {
  return essence(type ?? "") === "text/event-stream";
}

/**
 * Holds a stream back until a line ends. The SDK's parser searches all of a line again for each
 * piece, and workerd's pieces are 4 KiB: a result of a few megabytes would take it seconds.
 */
function wholeLines(): TransformStream<Uint8Array, Uint8Array> {
  let held: Uint8Array[] = [];
  let size = 0;
  const flush = (controller: TransformStreamDefaultController<Uint8Array>): void => {
    controller.enqueue(Buffer.concat(held));
    [held, size] = [[], 0];
  };
  return new TransformStream({
    transform(piece, controller) {
      held.push(piece);
      size += piece.length;
      if (size > MiB || piece.includes(NEWLINE)) flush(controller);
    },
    flush,
  });
}

/** A small JSON document, such as a card or a key set. */
export async function requestJson(fetch: Fetch, url: string, init: RequestInit): Promise<unknown> {
  const response = await within(READ_TIMEOUT, init.signal, (signal) =>
    request(fetch, url, { ...init, signal }, MAX_DOCUMENT),
  );
  try {
    return await response.json();
  } catch {
    throw new ClientError("invalid-reply", `${url} did not answer with JSON.`);
  }
}

/** Gives a call so long, and leaves no timer behind to keep a process or an object awake. */
export async function within<T>(
  milliseconds: number,
  signal: AbortSignal | null | undefined,
  call: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const timeout = new AbortController();
  const timer = setTimeout(() => {
    timeout.abort(new ClientError("unreachable", "The agent did not answer in time."));
  }, milliseconds);
  try {
    return await call(signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal);
  } finally {
    clearTimeout(timer);
  }
}

async function refusalIn(response: Response, origin: string): Promise<ClientError> {
  const { status, headers } = response;
  const error = await errorIn(response);
  const words =
    status < 400
      ? `Redirects are not followed; it points to ${headers.get("location")}`
      : (error.message ?? error.error_description);
  const message = `${origin} answered ${status}${quoted(words)}`;
  const reason = reasonIn(error);
  // A month's allowance is nothing to wait for.
  const isBusy = status === 429 && reason !== "SPEND_LIMIT_REACHED";
  const mayPass = isBusy || status === 408 || (status >= 500 && status !== 501);
  return new ClientError(mayPass ? "unreachable" : "refused", message, {
    status,
    reason,
    retryAfterMs: retryAfter(headers, Date.now()),
  });
}

/** The error object of either binding, or of OAuth. */
async function errorIn(response: Response): Promise<Record<string, unknown>> {
  try {
    const body = JSON.parse(new TextDecoder().decode(await readCapped(response, MAX_ERROR)));
    return isObject(body.error) ? body.error : { ...body };
  } catch {
    return {};
  }
}

/** An error that came inside a successful reply or a stream. */
export function rpcRefusal(error: Record<string, unknown>): ClientError {
  return new ClientError("refused", `The agent refused${quoted(error.message)}`, {
    reason: reasonIn(error),
  });
}

/** The end of a sentence: the agent's words, if it gave any. */
function quoted(words: unknown): string {
  return typeof words === "string" ? `: ${clip(words, 1000)}` : ".";
}

const REASONS = new Map<unknown, string>([
  [-32001, "TASK_NOT_FOUND"],
  [-32002, "TASK_NOT_CANCELABLE"],
  [-32004, "UNSUPPORTED_OPERATION"],
  [-32602, "INVALID_PARAMS"],
  [-32603, "INTERNAL"],
]);

/** The reason in a `google.rpc.ErrorInfo`, or for 0.3 the one that the JSON-RPC code stands for. */
function reasonIn(error: Record<string, unknown>): string | undefined {
  const details = [error.details, error.data].filter(Array.isArray).flat().filter(isObject);
  const reason = details.find((detail) => typeof detail.reason === "string")?.reason;
  const code = typeof error.code === "string" ? Number(error.code) : error.code;
  return REASONS.get(code) ?? (typeof reason === "string" ? clip(reason, 64) : undefined);
}
