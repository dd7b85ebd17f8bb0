/** Reading a browser's request. */
import type { Context } from "hono";
import type * as z from "zod";
import { KiB, MiB } from "../lib/bytes.ts";
import { GuardError, readCapped } from "../net/fetch.ts";
import { ApiError } from "../protocol/errors.ts";
import { parseWith } from "../protocol/validate.ts";
import type { Operator } from "../service/admin/access.ts";
import { listPartners } from "../service/admin/partners.ts";
import type { Service } from "../service/service.ts";
import { anyOf, type Fields, type Filter } from "./view/forms.ts";

export type ConsoleEnv = { Bindings: Service; Variables: { operator: Operator } };
export type Visit = Context<ConsoleEnv>;

/** The two arguments that every operator action begins with. */
export function actor(c: Visit): [Service, Operator] {
  return [c.env, c.get("operator")];
}

/** The query, less the fields that were left empty and the word of what was just done. */
export function queryOf(c: Visit): Fields {
  return filled(Object.entries(c.req.query()).filter(([name]) => name !== "done"));
}

export function parseQuery<T>(c: Visit, schema: z.ZodType<T>): T {
  return parseWith(schema, queryOf(c));
}

/** A choice, so that a misspelt id cannot pass for an empty list. Among very many, it is typed. */
export async function partnerFilter(c: Visit): Promise<Filter> {
  const { partners, nextPageToken } = await listPartners(...actor(c), { pageSize: 100 });
  const ids = partners.map(({ id }) => id);
  return nextPageToken ? "text" : anyOf(ids, String);
}

/** A posted form, less the fields that were left empty. Little is read from a stranger. */
export async function formOf(c: Visit): Promise<Fields> {
  try {
    const bytes = await readCapped(c.req.raw, c.get("operator") ? MiB : 8 * KiB);
    return filled([...new URLSearchParams(new TextDecoder().decode(bytes))]);
  } catch (error) {
    throw error instanceof GuardError ? new ApiError("TOO_LARGE", "The form is too large.") : error;
  }
}

/**
 * Refuses a form that another site, or a neighbouring subdomain, made the browser send. Pages
 * cannot set either header, and browsers send at least one of them with every POST.
 */
export function refuseCrossSite(c: Visit): void {
  if (c.req.method === "GET" || c.req.method === "HEAD") return;
  const site = c.req.header("Sec-Fetch-Site");
  const ours = [new URL(c.req.url).origin, c.env.origin];
  if (site ? site === "same-origin" : ours.includes(c.req.header("Origin") ?? "")) return;
  throw new ApiError("FORBIDDEN", "That form did not come from this console, so nothing was done.");
}

/** Browsers send each line break as CRLF. */
function filled(fields: [string, string | undefined][]): Fields {
  return Object.fromEntries(
    fields.flatMap(([name, value]) => (value ? [[name, value.replaceAll("\r\n", "\n")]] : [])),
  );
}
