/** Finds what a reader could follow: links, bare domains and e-mail addresses. */
import { readableText, tokenizeLoosely } from "./html.ts";

export interface Link {
  written: string;
  /** The same for every spelling of one destination. */
  key: string;
  host?: string;
}

const LINK_ATTRIBUTE = /^(?:(?:xlink:)?href|src|(?:form)?action|poster|data|cite|background|ping)$/;

// Every repeat is bounded or follows a lookbehind, so that a long text costs linear time.
const TAIL = String.raw`[^\s<>"\x60“”„«»—\p{sc=Han}\p{sc=Hira}\p{sc=Kana}、。，]`;
const LETTERS = String.raw`\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}`;
const LABEL = String.raw`[${LETTERS}\d-]`;
const MAILBOX = `(?:${LABEL}|[_.+])`;
const IN_TEXT = new RegExp(
  [
    String.raw`(?<![a-z])(?:[a-z]{2,32}:[/\\]{2}|(?:https?|mailto|tel|sms|javascript):(?=[\w+/\\]))${TAIL}+`,
    `(?<![a-z])data:[a-z]{1,32}/${TAIL}+`,
    String.raw`(?<![\w/])//${LABEL}{1,63}\.${LABEL}${TAIL}+`,
    String.raw`(?<!${MAILBOX})${MAILBOX}+@(?:${LABEL}+\.)+(?:xn--${LABEL}+|[${LETTERS}]{2,})`,
    String.raw`(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?::\d{1,5}|(?=/))(?:/${TAIL}*)?`,
    String.raw`(?<!${LABEL}\.?)(?<bare>(?:${LABEL}+\.)+(?<ending>xn--[a-z\d]{1,59}|[a-z]{2,24}))(?![a-z\d])(?::\d{1,5})?(?<path>(?:/|[?#](?=\w))${TAIL}*)?`,
  ].join("|"),
  "giu",
);
/** The target of a Markdown link or of `url()` in a style, which may be relative. */
const IN_BRACKETS = /(?:\]|\burl)\(\s?["'<]?((?:[^\s()"'<>]|\([^\s()]{0,256}\)){1,2048})/gi;

export function linksIn(text: string): Link[] {
  const tokens = tokenizeLoosely(text);
  const passages = [readableText(tokens)];
  const targets: string[] = [];
  for (const token of tokens) {
    if (token.kind === "other" || (token.kind === "text" && token.isCode)) {
      passages.push(token.source);
    }
    if (token.kind !== "open") continue;
    // In `<https://example.com>`, the address is the tag's name.
    if (/[:@.]/.test(token.name)) passages.push(token.source);
    for (const { name, value } of token.attributes) {
      if (LINK_ATTRIBUTE.test(name)) targets.push(value.trim());
      else if (name === "srcset") targets.push(...(value.match(/(?<=^\s?|,\s?)[^\s,]+/g) ?? []));
      else if (!name.startsWith("xmlns")) passages.push(value);
    }
  }
  const prose = passages
    .join("\n")
    .normalize("NFKC")
    .replace(/\p{Default_Ignorable_Code_Point}/gu, "")
    // A label, where the scheme would be in lower case.
    .replace(/\bT(?:el|EL):/g, " ")
    .replace(IN_BRACKETS, (_, target: string) => {
      targets.push(target);
      return " ";
    });
  const mentioned = [...prose.matchAll(IN_TEXT)]
    .filter(
      ({ groups }) => !groups?.bare || isDomain(groups.bare, groups.ending ?? "", groups.path),
    )
    .map(([written]) => parseMention(trimPunctuation(written)));
  return [...targets.filter((target) => !/^(?:#|$)/.test(target)).map(parse), ...mentioned];
}

const COMMON_ENDINGS = new Set(
  `com net org edu gov int info biz app dev xyz top site online shop store club link click live
   tech cloud page blog news website space email pro icu vip win onion example
   agency support finance academy digital solutions`.split(/\s+/),
);
/** Countries' endings that far more often end a file's name, or `Art.nr`. */
const FILE_ENDINGS = new Set(["md", "py", "rs", "sh", "tf", "nr"]);
let regions: Intl.DisplayNames | undefined;

/** Tells `shop.nl` from `Node.js`, `manual.pdf` and a full stop with no space after it. */
function isDomain(name: string, ending: string, path: string | undefined): boolean {
  const lower = ending.toLowerCase();
  if (/^www\.|\.(?:com|xn--\w+)(?:\.|$)/i.test(name)) return true;
  if (ending !== lower && name !== name.toUpperCase()) return false;
  if (COMMON_ENDINGS.has(lower)) return true;
  if (lower.length > 2) return path !== undefined;
  regions ??= new Intl.DisplayNames("en", { type: "region", fallback: "none" });
  const isCountry = regions.of(lower.toUpperCase()) !== undefined;
  return isCountry && (path !== undefined || !FILE_ENDINGS.has(lower));
}

/** Drops the sentence's own punctuation, but keeps the bracket of `/wiki/Tea_(meal)`. */
function trimPunctuation(written: string): string {
  let end = written.length;
  while (".,;:!?'’*_)]}".includes(written[end - 1] ?? " ")) end--;
  const kept = written.slice(0, end);
  return written[end] === ")" && kept.lastIndexOf("(") > kept.lastIndexOf(")") ? `${kept})` : kept;
}

function parseMention(written: string): Link {
  if (/^(?:[a-z]+:|\/\/)/i.test(written)) return parse(written);
  const scheme = /^[^/?#]+@/.test(written) ? "mailto:" : "https://";
  return { ...parse(scheme + written), written };
}

function parse(written: string): Link {
  const url = URL.parse(/^[/\\]{2}/.test(written) ? `https:${written}` : written);
  if (url?.protocol === "mailto:") {
    const address = url.pathname.toLowerCase();
    // One with further recipients or a prepared text is not just an address at a host.
    const host = url.search ? undefined : /^[^@,]+@([^@,]+)$/.exec(address)?.[1];
    return { written, key: address + url.search, ...(host && { host }) };
  }
  if (!url || !/^https?:$/.test(url.protocol)) return { written, key: url?.href ?? `./${written}` };
  const host = url.host.replace(/^www\./, "");
  const user = url.username || url.password ? `${url.username}:${url.password}@` : "";
  const path = url.pathname.replace(/\/$/, "");
  return { written, key: user + host + path + url.search + url.hash, host };
}
