/** What changed between two values: field by field, and within a field word by word. */
import { diffArrays } from "diff";
import { formatPath, isObject } from "../../lib/json.ts";
import { small } from "./elements.ts";
import { type Content, html } from "./html.ts";
import { type Room, showEach, showText } from "./value.ts";

export interface Run {
  kind: "same" | "removed" | "added";
  text: string;
}

interface Change {
  path: string;
  runs: Run[];
}

/** Words added or removed, in one field and in all. Past either, a text counts as replaced whole. */
const MAX_FIELD_EDITS = 1000;
const MAX_EDITS = 4000;
/** Of a field's two texts together. Comparing costs up to their length times the edits. */
const MAX_CHARACTERS = 40_000;
const MAX_CHANGES = 200;

/** The first changed fields, and whether there are more. */
export function changesBetween(
  before: unknown,
  after: unknown,
): { changes: Change[]; more: boolean } {
  const changes: Change[] = [];
  const budget = { edits: MAX_EDITS };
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

/** Each field's path, and its text with what was removed and what was added. */
export function showChanges(changes: Change[], room: Room): Content {
  return showEach(changes, room, ({ path, runs }) => {
    const name = small(showText(path, room));
    const words = showEach(runs, room, ({ kind, text }) => {
      const shown = showText(text, room);
      if (kind === "same") return shown;
      return kind === "added" ? html`<ins>${shown}</ins>` : html`<del>${shown}</del>`;
    });
    return html`<div class="text">${name}${words}</div>`;
  });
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

function diffWords(from: string, to: string, budget: { edits: number }): Run[] {
  const maxEditLength = Math.min(budget.edits, MAX_FIELD_EDITS);
  const isWorthTrying = maxEditLength > 0 && from.length + to.length <= MAX_CHARACTERS;
  const found = isWorthTrying && diffArrays(wordsOf(from), wordsOf(to), { maxEditLength });
  if (!found) {
    if (isWorthTrying) budget.edits -= maxEditLength;
    const whole: Run[] = [
      { kind: "removed", text: from },
      { kind: "added", text: to },
    ];
    return whole.filter(({ text }) => text);
  }
  for (const { added, removed, count } of found) if (added || removed) budget.edits -= count;
  return found.map(({ added, removed, value }) => ({
    kind: added ? "added" : removed ? "removed" : "same",
    text: value.join(""),
  }));
}

/** The package's own word splitter knows only Latin letters. */
function wordsOf(text: string): string[] {
  return text.match(/[\p{L}\p{M}\p{N}]+|./gsu) ?? [];
}
