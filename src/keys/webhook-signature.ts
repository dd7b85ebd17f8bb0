import { Buffer } from "node:buffer";
import { fromBase64, toBase64 } from "../lib/bytes.ts";

const HMAC = { name: "HMAC", hash: "SHA-256" };

/** Bounds the work that a stranger's header can ask for. */
const MAX_SIGNATURES = 16;

/** What a Standard Webhooks signature covers. `timestamp` is in seconds. */
interface SignedContent {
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
  const key = await importSecret(secret);
  const bytes = bytesOf(content);
  for (const signature of header.split(" ", MAX_SIGNATURES)) {
    if (!signature.startsWith("v1,")) continue;
    if (await crypto.subtle.verify("HMAC", key, fromBase64(signature.slice(3)), bytes)) return true;
  }
  return false;
}

function bytesOf({ id, timestamp, body }: SignedContent): Uint8Array {
  return Buffer.concat([Buffer.from(`${id}.${timestamp}.`), body]);
}

function importSecret(secret: string): Promise<CryptoKey> {
  const bytes = fromBase64(secret.replace(/^whsec_/, ""));
  return crypto.subtle.importKey("raw", bytes, HMAC, false, ["sign", "verify"]);
}
