/** Validating with Standard Schema and with JSON Schema, with faults in one form. */
import { Validator } from "@cfworker/json-schema";
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { clip } from "./errors.ts";
import { formatPath, isObject, type Json, type JsonObject } from "./json.ts";

export interface Fault {
  field: string;
  description: string;
}

export type Validated = { value: unknown; faults?: undefined } | { faults: Fault[] };

const MAX_FAULTS = 20;
const MAX_LENGTH = 300;

export async function validate(
  schema: StandardSchemaV1,
  value: unknown,
  root: string,
): Promise<Validated> {
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return { value: result.value };
  return {
    faults: result.issues.slice(0, MAX_FAULTS).map(({ path = [], message }) =>
      fault(
        root,
        path.map((segment) => (typeof segment === "object" ? segment.key : segment)),
        message,
      ),
    ),
  };
}

/** Keywords whose error only announces the errors of a member, which follow it. */
const ANNOUNCING = new Set(["properties", "items", "prefixItems", "allOf", "$ref", "false"]);

export function validateJson(
  schema: JsonObject,
  value: Json,
  root: string,
  { firstOnly = false }: { firstOnly?: boolean } = {},
): Fault[] {
  // The validator writes to its schema, and finds `constructor` in any object with a prototype.
  const validator = new Validator(structuredClone(schema), "2020-12", firstOnly);
  const { valid, errors } = validator.validate(withoutPrototypes(value));
  if (valid) return [];
  const telling = errors.filter(({ keyword }) => !ANNOUNCING.has(keyword));
  if (errors.length === 0) return [fault(root, [], "does not match the schema")];
  return (telling.length > 0 ? telling : errors)
    .slice(0, MAX_FAULTS)
    .map(({ instanceLocation, error }) => fault(root, readPointer(instanceLocation), error));
}

export function describeFaults(faults: readonly Fault[]): string {
  return faults.map(({ field, description }) => `${field}: ${description}`).join("; ");
}

function fault(root: string, path: PropertyKey[], description: string): Fault {
  return {
    field: clip(formatPath(root, path), MAX_LENGTH),
    description: clip(description, MAX_LENGTH),
  };
}

function readPointer(pointer: string): PropertyKey[] {
  return pointer
    .split("/")
    .slice(1)
    .map((token) => decodeURI(token).replaceAll("~1", "/").replaceAll("~0", "~"))
    .map((token) => (/^\d+$/.test(token) ? Number(token) : token));
}

function withoutPrototypes(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutPrototypes);
  if (!isObject(value)) return value;
  const bare: Record<string, unknown> = Object.create(null);
  for (const [key, member] of Object.entries(value)) bare[key] = withoutPrototypes(member);
  return bare;
}
