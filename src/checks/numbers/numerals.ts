/** Reads a number that has several parts: `two hundred and five`, `1.5 million`, `3万5000`. */
import { endsWord, type Lexicon, type Match, type Word } from "./lexicon.ts";

export interface Numeral {
  value: number;
  end: number;
  /** Its largest scale, or 1. */
  scale: number;
  /** Whether the words are surely meant as this number. */
  sure: boolean;
}

/** A sum that is being read. `room` is what the next term must stay below. */
interface Term {
  value: number;
  room: number;
}

const MAX_PARTS = 24;
/** `30多万` is "over 300,000". */
const GAP = /[ \u00a0\u202f-]|[多余餘]|/y;
const DIGITS = /(?:\d,\d{3}|\d{1,4})(?![.,:]?\d)/y;

/** Chinese `5千米` is five kilometres, as well as five thousand metres. */
function isKilo(text: string, end: number): boolean {
  return /千[米克瓦卡伏赫帕焦升字]/.test(text.slice(end - 1, end + 1));
}

/** The number that begins with some digits and goes on at `end`, if it does. */
export function scaleDigits(
  text: string,
  value: number,
  end: number,
  lexicon: Lexicon,
): Numeral | undefined {
  GAP.lastIndex = end;
  GAP.test(text);
  // Romanian has `20 de milioane`.
  const start = GAP.lastIndex + (text.startsWith("de ", GAP.lastIndex) ? 3 : 0);
  for (const match of lexicon.words.at(text, start)) {
    const { meaning } = match;
    if (meaning.kind !== "scale" || (meaning.value === 100 && !meaning.sure)) continue;
    const numeral = readOn(text, match, [{ value, room: 1 }], lexicon, {
      parts: 1,
      isDigits: true,
    });
    if (numeral) return { ...numeral, sure: meaning.sure && !isKilo(text, match.end) };
    // With an ending that no table has, as in Turkish `2 milyondan`, it is probably the scale.
    if (match.end - start >= 5 && !endsWord(text, match.end)) {
      const scaled = Number((value * meaning.value).toPrecision(15));
      return { value: scaled, end, scale: meaning.value, sure: false };
    }
  }
  return undefined;
}

/** The number in words that begins at a place, if one does. */
export function wordsAt(
  text: string,
  matches: Match<Word>[],
  lexicon: Lexicon,
): Numeral | undefined {
  for (const match of matches) {
    const { meaning, isExact } = match;
    if (meaning.kind === "implied") continue;
    // Alone, an abbreviation is only a letter.
    if (meaning.kind === "scale" && !meaning.sure && meaning.value > 1000) continue;
    const numeral = readOn(text, match, [], lexicon, { parts: 1, isDigits: false });
    if (numeral) return { ...numeral, sure: isExact && meaning.kind === "number" };
  }
  return undefined;
}

interface Progress {
  parts: number;
  isDigits: boolean;
}

/** Adds one part to the terms, and reads on as far as that makes sense. */
function readOn(
  text: string,
  { meaning, end }: Pick<Match<Word>, "meaning" | "end">,
  before: Term[],
  lexicon: Lexicon,
  progress: Progress,
): Numeral | undefined {
  const terms = withPart(before, meaning);
  if (!terms) return undefined;
  if (meaning.kind !== "ordinal" && progress.parts < MAX_PARTS) {
    for (const next of partsAfter(text, end, lexicon, progress.isDigits)) {
      const longer = readOn(text, next, terms, lexicon, { ...progress, parts: progress.parts + 1 });
      if (longer) return longer;
      // Only the longest reading is followed, which keeps this linear.
      if (endsWord(text, next.end)) break;
    }
  }
  if (!endsWord(text, end)) return undefined;
  const value = Number(terms.reduce((sum, term) => sum + term.value, 0).toPrecision(15));
  return { value, end, scale: Math.max(...terms.map(({ room }) => room)), sure: true };
}

function withPart(terms: Term[], { kind, value }: Word): Term[] | undefined {
  const limit = (kept: Term[]): number => kept.at(-1)?.room ?? Infinity;
  if (kind === "implied") return undefined;
  if (kind === "half") {
    const last = terms.at(-1);
    return last && last.room <= 10
      ? terms.with(-1, { value: last.value + value, room: 1 })
      : undefined;
  }
  if (kind !== "scale") {
    // The Chinese zero in `一百零五` only holds a place.
    if (value === 0 && limit(terms) >= 100 && terms.length > 0) return terms;
    const room = value >= 100 && value % 100 === 0 ? 100 : value >= 20 && value % 10 === 0 ? 10 : 1;
    return value < limit(terms) && limit(terms) > 1 ? [...terms, { value, room }] : undefined;
  }
  const kept = terms.filter(({ room }) => room >= value);
  const scaled = terms.slice(kept.length);
  const times = scaled.length > 0 ? scaled.reduce((sum, term) => sum + term.value, 0) : 1;
  return times * value < limit(kept) ? [...kept, { value: times * value, room: value }] : undefined;
}

function partsAfter(
  text: string,
  end: number,
  lexicon: Lexicon,
  isDigits: boolean,
): Pick<Match<Word>, "meaning" | "end">[] {
  GAP.lastIndex = end;
  GAP.test(text);
  const start = GAP.lastIndex;
  const words = (at: number): Match<Word>[] =>
    lexicon.words
      .at(text, at)
      .filter(({ meaning }) => meaning.kind !== "scale" || meaning.sure || meaning.value === 100);
  if (!isDigits) {
    const { joiner } = lexicon;
    const joined = start + joiner.length + Number(text[start + joiner.length] === " ");
    const more = joiner && text.startsWith(joiner, start) ? words(joined) : [];
    return [...words(start), ...more.filter(({ meaning }) => meaning.kind !== "scale")];
  }
  const scalesAt = (at: number): Match<Word>[] =>
    words(at).filter(({ meaning }) => meaning.kind === "scale" && meaning.sure);
  DIGITS.lastIndex = start;
  const [digits] = DIGITS.exec(text) ?? [];
  if (digits === undefined) return scalesAt(start).filter((scale) => !isKilo(text, scale.end));
  // In `5 million 2019`, the year is a number of its own. Not so in `1万2019` or `5 million 200 thousand`.
  const after = start + digits.length;
  const isPart =
    start === end || /\p{sc=Hang}/u.test(text.charAt(end - 1)) || scalesAt(after + 1).length > 0;
  const value = Number(digits.replace(",", ""));
  return isPart ? [{ meaning: { kind: "number", value }, end: after }] : [];
}
