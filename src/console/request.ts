/** Reading a browser's request. */
import type { Context, Next } from "hono";
import { KiB, MiB } from "../lib/bytes.ts";
import { digest } from "../lib/digest.ts";
import { GuardError, readCapped } from "../net/fetch.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Operator } from "../service/admin/access.ts";
import type { Service } from "../service/service.ts";
import type { Fields, Refused, Sheet } from "./view/forms.ts";
import { withQuery } from "./view/links.ts";

export type ConsoleEnv = {
  /** `refused` is there while a page is drawn in answer to its own refused form. */
  Bindings: Service & { refused?: Refused };
  Variables: { operator: Operator; sheet: Sheet; typed?: Fields };
};
/** One request to the console. */
export type Visit = Context<ConsoleEnv>;

const CONSOLE_ADDRESS = /^\/admin[/?][!-~]*$/;

/** The two arguments that every operator action begins with. */
export function actor(c: Visit): [Service, Operator] {
  return [c.env, c.get("operator")];
}

/** The query, trimmed, less the fields that were left empty and the `done` of a redirect. */
export function queryOf(c: Visit): Fields {
  const { done: _, ...query } = c.req.query();
  return trimmed(query);
}

/** The page that is asked for or, for a form, the page that it was on. */
export function addressOf(c: Visit): string {
  return c.req.method === "POST"
    ? consolePath(c.req.query("back"))
    : withQuery(new URL(c.req.url).pathname, queryOf(c));
}

/** An address that a request named, if it is the console's own. Otherwise, the inbox. */
export function consolePath(address = ""): string {
  if (!CONSOLE_ADDRESS.test(address)) return "/admin";
  // Resolved as a browser would, so that ".." cannot lead out of the console.
  const { pathname, search } = new URL(address, "https://console.invalid");
  return CONSOLE_ADDRESS.test(pathname + search) ? pathname + search : "/admin";
}

/** Reads a posted form for `formOf`. Little is read from a stranger. */
export async function readForm(c: Visit, next: Next): Promise<void> {
  try {
    const bytes = await readCapped(c.req.raw, c.get("operator") ? MiB : 8 * KiB);
    // Browsers send each line break as CRLF.
    const fields = [...new URLSearchParams(new TextDecoder().decode(bytes))].flatMap(
      ([name, value]) => (value ? [[name, value.replaceAll("\r\n", "\n")]] : []),
    );
    c.set("typed", Object.fromEntries(fields));
  } catch (error) {
    if (!(error instanceof GuardError)) throw error;
    throw new ApiError("TOO_LARGE", "The form is too large, so nothing was saved.");
  }
  await next();
}

/** The posted form, exactly as typed, less its empty fields. */
export function formOf(c: Visit): Fields {
  return c.var.typed ?? {};
}

/**
 * An id that is the same however often a form is sent. It covers this drawing of the form, what was
 * typed in it and the button that was pressed.
 */
export function requestIdOf(c: Visit): string | undefined {
  const typed = formOf(c);
  return typed.drawing === undefined ? undefined : digest([c.req.path, typed]);
}

/** For ids, addresses and secrets, which are often pasted with a space at one end. */
export function trimmed(fields: Fields): Fields {
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) =>
      value?.trim() ? [[name, value.trim()]] : [],
    ),
  );
}

/** The names of the ticked boxes that are called `group:name`. */
export function ticked(typed: Fields, group: string): string[] {
  return Object.keys(typed).flatMap((name) =>
    name.startsWith(`${group}:`) ? [name.slice(group.length + 1)] : [],
  );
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
