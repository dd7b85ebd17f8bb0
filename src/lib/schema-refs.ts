/** A JSON Schema's references into itself: following one, and keeping them all when it moves. */
import { isObject, type Json, type JsonObject } from "./json.ts";

/** Keywords that hold values, in which `$ref` is only a name. */
const VALUES = new Set(["const", "default", "enum", "examples"]);

/** Keywords that hold schemas under names of the author's choosing. */
const NAMED = new Set([
  "$defs",
  "definitions",
  "dependentSchemas",
  "patternProperties",
  "properties",
]);

/** What a reference such as `#/$defs/Size` leads to, if that is in the schema. */
export function targetOf(root: JsonObject, ref: string): Json | undefined {
  const [start, ...tokens] = ref.split("/");
  let target: Json | undefined = start === "#" ? root : undefined;
  for (const token of tokens) {
    const name = token.replaceAll("~1", "/").replaceAll("~0", "~");
    const members: [string, Json][] =
      typeof target === "object" ? Object.entries(target ?? {}) : [];
    // Some libraries percent-encode a name, and others do not.
    target = members.find(([key]) => key === name || encodeURI(key.toWellFormed()) === name)?.[1];
  }
  return target;
}

/**
 * The schema without its dialect and id, and with each reference into itself replaced. `move` is
 * given the reference's JSON Pointer, which is empty for the root.
 */
export function moveSchema(schema: JsonObject, move: (pointer: string) => string): JsonObject {
  const mapValues = (object: JsonObject, map: (value: Json, key: string) => Json): JsonObject =>
    Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
  const visitKeyword = (value: Json, keyword: string): Json => {
    if (keyword === "$ref" && typeof value === "string" && /^#($|\/)/.test(value)) {
      return move(value.slice(1));
    }
    if (VALUES.has(keyword)) return value;
    return NAMED.has(keyword) && isObject(value) ? mapValues(value, visit) : visit(value);
  };
  const visit = (node: Json): Json => {
    if (Array.isArray(node)) return node.map(visit);
    return isObject(node) ? mapValues(node, visitKeyword) : node;
  };
  const { $schema: _, $id: __, ...rest } = schema;
  return mapValues(rest, visitKeyword);
}
