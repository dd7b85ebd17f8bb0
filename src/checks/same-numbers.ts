import { clip } from "../lib/errors.ts";
import type { Check } from "../skill/types.ts";
import { type Comparison, type Leaf, pairsOf } from "./fields.ts";
import { readable } from "./html.ts";
import { decimalMarkOf, type Figure, figuresIn } from "./numbers.ts";
import { checkFor, quote } from "./verdict.ts";

export interface SameNumbersOptions<Input, Output> extends Comparison<Input, Output> {
  /** Settles whether `1.500` is one and a half. Without it, that is fifteen hundred. */
  locales?: { input: string; output: string };
  /** Lets the result leave numbers out or repeat them, as a summary does. It may still add none. */
  mayOmit?: boolean;
}

/**
 * Passes if the result has the input's numbers and no others, in any order and any notation:
 * `1,299.50` is `1.299,5`.
 *
 * @example
 * checks: { "same numbers": sameNumbers({ locales: { input: "en", output: "de" } }) }
 */
export function sameNumbers<Input, Output>(
  options: NoInfer<SameNumbersOptions<Input, Output>> = {},
): Check<Input, Output> {
  const { fields, locales, mayOmit = false } = options;
  const inputMark = locales && decimalMarkOf(locales.input);
  const outputMark = locales && decimalMarkOf(locales.output);

  return checkFor((context) =>
    pairsOf(context, fields).flatMap(({ name, source, result }) => {
      const results = readingsOf(result, outputMark);
      const closest = readingsOf(source, inputMark)
        .flatMap((before) => results.map((after) => compare(before, after, mayOmit)))
        .reduce((best, other) => (size(other) < size(best) ? other : best));
      return size(closest) === 0 ? [] : [explain(name, closest)];
    }),
  );
}

const MAX_LISTED = 8;

interface Difference {
  lost: Figure[];
  added: Figure[];
}

function size({ lost, added }: Difference): number {
  return lost.length + added.length;
}

/** Only the other side can tell whether `38 100` is one number or two, so both are offered. */
function readingsOf(leaves: Leaf[], decimalMark: string | undefined): Figure[][] {
  const texts = leaves.filter((leaf) => typeof leaf === "string").map(readable);
  const numbers = leaves
    .filter((leaf) => typeof leaf === "number")
    .map((leaf) => ({ written: String(leaf), value: String(leaf) }));
  const isAmbiguous = texts.some((text) => /\p{Nd} \p{Nd}{3}/u.test(text));
  return (isAmbiguous ? [false, true] : [false]).map((spaceGroups) => [
    ...numbers,
    ...texts.flatMap((text) => figuresIn(text, { decimalMark, spaceGroups })),
  ]);
}

function compare(source: Figure[], result: Figure[], mayOmit: boolean): Difference {
  if (!mayOmit) return { lost: without(source, result), added: without(result, source) };
  const known = new Set(source.map(({ value }) => value));
  return { lost: [], added: result.filter(({ value }) => !known.has(value)) };
}

/** What is left when each of `others` has taken one equal figure away. */
function without(figures: Figure[], others: Figure[]): Figure[] {
  const available = Map.groupBy(others, ({ value }) => value);
  return figures.filter(({ value }) => !available.get(value)?.pop());
}

function explain(name: string, { lost, added }: Difference): string {
  const faults = [
    ...(lost.length > 0 ? [`lacks the input's ${list(lost)}`] : []),
    ...(added.length > 0 ? [`adds ${list(added)}`] : []),
  ];
  return `${name} ${faults.join(" and ")}. Use the input's numbers, in digits and not converted.`;
}

function list(figures: Figure[]): string {
  const shown = figures
    .slice(0, MAX_LISTED)
    .map(
      ({ written, value }) => quote(written) + (written === value ? "" : ` (${clip(value, 40)})`),
    );
  return shown.join(", ") + (figures.length > MAX_LISTED ? " and more" : "");
}
