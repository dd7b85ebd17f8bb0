/** What a change of contract would refuse that is taken today. It errs towards saying so. */
import { isDeepStrictEqual } from "node:util";
import type { Contract } from "../card/contract.ts";
import { isObject, type Json, type JsonObject } from "../lib/json.ts";
import { covers } from "../lib/media-type.ts";
import { targetOf } from "../lib/schema-refs.ts";

/** Both lists hold one skill's contracts, a version each, newest first. */
export function refusalsBetween(live: Contract[], next: Contract[]): string[] {
  const [current] = next;
  if (!current) return ["is gone, so its callers will be refused"];
  const types = (live[0]?.accepts ?? []).filter((type) => !covers(current.accepts, type));
  return [
    ...types.map((type) => `no longer takes files of type ${type}`),
    ...live.flatMap(({ version, input }) => {
      const tries = next.map((one) => narrowings(input, one.input));
      const pinned = tries[next.findIndex((one) => one.version === version)];
      if (pinned?.length === 0) return [];
      const keep = `older[${version}]`;
      if (tries.some(({ length }) => length === 0)) {
        return [`will refuse callers that pin version ${version}. Keep its input as ${keep}`];
      }
      const advice = version === current.version ? "Raise `version`, and keep" : "Keep";
      const reasons = (pinned ?? tries[0] ?? []).slice(0, 5).join("; ");
      return [
        `will refuse input of version ${version}: ${reasons}. ${advice} that input as ${keep}`,
      ];
    }),
  ];
}

/** How the second JSON Schema takes less than the first. Without one, anything is taken. */
export function narrowings(before: Json | undefined, after: Json | undefined): string[] {
  const underWay: [Json, Json][] = [];

  function compare(was: Json | undefined, is: Json | undefined, path: string): string[] {
    const [old, now] = [resolve(was, before), resolve(is, after)];
    if (old === false) return [];
    if (now === false) return [`${path} is no longer taken`];
    // A recursive schema comes back to a pair that is being compared.
    if (underWay.some(([a, b]) => a === old && b === now)) return [];
    underWay.push([old, now]);
    const found = new Set(compareObjects(old, now, path));
    underWay.pop();
    return [...found];
  }

  function compareObjects(old: JsonObject, now: JsonObject, path: string): string[] {
    const olds = choicesOf(old);
    if (olds) return olds.flatMap((choice) => compare(choice, now, path));
    if (Array.isArray(now.allOf)) {
      const { allOf, ...rest } = now;
      return [rest, ...allOf].flatMap((part) => compare(old, part, path));
    }
    if (Array.isArray(old.allOf)) {
      const { allOf, ...rest } = old;
      return fewest([rest, ...allOf].map((part) => compare(part, now, path)));
    }
    const nows = choicesOf(now);
    if (nows) return fewest(nows.map((choice) => compare(old, choice, path)));

    const isWidened = old.type === "integer" && now.type === "number";
    if (now.type !== undefined && now.type !== old.type && !isWidened) {
      return [old.type ? `${path} can no longer be ${old.type}` : `${path} must be ${now.type}`];
    }
    return [
      ...lostValues(old, now, path),
      ...tightened(old, now).map((keyword) => `${path} has a stricter ${keyword}`),
      ...compareMembers(old, now, path),
      ...(now.items === undefined ? [] : compare(old.items, now.items, `${path}[]`)),
    ];
  }

  function compareMembers(old: JsonObject, now: JsonObject, path: string): string[] {
    const [had, has] = [membersOf(old), membersOf(now)];
    const required = listOf(now.required).filter((name) => !listOf(old.required).includes(name));
    // Nobody sends a field that was never described, unless any field was welcome.
    const added = isObject(old.additionalProperties) ? has.keys() : [];
    return [
      ...required.map((name) => `${path}.${name} is now required`),
      ...[...new Set([...had.keys(), ...added])].flatMap((name) =>
        compare(
          had.get(name) ?? old.additionalProperties,
          has.get(name) ?? now.additionalProperties,
          `${path}.${name}`,
        ),
      ),
      ...(now.additionalProperties === undefined
        ? []
        : compare(old.additionalProperties, now.additionalProperties, `${path}.*`)),
    ];
  }

  return isDeepStrictEqual(before, after) ? [] : compare(before, after, "input");
}

const ANYTHING: JsonObject = {};

function resolve(schema: Json | undefined, root: Json | undefined): JsonObject | false {
  if (!isObject(schema)) return schema !== false && ANYTHING;
  if (typeof schema.$ref !== "string" || !schema.$ref.startsWith("#")) return schema;
  const target = isObject(root) && targetOf(root, schema.$ref);
  return isObject(target) ? target : schema;
}

/** The alternatives of a union, each with what they share. */
function choicesOf({ anyOf, oneOf, ...shared }: JsonObject): Json[] | undefined {
  const choices = anyOf ?? oneOf;
  if (Array.isArray(choices)) {
    return choices.map((choice) => (isObject(choice) ? { ...shared, ...choice } : choice));
  }
  if (Array.isArray(shared.type)) return shared.type.map((type) => ({ ...shared, type }));
  const { enum: values, ...rest } = shared;
  return Array.isArray(values) ? values.map((value) => ({ ...rest, const: value })) : undefined;
}

function lostValues(old: JsonObject, now: JsonObject, path: string): string[] {
  if (now.const === undefined || isDeepStrictEqual(old.const, now.const)) return [];
  return old.const === undefined
    ? [`${path} now takes only listed values`]
    : [`${path} can no longer be ${JSON.stringify(old.const)}`];
}

const LOWER = ["minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties"];
const UPPER = ["maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties"];
/** Any change to one of these may refuse something. */
const OPAQUE = [
  ...["pattern", "format", "multipleOf", "uniqueItems", "prefixItems", "contains", "not"],
  ...["if", "then", "else", "propertyNames", "patternProperties", "dependentRequired", "$ref"],
];

function tightened(old: JsonObject, now: JsonObject): string[] {
  return Object.keys(now).filter((keyword) => {
    if (LOWER.includes(keyword)) return Number(now[keyword]) > Number(old[keyword] ?? -Infinity);
    if (UPPER.includes(keyword)) return Number(now[keyword]) < Number(old[keyword] ?? Infinity);
    return OPAQUE.includes(keyword) && !isDeepStrictEqual(old[keyword], now[keyword]);
  });
}

function fewest(tries: string[][]): string[] {
  return tries.toSorted((a, b) => a.length - b.length)[0] ?? [];
}

function membersOf({ properties }: JsonObject): Map<string, Json> {
  return new Map(isObject(properties) ? Object.entries(properties) : []);
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}
