/** Retries and pauses. Each ends with its signal's reason when that aborts. */
import { SECOND } from "../lib/duration.ts";
import { ClientError } from "./errors.ts";

const FIRST_PAUSE = 50;
const LONGEST_PAUSE = 5 * SECOND;

/** Calls again, ever less often, while the failure may pass, for up to `patience` milliseconds. */
export async function retrying<T>(
  { patience, signal }: { patience: number; signal: AbortSignal },
  call: () => Promise<T>,
  mayPass = ({ code }: ClientError): boolean => code === "unreachable",
): Promise<T> {
  let giveUpAt: number | undefined;
  for (let round = 0; ; round++) {
    try {
      return await call();
    } catch (error) {
      if (!(error instanceof ClientError && mayPass(error))) throw error;
      giveUpAt ??= Date.now() + patience;
      const wait = Math.max(backoff(round), error.retryAfterMs ?? 0);
      if (Date.now() + wait > giveUpAt) throw error;
      await pause(wait, signal);
    }
  }
}

export function backoff(round: number): number {
  return Math.min(FIRST_PAUSE * 2 ** round, LONGEST_PAUSE) * (0.75 + Math.random() / 2);
}

export function pause(milliseconds: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const elapsed = new Promise<void>((resolve) => {
    timer = setTimeout(resolve, milliseconds);
  });
  return unlessAborted(signal, () => elapsed).finally(() => clearTimeout(timer));
}

/** The caller's code may never return, as at a prompt, and the deadline must hold all the same. */
export async function unlessAborted<T>(
  signal: AbortSignal,
  callback: () => T | Promise<T>,
): Promise<T> {
  signal.throwIfAborted();
  let stop = (): void => {};
  const aborted = new Promise<never>((_, reject) => {
    stop = () => reject(signal.reason);
  });
  signal.addEventListener("abort", stop);
  try {
    return await Promise.race([aborted, (async () => callback())()]);
  } finally {
    signal.removeEventListener("abort", stop);
  }
}
