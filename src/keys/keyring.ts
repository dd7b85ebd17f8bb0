import type { JWK } from "jose";
import { fromBase64 } from "../lib/bytes.ts";
import { SetupError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";

export interface NamedKey {
  kid: string;
  key: CryptoKey;
}

/** The keys in `WAYBILL_KEYS`, ready for use. In each list the first is the current one. */
export interface Keyring {
  /** The public part of every signing key, retired ones too. */
  jwks: { keys: JWK[] };
  signing: [NamedKey, ...NamedKey[]];
  verifying: NamedKey[];
  sealing: [NamedKey, ...NamedKey[]];
}

const P256 = { name: "ECDSA", namedCurve: "P-256" };

const ADVICE =
  "`waybill dev` makes the keys for local use and `waybill deploy` for production. " +
  "By hand, set the secret to a JWK Set with a private EC P-256 key and a 32-byte oct key.";

let cached: { setting: unknown; keyring: Keyring } | undefined;

/** Reads `WAYBILL_KEYS`. No error quotes any of it, except a key's `kid`. */
export async function loadKeyring(setting: unknown): Promise<Keyring> {
  // The result is kept and not its promise, which would belong to one request.
  if (cached && cached.setting === setting) return cached.keyring;
  const keyring = await importKeys(listKeys(setting));
  cached = { setting, keyring };
  return keyring;
}

/** The signing keys' public points, the current one first. None if the setting cannot be read. */
export function publicKeysOf(setting: unknown): string[] {
  try {
    const keys = [...listKeys(setting).values()].filter(({ kty }) => kty === "EC");
    return keys.toSorted((a, b) => Number("d" in b) - Number("d" in a)).map(({ x }) => textOf(x));
  } catch {
    // `loadKeyring` says what is wrong, to whoever needs the keys.
    return [];
  }
}

function listKeys(setting: unknown): Map<string, Record<string, unknown>> {
  if (!setting) throw fault("is not set");
  let set = setting;
  try {
    if (typeof setting === "string") set = JSON.parse(setting);
  } catch {
    throw fault("is not valid JSON");
  }
  if (!isObject(set) || !Array.isArray(set.keys)) throw fault('has no "keys" list');
  const byKid = new Map<string, Record<string, unknown>>();
  for (const [index, jwk] of set.keys.entries()) {
    if (!isObject(jwk) || typeof jwk.kid !== "string" || jwk.kid === "") {
      throw fault(`has no "kid" on keys[${index}]`);
    }
    if (byKid.has(jwk.kid)) throw fault(`has two keys with the kid "${jwk.kid}"`);
    byKid.set(jwk.kid, jwk);
  }
  return byKid;
}

async function importKeys(byKid: Map<string, Record<string, unknown>>): Promise<Keyring> {
  const published: JWK[] = [];
  const signing: NamedKey[] = [];
  const verifying: NamedKey[] = [];
  const sealing: NamedKey[] = [];
  for (const [kid, jwk] of byKid) {
    if (jwk.kty === "oct") {
      sealing.push({ kid, key: await importSealingKey(kid, jwk.k) });
    } else if (jwk.kty === "EC" && jwk.crv === "P-256") {
      const point = { kty: "EC", crv: "P-256", x: textOf(jwk.x), y: textOf(jwk.y) };
      published.push({ ...point, kid, alg: "ES256", use: "sig" });
      verifying.push({ kid, key: await importCurveKey(kid, point, "verify") });
      if (jwk.d === undefined) continue;
      signing.push({ kid, key: await importCurveKey(kid, { ...point, d: textOf(jwk.d) }, "sign") });
    } else {
      throw fault(`has a key, "${kid}", that is neither EC P-256 nor oct`);
    }
  }
  return {
    jwks: { keys: published },
    signing: atLeastOne(signing, "private EC P-256 key to sign with"),
    verifying,
    sealing: atLeastOne(sealing, "oct key to seal stored credentials with"),
  };
}

async function importCurveKey(
  kid: string,
  jwk: JsonWebKey,
  usage: "sign" | "verify",
): Promise<CryptoKey> {
  try {
    return await crypto.subtle.importKey("jwk", jwk, P256, false, [usage]);
  } catch {
    throw fault(`has a damaged EC key, "${kid}"`);
  }
}

function importSealingKey(kid: string, k: unknown): Promise<CryptoKey> {
  const bytes = fromBase64(textOf(k));
  if (bytes.length !== 32) throw fault(`has an oct key, "${kid}", that is not 32 bytes long`);
  return crypto.subtle.importKey("raw", bytes, "AES-GCM", false, ["encrypt", "decrypt"]);
}

/** A key's member that is not a string counts as empty, and so makes the key a damaged one. */
function textOf(member: unknown): string {
  return typeof member === "string" ? member : "";
}

function atLeastOne([first, ...rest]: NamedKey[], what: string): [NamedKey, ...NamedKey[]] {
  if (!first) throw fault(`has no ${what}`);
  return [first, ...rest];
}

function fault(what: string): SetupError {
  return new SetupError(`WAYBILL_KEYS ${what}. ${ADVICE}`);
}
