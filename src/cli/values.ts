/** Readers for the values of flags. Each names the flag when it refuses one. */
import { readFile } from "node:fs/promises";
import { resolve } from "node:path";
import { buffer as readAll } from "node:stream/consumers";
import * as z from "zod";
import { DURATION_HINT, parseDuration } from "../lib/duration.ts";
import type { Json } from "../lib/json.ts";
import { decodeText } from "../lib/text.ts";
import { isLoopback } from "../net/address.ts";
import { isHeaderSafe } from "../net/header.ts";
import { parseJsonText } from "../protocol/json.ts";
import type { Context } from "./command.ts";
import { causeOf, Failure } from "./failure.ts";
import { jsonMistake } from "./json-mistake.ts";

export function wholeNumber(flag: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d{1,15}$/.test(text)) return Number(text);
  throw new Failure("usage", `--${flag}: expected a whole number, not "${text}".`);
}

export function milliseconds(flag: string, text: string | undefined): number | undefined {
  const length = parseDuration(text);
  if (text === undefined || length !== undefined) return length;
  throw new Failure("usage", `--${flag}: ${DURATION_HINT}.`);
}

/** A date, or a duration that counts back from now, in RFC 3339. */
export function moment(flag: string, text: string | undefined): string | undefined {
  if (text === undefined) return undefined;
  const ago = parseDuration(text);
  if (ago !== undefined) return new Date(Date.now() - ago).toISOString();
  // `Date` would take 31 February for a day in March.
  const isDay = z.iso.date().safeParse(text.slice(0, 10)).success;
  if (isDay && !Number.isNaN(Date.parse(text))) return new Date(text).toISOString();
  throw new Failure("usage", `--${flag}: expected a date such as 2027-01-31, or "7 days" for ago.`);
}

/** The text itself, or with `@FILE` a file's, or with `@-` standard input. */
export async function textOrFile(flag: string, text: string, context: Context): Promise<string> {
  if (!text.startsWith("@")) return text;
  const path = text.slice(1);
  const bytes = await (path === "-" ? readAll(context.stdin) : fileBytes(flag, path, context));
  try {
    return decodeText(bytes, path === "-" ? "standard input" : path);
  } catch (error) {
    throw new Failure("usage", `--${flag}: ${causeOf(error)}`);
  }
}

/** The same for a secret, less the space around it. An empty file must not pass for no secret. */
export async function secretValue(
  flag: string,
  text: string | undefined,
  context: Context,
): Promise<string | undefined> {
  if (!text) return text;
  const secret = (await textOrFile(flag, text, context)).trim();
  if (secret) return secret;
  throw new Failure("usage", `--${flag}: ${text} is empty.`);
}

function fileBytes(flag: string, path: string, context: Context): Promise<Uint8Array> {
  return readFile(resolve(context.cwd, path)).catch((error: unknown) => {
    throw new Failure("usage", `--${flag}: cannot read ${path} (${causeOf(error)}).`);
  });
}

export async function jsonValue(
  flag: string,
  text: string | undefined,
  context: Context,
): Promise<Json | undefined> {
  if (text === undefined) return undefined;
  const json = await textOrFile(flag, text, context);
  const value = parseJson(json, `--${flag}`);
  if (value !== undefined) return value;
  const expected = /^@(?!-$)/.test(text) ? ` in ${text.slice(1)}` : ", or @FILE with JSON in it";
  throw new Failure("usage", `--${flag}: expected JSON${expected} (${jsonMistake(json)}).`);
}

/** Nothing for text that is not JSON. What parsing would change, such as a huge id, is refused. */
export function parseJson(text: string, name: string): Json | undefined {
  try {
    return parseJsonText(text, name);
  } catch (error) {
    throw new Failure("usage", causeOf(error));
  }
}

/** An agent's address. Credentials go there, so plain HTTP is for this machine only. */
export function agentUrl(text: string): URL {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new Failure("usage", "Expected the agent's URL, such as https://agent.example.com.");
  }
  if (url.protocol === "http:" && !isLoopback(url.href)) {
    throw new Failure("usage", `Use https for ${url.host}. Plain http is for this machine only.`);
  }
  return url;
}

/** A token or key, which an error must not quote. */
export function credential(flag: string, text: string): string {
  if (isHeaderSafe(text.trim())) return text.trim();
  throw new Failure("usage", `--${flag}: expected printable ASCII. Check how it was copied.`);
}

/** Asks before what cannot be undone, unless `--yes` was given. */
export async function confirm(
  question: string,
  yes: boolean | undefined,
  { terminal }: Context,
): Promise<void> {
  if (yes) return;
  const answer = await terminal.prompt(`${question} [y/N]`);
  if (answer === undefined) throw new Failure("usage", `${question} Add --yes to confirm.`);
  if (!/^y(es)?$/i.test(answer.trim())) throw new Failure("failed", "Nothing was changed.");
}

export const YES = { yes: { help: "Do not ask for confirmation" } } as const;
export const NOTE = { note: { value: "TEXT", help: "Why, for the record" } } as const;
