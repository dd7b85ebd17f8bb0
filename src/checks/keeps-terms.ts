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
      const words = new Set(before.match(/(?<!\S)[\p{Lu}\d]+(?!\p{L})/gu));
      return [...terms].flatMap((term) => {
        const [had, has] = [count(term, before, words), count(term, after, words)];
        // Where the input has the term only in a longer code, it may not change there either.
        const kind = has.alone < had.alone ? "alone" : "all";
        const [wanted, found] = [had[kind], has[kind]];
        if (found >= wanted) return [];
        const fault = found
          ? `has ${quote(term)} in ${found} of the ${wanted} places where the input has it`
          : `lacks ${quote(term)}`;
        return [`${name} ${fault}. Copy it exactly as the input has it.`];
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
const WORD = String.raw`[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{Nd}\p{M}]`;
const STARTS_IN_WORD = new RegExp(`^${WORD}`, "u");
const ENDS_IN_WORD = new RegExp(`${WORD}$`, "u");

/** `AB-12-XL` and `AB-12.5` are other codes, but `AB-12-Adapter` is a compound that holds it. */
const GOES_ON = /^(?:_[a-z\dA-Z]|[-.]\d|-\p{Lu}(?!\p{Ll})|-\p{Ll}(?!\p{L}))/u;
const BEGAN_EARLIER = /(?:[a-z\dA-Z]_|\d[-.]|\p{Lu}-)$/u;
/** So is `AB-12-LED-Lampe`, if `LED` is a word of the input. */
const LONG_COMPOUND = /^-([\p{Lu}\d]+)-\p{Lu}\p{Ll}/u;

/** How often the term stands outside a longer word, and how often outside a longer code too. */
function count(term: string, text: string, words: Set<string>): { all: number; alone: number } {
  const [guardStart, guardEnd] = [STARTS_IN_WORD.test(term), ENDS_IN_WORD.test(term)];
  const times = { all: 0, alone: 0 };
  for (let at = text.indexOf(term); at !== -1; at = text.indexOf(term, at + term.length)) {
    const left = guardStart ? text.slice(Math.max(0, at - 2), at) : "";
    const right = guardEnd ? text.slice(at + term.length, at + term.length + 16) : "";
    if (ENDS_IN_WORD.test(left) || STARTS_IN_WORD.test(right)) continue;
    times.all++;
    const word = LONG_COMPOUND.exec(right)?.[1];
    const goesOn = word ? !words.has(word) : GOES_ON.test(right);
    if (!goesOn && !BEGAN_EARLIER.test(left)) times.alone++;
  }
  return times;
}
