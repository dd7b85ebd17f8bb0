import type { Check } from "../skill/types.ts";
import { leavesOf, type Path, pick, type Selector, valueAt } from "./fields.ts";
import { readable } from "./html.ts";
import { TermIndex } from "./term-index.ts";
import { mapText } from "./text.ts";
import { textsOf } from "./text-files.ts";
import { checkFor, quote } from "./verdict.ts";
import { evenHyphens, isInsideWord, lower, tidy } from "./wording.ts";

export interface QuotesSourceOptions<Input, Output> {
  /**
   * The passages: a path to them in the result, or a function. Default: whatever stands in
   * quotation marks in the result.
   */
  quotes?: Path<Output, string> | Selector<Input, Output>;
  /** A path in the input, or a function. Default: the input, the brief, answers and text files. */
  source?: Path<Input> | Selector<Input, Output>;
}

/**
 * Passes if each quoted passage is in the source, word for word. Capitals, spacing and the style of
 * quotation marks may differ, and `…` may stand for words that are left out.
 *
 * @example
 * checks: { "quotes the contract": quotesSource({ quotes: "findings.quote", source: "contract" }) }
 */
export function quotesSource<Input, Output>(
  options: NoInfer<QuotesSourceOptions<Input, Output>> = {},
): Check<Input, Output> {
  return checkFor(async function* (context) {
    const { quotes, source } = options;
    const given =
      typeof quotes === "function" ? quotes(context) : quotes && valueAt(context.output, quotes);
    const passages = quotes
      ? leavesOf(given).map((leaf) => readable(String(leaf)))
      : leavesOf(context.output)
          .values()
          .flatMap((leaf) => quotedIn(readable(String(leaf))));
    const search = new PassageSearch();
    for (const passage of passages) {
      if (search.add(passage) > MAX_PASSAGES) {
        yield `The result quotes more than ${MAX_PASSAGES} different passages. Quote fewer.`;
        return;
      }
    }
    if (search.isDone) return;

    const { input, text, answers, files } = context;
    for (const leaf of leavesOf(source ? pick(context, source) : [input, text, answers])) {
      search.read(String(leaf));
    }
    for (const file of source ? [] : files) {
      if (search.isDone) break;
      for await (const content of textsOf(file)) search.read(content);
    }
    for (const passage of search.missing()) {
      yield `${quote(passage)} is not in the source. Copy a passage exactly, or leave it out.`;
    }
  });
}

const MAX_PASSAGES = 100_000;

/** By the mark that opens them. `„` closes with either of two, and `»…«` is German. */
const CLOSING: Record<string, RegExp> = {
  '"': /"/g,
  "“": /[”"]/g,
  "„": /[“”"]/g,
  "”": /”/g,
  "«": /»/g,
  "»": /[«»]/g,
  "‹": /›/g,
  "›": /[‹›]/g,
  "＂": /＂/g,
  "〝": /[〞〟]/g,
  "「": /」/g,
  "『": /』/g,
  "‘": /’(?!\p{L})/gu,
  "‚": /[‘’](?!\p{L})/gu,
};

/** A mark that is never closed quotes the rest of the text. One after a digit means inches. */
function* quotedIn(text: string): Generator<string> {
  const opening = /(?<!\d)["”]|[“„«»‹＂〝「『]|(?<![\p{L}\d])[‘‚›](?=[\p{L}\d])/gu;
  for (let mark = opening.exec(text); mark; mark = opening.exec(text)) {
    const closing = CLOSING[mark[0]] ?? /$/g;
    closing.lastIndex = opening.lastIndex;
    const end = closing.exec(text)?.index ?? text.length;
    yield text.slice(opening.lastIndex, end);
    opening.lastIndex = end + 1;
  }
}

function comparable(text: string): string {
  return mapText(lower(evenHyphens(tidy(text))), (piece) =>
    piece
      .replace(/\p{DI}|\*\*/gu, "")
      .replace(/[ﬀ-ﬆ]/g, (ligature) => ligature.normalize("NFKC"))
      // `[T]he` is how a careful writer changes a capital.
      .replace(/\[(\p{L})\](?=\p{L})/gu, "$1")
      .replace(/[«‹] ?| ?[»›]|["“”„‚＂〝〞〟「」『』]/g, "'")
      .replaceAll("…", "..."),
  );
}

/** How far apart two parts of a passage may be where `…` stands between them, in characters. */
const MAX_GAP = 1000;
const MAX_PARTS = 50;
/** How often passages with `…` may begin at a place and then not go on, in all. */
const MAX_FALSE_STARTS = 200_000;

/** A passage, cut where words are left out. */
interface Passage {
  written: string;
  parts: string[];
}

/** Looks for all the passages at once, by the first part of each. */
class PassageSearch {
  readonly #open = new Map<string, Passage[]>();
  readonly #seen = new Set<string>();
  #index: TermIndex | undefined;
  #falseStarts = 0;

  get isDone(): boolean {
    return this.#open.size === 0;
  }

  /** Says how many different passages there now are. */
  add(written: string): number {
    if (this.#seen.has(written)) return this.#seen.size;
    const parts = comparable(written)
      .split(/[[(]?\.{3}[\])]?/, 2 * MAX_PARTS)
      .map(trimPunctuation)
      .filter((part) => part !== "");
    // Past that many gaps it is no quotation, and nothing will be found.
    if (parts.length >= MAX_PARTS) parts.splice(0, Infinity, "\0");
    const [first] = parts;
    if (first !== undefined) {
      const passages = this.#open.get(first) ?? [];
      passages.push({ written, parts });
      this.#open.set(first, passages);
    }
    return this.#seen.add(written).size;
  }

  read(source: string): void {
    if (this.isDone) return;
    this.#index ??= new TermIndex(this.#open.keys());
    const text = comparable(readable(source));
    for (const [first, at] of this.#index.find(text, (at) => !isInsideToken(text, at))) {
      const passages = this.#open.get(first);
      if (!passages || isInsideToken(text, at + first.length)) continue;
      if (this.#falseStarts > MAX_FALSE_STARTS) return;
      const left = passages.filter((passage) => !hasOtherParts(text, at + first.length, passage));
      this.#falseStarts += left.length;
      if (left.length === 0) this.#open.delete(first);
      else this.#open.set(first, left);
    }
  }

  missing(): Iterable<string> {
    return this.#open.values().flatMap((passages) => passages.map(({ written }) => written));
  }
}

/** `60 days` is not in `160 days`, nor `5` in `2.5`. */
function isInsideToken(text: string, at: number): boolean {
  const isInNumber = (start: number): boolean =>
    start >= 0 && /^\d[.,]\d/.test(text.slice(start, start + 3));
  return isInsideWord(text, at) || isInNumber(at - 1) || isInNumber(at - 2);
}

function hasOtherParts(text: string, from: number, passage: Passage): boolean {
  let end = from;
  for (const part of passage.parts.slice(1)) {
    const ahead = text.slice(end, end + MAX_GAP + part.length);
    let at = ahead.indexOf(part);
    const isWhole = (): boolean =>
      !isInsideToken(text, end + at) && !isInsideToken(text, end + at + part.length);
    while (at !== -1 && !isWhole()) at = ahead.indexOf(part, at + 1);
    if (at === -1) return false;
    end += at + part.length;
  }
  return true;
}

/** A sentence's own comma or stop often stands inside the quotation marks. */
function trimPunctuation(part: string): string {
  let [start, end] = [0, part.length];
  while (start < end && " '".includes(part[start] ?? "")) start++;
  while (end > start && " '.,;:。、，".includes(part[end - 1] ?? "")) end--;
  return part.slice(start, end);
}
