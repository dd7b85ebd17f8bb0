import { isObject } from "../lib/json.ts";
import type { Check } from "../skill/types.ts";
import { type Comparison, type Path, pairsOf, pick, type Selector } from "./fields.ts";
import { TermIndex } from "./term-index.ts";
import { checkFor, quote } from "./verdict.ts";
import { evenHyphens, isInsideWord, lower, tidy, wholeTermsIn, wordsIn } from "./wording.ts";

/** Each term of the input's language, with its translation or with all the forms that will do. */
type Glossary = Readonly<Record<string, string | readonly string[]>>;

export interface FollowsGlossaryOptions<Input, Output> extends Comparison<Input, Output> {
  /** A path to it in the input, a fixed one, or a function that picks it. */
  glossary: Path<Input, Glossary> | Glossary | Selector<Input, Output, Glossary | undefined>;
}

/**
 * Passes if, wherever a field of the input has a term of the glossary, the result's has its
 * translation. That may have other capitals, take an ending or change its last vowel, or end a compound.
 *
 * @example
 * checks: { "uses the shop's terms": followsGlossary({ glossary: "terminology" }) }
 */
export function followsGlossary<Input, Output>(
  options: NoInfer<FollowsGlossaryOptions<Input, Output>>,
): Check<Input, Output> {
  return checkFor(function* (context) {
    const entries = entriesOf(pick(context, options.glossary));
    if (entries.size === 0) return;
    const terms = new TermIndex(entries.keys());
    const translations = new TermIndex(entries.values().flatMap(({ forms }) => forms));
    const stems = new TermIndex(entries.values().flatMap(({ forms }) => forms.map(stemOf)));
    for (const { name, source, result, isInputOnly } of pairsOf(context, options.fields)) {
      if (isInputOnly) continue;
      const used = new Set(wholeTermsIn(wordsIn(source, comparable), terms).map(([term]) => term));
      if (used.size === 0) continue;
      const text = wordsIn(result, comparable);
      const found = translationsIn(text, translations);
      let inflected: Set<string> | undefined;
      for (const key of used) {
        const { term = "", wanted = [], forms = [] } = entries.get(key) ?? {};
        if (forms.length === 0 || forms.some((form) => found.has(form))) continue;
        inflected ??= stemsIn(text, stems);
        if (forms.some((form) => inflected?.has(stemOf(form)))) continue;
        yield `${name} lacks ${wanted.slice(0, 5).map(quote).join(" or ")}. Use it for ${quote(term)}.`;
      }
    }
  });
}

function comparable(text: string): string {
  return lower(evenHyphens(tidy(text)));
}

interface Entry {
  term: string;
  wanted: string[];
  /** As they are searched for. An empty translation asks for nothing. */
  forms: string[];
}

function entriesOf(glossary: unknown): Map<string, Entry> {
  const entries = new Map<string, Entry>();
  if (glossary === undefined || glossary === null) return entries;
  const mistake = 'followsGlossary: expected translations by term, such as { "tas": "Tasche" }.';
  if (!isObject(glossary) || glossary instanceof Map) throw new TypeError(mistake);
  for (const [term, given] of Object.entries(glossary)) {
    const key = comparable(term).trim();
    // "Tas" and "tas" are one term, and either's translation will do.
    const entry = entries.get(key) ?? { term, wanted: [], forms: [] };
    entries.set(key, entry);
    for (const translation of [given].flat()) {
      if (typeof translation !== "string") throw new TypeError(mistake);
      if (translation.trim() === "") continue;
      entry.wanted.push(translation);
      entry.forms.push(comparable(translation).trim());
    }
  }
  return entries;
}

const VOWEL = "[aeiouyąęěůăаеиоуыэюяіїєαεηιουω]";
const LAST_VOWEL = /(?<=\p{L}{4})[aoаяоαηο]$/u;
const OTHER_ENDING = new RegExp(`${VOWEL}\\p{L}{0,2}(?!\\p{L})`, "uy");

/** `сумка` becomes `сумке`, and `borsa` `borse`. Empty if the word has no such ending to lose. */
function stemOf(form: string): string {
  return LAST_VOWEL.test(form) ? form.slice(0, -1) : "";
}

function stemsIn(text: string, index: TermIndex): Set<string> {
  const found = new Set<string>();
  for (const [stem, at] of index.find(text, (at) => !isInsideWord(text, at))) {
    OTHER_ENDING.lastIndex = at + stem.length;
    if (OTHER_ENDING.test(text)) found.add(stem);
  }
  return found;
}

/** An ending's most letters, where a translation is also the end of a compound. */
const ENDING = 2;

function translationsIn(text: string, index: TermIndex): Set<string> {
  const found = new Set<string>();
  for (const [form, at] of index.find(text)) {
    const end = at + form.length;
    const begins = !isInsideWord(text, at);
    const endsWithin = (letters: number): boolean =>
      !isInsideWord(text, end + letters) || (letters > 0 && endsWithin(letters - 1));
    // A short word turns up inside others by chance.
    const isWord =
      form.length > 3
        ? begins || endsWithin(ENDING)
        : begins
          ? endsWithin(ENDING)
          : endsWithin(0) && form.length > 2;
    if (isWord) found.add(form);
  }
  return found;
}
