import type { JWK } from "jose";
import { decode, type Encoded, encode } from "../../lib/json.ts";
import type { PartnerProfile } from "../profile.ts";
import { all, first, run, type Storage } from "../sql.ts";
import { inScope, matching, type Scope } from "./filter.ts";
import { type Page, type PageRequest, readPage } from "./page.ts";

/** Whose JWTs stand for a partner. It has either `jwks` or `jwksUrl`. */
export interface IdentityProvider {
  issuer: string;
  audience: string;
  /** The only `sub` that is let in. Without it, anyone to whom the issuer gives that audience is. */
  subject?: string;
  jwks?: { keys: JWK[] };
  jwksUrl?: string;
}

/** One of a provider's inline keys, or its URL, with the id by which the shards know it. */
export type Signer = { credentialId: string } & ({ jwk: JWK } | { url: string });

export interface StoredPartner extends Omit<PartnerProfile, "credentials" | "spent"> {
  createdAt: number;
  identity?: { provider: IdentityProvider; signers: Signer[] };
}

export interface StoredKey {
  id: string;
  partnerId: string;
  createdAt: number;
  expiresAt: number | null;
}

type Row = { id: string; partner: Encoded<StoredPartner> };

const KEY = "id, partner_id AS partnerId, created_at AS createdAt, expires_at AS expiresAt";

export function readPartner(storage: Storage, id: string): StoredPartner | undefined {
  const row = first<Row>(storage, "SELECT id, partner FROM partners WHERE id = ?", id);
  return row && decode(row.partner);
}

export function readPartners(storage: Storage, page: PageRequest & Scope): Page<StoredPartner> {
  return readPage(storage, page, {
    select: "SELECT id, partner FROM partners",
    conditions: [inScope("id", page)],
    by: "id",
    item: (row: Row) => decode(row.partner),
  });
}

/** How many shards each partner has, in the order of their ids. */
export function readShardCounts(storage: Storage, scope: Scope): { id: string; shards: number }[] {
  const { where, values } = matching([inScope("id", scope)]);
  const query = `SELECT id, partner ->> 'shards' AS shards FROM partners WHERE ${where} ORDER BY id`;
  return all(storage, query, ...values);
}

export function readPartnersByIssuer(storage: Storage, issuer: string): StoredPartner[] {
  return all<Row>(storage, "SELECT id, partner FROM partners WHERE issuer = ?", issuer).map((row) =>
    decode(row.partner),
  );
}

/** Writes a partner, and notes that its shards must have been told by `due`. */
export function writePartner(storage: Storage, partner: StoredPartner, due: number): void {
  run(
    storage,
    "INSERT OR REPLACE INTO partners (id, revision, issuer, partner, due) VALUES (?, ?, ?, ?, ?)",
    partner.id,
    partner.revision,
    partner.identity?.provider.issuer ?? null,
    encode(partner),
    due,
  );
}

export function nextPartnerDue(storage: Storage): number | undefined {
  const query = "SELECT due FROM partners WHERE due IS NOT NULL ORDER BY due LIMIT 1";
  return first<{ due: number }>(storage, query)?.due;
}

/** The partners whose shards are overdue to be told. Each is due again at `again`. */
export function takeDuePartners(storage: Storage, now: number, again: number): StoredPartner[] {
  return all<Row>(
    storage,
    `UPDATE partners SET due = ?
     WHERE id IN (SELECT id FROM partners WHERE due <= ? ORDER BY due LIMIT 10)
     RETURNING id, partner`,
    again,
    now,
  ).map((row) => decode(row.partner));
}

/** Notes that every shard has this revision. It changes nothing if there is a newer one. */
export function markPublished(storage: Storage, { id, revision }: StoredPartner): void {
  run(storage, "UPDATE partners SET due = NULL WHERE id = ? AND revision = ?", id, revision);
}

export function readKey(storage: Storage, id: string): StoredKey | undefined {
  return first(storage, `SELECT ${KEY} FROM partner_keys WHERE id = ?`, id);
}

/** Whether or not it still works. */
export function readKeyByHash(storage: Storage, hash: string): StoredKey | undefined {
  return first(storage, `SELECT ${KEY} FROM partner_keys WHERE hash = ?`, hash);
}

/** Oldest first. */
export function readLiveKeys(storage: Storage, partnerId: string, now: number): StoredKey[] {
  return all(
    storage,
    `SELECT ${KEY} FROM partner_keys
     WHERE partner_id = ? AND (expires_at IS NULL OR expires_at > ?) ORDER BY rowid`,
    partnerId,
    now,
  );
}

export function insertKey(
  storage: Storage,
  partnerId: string,
  key: { id: string; hash: string },
  now: number,
): void {
  run(
    storage,
    "INSERT INTO partner_keys (id, partner_id, hash, created_at) VALUES (?, ?, ?, ?)",
    key.id,
    partnerId,
    key.hash,
    now,
  );
}

/** Ends a key's life at `time`, unless it ends sooner already. */
export function expireKey(storage: Storage, id: string, time: number): void {
  run(
    storage,
    "UPDATE partner_keys SET expires_at = ?1 WHERE id = ?2 AND coalesce(expires_at > ?1, TRUE)",
    time,
    id,
  );
}
