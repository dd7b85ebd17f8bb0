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
import { readableText, type Token, tokenizeLoosely, VOID_ELEMENT } from "./html.ts";
import { TermIndex } from "./term-index.ts";
import { piecesOf, TextBuilder } from "./text.ts";
import { checkFor, quote } from "./verdict.ts";
import { lower, tidy, wholeTermsIn } from "./wording.ts";

export interface TranslatedOptions<Input, Output> extends Comparison<Input, Output> {
  /** How many of the input's words in a row count as untranslated. Default 5. */
  words?: number;
  /** What may stay as it is, such as names: a path in the input, a list, or a function. */
  except?: Path<Input, string> | readonly string[] | Selector<Input, Output, readonly string[]>;
}

/**
 * Passes if no long run of the input's words is left in the result. Numbers, codes, addresses,
 * `<code>` and `translate="no"` do not count, and names count for little.
 *
 * @example
 * checks: { translated: translated({ except: "brands" }) }
 */
export function translated<Input, Output>(
  options: NoInfer<TranslatedOptions<Input, Output>> = {},
): Check<Input, Output> {
  const { words = 5, except = [], fields } = options;
  if (!Number.isInteger(words) || words < 1 || words > 50) {
    throw new TypeError("translated: words must be a whole number from 1 to 50, such as 5.");
  }
  return checkFor(function* (context) {
    const kept = new TermIndex(
      leavesOf(pick(context, except)).map((term) => tidy(`${term}`).trim()),
    );
    for (const { name, source, result } of pairsOf(context, fields)) {
      // A field that is wholly as it was, such as a title, needs only half as long a run.
      const weight = (words * WORD) / (source.join("\n") === result.join("\n") ? 2 : 1);
      const known = new Fingerprints();
      for (const run of runsIn(source, weight, kept)) known.add(run.key);
      const left = runsIn(result, weight, kept).find(({ key }) => known.has(key));
      if (left) yield `${name} still has the input's ${quote(left.written())}. Translate it.`;
    }
  });
}

/** What counts towards a run. A name has capitals, and one Chinese or Thai letter is not a word. */
const WORD = 10;
const CAPITALISED = 4;
const IDEOGRAPH = 4;
const THAI_LETTER = 2;

const IDEOGRAPHS = String.raw`\p{sc=Han}\p{sc=Hira}\p{sc=Kana}`;
const THAI_LETTERS = String.raw`\p{sc=Thai}\p{sc=Lao}\p{sc=Khmr}\p{sc=Mymr}`;
const LETTER = String.raw`(?:(?![${IDEOGRAPHS}${THAI_LETTERS}])[\p{L}\p{M}\p{N}_])`;
const UNIT = new RegExp(
  `([${IDEOGRAPHS}])|([${THAI_LETTERS}])|${LETTER}+(?:['-]${LETTER}+)*`,
  "gu",
);
/** Addresses, placeholders and a command's options. */
const NOT_WORDS =
  /(?:\bhttps?:\/\/|\bwww\.)[!-~]+|(?<![\w.+/-])[\w.+-]*[@/][\w.+/-]*[./][\w./-]+|\{[^{}\s]{1,80}\}|(?<![\w-])--[a-z][\w-]*/g;
const SENTENCE_IN_CAPITALS = /(?<!\p{L})(?:\p{Lu}{1,40}[,.!]? ){5}\p{Lu}/u;
const UNTRANSLATED_ELEMENT = /^(?:code|kbd|pre|samp|var)$/;

interface Run {
  key: string;
  written(): string;
}

/** For each word, the shortest run up to it that weighs enough. */
function* runsIn(leaves: Leaf[], weight: number, kept: TermIndex): Generator<Run, undefined> {
  for (const leaf of leaves) {
    const run: { word: string; weight: number; at: number }[] = [];
    let total = 0;
    for (const piece of piecesOf(proseOf(String(leaf)))) {
      const text = without(tidy(piece), kept).replace(NOT_WORDS, " ");
      // In a sentence that is all in capitals, they tell no name.
      const isShouted = !/\p{Ll}/u.test(text) && SENTENCE_IN_CAPITALS.test(text);
      for (const { 0: word, 1: ideograph, 2: thai, index: at } of text.matchAll(UNIT)) {
        const own = ideograph
          ? IDEOGRAPH
          : thai
            ? THAI_LETTER
            : weightOf(word, text.slice(Math.max(0, at - 2), at), isShouted);
        if (own === 0) continue;
        run.push({ word: lower(word), weight: own, at });
        total += own;
        while (total - (run[0]?.weight ?? 0) >= weight) total -= run.shift()?.weight ?? 0;
        if (total < weight) continue;
        const start = run[0]?.at ?? 0;
        yield {
          key: run.map((unit) => unit.word).join(" "),
          written: () => text.slice(start > at ? 0 : start, at + word.length),
        };
      }
    }
  }
}

/** Codes, numbers and short units such as `x` and `cm` are the same in every language. */
function weightOf(word: string, before: string, isShouted: boolean): number {
  if (/[\p{N}_]|^\P{Lo}$|^(?:[cmk][mlg]|k[wW]h?|mAh|[kMG]?Hz|[kKMGT]B)$/u.test(word)) return 0;
  if (isShouted) return WORD;
  const beginsSentence = /^ ?$|[.!?:] $/.test(before);
  return /\p{Lu}/u.test(beginsSentence ? word.slice(1) : word) ? CAPITALISED : WORD;
}

/** What a person reads, but for what is marked as code or as not to be translated. */
function proseOf(text: string): string {
  const read = /[<&]/.test(text) ? readableText(translatable(tokenizeLoosely(text))) : text;
  if (!read.includes("`")) return read;
  const prose = new TextBuilder();
  let end = 0;
  for (const { 0: code, index } of read.matchAll(/```[\s\S]*?```|`[^`\n]+`/g)) {
    prose.add(`${read.slice(end, index)} `);
    end = index + code.length;
  }
  return prose.take() + read.slice(end);
}

function* translatable(tokens: Iterable<Token>): Generator<Token> {
  let skipped: { name: string; depth: number } | undefined;
  for (const token of tokens) {
    if (skipped) {
      if ("name" in token && token.name === skipped.name) {
        skipped.depth += token.kind === "open" ? 1 : -1;
      }
      if (skipped.depth === 0) skipped = undefined;
    } else if (token.kind === "open" && isUntranslated(token)) {
      if (!VOID_ELEMENT.test(token.name)) skipped = { name: token.name, depth: 1 };
    } else {
      yield token;
    }
  }
}

function isUntranslated({ name, attributes }: Extract<Token, { kind: "open" }>): boolean {
  const says = (attribute: string, value: RegExp): boolean =>
    attributes.some((one) => one.name === attribute && value.test(one.value));
  return (
    UNTRANSLATED_ELEMENT.test(name) ||
    says("translate", /^no$/i) ||
    says("class", /\bnotranslate\b/)
  );
}

function without(text: string, terms: TermIndex): string {
  let [rest, end] = ["", 0];
  for (const [term, at] of wholeTermsIn(text, terms)) {
    rest += `${text.slice(end, at)} `;
    end = at + term.length;
  }
  return rest + text.slice(end);
}
