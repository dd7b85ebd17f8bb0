import type { Lexicon } from "./lexicon.ts";

/**
 * A number in a text, with all that it may stand for. Two are the same if one's `value` is the
 * other's `value` or among its `also`. A value is a number, or has a prefix such as `month:` if
 * only one with that prefix can be the same.
 */
export interface Figure {
  written: string;
  value: string;
  also?: string[];
  /** What it is if it is several numbers, as `38 100` and `2 h 30` can be. */
  parts?: string[];
  /**
   * "digits" must be on the other side too. A "word" need not, but stands for its number. So does
   * a "hint", which is as likely to be something else, like the article `ein`.
   */
  kind: "digits" | "word" | "hint";
  /** A word without a match is a fault if the other side has another of this family left over. */
  family?: string;
  /** It numbers an item of a list. */
  isMarker?: boolean;
}

/** Adds values that the figure may also stand for. */
export function addReadings(figure: Figure, ...values: string[]): void {
  if (values.length > 0) figure.also = [...(figure.also ?? []), ...values];
}

/**
 * In a longer text, each side is likely to have some number in words that the other puts another
 * way, so `two` for `three` is a fault only in one that is this short.
 */
export const SHORT_TEXT = 500;

/** A piece of folded text that is being read. */
export interface Passage {
  text: string;
  lexicon: Lexicon;
  /** Whether both sides' scales are known, so that `5 million` is never just 5. */
  knowsScales: boolean;
}

/** What was read at a place, and where that ends. */
export interface Read {
  figures: Figure[];
  end: number;
}

/** Tries a sticky pattern at a place. */
export function matchAt(text: string, at: number, pattern: RegExp): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}
