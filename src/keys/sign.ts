import { Buffer } from "node:buffer";
import { errors, type JWTPayload, jwtVerify } from "jose";
import type { Keyring, NamedKey } from "./keyring.ts";

const ES256 = { name: "ECDSA", hash: "SHA-256" };

/**
 * A compact JWS of exactly these claims, by the current key. `typ` says what it is for, so that no
 * token serves another purpose. Every release signs one, so it goes straight to Web Crypto.
 */
export async function signJwt(keyring: Keyring, typ: string, claims: object): Promise<string> {
  const [signer] = keyring.signing;
  const header = segment(JSON.stringify({ alg: "ES256", typ, kid: signer.kid }));
  const input = `${header}.${segment(JSON.stringify(claims))}`;
  return `${input}.${await sign(signer, input)}`;
}

/** The claims of a token that one of our keys signed for this purpose. Throws jose's errors. */
export async function verifyJwt(
  keyring: Keyring,
  typ: string,
  token: string,
  expected: { issuer: string; audience: string },
): Promise<JWTPayload> {
  const keyFor = ({ kid }: { kid?: string }): CryptoKey => {
    const found = keyring.verifying.find((key) => key.kid === kid);
    if (!found) throw new errors.JWKSNoMatchingKey();
    return found.key;
  };
  const { payload } = await jwtVerify(token, keyFor, { ...expected, typ, algorithms: ["ES256"] });
  return payload;
}

/** A JWS signature by each private key, without the payload, as an Agent Card carries them. */
export function signDetached(
  keyring: Keyring,
  payload: string,
  header: object,
): Promise<{ protected: string; signature: string }[]> {
  const body = segment(payload);
  return Promise.all(
    keyring.signing.map(async (signer) => {
      const encoded = segment(JSON.stringify({ ...header, alg: "ES256", kid: signer.kid }));
      return { protected: encoded, signature: await sign(signer, `${encoded}.${body}`) };
    }),
  );
}

function segment(text: string): string {
  return Buffer.from(text).toString("base64url");
}

async function sign({ key }: NamedKey, input: string): Promise<string> {
  const signature = await crypto.subtle.sign(ES256, key, Buffer.from(input));
  return Buffer.from(signature).toString("base64url");
}
