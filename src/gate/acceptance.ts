/** The caller's own condition on a result: a JSON Schema, and untrusted. */
import { byteLength, KiB } from "../lib/bytes.ts";
import { isObject, type Json, type JsonObject } from "../lib/json.ts";
import { describeFaults, validateJson } from "../lib/schema.ts";
import { invalidField } from "../protocol/errors.ts";

const MAX_BYTES = 8 * KiB;
const MAX_SUBSCHEMAS = 100;
const MAX_DEPTH = 10;
/** Roughly, comparisons. */
const MAX_COST = 2_000_000;
/** Above this, listing every fault would take more memory than finding them. */
const MAX_COST_OF_ALL_FAULTS = 20_000;

const TYPES = ["null", "boolean", "object", "array", "number", "integer", "string"];

const isString = (value: Json): boolean => typeof value === "string";
const isList = (value: Json, test: (item: Json) => boolean): boolean =>
  Array.isArray(value) && value.every(test);
const isType = (value: Json): boolean => TYPES.some((type) => type === value);

/** The keywords that hold a plain value, with what that value must be. */
const VALUES: [keywords: string, expected: string, test: (value: Json) => boolean][] = [
  ["type", "a JSON type, or a list of them", (value) => isType(value) || isList(value, isType)],
  ["enum", "a list", Array.isArray],
  ["required", "a list of names", (value) => isList(value, isString)],
  ["uniqueItems", "true or false", (value) => typeof value === "boolean"],
  ["minimum maximum exclusiveMinimum exclusiveMaximum", "a number", Number.isFinite],
  ["multipleOf", "a number above 0", (value) => typeof value === "number" && value > 0],
  [
    "minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains",
    "a whole number, 0 or more",
    (value) => Number.isInteger(value) && Number(value) >= 0,
  ],
  [
    "dependentRequired",
    "lists of names, by name",
    (value) => isObject(value) && Object.values(value).every((names) => isList(names, isString)),
  ],
  ["const $schema $comment title description default examples deprecated", "", () => true],
];
const ONE_SCHEMA = "items contains additionalProperties propertyNames not if then else".split(" ");
const SCHEMA_LISTS = "prefixItems allOf anyOf oneOf".split(" ");
const SCHEMA_MAPS = "properties dependentSchemas".split(" ");

function whyRefused(keyword: string): string {
  if (/^(\$(dynamic|recursive)?ref|\$defs|definitions)$/i.test(keyword)) {
    return `${keyword} is refused: write the schema out in place`;
  }
  if (/^(pattern|patternProperties|format)$/.test(keyword)) {
    return `${keyword} is refused: a regular expression's cost cannot be bounded`;
  }
  return "is not a keyword that can be enforced here";
}

/**
 * Takes a condition only if all of it can be enforced at a bounded cost. An unknown keyword is
 * refused, since ignoring a misspelt one would promise a check that never runs.
 */
export function admitAcceptance(condition: Json, field: string): JsonObject {
  if (!isObject(condition)) throw invalidField(field, "expected a JSON Schema object");
  if (byteLength(JSON.stringify(condition)) > MAX_BYTES) {
    throw invalidField(field, `is larger than ${MAX_BYTES / KiB} KiB`);
  }
  let subschemas = 0;
  const visit = (schema: Json, path: string, depth: number): void => {
    if (++subschemas > MAX_SUBSCHEMAS) {
      throw invalidField(field, `has more than ${MAX_SUBSCHEMAS} subschemas`);
    }
    if (depth > MAX_DEPTH) throw invalidField(field, `is nested more than ${MAX_DEPTH} deep`);
    if (typeof schema === "boolean") return;
    if (!isObject(schema)) throw invalidField(path, "expected a JSON Schema");
    for (const [keyword, value] of Object.entries(schema)) {
      const here = `${path}.${keyword}`;
      for (const [name, child] of subschemasOf(keyword, value, here)) {
        visit(child, here + name, depth + 1);
      }
    }
  };
  visit(condition, field, 0);
  return condition;
}

function subschemasOf(keyword: string, value: Json, field: string): [string, Json][] {
  if (ONE_SCHEMA.includes(keyword)) return [["", value]];
  if (SCHEMA_LISTS.includes(keyword)) {
    if (!Array.isArray(value) || value.length === 0) {
      throw invalidField(field, "expected a list of schemas");
    }
    return value.map((child, index) => [`[${index}]`, child]);
  }
  if (SCHEMA_MAPS.includes(keyword)) {
    if (!isObject(value)) throw invalidField(field, "expected schemas by name");
    return Object.entries(value).map(([name, child]) => [`.${name}`, child]);
  }
  const rule = VALUES.find(([keywords]) => keywords.split(" ").includes(keyword));
  if (!rule) throw invalidField(field, whyRefused(keyword));
  if (!rule[2](value)) throw invalidField(field, `expected ${rule[1]}`);
  return [];
}

/** `true` if the output meets the condition, or else what is wrong with it. */
export function meetsAcceptance(condition: JsonObject, output: Json): true | string {
  const size = measure(output);
  const pairwise = JSON.stringify(condition).split('"uniqueItems":true').length - 1;
  const cost = size.nodes * (measure(condition).nodes + pairwise * size.longest);
  if (cost > MAX_COST) return "The result is too large to be checked against this condition.";
  const firstOnly = cost > MAX_COST_OF_ALL_FAULTS;
  const faults = validateJson(condition, output, "output", { firstOnly });
  return faults.length === 0 || describeFaults(faults);
}

/** How many values there are, with long text counting as several, and the longest list. */
function measure(
  value: Json,
  total = { nodes: 0, longest: 1 },
): { nodes: number; longest: number } {
  total.nodes += typeof value === "string" ? 1 + Math.floor(value.length / 100) : 1;
  if (Array.isArray(value)) total.longest = Math.max(total.longest, value.length);
  if (typeof value === "object" && value !== null) {
    for (const member of Object.values(value)) measure(member, total);
  }
  return total;
}
