import memory from "./memory.json" with { type: "json" };

type Copy = { title: string; description: string };

/** Markup, entities, links and whatever has a digit in it, none of which is translated. */
const KEPT = [
  /<(?:script|style)\b.*?(?:<\/(?:script|style)>|$)|<!--.*?(?:-->|$)/,
  /<\/?[a-z](?:"[^"]*"|[^"<>])*>|&#?\w+;|https?:\/\/[^\s<]+|[a-z-]{0,20}\d\w*/,
]
  .map(({ source }) => source)
  .join("|");

/** Replaces the longest known phrase at each point, and lists the runs of words that are left. */
export function fromMemory(
  { title, description, codes }: Copy & { codes: string[] },
  terminology: Record<string, string> = {},
): { copy: Copy; unknown: string[] } {
  const entries = Object.entries({ ...memory.phrases, ...terminology });
  const german = new Map(entries.map(([dutch, text]) => [dutch.trim().toLowerCase(), text]));
  const phrases = [...german.keys(), ...codes].filter(Boolean).sort((a, b) => b.length - a.length);
  const known = String.raw`(?:${phrases.map(RegExp.escape).join("|")})(?![\p{L}\d])`;
  const word = String.raw`(?!${known}|${KEPT})\p{L}[\p{L}']*`;
  const pieces = new RegExp(`(${known})|${KEPT}|(${word}(?: ${word})*)`, "gisu");

  const unknown = new Set<string>();
  const translate = (text: string): string =>
    text.replace(pieces, (piece, phrase?: string, words?: string) => {
      if (words) unknown.add(words);
      const found = phrase && !codes.includes(phrase) && german.get(phrase.toLowerCase());
      if (typeof found !== "string") return piece;
      return /^\p{Lu}/u.test(piece) ? found.replace(/^./, (first) => first.toUpperCase()) : found;
    });
  const copy = { title: translate(title), description: translate(description) };
  return { copy, unknown: [...unknown] };
}
