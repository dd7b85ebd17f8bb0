/** Finds the numbers in text, however its language writes them. */

/** `value` is one spelling for each number, as text so that a long one loses no digit. */
export interface Figure {
  written: string;
  value: string;
}

export interface Reading {
  /** The language's decimal mark. It settles only `1.500` and `1,500`, which can be either. */
  decimalMark: string | undefined;
  /** Whether `1 500`, with a plain space, is one number or two. */
  spaceGroups: boolean;
}

export function decimalMarkOf(locale: string): string | undefined {
  const parts = new Intl.NumberFormat(locale, { numberingSystem: "latn" }).formatToParts(0.5);
  return parts.find(({ type }) => type === "decimal")?.value;
}

/** A dash is a minus only at the start of a word: not in `10-20`, `AB-12`, `10€-20€` or `+/-5`. */
const WORD_START = String.raw`(?<=(?:^|\.\.|[\s([:=/,;|~<>≤≥≈…（：，\p{Sc}\p{sc=Han}\p{sc=Hira}])["'„“‘«*_]{0,2})(?<!\d\s?\p{Sc}|\+/)`;
const FIGURE = new RegExp(
  String.raw`(?<minus>${WORD_START}[-‑–−]\p{Sc}?)?(?<digits>(?:(?<![^\s($−-])[.,])?\d+(?:[.,:]\d+)*)`,
  "gu",
);

const groupsOf = (separator: string): RegExp =>
  new RegExp(String.raw`(?<![\d.,])[1-9]\d{0,2}(?:[${separator}]\d{3}(?!\d))+`, "g");
const TIGHT_GROUPS = groupsOf("'’\u00a0\u2009\u202f");
const ALL_GROUPS = groupsOf("'’\u00a0\u2009\u202f ");

export function figuresIn(text: string, reading: Reading): Figure[] {
  const plain = toAsciiDigits(text).replace(
    reading.spaceGroups ? ALL_GROUPS : TIGHT_GROUPS,
    (grouped) => grouped.replace(/\D/g, ""),
  );
  return [...plain.matchAll(FIGURE)].flatMap(({ 0: written, groups }) => {
    const digits = groups?.digits ?? "";
    const value = readOne(digits, reading.decimalMark);
    if (value !== undefined) return [{ written, value: groups?.minus ? `-${value}` : value }];
    // A date, a version or a list.
    return digits.match(/\d+/g)?.map((part) => ({ written: part, value: spell(part) })) ?? [];
  });
}

const TIME = /^(\d\d?):([0-5]\d)$/;
const DECIMAL = /^(\d*)(?:[.,](\d+))?$/;
/** Groups of two are Indian: `12,34,567`. */
const GROUPED =
  /^([1-9]\d{0,2}(?:(\.)\d{3})+|[1-9]\d{0,2}(?:,\d\d)*(?:(,)\d{3})+)(?:([.,])(\d+))?$/;

function readOne(digits: string, decimalMark: string | undefined): string | undefined {
  const [, whole, dot, comma, point, fraction] = GROUPED.exec(digits) ?? [];
  const separator = dot ?? comma;
  const isDecimal = separator === decimalMark && DECIMAL.test(digits);
  if (whole && separator !== point && !isDecimal) return spell(whole.replace(/\D/g, ""), fraction);
  // Some languages write 14:30 as 14.30.
  const match = DECIMAL.exec(digits) ?? TIME.exec(digits);
  return match ? spell(match[1] || "0", match[2]) : undefined;
}

/** The zero of a day or an hour is padding. That of a telephone number or a postcode is not. */
function spell(whole: string, fraction = ""): string {
  const units = whole.length === 2 ? String(Number(whole)) : whole;
  const decimals = fraction.slice(
    0,
    fraction.split("").findLastIndex((digit) => digit !== "0") + 1,
  );
  return decimals ? `${units}.${decimals}` : units;
}

const DIGIT = /\p{Nd}/u;

function toAsciiDigits(text: string): string {
  return text
    .replace(/\p{No}+/gu, (small) => ` ${small.normalize("NFKC")}\n`)
    .replace(/[٫٬]/g, (mark) => (mark === "٫" ? "." : ","))
    .replace(/(?!\d)\p{Nd}/gu, (digit) => {
      // Unicode lays out each script's digits from zero to nine in a row.
      const code = digit.codePointAt(0) ?? 0;
      let zero = code;
      while (DIGIT.test(String.fromCodePoint(zero - 1))) zero--;
      return String((code - zero) % 10);
    });
}
