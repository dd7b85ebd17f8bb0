/** A first input for a skill, made only of what its card and contract say. */
import { isObject, type Json, type JsonObject } from "../lib/json.ts";
import { targetOf } from "../lib/schema-refs.ts";

const FORMATS: Record<string, string> = {
  email: "ada@example.com",
  uri: "https://example.com/",
  hostname: "example.com",
  uuid: "3f2b8c1e-7a4d-4e6f-9b0a-5c8d2e1f4a67",
  date: "2030-01-15",
  time: "09:30:00",
  "date-time": "2030-01-15T09:30:00Z",
  duration: "P1D",
  ipv4: "192.0.2.1",
  ipv6: "2001:db8::1",
};

/** A schema that refers to itself has no smallest value beyond this. */
const MAX_DEPTH = 12;
const MAX_LENGTH = 1000;
/** Lists in lists multiply. Values after this many are not looked into. */
const MAX_VALUES = 10_000;

/** The smallest value in the shape of a JSON Schema. A refinement in code may still refuse it. */
export function sampleOf(root: JsonObject): Json {
  let count = 0;
  const sample = (schema: Json | undefined, depth: number): Json => {
    if (!isObject(schema) || depth > MAX_DEPTH || ++count > MAX_VALUES) return "Hello";
    const inner = (member: Json | undefined): Json => sample(member, depth + 1);
    const [stated] = [
      listOf(schema.examples)[0],
      schema.const,
      schema.default,
      listOf(schema.enum)[0],
    ].filter((value) => value !== undefined);
    if (stated !== undefined) return stated;
    if (typeof schema.$ref === "string") return inner(targetOf(root, schema.$ref));
    const [choice] = listOf(schema.anyOf ?? schema.oneOf);
    if (choice) return inner(choice);

    switch (listOf(schema.type)[0]) {
      case "object": {
        const properties = isObject(schema.properties) ? schema.properties : {};
        const required = listOf(schema.required).map(String);
        return Object.fromEntries(
          required.map((name) => [name, inner(properties[name] ?? schema.additionalProperties)]),
        );
      }
      case "array": {
        if (schema.prefixItems) return listOf(schema.prefixItems).map(inner);
        // An empty list would seldom be worth a task.
        const wanted = schema.minItems ?? (depth < 2 && schema.maxItems !== 0 ? 1 : 0);
        return Array.from({ length: Math.min(Number(wanted), MAX_LENGTH) }, () =>
          inner(schema.items),
        );
      }
      case "integer":
      case "number":
        return numberIn(schema);
      case "boolean":
        return true;
      case "null":
        return null;
      case undefined:
        return schema.allOf ? Object.assign({}, ...listOf(schema.allOf).map(inner)) : "Hello";
      default:
        return textIn(schema);
    }
  };
  return sample(root, 0);
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : value === undefined ? [] : [value];
}

function numberIn(schema: JsonObject): number {
  const { minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf } = schema;
  const low = Number(exclusiveMinimum ?? minimum ?? -Infinity);
  const high = Number(exclusiveMaximum ?? maximum ?? Infinity);
  const step = Number(multipleOf ?? 1);
  const near = Math.round(Math.min(Math.max(1, low), high) / step) * step;
  const fits = (value: number): boolean =>
    value >= low && value <= high && value !== exclusiveMinimum && value !== exclusiveMaximum;
  return [near, near + step, near - step].find(fits) ?? (low + high) / 2;
}

function textIn({ format, pattern, minLength = 0, maxLength = Infinity }: JsonObject): string {
  if (Object.hasOwn(FORMATS, String(format))) return FORMATS[String(format)] ?? "";
  const length = Math.min(Number(minLength), MAX_LENGTH);
  const text = typeof pattern === "string" ? matching(pattern) : "Hello";
  return text.padEnd(length, text.at(-1) ?? "a").slice(0, Number(maxLength));
}

/** A text that fits a simple pattern: each first alternative, with each atom as seldom as it may be. */
function matching(pattern: string): string {
  const tokens = pattern.matchAll(
    /(\(\?:|\[(?:\\.|[^\]])*\]|\\[pP]\{.*?\}|\\.|.)(?:\{(\d{1,3})(?:,\d*)?\}|([*?])|\+)?\??/gsu,
  );
  const group = (): string => {
    let text = "";
    let chosen: string | undefined;
    for (let token = tokens.next().value; token; token = tokens.next().value) {
      const [, atom = "", least, optional] = token;
      const times = optional ? 0 : Number(least ?? 1);
      if (atom === ")") return (chosen ?? text).repeat(times).slice(0, MAX_LENGTH);
      if (atom === "|") chosen ??= text;
      else text += atom.startsWith("(") ? group() : characterIn(atom).repeat(times);
    }
    return chosen ?? text;
  };
  return group();
}

function characterIn(atom: string): string {
  if (/^(\^|\$|\\b)$/.test(atom)) return "";
  if (!/^(\[|\.|\\\w)/.test(atom)) return atom.replace(/^\\/, "");
  try {
    const test = new RegExp(atom, /\\p\{/i.test(atom) ? "u" : "");
    return [..."A1a0 ", ...atom].find((character) => test.test(character)) ?? "";
  } catch {
    return "";
  }
}
