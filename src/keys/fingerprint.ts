import { calculateJwkThumbprint, type JWK } from "jose";

/** A key's RFC 7638 thumbprint. It is the same for a private key and its public part. */
export function fingerprint(jwk: JWK): Promise<string> {
  return calculateJwkThumbprint(jwk, "sha256");
}
