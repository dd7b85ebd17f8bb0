import { decode, type Encoded, encode } from "../../lib/json.ts";
import type { BoardListing } from "../board.ts";
import { first, run, type Storage } from "../sql.ts";
import { type Condition, inScope, matching, type Scope } from "./filter.ts";
import { type Page, type PageRequest, readPage } from "./page.ts";

export interface BoardQuery extends PageRequest, Scope {
  queue?: string;
}

export interface StoredListing {
  partnerId: string;
  shard: number;
  listing: BoardListing;
}

type Row = { position: number; partnerId: string; shard: number; listing: Encoded<BoardListing> };

const COLUMNS = "position, partner_id AS partnerId, shard, listing";

/** An item that is already listed keeps its place. */
export function writeListing(
  storage: Storage,
  key: string,
  { partnerId, shard, listing }: StoredListing,
): void {
  run(
    storage,
    `INSERT INTO board (partner_id, key, shard, queue, listing, free_at) VALUES (?, ?, ?, ?, ?, ?)
     ON CONFLICT (partner_id, key) DO UPDATE SET listing = excluded.listing, free_at = excluded.free_at`,
    partnerId,
    key,
    shard,
    listing.queue,
    encode(listing),
    listing.holder?.expiresAt ?? 0,
  );
}

export function deleteListing(storage: Storage, partnerId: string, key: string): void {
  run(storage, "DELETE FROM board WHERE partner_id = ? AND key = ?", partnerId, key);
}

/** The queue's oldest free item, which is then passed over until `until`. */
export function reserveListing(
  storage: Storage,
  queue: string,
  now: number,
  until: number,
): StoredListing | undefined {
  const row = first<Row>(
    storage,
    `UPDATE board SET free_at = ? WHERE position =
       (SELECT position FROM board WHERE queue = ? AND free_at <= ? ORDER BY position LIMIT 1)
     RETURNING ${COLUMNS}`,
    until,
    queue,
    now,
  );
  return row && parse(row);
}

export function nextFreeAt(storage: Storage, queue: string): number | undefined {
  const query = "SELECT min(free_at) AS time FROM board WHERE queue = ?";
  return first<{ time: number | null }>(storage, query, queue)?.time ?? undefined;
}

/** Oldest first. */
export function readListings(storage: Storage, query: BoardQuery): Page<StoredListing> {
  const select = `SELECT ${COLUMNS} FROM board`;
  return readPage(storage, query, {
    select,
    conditions: conditionsOf(query),
    by: "position",
    item: parse,
  });
}

export function countListings(storage: Storage, query: BoardQuery): number {
  const { where, values } = matching(conditionsOf(query));
  const count = `SELECT count(*) AS count FROM board WHERE ${where}`;
  return first<{ count: number }>(storage, count, ...values)?.count ?? 0;
}

function conditionsOf(query: BoardQuery): Condition[] {
  return [inScope("partner_id", query), ["queue = ?", query.queue]];
}

function parse({ partnerId, shard, listing }: Row): StoredListing {
  return { partnerId, shard, listing: decode(listing) };
}
