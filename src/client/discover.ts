import type { JWK } from "jose";
import { isObject, type JsonObject } from "../lib/json.ts";
import { type CardFacts, readCard } from "./card.ts";
import { type PublicKey, readKeySet, validSignatures } from "./card-signature.ts";
import { type Credentials, headersFor } from "./credentials.ts";
import { ClientError, hasCode } from "./errors.ts";
import { type Fetch, globalFetch, requestJson } from "./http.ts";

/** A card is asked for without credentials first. They are then sent only to the origin of `url`. */
export interface DiscoverOptions extends Credentials {
  /**
   * The RFC 7638 fingerprint of a key that must have signed the card, or several of which one
   * must. Without it, any key served from the card's own origin will do.
   */
  fingerprint?: string | readonly string[];
  /** Takes a card that has no signature. One with a bad signature is still refused. */
  allowUnsigned?: boolean;
  /** Default: the global `fetch`. */
  fetch?: Fetch;
  signal?: AbortSignal;
}

/** Another agent, as its verified card describes it. It is plain JSON. */
export interface RemoteAgent extends CardFacts {
  cardUrl: string;
  /** The part of the card that its signature covers, or all of an unsigned one. */
  card: JsonObject;
  /** The trusted keys that signed the card. Any of them can be pinned. */
  fingerprints: string[];
  /** The keys to verify its receipts with. */
  jwks: { keys: JWK[] };
}

/**
 * Fetches an agent's card, of A2A 1.0 or 0.3, and verifies its signature.
 *
 * @param url The agent's base URL, or that of its card.
 * @example
 * const agent = await discover("https://agent.example.com");
 * console.log(agent.name, agent.fingerprints);
 */
export async function discover(url: string, options: DiscoverOptions = {}): Promise<RemoteAgent> {
  const { cardUrl, served } = await fetchCard(url, options);
  const pins = [options.fingerprint ?? []].flat();
  const keysAt = keySets(cardUrl, pins.length > 0, options);
  const distrust = (why: string): ClientError =>
    new ClientError("card-untrusted", `The card at ${cardUrl} ${why}`);

  if (!Array.isArray(served.signatures) || served.signatures.length === 0) {
    if (pins.length > 0) throw distrust("is not signed, but a key is pinned for it.");
    if (!options.allowUnsigned) {
      throw distrust("is not signed. To use it anyway, allow unsigned cards.");
    }
    const { keys: _, ...facts } = readCard(served, cardUrl);
    const keys = facts.signsReceipts ? await keysAt(undefined) : [];
    return { ...facts, cardUrl, card: served, fingerprints: [], jwks: toKeySet(keys) };
  }

  const valid = await validSignatures(served, keysAt);
  if (valid.length === 0) {
    throw distrust(
      "has no valid signature: it was changed after signing, or its key is not served " +
        "from its own origin. For a key served elsewhere, pin its fingerprint.",
    );
  }
  const signed = valid.find(({ signer }) => pins.length === 0 || pins.includes(signer));
  if (!signed) {
    const signers = valid.map(({ signer }) => signer).join(", ");
    throw distrust(`is signed by ${signers}, and not by a pinned key. Ask its owner why.`);
  }
  const { keys: named, ...facts } = readCard(signed.content, cardUrl);
  // Anybody can add a signature to a card or a key to a set. So a pin extends only to the keys
  // that the pinned key has signed for, which is how it survives a rotation.
  const isTrusted = (key: string): boolean =>
    pins.length === 0 || pins.includes(key) || named.includes(key);
  return {
    ...facts,
    cardUrl,
    card: signed.content,
    fingerprints: [...new Set(valid.map(({ signer }) => signer))].filter(isTrusted),
    jwks: toKeySet(signed.keys.filter(({ fingerprint }) => isTrusted(fingerprint))),
  };
}

async function fetchCard(
  url: string,
  options: DiscoverOptions,
): Promise<{ cardUrl: string; served: JsonObject }> {
  const places = placesFor(url);
  let denied: ClientError | undefined;
  const tries = places.map((cardUrl) => ({ cardUrl, withCredentials: false }));
  for (let next = tries.shift(); next; next = tries.shift()) {
    const { cardUrl, withCredentials } = next;
    try {
      const served = await fetchDocument(cardUrl, options, withCredentials, {
        "a2a-version": "1.0",
      });
      // It was parsed from JSON.
      if (isObject(served)) return { cardUrl, served: served as JsonObject };
    } catch (error) {
      if (!hasCode(error, "refused", "invalid-reply")) throw error;
      const isAbsent = error.code === "invalid-reply" || [404, 405].includes(error.status ?? 0);
      if (!withCredentials && hasCredentials(options)) {
        // An agent may hide its card behind a 404 or a page, but more often it is at another place.
        if (isAbsent) tries.push({ cardUrl, withCredentials: true });
        else tries.unshift({ cardUrl, withCredentials: true });
      } else if (error.status === 401 || error.status === 403) denied ??= error;
      else if (!isAbsent) throw error;
    }
  }
  const advice = hasCredentials(options) ? "Check the credential." : "Give its token.";
  const why = denied ? ` ${denied.message.replace(/\.?$/, ".")} ${advice}` : "";
  throw new ClientError("refused", `Found no public Agent Card at ${places.join(" or ")}.${why}`, {
    status: denied?.status,
  });
}

async function fetchDocument(
  url: string,
  options: DiscoverOptions,
  withCredentials: boolean,
  more: Record<string, string> = {},
): Promise<unknown> {
  const { fetch = globalFetch, signal } = options;
  const headers = new Headers(withCredentials ? await headersFor(options) : {});
  for (const pair of Object.entries({ accept: "application/json", ...more })) headers.set(...pair);
  return requestJson(fetch, url, { headers, signal });
}

function hasCredentials({ token, headers = {} }: Credentials): boolean {
  return Boolean(token) || Object.keys(headers).length > 0;
}

function placesFor(text: string): string[] {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
    throw new TypeError(
      'url: expected a URL without a password, such as "https://agent.example.com".',
    );
  }
  if (url.pathname.endsWith(".json")) return [url.href];
  const bases = new Set([url.origin + url.pathname.replace(/\/+$/, ""), url.origin]);
  return [...bases].flatMap((base) =>
    ["agent-card.json", "agent.json"].map((name) => `${base}/.well-known/${name}`),
  );
}

/** Fetches each key set once. Without a pin, one on another origin proves nothing and is passed over. */
function keySets(
  cardUrl: string,
  pinned: boolean,
  options: DiscoverOptions,
): (jku: string | undefined) => Promise<PublicKey[]> {
  const known = new Map<string, PublicKey[]>();
  const own = new URL("/.well-known/jwks.json", cardUrl);
  return async (jku = own.href) => {
    const named = URL.parse(jku, cardUrl);
    const isUsable = named?.origin === own.origin || (pinned && named?.protocol === "https:");
    const url = named && isUsable ? named : own;
    const mayAuthenticate = url.origin === own.origin && hasCredentials(options);
    for (const withCredentials of mayAuthenticate ? [false, true] : [false]) {
      try {
        const keys =
          known.get(url.href) ??
          (await readKeySet(await fetchDocument(url.href, options, withCredentials)));
        known.set(url.href, keys);
        return keys;
      } catch (error) {
        if (!hasCode(error, "refused", "invalid-reply")) throw error;
      }
    }
    return [];
  };
}

function toKeySet(keys: PublicKey[]): { keys: JWK[] } {
  return { keys: keys.map(({ jwk }) => jwk) };
}
