/** Numbers that the words after them change: `5 million`, `45 m²`, and numbers in words. */
import { LENGTH_UNIT } from "./digits.ts";
import {
  addReadings,
  type Figure,
  matchAt,
  type Passage,
  type Read,
  SHORT_TEXT,
} from "./figure.ts";
import { endsWord } from "./lexicon.ts";
import { type Numeral, scaleDigits, wordsAt } from "./numerals.ts";
import { timesOf } from "./times.ts";

/**
 * Multiplies a figure by the scale beside it, and says where that ends. `rangeStart` is the 5 of
 * `5 to 10 million`.
 */
export function applyScale(
  passage: Passage,
  figure: Figure,
  [start, end]: [number, number],
  rangeStart: Figure | undefined,
): number {
  const { text, lexicon, knowsScales } = passage;
  const bare = figure.value;
  const size = Math.abs(Number(bare));
  if (bare.length > 12) return end;
  const numeral = scaleBefore(passage, size, start, end) ?? scaleDigits(text, size, end, lexicon);
  if (!numeral) return end;
  const scaled = (bare.startsWith("-") ? "-" : "") + numeral.value;
  if (rangeStart && size > 0) {
    const first = (Number(rangeStart.value) * numeral.value) / size;
    addReadings(rangeStart, String(Number(first.toPrecision(15))));
  }
  const rest = text.slice(end, numeral.end);
  const moreDigits = rest.match(/\d+/g) ?? [];
  // `5m` may be metres, and `$5m` may not.
  const isMoney = /^\p{Sc}\S+$/u.test(text.slice(Math.max(0, start - 1), numeral.end)) && rest;
  if (moreDigits.length === 0 && !((numeral.sure || isMoney) && knowsScales)) {
    addReadings(figure, scaled);
    return end;
  }
  figure.written += rest;
  figure.value = scaled;
  // Where the other side's scales are not known, its digits are all that can be compared.
  figure.parts = knowsScales ? undefined : [bare, ...moreDigits];
  return numeral.end;
}

function scaleBefore(
  passage: Passage,
  size: number,
  start: number,
  end: number,
): Numeral | undefined {
  const { text, lexicon } = passage;
  if (lexicon.scales !== "before") return undefined;
  const [word] = /\p{L}+ $/u.exec(text.slice(Math.max(0, start - 12), start)) ?? [];
  const scale = word ? lexicon.words.wordAt(text, start - word.length)?.meaning : undefined;
  if (scale?.kind !== "scale") return undefined;
  const value = Number((size * scale.value).toPrecision(15));
  return { value, end, scale: scale.value, sure: scale.sure };
}

/** `<sup>` has left a line break before its digit. */
const LENGTH = new RegExp(
  String.raw` ?${LENGTH_UNIT}(?:([²³]|[23](?!\d)|\n[23](?=\n))|(?![\p{L}\d]| ?(?:kw|carr|cuad|quad|cub|куб|кв)))`,
  "uy",
);

/** `45 m²` may be `45 square metres`, and is neither `45 m` nor `45 m³`. */
export function readPower(text: string, { written, value }: Figure, end: number): Read | undefined {
  const [unit, raised] = matchAt(text, end, LENGTH) ?? [];
  if (!unit) return undefined;
  const power = raised?.normalize("NFKC").trim();
  const figure: Figure = {
    written: written + unit,
    value: `${value}^${power ?? 1}`,
    kind: "word",
    family: `length:${value}`,
  };
  // In a unit that is not known here, the power is a number like any other.
  if (power) addReadings(figure, power);
  return { figures: [figure], end: power ? end + unit.length : end };
}

/** The power of a unit with no number before it, as in `per m²`. */
export function readLonePower(text: string, start: number): Read {
  const written = text.charAt(start);
  const value = written.normalize("NFKC");
  return { figures: [{ written, value, kind: "word", family: "power" }], end: start + 1 };
}

