/** The registry of agents that this one may call, each with its pinned keys. */
import { discover, type RemoteAgent } from "../client/discover.ts";
import { ClientError, hasCode } from "../client/errors.ts";
import {
  cardAccess,
  type OAuthSettings,
  openCredential,
  type PeerCredential,
  sealCredential,
} from "../client/peer.ts";
import { loadKeyring } from "../keys/keyring.ts";
import type { Job } from "../lib/alarm.ts";
import { KiB } from "../lib/bytes.ts";
import { HOUR, SECOND } from "../lib/duration.ts";
import { clip } from "../lib/errors.ts";
import { whyNotAllowed } from "../net/address.ts";
import { ApiError, invalidField } from "../protocol/errors.ts";
import type { Peer } from "../protocol/peer.ts";
import type { AuditAction } from "../store/directory/audit.ts";
import {
  countPeers,
  deletePeer,
  insertPeer,
  nextRefreshDue,
  type PeerCard,
  readPeer,
  readPeers,
  type StoredPeer,
  takeDuePeer,
  updatePeer,
} from "../store/directory/peers.ts";
import { announce } from "./announcements.ts";
import { audit, auditChange } from "./audit.ts";
import type { Directory } from "./context.ts";
import { putPeerInInbox, takePeerFromInbox } from "./inbox.ts";

/** What a card must be signed by. With neither, any key on the card's own origin will do. */
export interface CardTrust {
  fingerprint?: string | readonly string[] | undefined;
  allowUnsigned?: boolean | undefined;
}

export interface PeerChange extends Omit<PeerCredential, "oauth"> {
  /** Without a `tokenUrl`, it is the card's. */
  oauth?: OAuthSettings | undefined;
  tags?: string[] | undefined;
}

export interface NewPeer extends PeerChange, CardTrust {
  id: string;
  url: string;
  /** Set by the caller, so that a repeat of this call is recognised. */
  createdAt: number;
}

const MAX_PEERS = 200;
const MAX_SKILLS = 50;
const MAX_TAGS = 50;
const MAX_DETAILS = 64 * KiB;
const REFRESH_INTERVAL = HOUR;

export async function addPeer(
  directory: Directory,
  request: NewPeer,
  by: string,
): Promise<StoredPeer> {
  const { storage } = directory;
  const { id, url, createdAt } = request;
  const alreadyAdded = (): StoredPeer | undefined => {
    const existing = readPeer(storage, id);
    if (existing?.createdAt === createdAt && existing.url === url) return existing;
    if (existing) {
      throw new ApiError("CONFLICT", `There is already a peer "${id}". Change or remove it.`);
    }
    if (countPeers(storage) < MAX_PEERS) return undefined;
    throw new ApiError("CONFLICT", `The registry is full at ${MAX_PEERS} peers. Remove one first.`);
  };
  const known = alreadyAdded();
  if (known) return known;
  const agent = await fetchCard(directory, url, request, request).catch(toRefusal);
  const card = cardOf(agent);
  const peer: StoredPeer = {
    id,
    url,
    // Taken once: a peer that could add tags to its card could draw other work, and its data.
    tags: request.tags ?? [...new Set(card.skills.flatMap(({ tags }) => tags))].slice(0, MAX_TAGS),
    card,
    ...(await credentialFor(directory, id, request, agent.tokenUrl)),
    createdAt,
    checkedAt: Date.now(),
  };
  const raced = alreadyAdded();
  if (raced) return raced;
  insertPeer(storage, peer, Date.now() + REFRESH_INTERVAL);
  audit(directory, by, "peer.added", id, { after: settingsOf(peer) });
  directory.arm();
  return peer;
}

