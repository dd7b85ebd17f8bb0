import type * as z from "zod";
import { clip } from "../lib/errors.ts";
import { formatPath } from "../lib/json.ts";
import type { Fault } from "../lib/schema.ts";
import { invalidFields } from "./errors.ts";

/** A path may hold the caller's own keys, which can be of any length. */
const MAX_FIELD_LENGTH = 300;

/** Says what is wrong at a path. The empty path is the request itself. */
export function violation(root: string, path: readonly PropertyKey[], description: string): Fault {
  return { field: clip(formatPath(root, path), MAX_FIELD_LENGTH) || "request", description };
}

/** Parses a value, or throws an `ApiError` that names each field at fault, starting from `root`. */
export function parseWith<T>(schema: z.ZodType<T>, value: unknown, root = ""): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw invalidFields(
    result.error.issues.map(({ path, message }) =>
      violation(root, path, clip(message.replace(/^Invalid input: /, ""), MAX_FIELD_LENGTH)),
    ),
  );
}
