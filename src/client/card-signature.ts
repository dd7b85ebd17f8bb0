import { canonicalizeAgentCard, type AgentCard as SdkCard } from "@a2a-js/sdk";
import {
  base64url,
  createLocalJWKSet,
  decodeProtectedHeader,
  flattenedVerify,
  type JWK,
} from "jose";
import * as z from "zod";
import { fingerprint } from "../keys/fingerprint.ts";
import { canonical } from "../lib/digest.ts";
import { isObject, type JsonObject } from "../lib/json.ts";

const MAX_SIGNATURES = 8;
const MAX_KEYS = 64;

const Jws = z.object({ protected: z.string(), signature: z.string() });

export interface PublicKey {
  jwk: JWK;
  fingerprint: string;
}

/** One signature that holds. */
export interface Signed {
  /** What it covers. Nothing else in the served card is signed. */
  content: JsonObject;
  signer: string;
  /** The key set that the signer's key was found in. */
  keys: PublicKey[];
}

/** The signatures of a card that verify. `keysAt` gives the key set that a `jku` names. */
export async function validSignatures(
  card: JsonObject,
  keysAt: (jku: string | undefined) => Promise<PublicKey[]>,
): Promise<Signed[]> {
  const signatures = Array.isArray(card.signatures) ? card.signatures : [];
  const forms = signedForms(card);
  const valid: Signed[] = [];
  for (const entry of signatures.slice(0, MAX_SIGNATURES)) {
    const jws = Jws.safeParse(entry).data;
    const header = jws && unlessThrown(() => decodeProtectedHeader(jws));
    if (!jws || !header) continue;
    const keys = await keysAt(typeof header.jku === "string" ? header.jku : undefined);
    const key = keys.find(({ jwk }) => jwk.kid === header.kid);
    const form = key && (await formSignedBy(key.jwk, jws, forms));
    if (key && form) valid.push({ content: JSON.parse(form), signer: key.fingerprint, keys });
  }
  return valid;
}

/** The public keys in what claims to be a JWK Set. */
export async function readKeySet(document: unknown): Promise<PublicKey[]> {
  const listed: JWK[] = isObject(document) && Array.isArray(document.keys) ? document.keys : [];
  const read = listed.slice(0, MAX_KEYS).map(async (jwk): Promise<PublicKey[]> => {
    if (!isObject(jwk) || jwk.kty === "oct" || "d" in jwk) return [];
    return [{ jwk, fingerprint: await fingerprint(jwk) }];
  });
  return (await Promise.all(read.map((key) => key.catch(() => [])))).flat();
}

/**
 * What a signer may have signed. Waybill signs the card as served. The official SDKs first drop
 * empty and unknown fields, and the JavaScript one, given its typed card, `securitySchemes` too.
 */
function signedForms(card: JsonObject): string[] {
  const { signatures: _, ...served } = card;
  const { securitySchemes: __, ...withoutSchemes } = served;
  // Whatever its type says, the SDK reads the card from JSON.
  const bySdk = (json: JsonObject): string => canonicalizeAgentCard(json as unknown as SdkCard);
  const forms = [() => canonical(served), () => bySdk(served), () => bySdk(withoutSchemes)];
  return [...new Set(forms.flatMap((form) => unlessThrown(form) ?? []))];
}

async function formSignedBy(
  jwk: JWK,
  jws: z.infer<typeof Jws>,
  forms: string[],
): Promise<string | undefined> {
  // A key set refuses symmetric algorithms, and any that does not suit the key.
  const key = createLocalJWKSet({ keys: [jwk] });
  for (const form of forms) {
    const verified = flattenedVerify({ ...jws, payload: base64url.encode(form) }, key);
    if (await verified.catch(() => false)) return form;
  }
  return undefined;
}

function unlessThrown<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
