import { clip } from "../lib/errors.ts";
import type { Check, CheckContext } from "../skill/types.ts";
import { findLeaks, secretsOf } from "./secrets.ts";

const MAX_PROBLEMS = 10;

/** Makes a check of a function that lists what is wrong, in sentences that may quote the result. */
export function checkFor<Input, Output>(
  findProblems: (context: CheckContext<Input, Output>) => string[] | Promise<string[]>,
): Check<Input, Output> {
  return async (context) => {
    const problems = await findProblems(context);
    if (problems.length === 0) return true;
    // The text goes to the record and to the next prompt, where no secret belongs.
    if ((await findLeaks(context, secretsOf(context.env))).length > 0) {
      return "The details are withheld, because the result holds a secret. Remove that first.";
    }
    return summarize(problems);
  };
}

export function summarize(problems: string[]): string {
  const distinct = [...new Set(problems)];
  const rest = distinct.length - MAX_PROBLEMS;
  return [...distinct.slice(0, MAX_PROBLEMS), ...(rest > 0 ? [`And ${rest} more.`] : [])].join(
    "\n",
  );
}

export function quote(text: string): string {
  return `"${clip(text.replace(/\s+/g, " "), 120)}"`;
}
