import { ClientError, hasCode } from "../client/errors.ts";
import { SetupError } from "../lib/errors.ts";
import { EncodingError } from "../lib/text.ts";

export const EXIT_CODES = {
  /** The agent refused, a task did not complete, or a check found a fault. */
  failed: 1,
  /** The command line is wrong. Nothing was done. */
  usage: 2,
  /** The agent did not answer or is busy. Trying again may work. */
  unreachable: 3,
  /** The token or key was refused, or its role is too small. */
  denied: 4,
  /** The task is waiting for an answer. */
  waiting: 5,
} as const;

/** An expected way for a command to end. Its message says what happened and what to do. */
export class Failure extends Error {
  override name = "Failure";
  readonly kind: keyof typeof EXIT_CODES;

  constructor(kind: keyof typeof EXIT_CODES, message: string) {
    super(message);
    this.kind = kind;
  }
}

/** The failure that an error stands for. Nothing if it is a fault of the command itself. */
export function asFailure(error: unknown): Failure | undefined {
  if (error instanceof Failure) return error;
  if (error instanceof ClientError) {
    const isLocalAgentDown = causeOf(error).includes("ECONNREFUSED 127.0.0.1");
    const advice = isLocalAgentDown
      ? "\nStart it with `waybill dev`, or add --remote for the deployed one."
      : "";
    return new Failure(kindOf(error), error.message + advice);
  }
  if (error instanceof SetupError || error instanceof EncodingError)
    return new Failure("failed", error.message);
  // The operating system's own words, such as "EACCES: permission denied, open ...".
  if (error instanceof Error && "syscall" in error) return new Failure("failed", error.message);
  return undefined;
}

function kindOf({ code, status }: ClientError): Failure["kind"] {
  if (status === 401 || status === 403) return "denied";
  return code === "unreachable" ? "unreachable" : "failed";
}

/** The innermost cause's message, which is where `fetch` keeps the useful one. */
export function causeOf(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return (error.cause !== undefined && causeOf(error.cause)) || error.message;
}

export function isRefusal(error: unknown, status: number): boolean {
  return hasCode(error, "refused") && error.status === status;
}

/** The result, or nothing if the call fails in one of the ways that a command expects. */
export function unlessFailed<T>(call: Promise<T>): Promise<T | undefined> {
  return call.catch((error: unknown) => {
    if (!asFailure(error)) throw error;
    return undefined;
  });
}
