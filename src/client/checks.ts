/** The caller's own checks on a result. Nobody reviews here, so a doubt is a refusal. */
import { summarizeError } from "../lib/errors.ts";
import { outageOf } from "../lib/outage.ts";
import { optionsOf, outcomeOf } from "../skill/check.ts";
import type { Problem } from "../skill/context.ts";
import type { AnyCheck, CheckContext } from "../skill/types.ts";
import { ClientError } from "./errors.ts";
import { refusal } from "./result.ts";
import { retrying } from "./waiting.ts";

/**
 * Throws with every check that refused the result, and otherwise gives those that only warned.
 * A check that meets an outage is asked again for `patience` milliseconds, unless another has refused.
 */
export async function runChecks<Input, Output>(
  checks: Record<string, AnyCheck<Input, Output>>,
  context: CheckContext<Input, Output>,
  patience: number,
): Promise<Problem[]> {
  const problems: Problem[] = [];
  const warnings: Problem[] = [];
  for (const isLast of [false, true]) {
    const open = new Map(
      Object.entries(checks).filter(([, check]) => Boolean(optionsOf(check).once) === isLast),
    );
    await retrying({ patience, signal: context.signal }, async () => {
      let outage: unknown;
      for (const [name, check] of open) {
        try {
          const { passed, detail = "", effect } = outcomeOf(check, await ask(name, check, context));
          if (!passed) (effect === "warn" ? warnings : problems).push({ check: name, detail });
          open.delete(name);
        } catch (error) {
          outage ??= error;
        }
      }
      if (problems.length > 0) throw refusal(problems);
      if (outage) throw outage;
    });
  }
  return warnings;
}

async function ask<Input, Output>(
  name: string,
  check: AnyCheck<Input, Output>,
  context: CheckContext<Input, Output>,
): Promise<unknown> {
  try {
    return (await check(context)) || "It failed.";
  } catch (cause) {
    const { message } = summarizeError(cause);
    const outage = outageOf(cause);
    if (!outage) return `It threw: ${message}`;
    throw new ClientError("unreachable", `The check "${name}" gave no verdict: ${message}`, {
      retryAfterMs: outage.after,
      cause,
    });
  }
}
