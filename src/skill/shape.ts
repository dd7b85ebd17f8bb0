import { isObject, type JsonObject } from "../lib/json.ts";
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
