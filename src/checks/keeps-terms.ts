import type { Check } from "../skill/types.ts";
import {
  type Comparison,
  type Leaf,
  leavesOf,
  type Path,
  pairsOf,
  pick,
  type Selector,
} from "./fields.ts";
import { Fingerprints } from "./fingerprints.ts";
import { TermIndex } from "./term-index.ts";
import { checkFor, quote } from "./verdict.ts";
import { evenHyphens, tidy, wordsIn } from "./wording.ts";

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
  return checkFor(function* (context) {
    const terms = leavesOf(pick(context, options.terms)).map((term) => tidy(String(term)).trim());
    const index = new TermIndex(terms.map(evenHyphens));
    const listed = new Fingerprints();
    for (const term of terms) listed.add(term);
    for (const { name, source, result } of pairsOf(context, options.fields)) {
      for (const fault of compare(index, listed, source, result)) {
        yield `${name} ${fault}. Copy it exactly as the input has it.`;
      }
    }
  });
}

/** How often a term stands outside a longer word, and how often outside a longer code too. */
interface Counts {
  all: number;
  alone: number;
  keptAll: number;
  keptAlone: number;
}

function* compare(
  index: TermIndex,
  listed: Fingerprints,
  source: Leaf[],
  result: Leaf[],
): Generator<string> {
  const before = wordsIn(source);
  let capitals: Fingerprints | undefined;
  const isInputWord = (word: string): boolean => {
    capitals ??= capitalsIn(before);
    return capitals.has(word);
  };
  const counts = new Map<string, Counts>();
  // Another hyphen looks the same and makes another code, so only the input's or the list's will do.
  const spellings = new Set<string>();
  for (const { term, written, isAlone } of mentions(index, before, isInputWord)) {
    const times = counts.get(term) ?? { all: 0, alone: 0, keptAll: 0, keptAlone: 0 };
    counts.set(term, times);
    times.all++;
    if (isAlone) times.alone++;
    if (!listed.has(written)) spellings.add(written);
  }
  if (counts.size === 0) return;
  for (const { term, written, isAlone } of mentions(index, wordsIn(result), isInputWord)) {
    const times = counts.get(term);
    if (!times || !(listed.has(written) || spellings.has(written))) continue;
    times.keptAll++;
    if (isAlone) times.keptAlone++;
  }
  for (const [term, { all, alone, keptAll, keptAlone }] of counts) {
    // Where the input has the term only in a longer code, it may not change there either.
    const [wanted, found] = keptAlone < alone ? [alone, keptAlone] : [all, keptAll];
    if (found >= wanted) continue;
    yield found
      ? `has ${quote(term)} in ${found} of the ${wanted} places where the input has it`
      : `lacks ${quote(term)}`;
  }
}

function capitalsIn(text: string): Fingerprints {
  const words = new Fingerprints();
  for (const [word] of text.matchAll(/(?<!\S)[\p{Lu}\d]{1,16}(?!\p{L})/gu)) words.add(word);
  return words;
}

/** Scripts such as Chinese put no space around a code, so their letters do not lengthen it. */
const WORD = String.raw`[\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{Nd}\p{M}]`;
const STARTS_IN_WORD = new RegExp(`^${WORD}`, "u");
const ENDS_IN_WORD = new RegExp(`${WORD}$`, "u");
const INSIDE_WORD = new RegExp(`(?<=${WORD})${WORD}`, "uy");

/** `AB-12-XL` and `AB-12.5` are other codes, but `AB-12-Adapter` is a compound that holds it. */
const GOES_ON = /^(?:_[a-z\dA-Z]|[-.]\d|-\p{Lu}(?!\p{Ll})|-\p{Ll}(?!\p{L}))/u;
const BEGAN_EARLIER = /(?:[a-z\dA-Z]_|\d[-.]|\p{Lu}-)$/u;
/** So is `AB-12-LED-Lampe`, if `LED` is a word of the input. */
const LONG_COMPOUND = /^-([\p{Lu}\d]+)-\p{Lu}\p{Ll}/u;

function* mentions(
  index: TermIndex,
  text: string,
  isInputWord: (word: string) => boolean,
): Generator<{ term: string; written: string; isAlone: boolean }> {
  const isBoundary = (at: number): boolean => {
    INSIDE_WORD.lastIndex = at;
    return !INSIDE_WORD.test(text);
  };
  const near = (start: number, end: number): string =>
    text.slice(Math.max(0, start), end).replace(/[‐‑]/g, "-");
  for (const [term, at] of index.find(evenHyphens(text), isBoundary)) {
    const end = at + term.length;
    if (!isBoundary(end)) continue;
    const left = STARTS_IN_WORD.test(term) ? near(at - 2, at) : "";
    const right = ENDS_IN_WORD.test(term.slice(-2)) ? near(end, end + 16) : "";
    const word = LONG_COMPOUND.exec(right)?.[1];
    const goesOn = word ? !isInputWord(word) : GOES_ON.test(right);
    yield { term, written: text.slice(at, end), isAlone: !goesOn && !BEGAN_EARLIER.test(left) };
  }
}
