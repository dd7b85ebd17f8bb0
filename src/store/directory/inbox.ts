import { decode, type Encoded, encode } from "../../lib/json.ts";
import type { InboxEntry, InboxKind } from "../notice.ts";
import { all, first, run, type Storage } from "../sql.ts";
import { type Page, type PageRequest, pageOf } from "./page.ts";

export interface InboxQuery extends PageRequest {
  partnerId?: string;
  kind?: InboxKind;
}

export interface StoredEntry {
  position: number;
  partnerId: string;
  entry: InboxEntry;
}

type Row = { position: number; partnerId: string; entry: Encoded<InboxEntry> };

const COLUMNS = "position, partner_id AS partnerId, entry";
const MATCHES = "(?1 IS NULL OR partner_id = ?1) AND (?2 IS NULL OR kind = ?2)";

export function readEntry(
  storage: Storage,
  partnerId: string,
  key: string,
): StoredEntry | undefined {
  const query = `SELECT ${COLUMNS} FROM inbox WHERE partner_id = ? AND key = ?`;
  const row = first<Row>(storage, query, partnerId, key);
  return row && parse(row);
}

/** Oldest first. */
export function readEntries(storage: Storage, query: InboxQuery): Page<StoredEntry> {
  const rows = all<Row>(
    storage,
    `SELECT ${COLUMNS} FROM inbox WHERE ${MATCHES} AND position > ?3 ORDER BY position LIMIT ?4`,
    query.partnerId ?? null,
    query.kind ?? null,
    Number(query.pageToken ?? 0),
    query.pageSize + 1,
  );
  return pageOf(rows, query, (row) => row.position, parse);
}

export function countEntries(storage: Storage, { partnerId, kind }: InboxQuery): number {
  const query = `SELECT count(*) AS count FROM inbox WHERE ${MATCHES}`;
  return first<{ count: number }>(storage, query, partnerId ?? null, kind ?? null)?.count ?? 0;
}

/** Replaces whatever is under the key. Without a `position`, the entry goes to the end. */
export function writeEntry(
  storage: Storage,
  { partnerId, key, entry }: { partnerId: string; key: string; entry: InboxEntry },
  position?: number,
): void {
  run(
    storage,
    "INSERT OR REPLACE INTO inbox (position, partner_id, key, kind, entry) VALUES (?, ?, ?, ?, ?)",
    position ?? null,
    partnerId,
    key,
    entry.kind,
    encode(entry),
  );
}

export function deleteEntry(storage: Storage, partnerId: string, key: string): void {
  run(storage, "DELETE FROM inbox WHERE partner_id = ? AND key = ?", partnerId, key);
}

function parse(row: Row): StoredEntry {
  return { ...row, entry: decode(row.entry) };
}
