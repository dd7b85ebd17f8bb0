import { clip } from "../lib/errors.ts";
import type { Check, CheckContext } from "../skill/types.ts";
import { findLeaks, secretsOf } from "./secrets.ts";

const MAX_LISTED = 10;
/** The search for problems stops here. */
const MAX_COUNTED = 1000;

/** Makes a check of a function that gives what is wrong, in sentences that may quote the result. */
export function checkFor<Input, Output>(
  findProblems: (context: CheckContext<Input, Output>) => Iterable<string> | AsyncIterable<string>,
): Check<Input, Output> {
  return async (context) => {
    const problems = new Set<string>();
    for await (const problem of findProblems(context)) {
      if (problems.add(problem).size > MAX_COUNTED) break;
    }
    if (problems.size === 0) return true;
    // The text goes to the record and to the next prompt, where no secret belongs.
    if ((await findLeaks(context, secretsOf(context.env))).length > 0) {
      return "The details are withheld, because the result holds a secret. Remove that first.";
    }
    return summarize([...problems]);
  };
}

/** The first few different problems, a line each, and how many more there are. */
export function summarize(problems: string[]): string {
  const distinct = [...new Set(problems)];
  const rest = distinct.length > MAX_COUNTED ? "many" : distinct.length - MAX_LISTED;
  const more = distinct.length > MAX_LISTED ? [`And ${rest} more.`] : [];
  return [...distinct.slice(0, MAX_LISTED), ...more].join("\n");
}

export function quote(text: string): string {
  return `"${clip(text.slice(0, 2000).replace(/\s+/g, " "), 120)}"`;
}
