import { hash } from "node:crypto";
import canonicalize from "canonicalize";

/** The base64url SHA-256 of bytes, or of text as UTF-8. */
export function sha256(content: string | Uint8Array): string {
  return hash("sha256", content, "base64url");
}

/** The RFC 8785 form of a JSON value. */
export function canonical(value: unknown): string {
  return canonicalize(value) ?? "null";
}

/** The base64url SHA-256 of a JSON value's RFC 8785 form. */
export function digest(value: unknown): string {
  return sha256(canonical(value));
}
