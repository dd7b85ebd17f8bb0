import { decode, type Encoded, encode } from "../../lib/json.ts";
import type { InboxEntry, InboxKind } from "../notice.ts";
import { all, first, run, type Storage } from "../sql.ts";
import { among, type Condition, inScope, matching, type Scope } from "./filter.ts";
import { type Page, type PageRequest, readPage } from "./page.ts";

export interface InboxFilter extends Scope {
  kind?: InboxKind;
  skill?: string;
}

export interface StoredEntry {
  position: number;
  partnerId: string;
  entry: InboxEntry;
}

export interface HeldFilter extends Scope {
  kinds: InboxKind[];
  skill: string;
  /** Only those that have waited since this time or longer. */
  until: number;
}

/** A task that can be retried, with the wait that it is held by. */
export interface HeldTask {
  partnerId: string;
  taskId: string;
  seen: number;
}

type Row = { position: number; partnerId: string; entry: Encoded<InboxEntry> };

const COLUMNS = "position, partner_id AS partnerId, entry";
const ALL_PARTNERS = "*";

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
export function readEntries(storage: Storage, query: InboxFilter & PageRequest): Page<StoredEntry> {
  const select = `SELECT ${COLUMNS} FROM inbox`;
  return readPage(storage, query, {
    select,
    conditions: conditionsOf(query),
    by: "position",
    item: parse,
  });
}

export function countEntries(storage: Storage, filter: InboxFilter): number {
  const { where, values } = matching(
    conditionsOf({ ...filter, partners: filter.partners ?? [ALL_PARTNERS] }),
  );
  const query = `SELECT sum(count) AS count FROM inbox_counts WHERE ${where}`;
  return first<{ count: number | null }>(storage, query, ...values)?.count ?? 0;
}

/** The oldest `limit` tasks that can be retried, and how many there are in all. */
export function readHeld(
  storage: Storage,
  filter: HeldFilter,
  limit: number,
): { tasks: HeldTask[]; total: number } {
  const { where, values } = matching([
    ["skill = ?", filter.skill],
    ["since <= ?", filter.until],
    among("kind", filter.kinds),
    inScope("partner_id", filter),
  ]);
  const held = `FROM inbox WHERE ${where} AND entry ->> 'retryable' IS NULL`;
  const tasks = all<HeldTask>(
    storage,
    `SELECT partner_id AS partnerId, entry ->> 'taskId' AS taskId, entry ->> 'seen' AS seen
     ${held} ORDER BY position LIMIT ?`,
    ...values,
    limit,
  );
  const counted = first<{ total: number }>(storage, `SELECT count(*) AS total ${held}`, ...values);
  return { tasks, total: counted?.total ?? 0 };
}

/** Puts an entry at the end, in place of whatever is under the key. */
export function appendEntry(
  storage: Storage,
  partnerId: string,
  key: string,
  entry: InboxEntry,
): StoredEntry {
  deleteEntry(storage, partnerId, key);
  const { kind, skill } = entry;
  // A dead letter is dated from its first try, but waits for a person only from now.
  const since = kind === "dead-letter" ? Date.now() : entry.since;
  const added = first<{ position: number }>(
    storage,
    `INSERT INTO inbox (partner_id, key, kind, skill, since, entry) VALUES (?, ?, ?, ?, ?, ?)
     RETURNING position`,
    partnerId,
    key,
    kind,
    skill,
    since,
    encode(entry),
  );
  count(storage, partnerId, entry, 1);
  return { position: added?.position ?? 0, partnerId, entry };
}

/** Changes an entry's details. Its place, kind, skill and age stay. */
export function updateEntry(storage: Storage, position: number, entry: InboxEntry): void {
  run(storage, "UPDATE inbox SET entry = ? WHERE position = ?", encode(entry), position);
}

export function deleteEntry(storage: Storage, partnerId: string, key: string): void {
  const statement = "DELETE FROM inbox WHERE partner_id = ? AND key = ? RETURNING kind, skill";
  const deleted = first<{ kind: string; skill: string }>(storage, statement, partnerId, key);
  if (deleted) count(storage, partnerId, deleted, -1);
}

function count(
  storage: Storage,
  partnerId: string,
  { kind, skill }: { kind: string; skill: string },
  change: number,
): void {
  const statement = `INSERT INTO inbox_counts (partner_id, kind, skill, count)
    VALUES (?1, ?3, ?4, ?5), (?2, ?3, ?4, ?5)
    ON CONFLICT DO UPDATE SET count = count + ?5`;
  run(storage, statement, partnerId, ALL_PARTNERS, kind, skill, change);
}

/** The oldest note of an undelivered notification, or the one at a position. */
export function readUndelivered(
  storage: Storage,
  position?: number,
): (StoredEntry & { key: string }) | undefined {
  const { where, values } = matching([
    ["kind = ?", "undelivered"],
    ["position = ?", position],
  ]);
  const query = `SELECT key, ${COLUMNS} FROM inbox WHERE ${where} ORDER BY position LIMIT 1`;
  const row = first<Row & { key: string }>(storage, query, ...values);
  return row && { ...parse(row), key: row.key };
}

/** Since when the oldest entry that is not marked overdue has waited. */
export function oldestNotOverdue(storage: Storage): number | undefined {
  const query = "SELECT since FROM inbox WHERE NOT overdue ORDER BY since LIMIT 1";
  return first<{ since: number }>(storage, query)?.since;
}

/** Marks and gives some of the entries that have waited since `time` or longer. */
export function takeOverdue(storage: Storage, time: number): StoredEntry[] {
  const statement = `UPDATE inbox SET overdue = TRUE WHERE position IN
    (SELECT position FROM inbox WHERE NOT overdue AND since <= ? ORDER BY since LIMIT 200)
    RETURNING ${COLUMNS}`;
  return all<Row>(storage, statement, time).map(parse);
}

function conditionsOf(filter: InboxFilter): Condition[] {
  return [inScope("partner_id", filter), ["kind = ?", filter.kind], ["skill = ?", filter.skill]];
}

function parse(row: Row): StoredEntry {
  return { ...row, entry: decode(row.entry) };
}
