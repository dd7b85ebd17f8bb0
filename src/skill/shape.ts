import { isObject, type JsonObject } from "../lib/json.ts";
import { targetOf } from "../lib/schema-refs.ts";
import type { Schema } from "./context.ts";
import type { Shape } from "./types.ts";

export const SCHEMA_HINT =
  "expected a Standard Schema that also gives JSON Schema, such as one from zod 4.2 or later";

export function isSchema(value: unknown): value is Schema {
  // Some libraries' schemas are functions.
  const standard: unknown = Reflect.get(Object(value), "~standard");
  return isObject(standard) && typeof standard.validate === "function" && "jsonSchema" in standard;
}

/**
 * A schema with the JSON Schema of what goes into it or comes out of it.
 * Throws the library's own error if JSON Schema cannot express it.
 */
export function shapeOf(schema: Schema, side: "input" | "output"): Shape {
  const described = schema["~standard"].jsonSchema[side]({ target: "draft-2020-12" });
  const jsonSchema: JsonObject = JSON.parse(JSON.stringify(described));
  return { schema, jsonSchema, isText: describesText(jsonSchema) };
}

export function describesText(schema: unknown): boolean {
  if (!isObject(schema)) return false;
  const choices = schema.anyOf ?? schema.oneOf;
  return schema.type === "string" || (Array.isArray(choices) && choices.every(describesText));
}

/** Whether a string is among what a JSON Schema takes, as in a union of an object and a string. */
export function takesText(root: JsonObject): boolean {
  const seen = new Set<unknown>();
  const takes = (schema: unknown): boolean => {
    if (!isObject(schema) || seen.has(schema)) return schema === true;
    seen.add(schema);
    const { type, $ref, allOf } = schema;
    const choices = schema.anyOf ?? schema.oneOf;
    const values = "const" in schema ? [schema.const] : schema.enum;
    if (type !== undefined) return [type].flat().includes("string");
    if (Array.isArray(choices)) return choices.some(takes);
    if (Array.isArray(allOf)) return allOf.every(takes);
    if (Array.isArray(values)) return values.some((value) => typeof value === "string");
    if (typeof $ref !== "string") return !("properties" in schema || "not" in schema);
    return takes(targetOf(root, $ref));
  };
  return takes(root);
}
