/** What changed between two results: field by field, and within a field word by word. */
import { formatPath, isObject } from "../../lib/json.ts";

export interface Run {
  kind: "same" | "removed" | "added";
  text: string;
}

export interface Change {
  path: string;
  runs: Run[];
}

/** The most pairs of words that one call compares. Past it, a text counts as replaced whole. */
const MAX_COMPARISONS = 2_000_000;
const MAX_CHARACTERS = 100_000;
const MAX_CHANGES = 200;

/** The first changed fields, and whether there are more. */
export function changesBetween(
  before: unknown,
  after: unknown,
): { changes: Change[]; more: boolean } {
  const changes: Change[] = [];
  const budget = { comparisons: MAX_COMPARISONS };
  for (const [path, was, is] of differences(before, after, [])) {
    if (changes.length === MAX_CHANGES) return { changes, more: true };
    // Text is compared bare only with text, so that "1" does not read as 1.
    const isText = [was, is].every((side) => typeof side === "string" || side === undefined);
    const [from = "", to = ""] = [was, is].map((side) =>
      isText && side ? String(side) : JSON.stringify(side),
    );
    changes.push({ path: formatPath("", path), runs: diffWords(from, to, budget) });
  }
  return { changes, more: false };
}

function* differences(
  was: unknown,
  is: unknown,
  path: PropertyKey[],
): Generator<[PropertyKey[], unknown, unknown]> {
  if (Array.isArray(was) && Array.isArray(is)) {
    for (let at = 0; at < Math.max(was.length, is.length); at++) {
      yield* differences(was[at], is[at], [...path, at]);
    }
  } else if (isObject(was) && isObject(is)) {
    for (const key of Object.keys(is)) {
      yield* differences(Object.hasOwn(was, key) ? was[key] : undefined, is[key], [...path, key]);
    }
    for (const key of Object.keys(was)) {
      if (!Object.hasOwn(is, key)) yield [[...path, key], was[key], undefined];
    }
  } else if (was !== is) yield [path, was, is];
}

/** By the longest common subsequence of words. */
function diffWords(from: string, to: string, budget: { comparisons: number }): Run[] {
  const [a, b] = wordsOf(from, to, budget.comparisons);
  budget.comparisons -= a.length * b.length;

  const width = b.length + 1;
  const common = new Uint16Array((a.length + 1) * width);
  const after = (i: number, j: number): number => common[i * width + j] ?? 0;
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) {
      common[i * width + j] =
        a[i] === b[j] ? after(i + 1, j + 1) + 1 : Math.max(after(i + 1, j), after(i, j + 1));
    }
  }

  const runs: Run[] = [];
  const add = (kind: Run["kind"], text = ""): void => {
    const last = runs.at(-1);
    if (last?.kind === kind) last.text += text;
    else if (text) runs.push({ kind, text });
  };
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (a[i] === b[j]) {
      add("same", a[i++]);
      j++;
    } else if (i < a.length && (j === b.length || after(i + 1, j) >= after(i, j + 1))) {
      add("removed", a[i++]);
    } else add("added", b[j++]);
  }
  return runs;
}

function wordsOf(from: string, to: string, comparisons: number): [string[], string[]] {
  const split = (text: string): string[] => text.match(/[\p{L}\p{N}]+|./gsu) ?? [];
  if (from.length + to.length > MAX_CHARACTERS) return [[from], [to]];
  const [a, b] = [split(from), split(to)];
  return a.length * b.length > comparisons ? [[from], [to]] : [a, b];
}
