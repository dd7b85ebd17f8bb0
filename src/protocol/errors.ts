import { describeFaults, type Fault } from "../lib/schema.ts";

/** Why a call was refused: the `reason` of a `google.rpc.ErrorInfo`. Bindings map it to codes. */
export type Reason =
  // Named by A2A or JSON-RPC.
  | "TASK_NOT_FOUND"
  | "TASK_NOT_CANCELABLE"
  | "UNSUPPORTED_OPERATION"
  | "CONTENT_TYPE_NOT_SUPPORTED"
  | "VERSION_NOT_SUPPORTED"
  | "PARSE_ERROR"
  | "INVALID_REQUEST"
  | "METHOD_NOT_FOUND"
  | "INVALID_PARAMS"
  | "INTERNAL"
  // Named by Waybill, and told by their HTTP status.
  | "UNAUTHENTICATED"
  | "FORBIDDEN"
  | "NOT_FOUND"
  | "CONFLICT"
  | "TOO_LARGE"
  | "RATE_LIMITED"
  | "TOO_MANY_OPEN_TASKS"
  | "SPEND_LIMIT_REACHED"
  | "OVERLOADED"
  | "UNAVAILABLE";

/** A refusal as plain data, which is how it crosses RPC. All of it may be shown to the caller. */
export interface Refusal {
  reason: Reason;
  message: string;
  violations?: Fault[];
  retryAfterSeconds?: number;
}

/** The only kind of error whose text reaches a caller. */
export class ApiError extends Error {
  override name = "ApiError";
  readonly refusal: Refusal;

  constructor(reason: Reason, message: string, more?: Omit<Refusal, "reason" | "message">) {
    super(message);
    this.refusal = { ...more, reason, message };
  }
}

const MAX_VIOLATIONS = 20;

/** Invalid input, with each field and what is wrong with it. */
export function invalidFields(violations: Fault[], advice?: string): ApiError {
  const shown = violations.slice(0, MAX_VIOLATIONS);
  const message = [describeFaults(shown), advice].filter(Boolean).join("; ");
  return new ApiError("INVALID_PARAMS", message, { violations: shown });
}

export function invalidField(field: string, description: string): ApiError {
  return invalidFields([{ field, description }]);
}

/**
 * What a Durable Object returns, since a thrown error crosses RPC without its class. Text goes
 * unwrapped, because RPC carries a string much faster than an object.
 */
export type Reply<T> = (T & string) | { value: T } | { refusal: Refusal };

function toReply(work: () => unknown): Promise<Reply<unknown>> {
  // Not an async function, which would keep `work` and its arguments for as long as it waits.
  return new Promise((resolve) => resolve(work())).then(valueReply, refusalReply);
}

function valueReply(value: unknown): Reply<unknown> {
  return typeof value === "string" ? value : { value };
}

function refusalReply(error: unknown): Reply<unknown> {
  if (error instanceof ApiError) return { refusal: error.refusal };
  throw error;
}

export function fromReply<T>(reply: Reply<T>): T {
  if (typeof reply === "string") return reply;
  if ("value" in reply) return reply.value;
  throw new ApiError(reply.refusal.reason, reply.refusal.message, reply.refusal);
}

/**
 * Makes a table of functions an object's RPC methods, which must stand on its prototype. Each is
 * called with what `stateOf` gives for the instance, and answers with a `Reply`.
 */
export function exposeCalls<Instance extends object>(
  prototype: Instance,
  calls: Record<string, (state: never, ...values: never[]) => unknown>,
  stateOf: (instance: Instance) => unknown,
): void {
  for (const [name, call] of Object.entries(calls)) {
    Reflect.set(prototype, name, function (this: Instance, ...values: unknown[]) {
      return toReply(() => Reflect.apply(call, undefined, [stateOf(this), ...values]));
    });
  }
}
