import canonicalize from "canonicalize";
import { toBase64 } from "./bytes.ts";

const utf8 = new TextEncoder();

/** The base64url SHA-256 of bytes, or of text as UTF-8. */
export async function sha256(content: string | Uint8Array): Promise<string> {
  const bytes = typeof content === "string" ? utf8.encode(content) : content;
  return toBase64(new Uint8Array(await crypto.subtle.digest("SHA-256", bytes)), "base64url");
}

/** The RFC 8785 form of a JSON value. */
export function canonical(value: unknown): string {
  return canonicalize(value) ?? "null";
}

/** The base64url SHA-256 of a JSON value's RFC 8785 form. */
export function digest(value: unknown): Promise<string> {
  return sha256(canonical(value));
}
