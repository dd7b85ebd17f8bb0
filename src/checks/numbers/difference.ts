/** Pairs off the numbers of two texts, in memory that grows only with what is out of place. */
import { Fingerprints } from "../fingerprints.ts";
import type { Figure } from "./figure.ts";

export interface Difference {
  lost: Figure[];
  added: Figure[];
}

/** The most different figures that can wait for a match. */
const MAX_UNPAIRED = 50_000;

/** Figures that are alike in every way, and how many of them are still unpaired. */
interface Group {
  figure: Figure;
  count: number;
}

type Side = Map<string, Group>;

/** What one side has and the other lacks. Nothing if that is too much to tell. */
export function differenceOf(
  source: Iterator<Figure>,
  result: Iterator<Figure>,
): Difference | undefined {
  const [left, right]: [Side, Side] = [new Map(), new Map()];
  // In step, so that a number usually meets its match at once.
  for (let hasMore = true; hasMore; ) {
    hasMore = advance(source, left, right);
    hasMore = advance(result, right, left) || hasMore;
    if (left.size + right.size <= 2 * MAX_UNPAIRED) continue;
    pairOff(left, right);
    if (left.size + right.size > MAX_UNPAIRED) return undefined;
  }
  pairOff(left, right);
  return { lost: faultsOf(left, right), added: faultsOf(right, left) };
}

/** Takes figures up to the next that is in digits. */
function advance(figures: Iterator<Figure>, own: Side, other: Side): boolean {
  for (let taken = 0; taken < 100; taken++) {
    const { done, value: figure } = figures.next();
    if (done) return false;
    const { kind, value, also = "", parts = "", family = "" } = figure;
    const key = `${kind} ${value} ${also} ${parts} ${family}`;
    const match = kind === "hint" ? undefined : other.get(key);
    const group = own.get(key);
    if (match) {
      if (--match.count === 0) other.delete(key);
    } else if (group) group.count++;
    else own.set(key, { figure, count: 1 });
    if (kind === "digits") break;
  }
  return true;
}

const values = ({ value }: Figure): string[] => [value];
const others = ({ also = [] }: Figure): string[] => also;

/** The surest pairs are made first, so that no word is spent on digits that have their match. */
function pairOff(left: Side, right: Side): void {
  if (left.size === 0 || right.size === 0) return;
  const both = (
    pairUp: (one: Group[], other: Group[]) => void,
    kind: Figure["kind"],
    otherKind: Figure["kind"],
  ): void => {
    const groups = (side: Side, wanted: string): Group[] =>
      [...side.values()]
        .filter(({ figure, count }) => figure.kind === wanted && count > 0)
        // Of the two threes in `3月3日`, the one that can be March is spent last.
        .sort((a, b) => others(a.figure).length - others(b.figure).length);
    pairUp(groups(left, kind), groups(right, otherKind));
    pairUp(groups(right, kind), groups(left, otherKind));
  };
  const alike = (one: Group[], other: Group[]): void => {
    pair(one, values, other, values);
    pair(one, others, other, values);
    pair(one, values, other, others);
  };
  both((one, other) => pair(one, values, other, values), "digits", "digits");
  both(split, "digits", "digits");
  both(alike, "digits", "digits");
  both(alike, "word", "word");
  const named = [left, right].map(
    (side) =>
      new Set(
        side
          .values()
          .map(({ figure, count }) => count > 0 && figure.family === "month" && figure.value),
      ),
  );
  both(alike, "digits", "word");
  // `July 17 and 22` names its month once, and `7月17日と7月22日` twice.
  for (const [at, side] of [right, left].entries()) {
    for (const group of side.values()) {
      if (group.figure.also?.some((value) => named[at]?.has(value))) group.count = 0;
    }
  }
  const all = (side: Side): Group[] => [...side.values()].filter(({ count }) => count > 0);
  split(all(left), all(right));
  split(all(right), all(left));
  both(alike, "digits", "hint");
  for (const side of [left, right]) {
    for (const [key, { count }] of side) if (count === 0) side.delete(key);
  }
}

function indexOf(
  groups: Group[],
  keysOf: (figure: Figure) => string[],
): (key: string) => Group | undefined {
  const index = new Map<string, Group[]>();
  for (const group of groups.toReversed()) {
    for (const key of keysOf(group.figure)) {
      const found = index.get(key) ?? [];
      index.set(key, found);
      found.push(group);
    }
  }
  return (key) => {
    const found = index.get(key);
    while (found?.at(-1)?.count === 0) found.pop();
    return found?.at(-1);
  };
}

function pair(
  one: Group[],
  keysOf: (figure: Figure) => string[],
  other: Group[],
  otherKeysOf: (figure: Figure) => string[],
): void {
  if (one.length === 0 || other.length === 0) return;
  const find = indexOf(other, otherKeysOf);
  for (const group of one) {
    for (const key of keysOf(group.figure)) {
      for (let match = find(key); match && group.count > 0; match = find(key)) {
        const count = Math.min(group.count, match.count);
        group.count -= count;
        match.count -= count;
      }
    }
  }
}

/** A figure is several numbers only if the other side has each of them by itself. */
function split(one: Group[], other: Group[]): void {
  const find = indexOf(other, (figure) =>
    figure.parts ? [] : [...values(figure), ...others(figure)],
  );
  for (const group of one) {
    const { parts } = group.figure;
    while (parts && group.count > 0) {
      const taken: Group[] = [];
      for (const part of parts) {
        const match = find(part);
        if (!match) break;
        match.count--;
        taken.push(match);
      }
      if (taken.length < parts.length) {
        for (const match of taken) match.count++;
        break;
      }
      group.count--;
    }
  }
}

function faultsOf(side: Side, other: Side): Figure[] {
  if (side.size === 0) return [];
  const families = new Set(other.values().map(({ figure }) => figure.family));
  return [...side.values()]
    .map(({ figure }) => figure)
    .filter(
      ({ kind, family }) => kind === "digits" || (family !== undefined && families.has(family)),
    );
}

/** The result's numbers that the source has nowhere, however often it has each. */
export function* additionsTo(
  source: Iterable<Figure>,
  result: Iterable<Figure>,
): Generator<Figure> {
  const known = new Fingerprints();
  for (const { value, also = [], parts = [], family } of source) {
    known.add(value);
    for (const other of [...also, ...parts]) known.add(`also ${other}`);
    if (family) known.add(`family ${family}`);
  }
  const has = (value: string): boolean => known.has(value) || known.has(`also ${value}`);
  for (const figure of result) {
    const { kind, value, also = [], parts, family, isMarker } = figure;
    // A summary may count things itself, so small numbers in words are free.
    const isWordDue =
      Number(value) > 12 || (family && family !== "count" && known.has(`family ${family}`));
    const isDue = kind === "digits" ? !isMarker : kind === "word" && isWordDue;
    if (!isDue || has(value) || also.some((other) => known.has(other)) || parts?.every(has))
      continue;
    yield figure;
  }
}
