/** Validating the options that an author gives to `agent`, `skill`, `batch` and `check`. */
import * as z from "zod";
import { SetupError } from "../lib/errors.ts";
import { formatPath } from "../lib/json.ts";

export function callable<F>(): z.ZodType<F> {
  return z.custom<F>((value) => typeof value === "function", "expected a function");
}

/** Throws an error that begins with the subject, and names every mistake. */
export function parseOptions<T>(
  subject: string,
  schema: z.ZodType<T>,
  options: unknown,
  Mistake: new (message: string) => Error = SetupError,
): T {
  const result = schema.safeParse(options);
  if (result.success) return result.data;
  const mistakes = result.error.issues.map(
    ({ path, message }) => `${formatPath("", path) || "options"}: ${message}`,
  );
  throw new Mistake(`${subject}, ${mistakes.join("; ")}`);
}
