/** What a partner proves itself with, and the secrets that sign its webhooks. */
import { SECOND } from "../lib/duration.ts";
import { ApiError } from "../protocol/errors.ts";
import {
  expireKey,
  type IdentityProvider,
  insertKey,
  readKey,
  readKeyByHash,
  readLiveKeys,
  readPartnersByIssuer,
  type Signer,
} from "../store/directory/partners.ts";
import { audit } from "./audit.ts";
import type { Directory } from "./context.ts";
import { type PartnerAccount, requirePartner, revisePartner } from "./partners.ts";

export interface KeyOwner {
  partnerId: string;
  shards: number;
  suspended: boolean;
  keyId: string;
  state: "live" | "expired" | "revoked";
  createdAt: number;
  expiresAt: number | undefined;
}

/** A partner that an issuer's tokens can stand for. */
export interface Trust extends Pick<IdentityProvider, "audience" | "subject"> {
  partnerId: string;
  shards: number;
  signers: Signer[];
}

/** The most keys, and the most webhook secrets, that a partner has at once. */
const MAX_LIVE = 10;

/** Whose a key is. One that has expired or been revoked is found only if that is asked for. */
export function findKey(
  directory: Directory,
  hash: string,
  { orEnded = false }: { orEnded?: boolean } = {},
): KeyOwner | undefined {
  const key = readKeyByHash(directory.storage, hash);
  if (!key) return undefined;
  const expiresAt = key.expiresAt ?? undefined;
  const state =
    expiresAt === 0 ? "revoked" : (expiresAt ?? Infinity) > Date.now() ? "live" : "expired";
  if (state !== "live" && !orEnded) return undefined;
  const { id, shards, suspended } = requirePartner(directory, key.partnerId);
  return {
    partnerId: id,
    shards,
    suspended,
    keyId: key.id,
    state,
    createdAt: key.createdAt,
    expiresAt,
  };
}

export function findTrusts({ storage }: Directory, issuer: string): Trust[] {
  return readPartnersByIssuer(storage, issuer).flatMap(({ id, shards, identity }) => {
    if (!identity) return [];
    const { audience, subject } = identity.provider;
    return [{ partnerId: id, shards, audience, subject, signers: identity.signers }];
  });
}

/** Adds a key. With an `overlap` in milliseconds, the older keys stop working after that long. */
export function addKey(
  directory: Directory,
  partnerId: string,
  key: { id: string; hash: string },
  overlap: number | undefined,
  by: string,
): Promise<PartnerAccount> {
  const { storage } = directory;
  return revisePartner(directory, (now) => {
    const partner = requirePartner(directory, partnerId);
    if (readKey(storage, key.id)) return partner;
    if (overlap !== undefined) {
      for (const { id } of readLiveKeys(storage, partnerId, now)) {
        expireKey(storage, id, endOfOverlap(now, overlap));
      }
    }
    if (readLiveKeys(storage, partnerId, now).length >= MAX_LIVE) {
      throw new ApiError(
        "CONFLICT",
        `${partnerId} has ${MAX_LIVE} keys, which is the most that a partner may have. Revoke one first.`,
      );
    }
    insertKey(storage, partnerId, key, now);
    const after = { keyId: key.id, overlapSeconds: overlap && overlap / SECOND };
    audit(directory, by, "key.added", partnerId, { after });
    return partner;
  });
}

export function revokeKey(
  directory: Directory,
  partnerId: string,
  keyId: string,
  by: string,
): Promise<PartnerAccount> {
  return revisePartner(directory, () => {
    const partner = requirePartner(directory, partnerId);
    const key = readKey(directory.storage, keyId);
    if (key?.partnerId !== partnerId) {
      throw new ApiError("NOT_FOUND", `${partnerId} has no key with that id.`);
    }
    expireKey(directory.storage, keyId, 0);
    if (key.expiresAt !== 0) audit(directory, by, "key.revoked", partnerId, { before: { keyId } });
    return partner;
  });
}

/** Adds a secret. The older ones go on signing beside it for `overlap` milliseconds at most. */
export function addWebhookSecret(
  directory: Directory,
  partnerId: string,
  sealed: string,
  overlap: number,
  by: string,
): Promise<PartnerAccount> {
  return revisePartner(directory, (now) => {
    const partner = requirePartner(directory, partnerId);
    if (partner.webhookSecrets.some((secret) => secret.sealed === sealed)) return partner;
    const end = endOfOverlap(now, overlap);
    const older = partner.webhookSecrets
      .map((secret) => ({ ...secret, expiresAt: Math.min(secret.expiresAt ?? end, end) }))
      .filter((secret) => secret.expiresAt > now);
    if (older.length >= MAX_LIVE) {
      throw new ApiError(
        "CONFLICT",
        `${partnerId} has ${MAX_LIVE} webhook secrets. Stop the old ones first.`,
      );
    }
    const after = { overlapSeconds: overlap / SECOND };
    audit(directory, by, "webhook-secret.rotated", partnerId, { after });
    return { ...partner, webhookSecrets: [{ sealed }, ...older] };
  });
}

/** Leaves only the newest secret to sign deliveries. */
export function stopOldWebhookSecrets(
  directory: Directory,
  partnerId: string,
  by: string,
): Promise<PartnerAccount> {
  return revisePartner(directory, (now) => {
    const partner = requirePartner(directory, partnerId);
    if (partner.webhookSecrets.some(({ expiresAt = 0 }) => expiresAt > now)) {
      audit(directory, by, "webhook-secret.stopped", partnerId);
    }
    return { ...partner, webhookSecrets: partner.webhookSecrets.slice(0, 1) };
  });
}

/** An overlap of 0 ends at time 0, which is past even on a shard whose clock is behind. */
function endOfOverlap(now: number, overlap: number): number {
  return overlap === 0 ? 0 : now + overlap;
}
