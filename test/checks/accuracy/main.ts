/**
 * Measures the ready-made checks on public data. See docs/checks.md for where to get it.
 *
 *   npm run accuracy -- FOLDER [--tuning] [--show ROW]
 *
 * Without `--tuning` it reports the half that no change to the checks may be tried on. `--show`
 * prints the wrong verdicts of the rows whose names hold that text, and needs `--tuning`.
 */
import { parseArgs } from "node:util";
import * as checks from "../../../src/checks/index.ts";
import type { Check } from "../../../src/skill/types.ts";
import { judge } from "../judge.ts";
import { type Damaged, readDemetr, readMqm, type Translation } from "./data.ts";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { tuning: { type: "boolean" }, show: { type: "string" } },
});
const [folder] = positionals;
if (!folder || (values.show && !values.tuning)) {
  console.error("Usage: npm run accuracy -- FOLDER [--tuning [--show ROW]]");
  process.exit(2);
}
const [demetr, mqm] = [await readDemetr(folder), await readMqm(folder)];
if (demetr.size === 0 && mqm.length === 0) {
  console.error(`${folder} holds neither DEMETR's JSON files nor MQM's TSV files.`);
  process.exit(1);
}

type ChecksFor = (pair: Translation) => Check[];

const numbers: ChecksFor = ({ from, to }) => [
  checks.sameNumbers({ locales: { input: from, output: to } }),
];
const html: ChecksFor = () => [checks.sameHtml()];
const links: ChecksFor = () => [checks.noNewLinks()];
const translated: ChecksFor = () => [checks.translated()];
const all: ChecksFor = (pair) =>
  [numbers, html, links, translated].flatMap((checksFor) => checksFor(pair));
const quotes: ChecksFor = () => [checks.quotesSource({ quotes: ({ output }) => output })];

/** The names that the translator left as they were, which is what a partner would list. */
function namesIn({ source, reference }: Damaged): string[] {
  const capitalised = (text: string): string[] => text.match(/(?<!\p{L})\p{Lu}\p{L}{2,}/gu) ?? [];
  return capitalised(source).filter((name) => capitalised(reference).includes(name));
}
const terms: ChecksFor = (pair) => [checks.keepsTerms({ terms: namesIn(pair as Damaged) })];
const glossary: ChecksFor = (pair) => [
  checks.followsGlossary({
    glossary: Object.fromEntries(namesIn(pair as Damaged).map((name) => [name, name])),
  }),
];

const damaged = (name: RegExp): Damaged[] =>
  [...demetr]
    .filter(([set]) => name.test(set))
    .flatMap(([, rows]) => rows.filter((row) => row.damaged !== undefined));
const asDamaged = (row: Damaged): Damaged => ({ ...row, result: row.damaged ?? "" });
const asQuoted = (row: Damaged): Damaged => ({ ...asDamaged(row), source: row.result });
const hasDigit = ({ source, result }: Translation): boolean => /\p{Nd}/u.test(source + result);
const digitsOf = (text = ""): string => String(text.match(/\d+/g)?.sort());

const sentences = demetr.get("critical_id10_numbers_replaced") ?? [];
const byPeople = sentences.map((row) => ({ ...row, result: row.reference }));
const changedDigits = damaged(/numbers_replaced/).filter(
  (row) => digitsOf(row.result) !== digitsOf(row.damaged),
);
const named = sentences.filter((row) => namesIn(row).length > 0);
const lostName = damaged(/ne_replaced|ne_removed/).filter((row) =>
  namesIn(row).some((name) => row.result.includes(name) && !row.damaged?.includes(name)),
);
const faultless = mqm.filter(({ worst }) => worst === "none");
const major = mqm.filter(({ worst }) => worst === "major");

/** Each row: a check, whether it should refuse, the translations, and what those are. */
const ROWS: [string, ChecksFor, "right" | "wrong", Translation[], string][] = [
  ["sameNumbers", numbers, "right", byPeople.filter(hasDigit), "DEMETR, by people, with a digit"],
  ["sameNumbers", numbers, "right", faultless.filter(hasDigit), "MQM, no error, with a digit"],
  [
    "sameNumbers",
    numbers,
    "right",
    [...byPeople, ...faultless].filter((pair) => !hasDigit(pair)),
    "both, with no digit",
  ],
  ["sameNumbers", numbers, "wrong", changedDigits.map(asDamaged), "DEMETR, digits changed"],
  [
    "sameNumbers",
    numbers,
    "wrong",
    damaged(/numbers_replaced/).map(asDamaged),
    "DEMETR, any number changed",
  ],
  ["sameHtml", html, "right", [...byPeople, ...faultless], "both"],
  ["sameHtml", html, "wrong", sentences.map((row) => ({ ...row, result: "" })), "DEMETR, emptied"],
  ["noNewLinks", links, "right", [...byPeople, ...faultless], "both"],
  ["translated", translated, "right", [...byPeople, ...faultless], "both"],
  [
    "translated",
    translated,
    "wrong",
    sentences.map((row) => ({ ...row, result: row.source })),
    "DEMETR, the source itself",
  ],
  ["translated", translated, "wrong", damaged(/codemix/).map(asDamaged), "DEMETR, one word left"],
  ["keepsTerms", terms, "right", named, "DEMETR, by machines, with a name"],
  ["keepsTerms", terms, "wrong", lostName.map(asDamaged), "DEMETR, a name lost"],
  ["followsGlossary", glossary, "right", named, "DEMETR, by machines, with a name"],
  ["followsGlossary", glossary, "wrong", lostName.map(asDamaged), "DEMETR, a name lost"],
  [
    "quotesSource",
    quotes,
    "right",
    damaged(/_lower|punc_removed/).map(asQuoted),
    "DEMETR, other capitals or no last stop",
  ],
  ["quotesSource", quotes, "wrong", damaged(/^critical/).map(asQuoted), "DEMETR, critical damage"],
  ["the four that need no list", all, "right", faultless, "MQM, no error"],
  ["the four that need no list", all, "wrong", major, "MQM, a major error"],
];

async function refusalOf(checksFor: ChecksFor, pair: Translation): Promise<string | undefined> {
  for (const check of checksFor(pair)) {
    const verdict = await judge(check, pair.source, pair.result);
    if (verdict !== true) return String(verdict);
  }
  return undefined;
}

console.log("| Check | Translations | Of | False alarms | Caught |\n|---|---|--:|--:|--:|");
for (const [name, checksFor, truth, translations, what] of ROWS) {
  const pairs = translations.filter(({ half }) => half === (values.tuning ? "tuning" : "held-out"));
  if (pairs.length === 0) continue;
  let refused = 0;
  for (const pair of pairs) {
    const refusal = await refusalOf(checksFor, pair);
    if (refusal) refused++;
    const isMistake = Boolean(refusal) === (truth === "right");
    if (isMistake && values.show && `${name} ${what}`.includes(values.show)) {
      console.log(`  ${pair.source}\n  ${pair.result}\n  ${refusal ?? "Passed."}\n`);
    }
  }
  const share = `${((100 * refused) / pairs.length).toFixed(1)}% (${refused})`;
  console.log(
    `| ${name} | ${what} | ${pairs.length} | ${truth === "right" ? `${share} |` : `| ${share}`} |`,
  );
}
