/** The kinds of field that requests are made of, in each form that real clients write them. */
import * as z from "zod";
import { isObject, type JsonObject } from "../lib/json.ts";
import { parseUrl } from "../lib/url.ts";

const MAX_ID_LENGTH = 256;
const MAX_ITEMS = 100;
const MAX_INT32 = 2 ** 31 - 1;

/** What `ConvertTo-Json` writes in place of whatever lies below its default depth. */
const POWERSHELL_PLACEHOLDER = /^(System\.(Collections|Object)|@\{)/;

/** An error message for a value that is missing, or is not what it should be. */
export function expected(what: string): (issue: { input?: unknown }) => string {
  return ({ input }) => {
    if (input === undefined) return `required: expected ${what}`;
    const isCutOff = typeof input === "string" && POWERSHELL_PLACEHOLDER.test(input);
    return `expected ${what}${isCutOff ? "; in PowerShell, use ConvertTo-Json -Depth 64" : ""}`;
  };
}

/** Fails the value being transformed, or one of its members. */
export function refuse(context: z.RefinementCtx, message: string, ...path: string[]): never {
  context.issues.push({ code: "custom", message, path, input: context.value });
  return z.NEVER;
}

/** PHP cannot tell an empty object from an empty list, and writes both as `[]`. */
export function isEmptyList(value: unknown): boolean {
  return Array.isArray(value) && value.length === 0;
}

/** A name without what differs between `messageId`, `message_id`, `MessageId` and `messageID`. */
export function fold(name: string): string {
  return name.replaceAll("_", "").toLowerCase();
}

/**
 * A protocol object. Its fields may be spelled in any case, with or without underscores. Unknown
 * ones are dropped, and `null` or an empty string means "not set", except in `mayBeEmpty`.
 * `otherNames` are those that some SDK writes in a field's place. The field's own name comes first.
 */
export function fields<Shape extends z.ZodRawShape>(
  shape: Shape,
  mayBeEmpty: (keyof Shape)[] = [],
  otherNames: Record<string, keyof Shape & string> = {},
): z.ZodType<z.output<z.ZodObject<Shape>>> {
  const names = new Map<string, string>();
  for (const name of Object.keys(shape)) names.set(name, name).set(fold(name), name);
  const standIns = new Map(Object.entries(otherNames).map(([other, name]) => [fold(other), name]));

  const respell = (input: unknown, context: z.RefinementCtx): unknown => {
    if (!isObject(input)) return isEmptyList(input) ? {} : input;
    const known: Record<string, unknown> = {};
    let standingIn: Record<string, unknown> | undefined;
    for (const key of Object.keys(input)) {
      const own = names.get(key) ?? names.get(fold(key));
      const name = own ?? standIns.get(fold(key));
      const value = input[key];
      if (!name || value === null || (value === "" && !mayBeEmpty.includes(name))) continue;
      if (!own) {
        standingIn = { ...standingIn, [name]: value };
        continue;
      }
      if (name in known && JSON.stringify(known[name]) !== JSON.stringify(value)) {
        return refuse(context, "is given in two spellings, with different values", name);
      }
      known[name] = value;
    }
    return standingIn ? { ...standingIn, ...known } : known;
  };
  return z.preprocess(respell, z.object(shape, { error: expected("an object") }));
}

export const text: z.ZodString = z.string({ error: expected("a string") });

export const id: z.ZodString = text.max(
  MAX_ID_LENGTH,
  `may be at most ${MAX_ID_LENGTH} characters long`,
);

/** Text that an author might put in a header or a path, such as a file's name or type. */
export const label: z.ZodString = text
  .max(1024, "may be at most 1024 characters long")
  .regex(/^\P{Cc}*$/u, "may not hold a line break or another control character");

export const url: z.ZodString = text.refine(
  (value) => parseUrl(value) !== null,
  'expected an absolute URL, such as "https://example.com/path"',
);

export const flag: z.ZodBoolean = z.boolean({ error: expected("true or false, without quotes") });

/** ProtoJSON allows an integer to be quoted, and a query string has no other way. */
export function integer(min: number, max: number = MAX_INT32): z.ZodType<number> {
  const range = max === MAX_INT32 ? `${min} or more` : `from ${min} to ${max}`;
  return z.unknown().transform((input, context) => {
    const isQuoted = typeof input === "string" && /^-?\d+(\.\d+)?(e\+?\d+)?$/i.test(input);
    const value = isQuoted ? Number(input) : input;
    return typeof value === "number" && Number.isInteger(value) && value >= min && value <= max
      ? value
      : refuse(context, `expected a whole number, ${range}`);
  });
}

/** The length is checked first, so that a huge list is refused without being walked. */
export function list<Item>(item: z.ZodType<Item>, what: string): z.ZodType<Item[]> {
  return z
    .custom<unknown[]>(Array.isArray, { error: expected(`a list of ${what}`) })
    .refine((items) => items.length <= MAX_ITEMS, `may hold at most ${MAX_ITEMS} ${what}`)
    .pipe(z.array(item));
}

/** Free-form JSON. It is passed on untouched, so that every key stays as it was sent. */
export const struct: z.ZodType<JsonObject> = z.preprocess(
  (input) => (isEmptyList(input) ? {} : input),
  z.custom<JsonObject>(isObject, { error: expected("an object") }),
);

/** Base64 in either alphabet, padded or not, on one line or many. Gives the standard form. */
export const bytes: z.ZodType<string> = text.transform((input, context) => {
  const digits = input.replace(/[\r\n]/g, "").replace(/==?$/, "");
  if (/[^\w+/-]/.test(digits) || digits.length % 4 === 1) {
    const hint = input.startsWith("data:") ? ', without the "data:...;base64," before it' : "";
    return refuse(context, `expected base64${hint}`);
  }
  const standard = digits.replaceAll("-", "+").replaceAll("_", "/");
  return standard.padEnd(Math.ceil(standard.length / 4) * 4, "=");
});

/** A query string turns the "+" of an unescaped offset into a space. */
const TIMESTAMP = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(Z|[ +-]\d\d:?\d\d)$/i;

/** RFC 3339, as a lower bound in UTC: a part of a millisecond rounds up. */
export const timestamp: z.ZodType<string> = text.transform((input, context) => {
  const [, day, time, fraction = "", zone = ""] = TIMESTAMP.exec(input) ?? [];
  const moment = Date.parse(`${day}T${time}${zone.replace(" ", "+").toUpperCase()}`);
  // `Date` would read 30 February as a day in March.
  if (Number.isNaN(moment) || new Date(`${day}T00:00Z`).toISOString().slice(0, 10) !== day) {
    return refuse(context, 'expected a time with its zone, such as "2026-01-31T09:30:00Z"');
  }
  return new Date(moment + Math.ceil(Number(fraction.padEnd(9, "0")) / 1e6)).toISOString();
});

/** An enum by its number or its name, which may be in any case and lack the common prefix. */
export function enumIndex(input: unknown, prefix: string, names: readonly string[]): number {
  if (typeof input !== "string" && typeof input !== "number") return -1;
  const name = fold(String(input).replaceAll("-", ""));
  return [`${prefix}UNSPECIFIED`, ...names].findIndex(
    (known, index) =>
      input === known ||
      String(input) === String(index) ||
      name === fold(known) ||
      name === fold(known.slice(prefix.length)),
  );
}
