/** Partners and their settings. A repeated call changes nothing more than the first did. */
import type { JsonObject } from "../lib/json.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Scope } from "../store/directory/filter.ts";
import type { Page, PageRequest } from "../store/directory/page.ts";
import {
  type IdentityProvider,
  insertKey,
  readKey,
  readLiveKeys,
  readPartner,
  readPartners,
  readPartnersByIssuer,
  type StoredPartner,
} from "../store/directory/partners.ts";
import type { LocationHint, PartnerLimits, PartnerProfile } from "../store/profile.ts";
import { audit, auditChange } from "./audit.ts";
import type { Directory } from "./context.ts";
import { publishRevision } from "./profiles.ts";

/** A partner as operators see it, with no secret. */
export interface PartnerAccount
  extends Omit<PartnerProfile, "revision" | "credentials" | "webhookSecrets" | "spent"> {
  identityProvider?: IdentityProvider;
  /** The keys that work, oldest first. */
  keys: { id: string; createdAt: string; expiresAt?: string }[];
  /** Until when deliveries are signed with an earlier webhook secret as well. */
  oldWebhookSecretUntil?: string;
  createdAt: string;
}

/** What is left out stays as it is, and `null` removes a setting. */
export interface PartnerChange {
  name?: string;
  metadata?: JsonObject;
  skills?: string[] | null;
  webhookHosts?: string[];
  maxWaitSeconds?: number | null;
  answersByContext?: boolean;
  limits?: Partial<Omit<PartnerLimits, "monthlySpend">> & {
    monthlySpend?: PartnerLimits["monthlySpend"] | null;
  };
  suspended?: boolean;
  identity?: StoredPartner["identity"] | null;
}

export interface NewPartner {
  id: string;
  shards: number;
  locationHint?: LocationHint;
  settings: PartnerChange;
  key: { id: string; hash: string };
  sealedWebhookSecret: string;
}

const DEFAULT_LIMITS = { requestsPerSecond: 200, openTasks: 10_000, runningTasks: 1000 };

export function addPartner(
  directory: Directory,
  added: NewPartner,
  by: string,
): Promise<PartnerAccount> {
  const { storage } = directory;
  const { id, key } = added;
  return revisePartner(directory, (now) => {
    const existing = readPartner(storage, id);
    if (existing && readKey(storage, key.id)) return existing;
    if (existing) {
      throw new ApiError(
        "CONFLICT",
        `There is already a partner "${id}", and an id is never reused. Choose another id.`,
      );
    }
    insertKey(storage, id, key, now);
    const blank: StoredPartner = {
      revision: 0,
      id,
      name: id,
      metadata: {},
      webhookHosts: [],
      shards: added.shards,
      locationHint: added.locationHint,
      limits: DEFAULT_LIMITS,
      suspended: false,
      webhookSecrets: [{ sealed: added.sealedWebhookSecret }],
      createdAt: now,
    };
    const made = changed(directory, blank, added.settings);
    audit(directory, by, "partner.added", id, { after: { ...settingsOf(made), keyId: key.id } });
    return made;
  });
}

export function changePartner(
  directory: Directory,
  id: string,
  change: PartnerChange,
  by: string,
): Promise<PartnerAccount> {
  return revisePartner(directory, () => {
    const before = requirePartner(directory, id);
    const after = changed(directory, before, change);
    auditChange(directory, by, "partner.changed", id, settingsOf(before), settingsOf(after));
    return after;
  });
}

export function getPartner(directory: Directory, id: string): PartnerAccount {
  return accountOf(directory, requirePartner(directory, id));
}

export function listPartners(
  directory: Directory,
  page: PageRequest & Scope,
): Page<PartnerAccount> {
  const { items, nextPageToken } = readPartners(directory.storage, page);
  return { items: items.map((partner) => accountOf(directory, partner)), nextPageToken };
}

export function requirePartner({ storage }: Directory, id: string): StoredPartner {
  const partner = readPartner(storage, id);
  if (!partner) throw noSuchPartner(id);
  return partner;
}

export function noSuchPartner(id: string): ApiError {
  return new ApiError("NOT_FOUND", `There is no partner "${id}".`);
}

/** Commits a change, and resolves once every shard has it. */
export async function revisePartner(
  directory: Directory,
  change: (now: number) => StoredPartner,
): Promise<PartnerAccount> {
  return accountOf(directory, await publishRevision(directory, change));
}

function accountOf({ storage }: Directory, partner: StoredPartner): PartnerAccount {
  const oldUntil = Math.max(...partner.webhookSecrets.map(({ expiresAt = 0 }) => expiresAt));
  return {
    ...settingsOf(partner),
    ...(oldUntil > Date.now() && { oldWebhookSecretUntil: new Date(oldUntil).toISOString() }),
    keys: readLiveKeys(storage, partner.id, Date.now()).map((key) => ({
      id: key.id,
      createdAt: new Date(key.createdAt).toISOString(),
      ...(key.expiresAt !== null && { expiresAt: new Date(key.expiresAt).toISOString() }),
    })),
    createdAt: new Date(partner.createdAt).toISOString(),
  };
}

function settingsOf(partner: StoredPartner): Omit<PartnerAccount, "keys" | "createdAt"> {
  const { revision: _, webhookSecrets: __, createdAt: ___, identity, ...settings } = partner;
  return { ...settings, ...(identity && { identityProvider: identity.provider }) };
}

function changed(
  directory: Directory,
  partner: StoredPartner,
  change: PartnerChange,
): StoredPartner {
  if (change.identity) refuseSharedIdentity(directory, partner.id, change.identity.provider);
  return {
    ...partner,
    name: change.name ?? partner.name,
    metadata: change.metadata ?? partner.metadata,
    skills: removable(change.skills, partner.skills),
    webhookHosts: change.webhookHosts ?? partner.webhookHosts,
    maxWaitSeconds: removable(change.maxWaitSeconds, partner.maxWaitSeconds),
    answersByContext: change.answersByContext ?? partner.answersByContext,
    limits: {
      requestsPerSecond: change.limits?.requestsPerSecond ?? partner.limits.requestsPerSecond,
      openTasks: change.limits?.openTasks ?? partner.limits.openTasks,
      runningTasks: change.limits?.runningTasks ?? partner.limits.runningTasks,
      uploadBytes: change.limits?.uploadBytes ?? partner.limits.uploadBytes,
      monthlySpend: removable(change.limits?.monthlySpend, partner.limits.monthlySpend),
    },
    suspended: change.suspended ?? partner.suspended,
    identity: removable(change.identity, partner.identity),
  };
}

/** A setting after a change that may leave it out, or remove it with `null`. */
export function removable<T>(change: T | null | undefined, current: T | undefined): T | undefined {
  return change === null ? undefined : (change ?? current);
}

/** A token must stand for one partner only. */
function refuseSharedIdentity({ storage }: Directory, id: string, ours: IdentityProvider): void {
  const rival = readPartnersByIssuer(storage, ours.issuer).find(({ id: otherId, identity }) => {
    const theirs = identity?.provider;
    if (otherId === id || theirs?.audience !== ours.audience) return false;
    return !ours.subject || !theirs.subject || ours.subject === theirs.subject;
  });
  if (rival) {
    throw new ApiError(
      "CONFLICT",
      `The same tokens would also stand for partner "${rival.id}". ` +
        "Give each partner its own audience, or its own subject.",
    );
  }
}
