import { Buffer } from "node:buffer";
import { timingSafeEqual } from "node:crypto";
import { fromBase64, toBase64 } from "../lib/bytes.ts";

/** What a Standard Webhooks signature covers. `timestamp` is in seconds. */
export interface SignedContent {
  id: string;
  timestamp: string;
  body: Uint8Array;
}

/** A `webhook-signature` header: one `v1` signature for each `whsec_` secret. */
export async function signWebhook(
  content: SignedContent,
  secrets: readonly string[],
): Promise<string> {
  const bytes = bytesOf(content);
  const signatures = secrets.map(async (secret) => {
    const mac = await crypto.subtle.sign("HMAC", await importSecret(secret), bytes);
    return `v1,${toBase64(new Uint8Array(mac))}`;
  });
  return (await Promise.all(signatures)).join(" ");
}

/** Whether a `webhook-signature` header holds a signature made with this secret. */
export async function isSignedWith(
  content: SignedContent,
  header: string,
  secret: string,
): Promise<boolean> {
  const expected = Buffer.from(await signWebhook(content, [secret]));
  return header
    .split(" ")
    .map((signature) => Buffer.from(signature))
    .some((given) => given.length === expected.length && timingSafeEqual(given, expected));
}

function bytesOf({ id, timestamp, body }: SignedContent): Uint8Array {
  return Buffer.concat([Buffer.from(`${id}.${timestamp}.`), body]);
}

function importSecret(secret: string): Promise<CryptoKey> {
  const bytes = fromBase64(secret.replace(/^whsec_/, ""));
  return crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
}
