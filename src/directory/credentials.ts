/** What a partner proves itself with, and the secrets that sign its webhooks. */
import { ApiError } from "../protocol/errors.ts";
import {
  expireKey,
  type IdentityProvider,
  insertKey,
  readKey,
  readLiveKey,
  readLiveKeys,
  readPartnersByIssuer,
  type Signer,
} from "../store/directory/partners.ts";
import type { Directory } from "./context.ts";
import { accountOf, type PartnerAccount, requirePartner } from "./partners.ts";
import { revise } from "./profiles.ts";

export interface KeyHolder {
  partnerId: string;
  shards: number;
  suspended: boolean;
  keyId: string;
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

export function findKey(directory: Directory, hash: string): KeyHolder | undefined {
  const key = readLiveKey(directory.storage, hash, Date.now());
  if (!key) return undefined;
  const { id, shards, suspended } = requirePartner(directory, key.partnerId);
  return { partnerId: id, shards, suspended, keyId: key.id, expiresAt: key.expiresAt ?? undefined };
}

export function findTrusts({ storage }: Directory, issuer: string): Trust[] {
  return readPartnersByIssuer(storage, issuer).flatMap(({ id, shards, identity }) => {
    if (!identity) return [];
    const { audience, subject } = identity.provider;
    return [{ partnerId: id, shards, audience, subject, signers: identity.signers }];
  });
}

/** Adds a key. With an `overlap` in milliseconds, the older keys stop working after that long. */
export async function addKey(
  directory: Directory,
  partnerId: string,
  key: { id: string; hash: string },
  overlap: number | undefined,
): Promise<PartnerAccount> {
  const { storage } = directory;
  const revised = await revise(directory, (now) => {
    const partner = requirePartner(directory, partnerId);
    if (readKey(storage, key.id)) return partner;
    if (overlap !== undefined) {
      for (const { id } of readLiveKeys(storage, partnerId, now)) {
        expireKey(storage, id, endOfOverlap(now, overlap));
      }
    }
    if (readLiveKeys(storage, partnerId, now).length >= MAX_LIVE) {
      throw new ApiError("CONFLICT", `${partnerId} has ${MAX_LIVE} keys. Revoke one first.`);
    }
    insertKey(storage, partnerId, key, now);
    return partner;
  });
  return accountOf(directory, revised);
}

export async function revokeKey(
  directory: Directory,
  partnerId: string,
  keyId: string,
): Promise<PartnerAccount> {
  const revised = await revise(directory, () => {
    const partner = requirePartner(directory, partnerId);
    if (readKey(directory.storage, keyId)?.partnerId !== partnerId) {
      throw new ApiError("NOT_FOUND", `${partnerId} has no key with that id.`);
    }
    expireKey(directory.storage, keyId, 0);
    return partner;
  });
  return accountOf(directory, revised);
}

/** Adds a secret. The older ones go on signing beside it for `overlap` milliseconds at most. */
export async function addWebhookSecret(
  directory: Directory,
  partnerId: string,
  sealed: string,
  overlap: number,
): Promise<PartnerAccount> {
  const revised = await revise(directory, (now) => {
    const partner = requirePartner(directory, partnerId);
    if (partner.webhookSecrets.some((secret) => secret.sealed === sealed)) return partner;
    const end = endOfOverlap(now, overlap);
    const older = partner.webhookSecrets
      .map((secret) => ({ ...secret, expiresAt: Math.min(secret.expiresAt ?? end, end) }))
      .filter((secret) => secret.expiresAt > now);
    if (older.length >= MAX_LIVE) {
      throw new ApiError(
        "CONFLICT",
        `${partnerId} has ${MAX_LIVE} webhook secrets. Wait, or set overlapSeconds to 0.`,
      );
    }
    return { ...partner, webhookSecrets: [{ sealed }, ...older] };
  });
  return accountOf(directory, revised);
}

/** No overlap must not depend on a shard's clock agreeing with this one. */
function endOfOverlap(now: number, overlap: number): number {
  return overlap === 0 ? 0 : now + overlap;
}
