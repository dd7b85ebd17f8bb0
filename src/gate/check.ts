import { formatDuration, SECOND } from "../lib/duration.ts";
import { clip, summarizeError } from "../lib/errors.ts";
import { withTimeout } from "../lib/timeout.ts";
import type { Check, CheckContext } from "../skill/types.ts";
import type { Finding } from "../store/entries.ts";

const TIMEOUT = 30 * SECOND;
const PAUSES = [100, 400];

export function finding(check: string, answer: unknown): Finding {
  if (answer === true) return { check, passed: true };
  if (typeof answer === "string" && answer !== "") {
    return { check, passed: false, detail: clip(answer) };
  }
  const returned = answer === false || answer === undefined ? answer : `a ${typeof answer}`;
  return { check, passed: false, detail: `The check returned ${returned}; only true passes.` };
}

/** Runs one of the author's checks. One that cannot reach a verdict has failed. */
export async function runCheck(
  name: string,
  check: Check,
  context: CheckContext,
): Promise<Finding> {
  for (let tries = 0; ; tries++) {
    try {
      const answer = await withTimeout(
        (signal) => check(Object.freeze({ ...context, signal })),
        context.signal,
        TIMEOUT,
        () => `No verdict after ${formatDuration(TIMEOUT)}.`,
      );
      return finding(name, answer);
    } catch (error) {
      const pause = PAUSES[tries];
      if (pause === undefined || context.signal.aborted) {
        return finding(name, `The check could not run: ${summarizeError(error).message}`);
      }
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}
