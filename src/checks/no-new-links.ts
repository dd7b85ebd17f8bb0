import { essence } from "../lib/media-type.ts";
import type { TaskFile } from "../skill/context.ts";
import { isStored } from "../skill/files.ts";
import type { Check, CheckContext } from "../skill/types.ts";
import { textsIn } from "./fields.ts";
import { Fingerprints } from "./fingerprints.ts";
import { type Link, linksIn } from "./links.ts";
import { piecesOf } from "./text.ts";
import { textsOf } from "./text-files.ts";
import { checkFor, quote } from "./verdict.ts";

export interface NoNewLinksOptions {
  /** Domains, with their subdomains, and e-mail addresses that the result may always name. */
  allow?: readonly string[];
}

/**
 * Passes if every link, domain and e-mail address in the result and its text attachments came
 * from the partner: in the input, the brief, an answer or a text file.
 *
 * @example
 * checks: { "no new links": noNewLinks({ allow: ["example.com"] }) }
 */
export function noNewLinks<Input, Output>(options: NoNewLinksOptions = {}): Check<Input, Output> {
  const allowed = (options.allow ?? []).map(readAllowance);
  const isAllowed = ({ key, host }: Link): boolean =>
    allowed.some((entry) => entry === key || entry === host || host?.endsWith(`.${entry}`));

  return checkFor(async function* (context) {
    let known: Fingerprints | undefined;
    async function* judge(name: string, links: Iterable<Link>): AsyncGenerator<string> {
      for (const link of links) {
        if (isAllowed(link)) continue;
        known ??= await knownIn(context);
        if (isKnown(link, known)) continue;
        yield `${name} has ${quote(link.written)}, which the request does not. ` +
          "Remove it, or copy the request's address exactly.";
      }
    }
    for (const [name, text] of textsIn(context.output, "result")) {
      if (MAY_HOLD_LINK.test(text)) yield* judge(name, linksIn(text));
    }
    for (const file of context.attachments) {
      const name = `The attachment ${quote(file.filename)}`;
      // A file at somebody else's URL is a link itself, and is not fetched.
      if (file.url && !isStored(file)) yield* judge(name, linksIn(file.url));
      else for await (const text of textsOf(file)) yield* judge(name, linksInFile(file, text));
    }
  });
}

const MAY_HOLD_LINK = /[^\w ,-]/;
/** Marks an address that the request has only if the words after it are no part of it. */
const SHORTENED = "\0";

async function knownIn({ input, text, answers, files }: CheckContext): Promise<Fingerprints> {
  const known = new Fingerprints();
  const learn = (links: Iterable<Link>): void => {
    for (const { key, host, shorter, slashed } of links) {
      // Naming the site of a known link leads nowhere new.
      for (const address of [key, host, slashed]) if (address) known.add(address);
      for (const address of shorter ?? []) known.add(SHORTENED + address);
    }
  };
  for (const [, content] of textsIn([input, text, answers], "")) {
    if (MAY_HOLD_LINK.test(content)) learn(linksIn(content));
  }
  for (const file of files) {
    if (file.url) learn(linksIn(file.url));
    for await (const content of textsOf(file)) learn(linksInFile(file, content));
  }
  return known;
}

/** Where a link's end is unclear, the other side has to show it clearly. */
function isKnown({ key, slashed, shorter = [] }: Link, known: Fingerprints): boolean {
  return (
    [key, ...shorter].some((address) => known.has(address)) ||
    [key, slashed].some((address) => address && known.has(SHORTENED + address))
  );
}

function readAllowance(entry: string): string {
  if (/^[^\s@/]+@[^\s@/]+$/.test(entry)) return entry.toLowerCase();
  const url = /[/*]/.test(entry) ? null : URL.parse(`https://${entry}`);
  const host = url?.host.replace(/^www\./, "");
  if (host) return host;
  throw new TypeError(
    `noNewLinks: allow takes domains and e-mail addresses, such as "example.com", not "${entry}".`,
  );
}

/** Takes away a table's separators, which would run on from a link. */
function* linksInFile({ mediaType }: TaskFile, text: string): Generator<Link> {
  if (essence(mediaType) !== "text/csv") return yield* linksIn(text);
  for (const rows of piecesOf(text, [/\n/g, /[,;]/g])) {
    yield* linksIn(rows.replace(/("[^"]*")|[,;]/g, "$1 "));
  }
}
