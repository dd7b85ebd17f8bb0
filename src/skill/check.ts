/** What an author can say about a check, and what its answer then means. */
import * as z from "zod";
import { clip } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { parseOptions } from "./options.ts";
import type { AnyCheck, CheckContext, Unsure } from "./types.ts";

export interface CheckOptions {
  /**
   * What a failure leads to. `"review"` puts the result to a reviewer, and `"warn"` lets it go on
   * with a warning in its receipt. Default `"refuse"`: feedback and another attempt.
   */
  onFailure?: "refuse" | "review" | "warn";
  /** Lets the check answer `unsure(why)`, which puts the result to a reviewer. */
  mayBeUnsure?: boolean;
  /**
   * For a check that costs money or may change its mind. It runs last, only on a candidate that
   * nothing else refused, and its verdict is recorded. If it throws, the task waits and asks again.
   */
  once?: boolean;
}

/** Registered, because a backtest reads skills that were bundled with their own copy of Waybill. */
const OPTIONS = Symbol.for("waybill.check");

/**
 * Says what follows from a check's answer, and when it runs.
 *
 * @example
 * checks: {
 *   "same numbers": check(sameNumbers(), { onFailure: "review" }),
 *   "plausible weight": check(({ output }) => output.kg < 30_000 || "Too heavy.", { onFailure: "warn" }),
 * }
 */
export function check<Input, Output>(
  judge: (context: Required<CheckContext<Input, Output>>) => ReturnType<AnyCheck>,
  options: CheckOptions = {},
): AnyCheck<Input, Output> {
  if (typeof judge !== "function") throw new TypeError("check: expected a function, then options.");
  const schema = z.strictObject({
    onFailure: z.enum(["refuse", "review", "warn"]).optional(),
    mayBeUnsure: z.boolean().optional(),
    once: z.boolean().optional(),
  });
  const parsed = parseOptions("check", schema, options, TypeError);
  const given = Object.entries(parsed).filter(([, value]) => value !== undefined);
  // A new function, so that one check can be used with different options in different skills.
  const declared: AnyCheck<Input, Output> = (context) =>
    // The gate gives both. A test that makes its own context need not.
    judge(hasSpendAndSkip(context) ? context : { spend() {}, skip() {}, ...context });
  return Object.assign(declared, {
    [OPTIONS]: { ...optionsOf(judge), ...Object.fromEntries(given) },
  });
}

function hasSpendAndSkip<C extends CheckContext>(context: C): context is C & Required<C> {
  return context.spend !== undefined && context.skip !== undefined;
}

/**
 * The answer of a check that cannot tell. A reviewer reads why, and decides. It is a failure
 * unless the check was declared with `mayBeUnsure`.
 *
 * @example
 * check(({ output }) => output.confidence > 0.9 || unsure("7318 or 7326?"), { mayBeUnsure: true })
 */
export function unsure(why: string): Unsure {
  return Object.freeze({ unsure: why });
}

export function optionsOf(declared: object): CheckOptions {
  return Reflect.get(declared, OPTIONS) ?? {};
}

/** What a partner can rely on: a result passed it, or a person accepted it, or neither. */
export function standingOf(declared: object): "binding" | "reviewable" | "advisory" {
  const { onFailure, mayBeUnsure } = optionsOf(declared);
  if (onFailure === "warn") return "advisory";
  return onFailure === "review" || mayBeUnsure ? "reviewable" : "binding";
}

export interface CheckOutcome {
  passed: boolean;
  detail?: string;
  /** Set if it did not pass and yet refuses nothing. */
  effect?: "review" | "warn";
}

/** Whatever a check returned, as one of the three answers. Only `true` passes. */
export function answerOf(returned: unknown): true | string | Unsure {
  if (returned === true) return true;
  const isUnsure = isObject(returned) && Object.hasOwn(returned, "unsure");
  return isUnsure ? { unsure: explainDoubt(returned.unsure) } : explainFailure(returned);
}

/** What a check's answer means, given how the check was declared. */
export function outcomeOf(declared: object, returned: unknown): CheckOutcome {
  const answer = answerOf(returned);
  if (answer === true) return { passed: true };
  const { onFailure = "refuse", mayBeUnsure } = optionsOf(declared);
  const isUnsure = typeof answer !== "string";
  const detail = isUnsure ? answer.unsure : answer;
  if (isUnsure && mayBeUnsure) return { passed: false, detail, effect: "review" };
  if (onFailure !== "refuse") return { passed: false, detail, effect: onFailure };
  const advice = isUnsure ? " (The check is unsure, and is not declared with mayBeUnsure.)" : "";
  return { passed: false, detail: detail + advice };
}

function explainDoubt(why: unknown): string {
  return (typeof why === "string" && clip(why)) || "The check is unsure, and did not say why.";
}

function explainFailure(answer: unknown): string {
  if (typeof answer === "string" && answer !== "") return clip(answer);
  const returned = answer === false || answer === undefined ? answer : `a ${typeof answer}`;
  return `The check returned ${returned}; only true passes.`;
}
