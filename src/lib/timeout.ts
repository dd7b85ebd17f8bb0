/**
 * Runs work with a signal that aborts with `outer`, or when the time is up. At that time it
 * rejects with a TimeoutError, whether or not the work heeds its signal.
 */
export async function withTimeout<T>(
  work: (signal: AbortSignal) => T | PromiseLike<T>,
  outer: AbortSignal,
  milliseconds: number,
  explain: () => string,
): Promise<T> {
  const controller = new AbortController();
  const result = work(controller.signal);
  // Work that is already done needs no timer, and most checks are.
  if (typeof Reflect.get(Object(result), "then") !== "function") return result;

  const { promise: aborted, reject } = Promise.withResolvers<never>();
  const abort = (reason: unknown): void => {
    reject(reason);
    controller.abort(reason);
  };
  const follow = (): void => abort(outer.reason);
  const timer = setTimeout(() => abort(new DOMException(explain(), "TimeoutError")), milliseconds);
  outer.addEventListener("abort", follow);
  if (outer.aborted) follow();
  try {
    return await Promise.race([result, aborted]);
  } finally {
    clearTimeout(timer);
    outer.removeEventListener("abort", follow);
  }
}
