import type { Check } from "../skill/types.ts";
import { type Comparison, pairsOf } from "./fields.ts";
import { type Token, tokenize, WORDED_ATTRIBUTES } from "./html.ts";
import { checkFor, quote } from "./verdict.ts";

export interface SameHtmlOptions<Input, Output> extends Comparison<Input, Output> {
  /** More attributes whose values may change, beside `alt`, `title`, `lang` and the like. */
  translatable?: readonly string[];
}

/**
 * Passes if only the words have changed: the same tags and end tags in the same order, with the
 * same attributes, comments, scripts and styles, and with words just where the input has them.
 *
 * @example
 * checks: { "same HTML": sameHtml({ fields: ["description"] }) }
 */
export function sameHtml<Input, Output>(
  options: NoInfer<SameHtmlOptions<Input, Output>> = {},
): Check<Input, Output> {
  const extra = options.translatable?.map((name) => name.toLowerCase()) ?? [];
  const free = new Set([...WORDED_ATTRIBUTES, "lang", "dir", ...extra]);
  return checkFor((context) =>
    pairsOf(context, options.fields).flatMap(({ name, source, result }) => {
      const fault = compare(markupOf(source.join("\n"), free), markupOf(result.join("\n"), free));
      return fault ? [`${name} ${fault}`] : [];
    }),
  );
}

/** A piece of markup. Two are the same if their keys are. */
interface Mark {
  key: string;
  source: string;
  /** The words between the mark before it and this one. */
  after: string;
  closesLeaf: boolean;
  /** If it ends a line or a block, the first words in that. They may move only within it. */
  passage: string;
}

const ENDS_PASSAGE =
  /^(?:p|div|[bh]r|h\d|li|[dou]l|d[dt]|t[dhr]|table|pre|blockquote|section|article|body|html)$/;

const VOID_ELEMENT = /^(?:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;

/**
 * Whether `<img>` is a tag in a `<title>`, or in an attribute inside `<noscript>`, depends on the
 * page around it. So wherever something could be a tag, it has to stay as it was.
 */
const COULD_BE_TAG = /<[a-z/!?]/i;

function markupOf(html: string, free: ReadonlySet<string>): Mark[] {
  const marks: Mark[] = [];
  let after = "";
  let words = "";
  let opened: string | undefined;
  for (const token of tokenize(html)) {
    if (token.kind === "text" && !token.isCode && !COULD_BE_TAG.test(token.source)) {
      after = token.text.replace(/\p{DI}/gu, "").trim();
      words ||= after;
      continue;
    }
    const closesLeaf = token.kind === "close" && token.name === opened;
    const passage = "name" in token && ENDS_PASSAGE.test(token.name) ? words : "";
    marks.push({ key: keyOf(token, free), source: token.source, after, closesLeaf, passage });
    if (passage) words = "";
    after = "";
    opened = token.kind === "open" ? token.name : undefined;
  }
  // Plain text has no structure to keep.
  const passage = marks.length > 0 ? words : "";
  return [...marks, { key: "", source: "", after, closesLeaf: false, passage }];
}

function keyOf(token: Token, free: ReadonlySet<string>): string {
  if (token.kind === "close") return token.source.toLowerCase().replace(/\s/g, "");
  if (token.kind !== "open" || COULD_BE_TAG.test(token.source.slice(1))) return token.source;
  const attributes = token.attributes
    .toSorted((a, b) => Number(a.name > b.name) - Number(a.name < b.name))
    .map(({ name, value }) => [name, free.has(name) ? value.trim() !== "" : value]);
  const closed = token.selfClosing && !VOID_ELEMENT.test(token.name);
  return `<${JSON.stringify([token.name, closed, attributes])}`;
}

/** Only the first difference, since everything after a lost tag is out of step. */
function compare(expected: Mark[], actual: Mark[]): string | undefined {
  for (const [index, wanted] of expected.entries()) {
    const found = actual[index];
    if (wanted.key !== found?.key) {
      return `${describe(wanted, found, index)} Keep the input's markup, and change only the words.`;
    }
    const lost =
      (wanted.closesLeaf && !found.after && wanted.after) || (!found.passage && wanted.passage);
    if (lost) return `has no words where the input has ${quote(lost)}.`;
    if (found.passage && !wanted.passage) {
      return `has ${quote(found.passage)} where the input has no words. Remove it.`;
    }
  }
  return undefined;
}

function describe(wanted: Mark, found: Mark | undefined, index: number): string {
  const show = (mark?: Mark): string => (mark?.source ? quote(mark.source) : "no more tags");
  const place = found?.after ? `, after ${quote(found.after.slice(-40))}` : "";
  return `has ${show(found)} where the input has ${show(wanted)} (tag ${index + 1}${place}).`;
}
