/** Turns what a test wrote into what a partner would have sent. */
import { type Json, type JsonObject, whyNotJson } from "../lib/json.ts";
import { guardedFetch, readCapped } from "../net/fetch.ts";
import type { Message, Part } from "../protocol/types.ts";
import type { Attachment, Partner } from "../skill/context.ts";
import { MAX_CONTENT_BYTES, toFilePart } from "../skill/files.ts";

/** What a skill finds around it. */
export interface Surroundings {
  /** `task.env`: only what the skill uses. */
  env?: Partial<Cloudflare.Env> | Record<string, unknown>;
  partner?: { id?: string; name?: string; metadata?: JsonObject };
}

export interface Content<Input = unknown> {
  /** Sent as text if it is a string, and otherwise as data. */
  input?: Input;
  /** The brief. */
  text?: string;
  files?: Attachment[];
}

export function surroundings({ env = {}, partner }: Surroundings): {
  env: Cloudflare.Env;
  partner: Partner;
} {
  return {
    // A test supplies the bindings that its skill uses, and need not fake the rest.
    env: env as Cloudflare.Env,
    partner: { id: "partner", name: partner?.id ?? "Partner", metadata: {}, ...partner },
  };
}

export function messageOf({ input, text, files = [] }: Content, root = "input"): Message {
  const parts: Part[] = text === undefined ? [] : [{ text }];
  if (typeof input === "string") parts.push({ text: input });
  else if (input !== undefined) parts.push({ data: toJson(input, root) });
  parts.push(...files.map(toFilePart));
  if (parts.length === 0) parts.push({ text: "" });
  return { messageId: crypto.randomUUID(), role: "ROLE_USER", parts };
}

/** A copy, so that freezing it leaves the test's own value alone. */
export function toJson(value: unknown, root: string): Json {
  const why = whyNotJson(value, root);
  if (why) throw new TypeError(`Only JSON crosses the wire, and ${why}.`);
  return JSON.parse(JSON.stringify(value));
}

export async function download(url: string, signal?: AbortSignal): Promise<Uint8Array> {
  const response = await guardedFetch(url, { signal }, { dev: true });
  if (!response.ok) throw new Error(`The file's server answered with HTTP ${response.status}.`);
  return readCapped(response, MAX_CONTENT_BYTES);
}
