import { exportJWK, generateKeyPair, type JWK } from "jose";
import { randomHex, toBase64 } from "../lib/bytes.ts";
import { fingerprint } from "./fingerprint.ts";

/** A new value for `WAYBILL_KEYS`: a signing key, named by its fingerprint, and a sealing key. */
export async function generateKeys(): Promise<{ keys: JWK[] }> {
  const { privateKey } = await generateKeyPair("ES256", { extractable: true });
  const signing = await exportJWK(privateKey);
  const sealing = toBase64(crypto.getRandomValues(new Uint8Array(32)), "base64url");
  return {
    keys: [
      { kid: await fingerprint(signing), ...signing },
      { kid: `seal-${randomHex(6)}`, kty: "oct", k: sealing },
    ],
  };
}
