import { covers, essence, isJsonType } from "../lib/media-type.ts";
import type { TaskFile } from "../skill/context.ts";
import type { Check } from "../skill/types.ts";
import { parseJson, textsIn } from "./fields.ts";
import { type Link, linksIn } from "./links.ts";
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
    allowed.some((entry) => entry === key || `.${host}`.endsWith(`.${entry}`));

  return checkFor(async ({ input, text, answers, files, output, attachments }) => {
    const found = [...textsIn(output, "result"), ...(await textsOf(attachments))].flatMap(
      ([name, content]) => linksIn(content).map((link) => ({ name, link })),
    );
    if (found.length === 0) return [];
    const given = [...textsIn([input, text, answers], ""), ...(await textsOf(files))];
    // Naming the site of a known link leads nowhere new.
    const known = new Set(
      given.flatMap(([, content]) => linksIn(content)).flatMap(({ key, host }) => [key, host]),
    );
    return found
      .filter(({ link }) => !known.has(link.key) && !isAllowed(link))
      .map(
        ({ name, link }) =>
          `${name} has ${quote(link.written)}, which the request does not. ` +
          "Remove it, or copy the request's address exactly.",
      );
  });
}

function readAllowance(entry: string): string {
  if (/^[^\s@/]+@[^\s@/]+$/.test(entry)) return entry.toLowerCase();
  const url = /[/*]/.test(entry) ? null : URL.parse(`https://${entry}`);
  if (url) return url.host.replace(/^www\./, "");
  throw new TypeError(
    `noNewLinks: allow takes domains and e-mail addresses, such as "example.com", not "${entry}".`,
  );
}

/** A file given by URL is a link itself, and is not fetched. */
async function textsOf(files: readonly TaskFile[]): Promise<[name: string, text: string][]> {
  const texts: [string, string][] = [];
  for (const file of files) {
    const type = essence(file.mediaType);
    const name = `The attachment ${quote(file.filename)}`;
    if (file.url) texts.push([name, file.url]);
    else if (covers(["text/*"], type) || isJsonType(type) || /[/+]xml$/.test(type)) {
      texts.push([name, unpack(new TextDecoder().decode(await file.bytes()), type)]);
    }
  }
  return texts;
}

/** Takes away the format's own separators and escapes, which would run on from a link. */
function unpack(content: string, type: string): string {
  if (type === "text/csv") return content.replace(/("[^"]*")|[,;]/g, "$1 ");
  const json = isJsonType(type) && parseJson(content);
  return json ? Array.from(textsIn(json, ""), ([, text]) => text).join("\n") : content;
}