/** What `toAsciiDigits` makes of `1½` after its first digit, or of `½`. */
const FRACTION = /(?: +(\d))?⁄([248])(?!\d)/y;

/** `1½` is 1.5, and is also `1 1/2`. */
export function readFraction(text: string, figure: Figure, end: number): Read | undefined {
  const [rest, above, below] = matchAt(text, end, FRACTION) ?? [];
  if (!rest || !below || !/^\d{1,9}$/.test(figure.value)) return undefined;
  const [whole, count] = above ? [figure.value, above] : ["0", figure.value];
  const value = String(Number(whole) + Number(count) / Number(below));
  const parts = [...(above ? [whole] : []), count, below];
  const written = figure.written + rest;
  return { figures: [{ written, value, parts, kind: "digits" }], end: end + rest.length };
}

/** `zweimal`, `driemaal`, `dvakrát`. */
const TIMES = /(?:mal|fach|maal|voudig|krát|krotnie|sz[eoö]r)(?!\p{L}{4})/uy;

const AFTER_ARTICLE = /(?<=\ba )/y;

/** A year in Chinese is read digit by digit. */
const HAN_YEAR = /[〇零一二三四五六七八九]{4}/y;

export function readWords(passage: Passage, start: number): Figure | undefined {
  const { text, lexicon } = passage;
  const matches = lexicon.words.at(text, start);
  const [first] = matches;
  if (!first) return undefined;
  const [year] = matchAt(text, start, HAN_YEAR) ?? [];
  if (year) {
    const value = year.replace(/./g, (sign) => String("一二三四五六七八九".indexOf(sign) + 1));
    return { written: year, value, kind: "word" };
  }

  const numeral = wordsAt(text, matches, lexicon);
  if (!numeral) {
    // `zweijährig` is `2-year`, and `Achtung` is no 8 that stands alone.
    const { meaning, end } = first;
    const isJoined =
      meaning.kind === "implied"
        ? endsWord(text, end)
        : meaning.kind === "number" && end - start > 2;
    const value = `${matchAt(text, end, TIMES) ? "" : "joined:"}${meaning.value}`;
    return isJoined ? { written: text.slice(start, end), value, kind: "hint" } : undefined;
  }
  const { value, end, scale } = numeral;
  // `a million` is a number, and `millions` is not.
  const sure = numeral.sure || (scale >= 1e6 && matchAt(text, start, AFTER_ARTICLE) !== null);
  const kind = sure && value > 1 ? "word" : "hint";
  const figure: Figure = { written: text.slice(start, end), value: String(value), kind };
  if (sure && scale >= 1e6) figure.family = "large";
  else if (kind === "word" && text.length <= SHORT_TEXT) figure.family = "count";
  const minutes = /^[点點時时]半/.test(text.slice(end, end + 2)) ? "30" : undefined;
  const times = value <= 12 ? timesOf(passage, value, minutes, start, end) : [];
  addReadings(figure, ...times.flatMap((time) => [time, `at:${time}`]));
  if (value <= 12 && text[end] === "月") addReadings(figure, `month:${value}`);
  return figure;
}

/** A lone `I` is a word, and a `V` or an `X` after digits a unit. */
const ROMAN =
  /(?<![\p{L}\d]|\d )(?!I(?![IVXe]))(X{0,3})(IX|IV|V?I{0,3})(?<=[IVX])(?:e|ème|er)?(?![\p{L}\d])/gu;
const ROMAN_UNITS = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"];

/** Takes the text as it was written, since only capitals count. */
export function* romanNumeralsIn(text: string): Generator<Figure> {
  if (!/[IVX]/.test(text)) return;
  for (const [written, tens = "", units = ""] of text.matchAll(ROMAN)) {
    const value = 10 * tens.length + ROMAN_UNITS.indexOf(units);
    yield { written, value: String(value), also: [`month:${value}`], kind: "hint" };
  }
}
