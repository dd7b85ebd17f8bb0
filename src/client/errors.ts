import type { Task } from "../protocol/types.ts";
import type { Problem } from "../skill/context.ts";

export type ClientErrorCode =
  /** The agent could not be reached, or was busy or broken. It may do better later. */
  | "unreachable"
  /** The agent answered with an error. */
  | "refused"
  /** What came back is not A2A. */
  | "invalid-reply"
  /** The card is unsigned, has been changed, or was not signed by a pinned key. */
  | "card-untrusted"
  /** The agent asked something, and there is no `onQuestion`. */
  | "input-required"
  /** The agent wants an authorisation, and there is no `onAuthorization`. */
  | "auth-required"
  | "task-failed"
  | "task-rejected"
  | "task-canceled"
  | "deadline-passed"
  /** For `delegate`: the registry has no usable peer of that id or tag. */
  | "no-peer"
  /** For `delegate`: the work has been handed on eight times already. */
  | "too-many-hops"
  /** The result failed the caller's own schema or checks. */
  | "result-refused"
  | "receipt-invalid"
  | "webhook-invalid";

interface Details {
  task?: Task | undefined;
  problems?: Problem[];
  status?: number;
  reason?: string | undefined;
  retryAfterMs?: number | undefined;
  cause?: unknown;
}

/**
 * Why a handoff or a verification failed. Tell them apart by `code`. The message may quote the
 * other agent, so treat it as its text.
 */
export class ClientError extends Error {
  override name = "ClientError";
  readonly code: ClientErrorCode;
  /** The remote task as last seen, if there is one. Nothing in it has been verified. */
  task: Task | undefined;
  /** For `"result-refused"`: each check that failed. */
  readonly problems: Problem[];
  /** The HTTP status, if that is how the agent refused. */
  readonly status: number | undefined;
  /** A2A's name for the refusal, such as `TASK_NOT_FOUND`, if the agent gave one. */
  readonly reason: string | undefined;
  /** How long the agent asked us to wait. */
  readonly retryAfterMs: number | undefined;

  constructor(code: ClientErrorCode, message: string, details: Details = {}) {
    super(message, details.cause === undefined ? {} : { cause: details.cause });
    this.code = code;
    this.task = details.task;
    this.problems = details.problems ?? [];
    this.status = details.status;
    this.reason = details.reason;
    this.retryAfterMs = details.retryAfterMs;
  }
}

export function hasCode<Code extends ClientErrorCode>(
  error: unknown,
  ...codes: Code[]
): error is ClientError & { code: Code } {
  return error instanceof ClientError && codes.some((code) => code === error.code);
}
