import { Buffer } from "node:buffer";

export const KiB = 1024;
export const MiB = 1024 * KiB;

export function toBase64(bytes: Uint8Array, alphabet: "base64" | "base64url" = "base64"): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString(alphabet);
}

/** Reads either alphabet, padded or not. It does not validate: do that at the edge. */
export function fromBase64(text: string): Uint8Array {
  return new Uint8Array(Buffer.from(text, "base64"));
}

export function byteLength(text: string, encoding: "utf8" | "base64" = "utf8"): number {
  return Buffer.byteLength(text, encoding);
}

/** Unguessable text that is safe in a URL, a file name and a shell. */
export function randomHex(bytes: number): string {
  return Buffer.from(crypto.getRandomValues(new Uint8Array(bytes))).toString("hex");
}
