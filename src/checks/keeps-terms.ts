import type { Check } from "../skill/types.ts";
import {
  type Comparison,
  type Leaf,
  leavesOf,
  type Path,
  pairsOf,
  type Selector,
  valueAt,
} from "./fields.ts";
import { readable } from "./html.ts";
import { checkFor, quote } from "./verdict.ts";

export interface KeepsTermsOptions<Input, Output> extends Comparison<Input, Output> {
  /** The terms: a path to them in the input, a fixed list, or a function that picks them. */
  terms: Path<Input, string> | readonly string[] | Selector<Input, Output, readonly string[]>;
}

/**
 * Passes if each term stands in the result as often as in the input: whole, spelled the same,
 * and where a person can read it. `AB-123` does not count as `AB-12`.
 *
 * @example
 * checks: { "keeps product codes": keepsTerms({ terms: "codes" }) }
 */
export function keepsTerms<Input, Output>(
  options: NoInfer<KeepsTermsOptions<Input, Output>>,
): Check<Input, Output> {
  return checkFor((context) => {
    const given = options.terms;
    const listed =
      typeof given === "string"
        ? valueAt(context.input, given)
        : typeof given === "function"
          ? given(context)
          : given;
    const terms = new Set(leavesOf(listed).map((term) => tidy(String(term)).trim()));
    terms.delete("");
    return pairsOf(context, options.fields).flatMap(({ name, source, result }) => {
      const [before, after] = [read(source), read(result)];
      return [...terms].flatMap((term) => {
        const wanted = count(term, before);
        const found = wanted && count(term, after);
        if (found >= wanted) return [];
        const fault = found
          ? `has ${quote(term)} in ${found} of the ${wanted} places where the input has it`
          : `lacks ${quote(term)}`;
        return [`${name} ${fault}. Copy it exactly, as a word of its own.`];
      });
    });
  });
}

function read(leaves: Leaf[]): string {
  return leaves.map((leaf) => tidy(readable(String(leaf)))).join("\n");
}

/** Evens out what no reader can tell apart: kinds of space, and the two ways to write `é`. */
function tidy(text: string): string {
  return text.normalize("NFC").replace(/\s+/g, " ");
}

/** Scripts such as Chinese put no space around a code, so their letters do not lengthen it. */
const WORD = String.raw`[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{N}\p{M}_]`;
const STARTS_IN_WORD = new RegExp(`^${WORD}`, "u");
const ENDS_IN_WORD = new RegExp(`${WORD}$`, "u");

/** `AB-12-XL` and `AB-12.5` are other codes, but `AB-12-Adapter` is a compound that holds it. */
const GOES_ON = new RegExp(String.raw`^(?:${WORD}|[-.]\d|-\p{Lu}(?!\p{Ll}))`, "u");
const BEGAN_EARLIER = new RegExp(String.raw`(?:${WORD}|\d[-.]|\p{Lu}-)$`, "u");

function count(term: string, text: string): number {
  const [guardStart, guardEnd] = [STARTS_IN_WORD.test(term), ENDS_IN_WORD.test(term)];
  let times = 0;
  for (
    let start = text.indexOf(term);
    start !== -1;
    start = text.indexOf(term, start + term.length)
  ) {
    const end = start + term.length;
    const isPart =
      (guardStart && BEGAN_EARLIER.test(text.slice(Math.max(0, start - 2), start))) ||
      (guardEnd && GOES_ON.test(text.slice(end, end + 3)));
    if (!isPart) times++;
  }
  return times;
}
