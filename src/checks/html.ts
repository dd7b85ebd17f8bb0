/**
 * HTML as it was written. A parser would supply missing end tags and drop stray ones, which are
 * the very faults to be found, so this stops at tokens.
 */
import { Tokenizer } from "htmlparser2";

export interface Attribute {
  name: string;
  value: string;
}

/** `source` is the token as written. `other` is a comment, a declaration or an unfinished tag. */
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

export function tokenize(html: string): Token[] {
  const tokens: Token[] = [];
  let position = 0;
  let tag = "";
  let attributes: Attribute[] = [];
  let attribute: Attribute = { name: "", value: "" };

  const takeUpTo = (end: number): string => {
    const source = html.slice(position, end);
    position = end;
    return source;
  };
  const addText = (text: string, end: number): void => {
    const source = takeUpTo(end);
    const last = tokens.at(-1);
    if (last?.kind === "text") {
      last.text += text;
      last.source += source;
    } else {
      const isCode = last?.kind === "open" && (last.name === "script" || last.name === "style");
      tokens.push({ kind: "text", text, source, isCode });
    }
  };
  const addOpen = (end: number, selfClosing: boolean): void => {
    tokens.push({ kind: "open", name: tag, attributes, selfClosing, source: takeUpTo(end + 1) });
  };
  const addOther = (_start: number, end: number): void => {
    tokens.push({ kind: "other", source: takeUpTo(end + 1) });
  };

  const tokenizer = new Tokenizer(
    {},
    {
      ontext(start, end) {
        // At an unfinished tag, the tokenizer reports text from -1.
        if (start >= position) addText(html.slice(start, end), end);
      },
      ontextentity: (codePoint, end) => addText(String.fromCodePoint(codePoint), end),
      onopentagname(start, end) {
        tag = html.slice(start, end).toLowerCase();
        attributes = [];
      },
      onattribname(start, end) {
        attribute = { name: html.slice(start, end).toLowerCase(), value: "" };
      },
      onattribdata(start, end) {
        attribute.value += html.slice(start, end);
      },
      onattribentity(codePoint) {
        attribute.value += String.fromCodePoint(codePoint);
      },
      onattribend: () => attributes.push(attribute),
      onopentagend: (end) => addOpen(end, false),
      onselfclosingtag: (end) => addOpen(end, true),
      onclosetag(start, end) {
        const bracket = html.indexOf(">", end);
        if (bracket === -1) return;
        const name = html.slice(start, end).toLowerCase();
        tokens.push({ kind: "close", name, source: takeUpTo(bracket + 1) });
      },
      oncomment: addOther,
      oncdata: addOther,
      ondeclaration: addOther,
      onprocessinginstruction: addOther,
      onend() {
        // A browser would finish this tag with whatever follows it on the page.
        if (position < html.length) addOther(position, html.length);
      },
    },
  );
  tokenizer.write(html);
  tokenizer.end();
  return tokens;
}

const SIGNS_OF_HTML = /<\/[a-z]|<!--|<(?:br|hr|img|input)\b|<[a-z][a-z\d]*[\s/]+[a-z-]+\s?=/i;

/** Tokens of a string that may be plain text, where `a<b` and `?x&copy=1` mean what they say. */
export function tokenizeLoosely(text: string): Token[] {
  if (SIGNS_OF_HTML.test(text)) return tokenize(text);
  if (!/&#?\w{1,32};/.test(text)) return [{ kind: "text", text, source: text, isCode: false }];
  return tokenize(text.replace(/&(?!#?\w{1,32};)/g, "&amp;").replaceAll("<", "&lt;"));
}

/** What a person reads in a string that may or may not be HTML. */
export function readable(text: string): string {
  return readableText(tokenizeLoosely(text));
}

/** Tags that can stand inside a word without breaking it. */
const INSIDE_WORDS = /^(?:a|abbr|b|code|em|i|mark|s|small|strong|u|wbr)$/;

/** What a person reads: no tags, comments or code, and entities decoded. */
export function readableText(tokens: readonly Token[]): string {
  const labels: string[] = [];
  const pieces = tokens.map((token) => {
    if (token.kind === "text") return token.isCode ? "" : token.text;
    if (token.kind === "other") return "";
    for (const { name, value } of token.kind === "open" ? token.attributes : []) {
      if (WORDED_ATTRIBUTES.includes(name)) labels.push(value);
    }
    return INSIDE_WORDS.test(token.name) ? "" : "\n";
  });
  return [pieces.join(""), ...labels].join("\n");
}
