/** Finds the numbers in a text, however its language writes them. */
import { piecesOf, UNSPACED } from "../text.ts";
import {
  applyScale,
  readFraction,
  readLonePower,
  readPower,
  readWords,
  romanNumeralsIn,
} from "./amounts.ts";
import { addDateReadings, readDottedDate, readMonth } from "./dates.ts";
import { canonicalNumber, readDigits, toAsciiDigits } from "./digits.ts";
import { addReadings, type Figure, matchAt, type Passage, type Read } from "./figure.ts";
import { endsWord, fold, type Lexicon } from "./lexicon.ts";
import { readTime } from "./times.ts";

/** Where a long text can be cut with least harm to a number. */
const BREAKS = [/\n|[.;!?] (?!\d)|。/g, /\p{L}{4} (?=\p{L})/gu, /[,;] /g, /[\s,;]/g];

export function* figuresIn(
  text: string,
  lexicon: Lexicon,
  knowsScales: boolean,
): Generator<Figure> {
  const seen: Seen = { highestMarker: 0 };
  for (const piece of piecesOf(text, BREAKS)) {
    yield* scan({ text: fold(toAsciiDigits(piece)), lexicon, knowsScales }, seen);
    if (lexicon.language) yield* romanNumeralsIn(piece);
  }
}

/** What bears on the numbers that follow. */
interface Seen {
  highestMarker: number;
  /** The last number in digits, which may begin a range. */
  last?: { figure: Figure | undefined; end: number };
}

function scan(passage: Passage, seen: Seen): Figure[] {
  const { text } = passage;
  const figures: Figure[] = [];
  seen.last = undefined;
  for (let at = 0; at < text.length; ) {
    const first = text.charAt(at);
    let read: Read | undefined;
    if (first >= "0" && first <= "9") {
      read = readNumber(passage, at, seen);
      seen.last = { figure: read.figures[0], end: read.end };
    } else if (first === "%" || first === "{") read = readSlot(text, at);
    else if (first === "²" || first === "³") read = readLonePower(text, at);
    else if (first >= "a") read = readAddress(text, at) ?? readWord(passage, at);
    for (const figure of read?.figures ?? []) figures.push(figure);
    at = read?.end ?? at + 1;
    while (!endsWord(text, at)) at++;
  }
  return figures;
}

function eachRunIn(text: string): Figure[] {
  const runs = text.match(/\d+/g) ?? [];
  return runs.map((written) => ({ written, value: canonicalNumber(written), kind: "digits" }));
}

