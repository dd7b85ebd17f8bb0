/** Comparing words as a reader does: which spellings are the same, and where a word ends. */
import type { Leaf } from "./fields.ts";
import { readable } from "./html.ts";
import type { TermIndex } from "./term-index.ts";
import { mapText, normalize, UNSPACED } from "./text.ts";

/** Evens out what no reader can tell apart: kinds of space and apostrophe, and two ways to write `é`. */
export function tidy(text: string): string {
  return mapText(text, (piece) =>
    normalize(piece, "NFC")
      .replace(/[^\S ]\s*| \s+/g, " ")
      .replace(/[’‘‛ʼʻ׳´`′＇]/g, "'"),
  );
}

/** Makes every hyphen and dash a `-`, and moves no character. */
export function evenHyphens(text: string): string {
  const others = /[‐‑‒–—−־֊﹣－]/g;
  return text.search(others) === -1 ? text : mapText(text, (piece) => piece.replace(others, "-"));
}

/** Lower case, in which Turkish `İ` and a Greek word's last `ς` are plain letters too. */
export function lower(text: string): string {
  return mapText(text, (piece) => piece.replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ"));
}

/** What a person reads in some values, a line for each. */
export function wordsIn(
  leaves: readonly Leaf[],
  comparable: (text: string) => string = tidy,
): string {
  return leaves.map((leaf) => comparable(readable(String(leaf)))).join("\n");
}

const SPACED_LETTER = new RegExp(String.raw`(?![${UNSPACED}])[\p{L}\p{M}\p{Nd}]`, "uy");

/** Whether a place is between two letters of one word. Where words have no spaces, none is. */
export function isInsideWord(text: string, at: number): boolean {
  const isLetter = (index: number): boolean => {
    SPACED_LETTER.lastIndex = index;
    return index >= 0 && SPACED_LETTER.test(text);
  };
  return isLetter(at - 1) && isLetter(at);
}

/** Each term that stands as whole words, with its place. One inside a longer term does not count. */
export function* wholeTermsIn(
  text: string,
  terms: TermIndex,
): Generator<[term: string, at: number], undefined> {
  let end = 0;
  for (const [term, at] of terms.find(text, (at) => at >= end && !isInsideWord(text, at))) {
    if (at < end || isInsideWord(text, at + term.length)) continue;
    end = at + term.length;
    yield [term, at];
  }
}
