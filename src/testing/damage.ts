/** Small changes to a good result, which its checks should notice. */
import { canonical } from "../lib/digest.ts";
import { formatPath, isObject, type Json } from "../lib/json.ts";
import type { Part } from "../protocol/types.ts";
import type { Candidate } from "../store/entries.ts";

export interface Damaged {
  /** Where, such as `output.lines[0].amount`. */
  field: string;
  damage: string;
  candidate: Candidate;
}

type Change = [field: string, damage: string, value: Json];

/** Only the ends of a list are damaged, so that a long sample stays quick to prove. */
const isEnd = (index: number, list: readonly unknown[], width = 1): boolean =>
  index < width || index >= list.length - width;

/** Each is the good candidate with one thing wrong. `input` is what an idle model would echo. */
export function damage(good: Candidate, input: Json | undefined): Damaged[] {
  const { output, attachments } = good;
  const changes =
    output === undefined ? [] : [...changesOf(output, "output"), ...echoOf(output, input)];
  const seen = new Set([canonical(output)]);
  const damaged: Damaged[] = [];
  for (const [field, kind, value] of changes) {
    if (seen.has(canonical(value))) continue;
    seen.add(canonical(value));
    damaged.push({ field, damage: kind, candidate: { ...good, output: value } });
  }
  for (const [index, part] of attachments.entries()) {
    const replace = (kind: string, ...parts: Part[]): void => {
      const candidate = { ...good, attachments: attachments.toSpliced(index, 1, ...parts) };
      damaged.push({ field: `attachments[${index}]`, damage: kind, candidate });
    };
    replace("dropped");
    if ("raw" in part && part.raw !== "") replace("emptied", { ...part, raw: "" });
  }
  return damaged;
}

function changesOf(value: Json, field: string): Change[] {
  if (typeof value === "string") return changesOfText(value, field);
  if (typeof value === "boolean") return [[field, "flipped", !value]];
  if (typeof value === "number") {
    return [[field, "a digit changed", Number(nextDigit(String(value)))]];
  }
  if (value === null) return [];
  if (Array.isArray(value)) {
    const ofItems = value.flatMap((item, index): Change[] => {
      if (!isEnd(index, value)) return [];
      const place = `${field}[${index}]`;
      return [
        [place, "dropped", value.toSpliced(index, 1)],
        ...changesOf(item, place).map(
          ([at, kind, to]): Change => [at, kind, value.with(index, to)],
        ),
      ];
    });
    return [[field, "emptied", []], ...ofItems];
  }
  return Object.entries(value).flatMap(([key, member]): Change[] => {
    const place = formatPath(field, [key]);
    const { [key]: _, ...rest } = value;
    return [
      [place, "dropped", rest],
      ...changesOf(member, place).map(
        ([at, kind, to]): Change => [at, kind, { ...value, [key]: to }],
      ),
    ];
  });
}

function changesOfText(text: string, field: string): Change[] {
  const atEnds = (
    pattern: RegExp,
    kind: string,
    edit: (found: string) => string,
    width = 1,
  ): Change[] =>
    [...text.matchAll(pattern)]
      .filter((_, index, all) => isEnd(index, all, width))
      .map(({ 0: found, index }) => [
        field,
        kind,
        text.slice(0, index) + edit(found) + text.slice(index + found.length),
      ]);
  const letters = [...text];
  return [
    [field, "emptied", ""],
    [field, "cut short", letters.slice(0, letters.length / 2).join("")],
    // Ten at each end, since checks may cover the first and last numbers and miss those between.
    ...atEnds(/\d+/g, "a digit changed", nextDigit, 10),
    ...atEnds(/<\/?[a-z][^<>]*>/gi, "a tag dropped", () => ""),
    ...atEnds(/<li\b.*?<\/li>|^[ \t]*[-*] [^\n]*\n?/gims, "a list item dropped", () => ""),
  ];
}

function nextDigit(digits: string): string {
  return digits.replace(/\d/, (digit) => String((Number(digit) % 9) + 1));
}

function echoOf(output: Json, input: Json | undefined): Change[] {
  if (input === undefined) return [];
  const echo =
    isObject(output) && isObject(input)
      ? Object.fromEntries(Object.entries(output).map(([key, value]) => [key, input[key] ?? value]))
      : input;
  return [["output", "the input echoed back", echo]];
}