/** A new credential replaces the old one as a whole. */
export async function changePeer(
  directory: Directory,
  id: string,
  change: PeerChange,
  by: string,
): Promise<StoredPeer> {
  const before = requirePeer(directory, id);
  const { token, oauth, headers, tags } = change;
  const agent =
    oauth && !oauth.tokenUrl
      ? await fetchCard(directory, before.url, trustIn(before), change).catch(toRefusal)
      : undefined;
  const credential =
    (token || oauth || headers) && (await credentialFor(directory, id, change, agent?.tokenUrl));
  return revise(directory, before, { ...credential, ...(tags && { tags }) }, by, "peer.changed");
}

/**
 * Pins the key that an operator names, if that key has signed the card that is served now. Allowing
 * an unsigned card confirms no key, so it never pins a new one.
 */
export async function acceptPeer(
  directory: Directory,
  id: string,
  trust: CardTrust,
  by: string,
): Promise<StoredPeer> {
  const before = requirePeer(directory, id);
  const credential = await credentialOf(directory, before);
  const agent = await fetchCard(directory, before.url, trust, credential).catch(toRefusal);
  const unconfirmed = agent.fingerprints.filter((key) => !before.card.fingerprints.includes(key));
  if (!trust.fingerprint && unconfirmed.length > 0) {
    throw invalidField(
      "fingerprint",
      "required, since its card is signed by a new key. Ask the peer's owner for that key's fingerprint",
    );
  }
  return revise(directory, before, trusted(agent), by, "peer.accepted");
}

export function removePeer(directory: Directory, id: string, by: string): void {
  const peer = readPeer(directory.storage, id);
  if (!peer) return;
  deletePeer(directory.storage, id);
  takePeerFromInbox(directory, id);
  audit(directory, by, "peer.removed", id, { before: settingsOf(peer) });
}

/** A peer that cannot be reached keeps its card. One whose card no pinned key has signed is stopped. */
export async function refreshPeer(
  directory: Directory,
  id: string,
  by?: string,
): Promise<StoredPeer> {
  const before = requirePeer(directory, id);
  const credential = await credentialOf(directory, before);
  let change: Partial<StoredPeer>;
  try {
    change = trusted(await fetchCard(directory, before.url, trustIn(before), credential));
  } catch (error) {
    if (!(error instanceof ClientError)) throw error;
    change = { lastError: error.message };
    if (hasCode(error, "card-untrusted")) {
      const unpinned = await fetchCard(directory, before.url, {}, credential).catch(
        () => undefined,
      );
      change.offered = unpinned?.fingerprints ?? [];
    }
  }
  // An operator may have accepted another key meanwhile, and this verdict is about the old ones.
  const now = requirePeer(directory, id);
  if (String(now.card.fingerprints) !== String(before.card.fingerprints)) return now;
  const action = change.offered && !now.offered ? "peer.stopped" : "peer.refreshed";
  return revise(directory, before, change, by, action);
}

/** The peers that may be given work. */
export function peerCatalogue({ storage }: Directory, tag: string | undefined): Peer[] {
  return readPeers(storage)
    .filter(({ offered, tags }) => !offered && (tag === undefined || tags.includes(tag)))
    .map(({ id, tags, card: { name, description, skills } }) => ({
      id,
      tags,
      name,
      description,
      skills,
    }));
}

export function requirePeer({ storage }: Directory, id: string): StoredPeer {
  const peer = readPeer(storage, id);
  if (!peer) throw new ApiError("NOT_FOUND", `There is no peer "${id}".`);
  return peer;
}

export function refreshJob(directory: Directory): Job {
  const { storage } = directory;
  let notBefore = 0;
  return {
    name: "refreshing a peer's card",
    nextDue() {
      const due = nextRefreshDue(storage);
      return due === undefined ? undefined : Math.max(due, notBefore);
    },
    async run(now) {
      // Spaced out, since the directory may have only six calls waiting.
      notBefore = now + 10 * SECOND;
      const id = takeDuePeer(storage, now, now + REFRESH_INTERVAL);
      if (id) await refreshPeer(directory, id);
    },
  };
}