const ADDRESS =
  /(?<![a-z\d.-])(?:https?:\/\/|www\.|[\w.+-]{1,64}@(?=[a-z])|(?:[a-z\d-]{1,63}\.){1,4}[a-z]{2,24}\/)[!#-;=?-{}~]+/y;

/** The digits of an address are in no language. */
function readAddress(text: string, start: number): Read | undefined {
  const [address] = matchAt(text, start, ADDRESS) ?? [];
  return address ? { figures: eachRunIn(address), end: start + address.length } : undefined;
}

/** What C, Java, Python, Go and their like put between `%` and the letter of a placeholder. */
const SIZE = String.raw`(?:\d{1,4}|\*(?:\d\d?\$)?)`;
const FORMAT = String.raw`[-+#']{0,2}${SIZE}?(?:\.${SIZE})?(?:hh|ll|[hlzjt])?[a-z@]`;
const SLOT = new RegExp(
  String.raw`%(?:(\d\d?)\$|\[(\d\d?)\])(${FORMAT})|%(${FORMAT})(?![a-z])|\{(\d{0,2})(?=[:}])`,
  "y",
);

/** `%2$s` and `{1}` number their place in a message, and `%s` and `{}` do not. */
function readSlot(text: string, start: number): Read | undefined {
  const [written, position, goPosition, placed, unplaced, index] = matchAt(text, start, SLOT) ?? [];
  if (!written) return undefined;
  const slot = (place: string | undefined): Figure =>
    place
      ? { written, value: `slot:${place}`, also: ["slot"], kind: "digits" }
      : { written, value: "slot", kind: "word" };
  // A width is a number, or with `*` a placeholder of its own.
  const sizes = [...(placed ?? unplaced ?? "").matchAll(/\*(\d*)|\d+/g)].flatMap(([size, place]) =>
    place === undefined ? eachRunIn(size) : slot(place),
  );
  return {
    figures: [slot(position ?? goPosition ?? index), ...sizes],
    end: start + written.length,
  };
}

/** French `sept` is a month and a number. */
function readWord(passage: Passage, start: number): Read | undefined {
  if (!passage.lexicon.language) return undefined;
  const [month, number] = [readMonth(passage, start), readWords(passage, start)];
  if (!month && !number) return undefined;
  const figures = [month, number].filter((figure) => figure !== undefined);
  return { figures, end: start + Math.max(...figures.map(({ written }) => written.length)) };
}

/** A dash is a minus only at the start of a word: not in `10-20`, `AB-12`, `10€-20€` or `+/-5`. */
const WORD_START = String.raw`(?<=(?:^|\.\.|[\s([:=/,;|~<>≤≥≈…（：，\p{Sc}\p{sc=Han}\p{sc=Hira}])["'„“‘«*_]{0,2})(?<!\d\s?\p{Sc}|\+/|\d\p{sc=Han}{1,2})`;
const MINUS = new RegExp(String.raw`(?<=${WORD_START}[-‑–−]\p{Sc}?)`, "uy");
const LEADING_MARK = /(?<=(?<![^\s($−-])[.,])/y;
const DIGITS = /\d+(?:[.,:]\d+)*/y;
const SPACED_GROUPS =
  /(?<![\d.,])[1-9]\d{0,2}(?:['’\u00a0\u2009\u202f ]\d{3}(?!\d))+(?:([.,])\d+(?![.,:]?\d))?/y;
const RANGE = /^\s?(?:[-–~〜～]|\p{L}{1,5})\s?\p{Sc}?$/u;
/** Digits that are part of a word, an hour or a fraction. */
const JOINED = new RegExp(
  String.raw`-?\p{L}| (?:[${UNSPACED}]|u[hu]r\b)|/\d(?![\d/])|(?<=(?:\b\d/|分[の之] ?)\d)`,
  "uy",
);
/** `3割` and `3成` are 30%, and `3成分` is three ingredients. */
const TENTHS = / ?(?:割(?![り当])|成(?![分员員人]))/y;

function readNumber(passage: Passage, at: number, seen: Seen): Read {
  const { text, lexicon } = passage;
  const start = matchAt(text, at, LEADING_MARK) ? at - 1 : at;
  const grouped = matchAt(text, at, SPACED_GROUPS);
  const end = at + ((grouped ?? matchAt(text, at, DIGITS))?.[0].length ?? 1);
  const digits = text.slice(start, end);
  const sign = matchAt(text, start, MINUS) ? "-" : "";
  const { last } = seen;
  const isRange = last && start - last.end < 9 && RANGE.test(text.slice(last.end, start));
  const rangeStart = isRange ? last.figure : undefined;

  const time = readTime(passage, start, digits, rangeStart);
  if (time?.figures[0] && sign) time.figures[0].value = sign + time.figures[0].value;
  if (time) return time;
  const plainOf = (part: string): string | undefined =>
    readDigits(part.replace(/[^\d.,]/g, ""), grouped?.[1]);
  const number = grouped ? plainOf(digits) : readDigits(digits, lexicon.decimalMark);
  if (number === undefined) return { figures: readDottedDate(digits) ?? eachRunIn(digits), end };

  const figure: Figure = { written: sign + digits, value: sign + number, kind: "digits" };
  // Only the other side can tell whether `38 100` is one number or two.
  if (digits.includes(" ")) {
    figure.parts = digits.split(" ").map((part, index) => (index ? "" : sign) + plainOf(part));
  }
  const fraction = readFraction(text, figure, end);
  if (fraction) return fraction;
  const power = readPower(text, figure, end) ?? { figures: [], end };
  const figures = [figure, ...power.figures];
  const after = power.end > end ? power.end : applyScale(passage, figure, [start, end], rangeStart);
  if (after > end) return { figures, end: after };
  if (matchAt(text, end, JOINED)) addReadings(figure, `joined:${number}`);
  if (number.length === 1 && matchAt(text, end, TENTHS)) addReadings(figure, `${number}0`);
  // `8折` is a price of 80%, and so 20% off.
  if (/^\d$/.test(number) && text[end] === "折") addReadings(figure, `${10 - Number(number)}0`);
  addDateReadings(passage, figure, start, rangeStart);
  if (isMarker(passage, Number(figure.value), [start, end], seen)) figure.isMarker = true;
  return { figures, end };
}

const BEFORE_MARKER = /(?<=(?:^|\n)[ \t#*_>•-]{0,12})|(?<=[\s(（])(?=\d+[)）])/y;
const AFTER_MARKER = /[.):][*_]{0,2}\s+|[、．）]|\.(?=\p{Lo})/uy;
/** Markdown lets every item have a 1. */
const SECOND_MARKER = /[\s(（*_]2[.):、．）](?!\d)|\n *1\. /;

/** A list counts up from 1, and opens the text or has a second item. `1. Mai` begins none. */
function isMarker(
  { text, lexicon }: Passage,
  number: number,
  [start, end]: [number, number],
  seen: Seen,
): boolean {
  if (!Number.isInteger(number) || number < 1 || number > seen.highestMarker + 1) return false;
  const [mark] = matchAt(text, end, AFTER_MARKER) ?? [];
  if (!mark || !matchAt(text, start, BEFORE_MARKER)) return false;
  const isDay = lexicon.decimalMark === "," && mark === ". ";
  if (isDay && lexicon.months.wordAt(text, end + mark.length)?.isExact) return false;
  const isBegun = seen.highestMarker > 0 || (start === 0 && !isDay);
  if (!isBegun && !SECOND_MARKER.test(text.slice(end, end + 2000))) return false;
  seen.highestMarker = Math.max(seen.highestMarker, number);
  return true;
}
