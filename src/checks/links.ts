/** Finds what a reader could follow: links, bare domains and e-mail addresses. */
import { parseUrl } from "../lib/url.ts";
import { readable, tokenizeLoosely } from "./html.ts";
import { normalize, piecesOf, TextBuilder, UNSPACED } from "./text.ts";

export interface Link {
  written: string;
  /** The same for every spelling of one destination. */
  key: string;
  host?: string;
  /** If it was written with a slash at its end: the key with that slash. */
  slashed?: string;
  /** If its end is unclear: the keys that it has if the sentence takes over sooner. */
  shorter?: string[];
}

const LINK_ATTRIBUTE = /^(?:(?:xlink:)?href|src|(?:form)?action|poster|data|cite|background|ping)$/;

/** Any script's punctuation and symbols end a link, but for those that stand inside names. */
const STOP = String.raw`[\s<>"\x60]|(?![\0-\x7f–‐’·・])[\p{P}\p{S}]`;
// Every repeat is bounded or follows a lookbehind, so that a long text costs linear time.
const TAIL = `(?:(?!${STOP})[^|${UNSPACED}])`;
const LETTERS = String.raw`\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Greek}`;
const LABEL = String.raw`[${LETTERS}\d-]`;
const MAILBOX = `(?:${LABEL}|[_.+])`;
const IN_TEXT = new RegExp(
  [
    String.raw`(?<![a-z])(?:[a-z]{2,32}:[/\\]{2}|(?:https?|mailto|tel|sms|javascript):(?=[\w+/\\]))(?:${TAIL}+|(?=[${UNSPACED}]{1,63}\.))`,
    `(?<![a-z])data:[a-z]{1,32}/${TAIL}+`,
    String.raw`(?<![\w/])//${LABEL}{1,63}\.${LABEL}${TAIL}+`,
    String.raw`(?<!${MAILBOX})${MAILBOX}+@(?:${LABEL}+\.)+(?:xn--${LABEL}+|[${LETTERS}]{2,})`,
    String.raw`(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?::\d{1,5}|(?=/))(?:/${TAIL}*)?`,
    String.raw`(?<!${LABEL}\.?)(?<bare>(?:${LABEL}+\.)+(?<ending>xn--[a-z\d]{1,59}|[a-z]{2,24}))(?![a-z\d])(?::\d{1,5})?(?<path>(?:/|[?#](?=\w))${TAIL}*)?`,
  ].join("|"),
  "giu",
);
/** What follows a link with no space between: more of it, or the sentence going on. */
const RUNS_ON = new RegExp(`(?:(?!${STOP})[^を]){1,500}`, "uy");
/** The target of a Markdown link or of `url()` in a style, which may be relative. */
const IN_BRACKETS = /(?:\]|\burl)\(\s?["'<]?((?:[^\s()"'<>]|\([^\s()]{0,256}\)){1,2048})/gi;
/** These would become ASCII, which an address may hold. */
const WIDE_PUNCTUATION = /[，！？（）；｜…‥]|：(?!／)/g;
/** A piece that had to be cut inside a word gives this much of its end to the next. */
const OVERLAP = 256;

export function* linksIn(text: string): Generator<Link> {
  const hidden = new TextBuilder();
  for (const token of tokenizeLoosely(text)) {
    if (token.kind === "other" || (token.kind === "text" && token.isCode)) {
      hidden.add(`\n${token.source}`);
    }
    if (token.kind !== "open") continue;
    // In `<https://example.com>`, the address is the tag's name.
    if (/[:@.]/.test(token.name)) hidden.add(`\n${token.source}`);
    for (const { name, value } of token.attributes) {
      if (LINK_ATTRIBUTE.test(name)) yield* targetOf(value.trim());
      else if (name === "srcset") {
        for (const [target] of value.matchAll(/(?<=^\s?|,\s?)[^\s,]+/g)) yield* targetOf(target);
      } else if (!name.startsWith("xmlns")) hidden.add(`\n${value}`);
    }
  }
  for (const passage of [readable(text), hidden.take()]) {
    let carried = "";
    for (const piece of piecesOf(passage, [/\n/g, /[ 。]/g, /["<>]/g])) {
      yield* linksInProse(carried + piece);
      carried = /[\n 。"<>]$/.test(piece) ? "" : piece.slice(-OVERLAP);
    }
  }
}

function targetOf(written: string): Link[] {
  return /^(?:#|$)/.test(written) ? [] : [parse(written)];
}

function* linksInProse(piece: string): Generator<Link> {
  const targets: string[] = [];
  const visible = piece.replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  const prose = normalize(visible.replace(WIDE_PUNCTUATION, " "), "NFKC")
    // A label, where the scheme would be in lower case.
    .replace(/\bT(?:el|EL):/g, " ")
    .replace(IN_BRACKETS, (_, target: string) => {
      targets.push(target);
      return " ";
    });
  for (const target of targets) yield* targetOf(target);
  for (const line of prose.split("\n")) {
    if (!/[.:]/.test(line)) continue;
    const isTableRow = /^\s*\|/.test(line);
    for (const { 0: start, index, groups } of line.matchAll(IN_TEXT)) {
      const end = index + start.length;
      if (groups?.bare && !isDomain(groups.bare, groups.ending ?? "", groups.path)) continue;
      if (groups?.bare && line[end] === "." && ABBREVIATION.test(start)) continue;
      RUNS_ON.lastIndex = end;
      const rest = RUNS_ON.exec(line)?.[0] ?? "";
      const after = line.slice(end + rest.length, end + rest.length + 100);
      yield mentionOf(start, isTableRow ? rest.replace(/\|.*/, "") : rest, after);
    }
  }
}

/** Those that look like a country's domain, in Polish, Italian, the Nordic languages and others. */
const ABBREVIATION =
  /^(?:m\.(?:in|st)|p\.(?:es|ch|co|za|ss)|[efo]\.kr|[nv]\.ch|[bm]\.(?:sc|ed)|c\.so|n\.ro|[fs]\.to|s\.ra|et\.al|[itz]\.st|(?:sq|cu)\.(?:in|cm|km|yd)|[dm]r\.sc)$/i;

const KOREAN_PARTICLE =
  /(?:에서는?|에는|으로|입니다|이며|까지|부터|[을를이가은는에의로와과도])[.,!?]*$/u;
/** Where the sentence may have taken over: at `|`, a dash, a particle, or an ending after `'`. */
const MAY_END = new RegExp(
  String.raw`[|–]|['’]\p{Ll}{1,6}\P{L}*$|(?<=[a-zA-Z\d])(?![${LETTERS}])\p{L}|(?<![${UNSPACED}])[${UNSPACED}]|(?<!\p{sc=Hira})[にはがでとのへもやかまよ]|${KOREAN_PARTICLE.source}`,
  "gu",
);
const MAX_ENDS = 6;
/** Not `の`, which is as common inside the name of a page. */
const PARTICLE = new RegExp(
  `^(?:[にはがでとへもや]|から|まで|より|${KOREAN_PARTICLE.source})`,
  "u",
);
/** A sentence that goes on like this has put no word against its link. */
const SPACED_WORDS = new RegExp(String.raw`^ \p{Ll}[^${UNSPACED}]*$`, "u");

/**
 * `start` is surely part of the link. `rest` may be too, and is then kept in the key, since
 * `/wiki/東京` and `/wiki/大阪` are two pages. `after` is how the line goes on.
 */
function mentionOf(start: string, rest: string, after: string): Link {
  const isHost = !/^(?:[a-z]+:[/\\]*)?[^/\\?#]+[/\\?#]/i.test(start.replace("://", ":"));
  const isParticle = /[a-z\d]$/i.test(start) && PARTICLE.test(rest);
  // A host does not go on in another script, unless that makes it the name of a user.
  const goesOn = /^[^\w/]*@/.test(rest) || /[/\\]{2}$/.test(start);
  if (!goesOn && (isHost || isParticle || /^\|*$/.test(rest))) return readMention(start, goesOn);
  const endsAtSpace = /^\p{Lo}[^|]*$/u.test(rest) && SPACED_WORDS.test(after);
  return readMention(start + rest, goesOn || endsAtSpace);
}

function readMention(text: string, isWhole: boolean): Link {
  const link = parseMention(trimPunctuation(text));
  if (isWhole) return link;
  const shorter = text
    .matchAll(MAY_END)
    .take(MAX_ENDS)
    .map(({ index }) => parseMention(trimPunctuation(text.slice(0, index))))
    .map(({ key, slashed }) => slashed ?? key);
  return { ...link, shorter: [...shorter] };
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
  const url = parseUrl(/^[/\\]{2}/.test(written) ? `https:${written}` : written);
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
  // A browser takes `%e6` and `%E6` alike.
  const key =
    user +
    host +
    (path + url.search + url.hash).replace(/%[\da-f]{2}/gi, (code) => code.toUpperCase());
  return { written, key, host, ...(written.endsWith("/") && { slashed: `${key}/` }) };
}