async function fetchCard(
  { settings }: Directory,
  url: string,
  trust: CardTrust,
  credential: PeerChange,
): Promise<RemoteAgent> {
  const { fingerprint, allowUnsigned } = trust;
  const agent = await discover(url, {
    fingerprint,
    allowUnsigned,
    ...cardAccess(credential, settings.dev),
  });
  const why = whyNotAllowed(agent.endpoint.url, settings);
  if (why) {
    throw new ClientError("refused", `Its card names an endpoint that is not allowed: ${why}.`);
  }
  if (JSON.stringify([agent.endpoint, agent.files, agent.jwks]).length > MAX_DETAILS) {
    throw new ClientError("invalid-reply", "Its endpoint and keys take more than 64 KiB.");
  }
  return agent;
}

async function credentialOf({ settings }: Directory, peer: StoredPeer): Promise<PeerCredential> {
  return openCredential(await loadKeyring(settings.keys), peer);
}

function trustIn({ card: { fingerprints } }: StoredPeer): CardTrust {
  return { fingerprint: fingerprints, allowUnsigned: fingerprints.length === 0 };
}

function trusted(agent: RemoteAgent): Partial<StoredPeer> {
  return { card: cardOf(agent), checkedAt: Date.now(), lastError: undefined, offered: undefined };
}

/** Writes a change over the peer as it is now, which an `await` may have let somebody else alter. */
function revise(
  directory: Directory,
  before: StoredPeer,
  change: Partial<StoredPeer>,
  by: string | undefined,
  action: AuditAction,
): StoredPeer {
  const now = requirePeer(directory, before.id);
  if (now.createdAt !== before.createdAt) {
    throw new ApiError("CONFLICT", `The peer "${before.id}" was replaced meanwhile. Try again.`);
  }
  const peer = { ...now, ...change };
  const { id, offered } = peer;
  updatePeer(directory.storage, peer);
  const credential = peer.sealed === now.sealed ? undefined : "replaced";
  auditChange(directory, by, action, id, settingsOf(now), { ...settingsOf(peer), credential });
  if (now.offered && !offered) takePeerFromInbox(directory, id);
  if (offered && !now.offered) {
    putPeerInInbox(directory, id);
    announce(directory, "peer.stopped", { id, offered });
    directory.arm();
  }
  return peer;
}

/** What the audit trail follows of a peer. */
function settingsOf({ url, tags, authentication, card, offered }: StoredPeer): object {
  const state = offered ? "stopped" : "active";
  return { url, tags, authentication, fingerprints: card.fingerprints, state };
}

/** Bounded, since the catalogue goes into records and prompts. */
function cardOf(agent: RemoteAgent): PeerCard {
  const { endpoint, streaming, signsReceipts, files, fingerprints, jwks } = agent;
  const skills = agent.skills.slice(0, MAX_SKILLS).map(({ id, description, tags }) => ({
    id: clip(id, 256),
    description: clip(description, 300),
    tags: tags.slice(0, 10).map((tag) => clip(tag, 64)),
  }));
  const about = { name: clip(agent.name, 100), description: clip(agent.description, 300), skills };
  return { ...about, endpoint, streaming, signsReceipts, files, fingerprints, jwks };
}

async function credentialFor(
  { settings }: Directory,
  id: string,
  { token, oauth, headers }: PeerChange,
  cardTokenUrl: string | undefined,
): Promise<Pick<StoredPeer, "sealed" | "authentication">> {
  const tokenUrl = oauth?.tokenUrl ?? cardTokenUrl ?? "";
  const why = tokenUrl ? whyNotAllowed(tokenUrl, settings) : "required, since the card names none";
  if (oauth && why) throw invalidField("oauth.tokenUrl", why);
  const credential = { token, oauth: oauth && { ...oauth, tokenUrl }, headers };
  return {
    sealed: await sealCredential(await loadKeyring(settings.keys), id, credential),
    authentication:
      (["token", "oauth", "headers"] as const).find((kind) => credential[kind]) ?? "none",
  };
}

function toRefusal(error: unknown): never {
  throw error instanceof ClientError ? invalidField("url", error.message) : error;
}
