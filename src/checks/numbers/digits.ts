/** Reads digits, however a language groups them and marks their decimals. */

const DECIMAL = /^(\d*)(?:[.,](\d+))?$/;
/** Groups of two are Indian: `12,34,567`. */
const GROUPED =
  /^([1-9]\d{0,2}(?:(\.)\d{3})+|[1-9]\d{0,2}(?:,\d\d)*(?:(,)\d{3})+)(?:([.,])(\d+))?$/;

/**
 * One spelling for each number, as text so that a long one loses no digit. Nothing if the digits
 * are several numbers, as in a date, a version or a list.
 */
export function readDigits(digits: string, decimalMark: string | undefined): string | undefined {
  if (!/\D/.test(digits)) return canonicalNumber(digits);
  const [, whole, dot, comma, point, fraction] = GROUPED.exec(digits) ?? [];
  const separator = dot ?? comma;
  const isDecimal = separator === decimalMark && DECIMAL.test(digits);
  if (whole && separator !== point && !isDecimal)
    return canonicalNumber(whole.replace(/\D/g, ""), fraction);
  const match = DECIMAL.exec(digits);
  return match ? canonicalNumber(match[1] || "0", match[2]) : undefined;
}

/** The zero of a day or an hour is padding. That of a telephone number or a postcode is not. */
export function canonicalNumber(whole: string, fraction = ""): string {
  const units = whole.length === 2 ? String(Number(whole)) : whole;
  let length = fraction.length;
  while (fraction[length - 1] === "0") length--;
  return length > 0 ? `${units}.${fraction.slice(0, length)}` : units;
}

const DIGIT = /\p{Nd}/u;
const MARKS: Record<string, string> = {
  "٫": ".",
  "٬": ",",
  "．": ".",
  "，": ",",
  "：": ":",
  "／": "/",
  "－": "-",
};
/** A wide comma between narrow digits belongs to the sentence. */
const WIDE_MARK = /[٫٬－]|(?<=\p{Nd})[．：／](?=\p{Nd})|(?<=[０-９])，(?=[０-９])/gu;

export const LENGTH_UNIT = "(?:[kcdm]?m|ft|yd|[ксдм]?м|ك?م|(?:in|mi)(?=[²³]))";
/** Raised digits and fractions, but for a unit's power. */
const SMALL = new RegExp(String.raw`(?!(?<=(?<!\p{L})${LENGTH_UNIT})[²³])\p{No}+`, "gu");

/** Gives every script's digits and marks as ASCII. */
export function toAsciiDigits(text: string): string {
  if (!/[^\0-\x7f]/.test(text)) return text;
  return text
    .replace(/[㎟-㎦]/g, (unit) => unit.normalize("NFKD").replace("2", "²").replace("3", "³"))
    .replace(/[①-⑳]/g, (marker) => `(${marker.normalize("NFKC")}) `)
    .replace(SMALL, (small) => ` ${small.normalize("NFKC")}\n`)
    .replace(WIDE_MARK, (mark) => MARKS[mark] ?? mark)
    .replace(/(?!\d)\p{Nd}/gu, (digit) => {
      // Unicode lays out each script's digits from zero to nine in a row.
      const code = digit.codePointAt(0) ?? 0;
      let zero = code;
      while (DIGIT.test(String.fromCodePoint(zero - 1))) zero--;
      return String((code - zero) % 10);
    });
}
