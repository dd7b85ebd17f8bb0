/**
 * HTML as it was written. A parser would supply missing end tags and drop stray ones, which are
 * the very faults to be found, so this stops at tokens.
 */
import { Tokenizer } from "htmlparser2";
import { mapText, TextBuilder } from "./text.ts";

export interface Attribute {
  name: string;
  value: string;
}

/**
 * `source` is the token as written. `other` is a comment, a declaration, an unfinished tag, or a
 * tag with more attributes than any page needs.
 */
export type Token = { source: string } & (
  | { kind: "open"; name: string; attributes: Attribute[]; selfClosing: boolean }
  | { kind: "close"; name: string }
  | { kind: "text"; text: string; isCode: boolean }
  | { kind: "other" }
);

/** The attributes whose values are words for people. */
export const WORDED_ATTRIBUTES: readonly string[] = [
  "alt",
  "title",
  "placeholder",
  "label",
  "aria-label",
  "aria-description",
];

export const VOID_ELEMENT = /^(?:area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr)$/;

const MAX_ATTRIBUTES = 10_000;
/** How much is read before the tokens so far are handed on. */
const STRIDE = 16_384;

/** All the tokens at once. For a long text, use `tokensOf`. */
export function tokenize(html: string): Token[] {
  return [...tokensOf(html)];
}

export function* tokensOf(html: string): Generator<Token> {
  const ready: Token[] = [];
  const [text, value] = [new TextBuilder(), new TextBuilder()];
  /** Where the last token ended, and where the text since then does. */
  let [position, textEnd] = [0, 0];
  let isCode = false;
  let [tag, attribute] = ["", ""];
  let attributes: Attribute[] = [];

  const takeUpTo = (end: number): string => {
    const source = html.slice(position, end);
    position = textEnd = end;
    return source;
  };
  const addText = (part: string, end: number): void => {
    text.add(part);
    textEnd = end;
  };
  const endText = (): void => {
    if (textEnd === position) return;
    ready.push({ kind: "text", text: text.take(), source: takeUpTo(textEnd), isCode });
  };
  const addOther = (_start: number, end: number): void => {
    endText();
    ready.push({ kind: "other", source: takeUpTo(end + 1) });
    isCode = false;
  };
  const addOpen = (end: number, selfClosing: boolean): void => {
    if (attributes.length > MAX_ATTRIBUTES) addOther(position, end);
    else {
      endText();
      ready.push({ kind: "open", name: tag, attributes, selfClosing, source: takeUpTo(end + 1) });
    }
    isCode = tag === "script" || tag === "style";
  };

  const tokenizer = new Tokenizer(
    {},
    {
      ontext(start, end) {
        // At an unfinished tag, the tokenizer reports text from -1.
        if (start >= textEnd) addText(html.slice(start, end), end);
      },
      ontextentity: (codePoint, end) => addText(String.fromCodePoint(codePoint), end),
      onopentagname(start, end) {
        tag = html.slice(start, end).toLowerCase();
        attributes = [];
      },
      onattribname(start, end) {
        attribute = html.slice(start, end).toLowerCase();
      },
      onattribdata: (start, end) => value.add(html.slice(start, end)),
      onattribentity: (codePoint) => value.add(String.fromCodePoint(codePoint)),
      onattribend() {
        const read = { name: attribute, value: value.take() };
        if (attributes.length <= MAX_ATTRIBUTES) attributes.push(read);
      },
      onopentagend: (end) => addOpen(end, false),
      onselfclosingtag: (end) => addOpen(end, true),
      onclosetag(start, end) {
        const bracket = html.indexOf(">", end);
        if (bracket === -1) return;
        endText();
        const name = html.slice(start, end).toLowerCase();
        ready.push({ kind: "close", name, source: takeUpTo(bracket + 1) });
        isCode = false;
      },
      oncomment: addOther,
      oncdata: addOther,
      ondeclaration: addOther,
      onprocessinginstruction: addOther,
      onend() {
        endText();
        // A browser would finish this tag with whatever follows it on the page.
        if (position < html.length) addOther(position, html.length);
      },
    },
  );
  for (let at = 0; at < html.length; at += STRIDE) {
    tokenizer.write(html.slice(at, at + STRIDE));
    yield* ready.splice(0);
  }
  tokenizer.end();
  yield* ready;
}

const SIGNS_OF_HTML = /<\/[a-z]|<!--|<(?:br|hr|img|input)\b|<[a-z][a-z\d]*[\s/]+[a-z-]+\s?=/i;
const ENTITY = /&#?\w{1,32};/;

/** Tokens of a string that may be plain text, where `a<b` and `?x&copy=1` mean what they say. */
export function tokenizeLoosely(source: string): Iterable<Token> {
  if (SIGNS_OF_HTML.test(source)) return tokensOf(source);
  const text = ENTITY.test(source) ? mapText(source, decodeEntities) : source;
  return [{ kind: "text", text, source, isCode: false }];
}

function decodeEntities(text: string): string {
  const escaped = text.replace(/&(?!#?\w{1,32};)/g, "&amp;").replaceAll("<", "&lt;");
  const [token] = tokenize(escaped);
  return token?.kind === "text" ? token.text : text;
}

/** How many entities a text still holds. In text that has been decoded, a reader sees each one. */
export function countEntities(text: string): number {
  let count = 0;
  for (const [entity] of text.includes("&") ? text.matchAll(new RegExp(ENTITY, "g")) : []) {
    if (entity === "&amp;" || decodeEntities(entity).length <= 2) count++;
  }
  return count;
}

/** What a person reads in a string that may or may not be HTML. */
export function readable(text: string): string {
  return /[<&]/.test(text) ? readableText(tokenizeLoosely(text)) : text;
}

/** Tags that can stand inside a word without breaking it. */
const INSIDE_WORDS = /^(?:a|abbr|b|code|em|i|mark|s|small|strong|u|wbr)$/;

/** What a person reads: no tags, comments or code, and entities decoded. */
export function readableText(tokens: Iterable<Token>): string {
  const [text, labels] = [new TextBuilder(), new TextBuilder()];
  for (const token of tokens) {
    if (token.kind === "other") continue;
    if (token.kind === "text") {
      if (!token.isCode) text.add(token.text);
      continue;
    }
    if (!INSIDE_WORDS.test(token.name)) text.add("\n");
    for (const { name, value } of token.kind === "open" ? token.attributes : []) {
      if (WORDED_ATTRIBUTES.includes(name)) labels.add(`\n${value}`);
    }
  }
  return text.take() + labels.take();
}
