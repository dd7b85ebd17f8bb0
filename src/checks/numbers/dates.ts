/** Dates. Only digits that stand where a month does can be the same as a month's name. */
import { canonicalNumber } from "./digits.ts";
import { addReadings, type Figure, matchAt, type Passage, SHORT_TEXT } from "./figure.ts";

/** `7月`, `17/7`, `17. 7.`, `17-07` and `2026-07`. */
const BEFORE_MONTH = /(?<=\d\/|\d\. |\d{4}-|tháng )|(?<=\d-)0/y;
const AFTER_MONTH = / ?[月월]|\/\d|-\d\d?-\d\d|-\d{4}/y;
const BEFORE_YEAR = /(?<=\d[/-]\d\d?[/-])/y;
const AFTER_APOSTROPHE = /(?<=\s['’‘])\d\d(?!['’](?!s))/y;
const DECADE = /['’]?s\b|er|-?(?:tal|х|е)| ?年代|년대/y;
const BESIDE_DIGITS = /\d(?:\.|st|nd|rd|th|er)?(?: de| of)? \||\|(?:\.| de)? \d/;
const NOT_A_MONTH = /(?<!\b(?:in|of|by|from|since|until) )may/y;

export function readMonth({ text, lexicon }: Passage, start: number): Figure | undefined {
  const month = lexicon.months.wordAt(text, start);
  if (!month) return undefined;
  const { meaning, end } = month;
  const written = text.slice(start, end);
  const around = `${text.slice(Math.max(0, start - 7), start)}|${text.slice(end, end + 6)}`;
  const isNamed =
    text.length <= SHORT_TEXT &&
    lexicon.monthNames.has(written) &&
    !matchAt(text, start, NOT_A_MONTH);
  const family = (isNamed || BESIDE_DIGITS.test(around)) && { family: "month" };
  return { written, value: `month:${meaning}`, kind: "word", ...family };
}

/** Adds what a plain number may be as a date, or as part of one. */
export function addDateReadings(
  { text, lexicon }: Passage,
  figure: Figure,
  start: number,
  rangeStart: Figure | undefined,
): void {
  const { written, value } = figure;
  const end = start + written.length;
  if (/^\d\d?$/.test(written)) {
    const isMonth = matchAt(text, start, BEFORE_MONTH) ?? matchAt(text, end, AFTER_MONTH);
    if (isMonth && Number(value) <= 12) addReadings(figure, `month:${value}`);
    if (matchAt(text, start, BEFORE_YEAR)) addReadings(figure, `20${written}`);
    // `'98`, and the end of `2019-20`.
    if (matchAt(text, start, AFTER_APOSTROPHE)) addReadings(figure, `19${written}`, `20${written}`);
    const [, century, year] = /^(1\d|20)(\d\d)$/.exec(rangeStart?.written ?? "") ?? [];
    if (written.length === 2 && Number(written) > Number(year))
      addReadings(figure, century + written);
    return;
  }
  if (/^[12]\d\d0$/.test(written) && matchAt(text, end, DECADE)) {
    // The 1850s are also the 50s of the 19th century, and the 1800s that whole century.
    const [century, decade] = [String(Number(written.slice(0, 2)) + 1), written.slice(2)];
    addReadings(figure, decade === "00" ? century : decade);
    figure.parts = [century, decade];
    return;
  }
  // `17.7.` is a decimal to some readers and a date to others.
  const [, first, second] = /^(\d\d?|\d{4})\.(\d\d?|\d{4})$/.exec(written) ?? [];
  if (!first || !second) return;
  const { decimalMark } = lexicon;
  const [other, month] = second.length === 4 ? [second, first] : [first, second];
  const mayBeDate =
    decimalMark === "," || /(?:^|\.)0\d/.test(written) || (!decimalMark && text[end] === ".");
  if (!mayBeDate || Number(other) === 0 || Number(month) === 0 || Number(month) > 12) return;
  figure.parts = [canonicalNumber(other), `month:${Number(month)}`];
  // As decimals, the first of October and the first of January would be one.
  if (decimalMark !== "," || first.length > 2 || second.length > 2) return;
  const date = `dotted:${Number(first)}.${text[end] === "." ? Number(second) : second}`;
  addReadings(figure, value, `dotted:${Number(first)}.${second}`);
  figure.value = date;
}

/** The three numbers of `17.07.2026`. */
export function readDottedDate(digits: string): Figure[] | undefined {
  return /^(\d\d?|\d{4})\.(\d\d?)\.(\d\d?|\d{4})$/
    .exec(digits)
    ?.slice(1)
    .map((written, at) => {
      const figure: Figure = { written, value: canonicalNumber(written), kind: "digits" };
      if (at < 2 && Number(written) <= 12) addReadings(figure, `month:${figure.value}`);
      if (at === 2 && written.length === 2) addReadings(figure, `20${written}`);
      return figure;
    });
}
