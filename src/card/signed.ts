import { fingerprint } from "../keys/fingerprint.ts";
import type { Keyring } from "../keys/keyring.ts";
import { signDetached } from "../keys/sign.ts";
import { canonical, sha256 } from "../lib/digest.ts";
import type { AgentDefinition } from "../skill/types.ts";
import { type CardSubject, unsignedCard } from "./card.ts";

export const JWKS_PATH = "/.well-known/jwks.json";

export interface SignedCard {
  json: string;
  /** Of the content and the signers. The signatures themselves differ each time they are made. */
  digest: string;
  signedAt: Date;
}

/** The origin may come from the request, so the number of cards has to be bounded. */
const MAX_CACHED = 100;

const caches = new WeakMap<AgentDefinition, { keyring: Keyring; cards: Map<string, SignedCard> }>();

/** The card, signed by each private key. An isolate makes it once. */
export async function signedCard(subject: CardSubject, keyring: Keyring): Promise<SignedCard> {
  const { agent, origin, skills, version } = subject;
  let cache = caches.get(agent);
  if (cache?.keyring !== keyring || cache.cards.size > MAX_CACHED) {
    cache = { keyring, cards: new Map() };
    caches.set(agent, cache);
  }
  const key = [origin, version, ...skills.map((skill) => skill.id)].join(" ");
  const card = cache.cards.get(key) ?? (await sign(subject, keyring));
  cache.cards.set(key, card);
  return card;
}

async function sign(subject: CardSubject, keyring: Keyring): Promise<SignedCard> {
  const card = unsignedCard(subject, await Promise.all(keyring.jwks.keys.map(fingerprint)));
  const payload = canonical(card);
  const header = { typ: "JOSE", jku: `${subject.origin}${JWKS_PATH}` };
  const signatures = await signDetached(keyring, payload, header);
  return {
    json: JSON.stringify({ ...card, signatures }),
    digest: sha256(payload + signatures.map((signature) => signature.protected).join()),
    signedAt: new Date(),
  };
}
