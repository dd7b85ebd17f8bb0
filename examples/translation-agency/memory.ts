import memory from "./memory.json" with { type: "json" };

type Copy = { title: string; description: string };
type Terms = Record<string, string>;

/** Markup, entities and addresses, none of which is translated. */
const KEPT = [
  /<(?:script|style)\b.*?(?:<\/(?:script|style)>|$)|<!--.*?(?:-->|$)/,
  /<[/!]?[a-z](?:"[^"]*"|'[^']*'|[^"'<>])*>|&#?\w+;/,
  /(?:https?:\/\/|www\.)[^\s<]+|[\w.+-]{1,64}@[\w.-]+/,
]
  .map(({ source }) => source)
  .join("|");
/** Nor is a word with a digit in it, unless it begins a known phrase. */
const NUMERIC = /[a-z-]{0,20}\d\w*/.source;

const keyOf = (dutch: string): string => dutch.trim().replace(/\s+/g, " ").toLowerCase();
const patternOf = (phrase: string): string => phrase.split(" ").map(RegExp.escape).join("\\s+");

/** Replaces the longest known phrase at each point. Runs of other words are `taught`, or listed. */
export function fromMemory(
  { title, description, codes, terminology }: Copy & { codes: string[]; terminology?: Terms },
  taught: Terms = {},
): { copy: Copy; unknown: string[] } {
  const entries = Object.entries({ ...memory.phrases, ...terminology });
  const german = new Map(entries.map(([dutch, text]) => [keyOf(dutch), text]));
  const phrases = [...german.keys(), ...codes].filter(Boolean).sort((a, b) => b.length - a.length);
  const known = String.raw`(?:${phrases.map(patternOf).join("|")})(?![\p{L}\p{M}\d])`;
  const word = String.raw`(?!${KEPT}|${known}|${NUMERIC})\p{L}[\p{L}\p{M}']*`;
  const pieces = new RegExp(`${KEPT}|(${known})|${NUMERIC}|(${word}(?: ${word})*)`, "gisu");

  const unknown = new Set<string>();
  const translate = (text: string): string =>
    text.replace(pieces, (piece, phrase?: string, words?: string) => {
      if (words && Object.hasOwn(taught, words)) return String(taught[words]);
      if (words) unknown.add(words);
      const found = phrase && !codes.includes(phrase) && german.get(keyOf(phrase));
      if (typeof found !== "string") return piece;
      return /^\p{Lu}/u.test(piece) ? found.replace(/^./, (first) => first.toUpperCase()) : found;
    });
  const copy = { title: translate(title), description: translate(description) };
  return { copy, unknown: [...unknown] };
}
