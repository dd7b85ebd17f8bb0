/**
 * The append-only record of each task. Its keyed entries are also the journal. A row keeps what
 * the partner may see (`status`, `message`, `artifact`) apart from what only operators may
 * (`entry`, `value`), and drafts are only ever a `value`.
 */
import { decode, type Encoded, encode, type Json } from "../../lib/json.ts";
import type { Artifact, Message, TaskStatus } from "../../protocol/types.ts";
import type { Entry, EntryPosition, JournalEntry, Journaled } from "../entries.ts";
import { all, first, run, type SqlValue, type Storage } from "../sql.ts";
import { type Kept, keep, load, MAX_SEQ, PLACE } from "./chunks.ts";

export interface Fields {
  entry: Entry;
  status: TaskStatus;
  message: Message;
  artifact: Artifact;
  value: Json;
}
export type Field = keyof Fields;
export type PublicField = "status" | "message" | "artifact";

export interface NewEntry {
  entry: Entry;
  key?: string | undefined;
  status?: TaskStatus | undefined;
  message?: Message | undefined;
  artifact?: Artifact | undefined;
  value?: Encoded<unknown> | undefined;
}

/** A row with some of its fields, which `open` reads. */
export type Row<F extends Field> = { task: number; seq: number; at: number } & {
  [K in F]: Kept<Fields[K]> | null;
};

const WITHIN = `place BETWEEN ${PLACE} AND ${PLACE}`;
const ROW = `place >> 24 AS task, place & ${MAX_SEQ} AS seq, at`;
const LAST = `SELECT place & ${MAX_SEQ} AS seq, at FROM record WHERE ${WITHIN}
  ORDER BY place DESC LIMIT 1`;
const APPEND = `INSERT INTO record (place, at, key, entry, status, message, artifact, value)
  VALUES (${PLACE}, ?, ?, ?, ?, ?, ?, ?)`;

export const NO_ENTRY: EntryPosition = { seq: 0, at: 0 };

export interface Line extends NewEntry, EntryPosition {}

export function lastOf(storage: Storage, task: number): EntryPosition {
  return first<EntryPosition>(storage, LAST, task, 0, task, MAX_SEQ) ?? NO_ENTRY;
}

export function append(storage: Storage, task: number, line: Line): void {
  const { seq, at, entry, key, status, message, artifact, value } = line;
  if (seq > MAX_SEQ) throw new Error("The task's record is full.");
  const kept = (field: Field, text: Encoded<unknown> | undefined): SqlValue =>
    text === undefined ? null : keep(storage, { task, seq, field }, text);
  run(
    storage,
    APPEND,
    task,
    seq,
    at,
    key ?? null,
    kept("entry", encode(entry)),
    kept("status", status && encode(status)),
    kept("message", message && encode(message)),
    kept("artifact", artifact && encode(artifact)),
    kept("value", value),
  );
}

export interface Span {
  from?: number;
  to?: number;
  /** Only rows that have this field. */
  having?: Field;
  newestFirst?: boolean;
  limit?: number;
}

export function rows<F extends Field>(
  storage: Storage,
  task: number,
  fields: readonly F[],
  { from = 0, to = MAX_SEQ, having, newestFirst, limit = -1 }: Span = {},
): Row<F>[] {
  return all<Row<F>>(
    storage,
    `SELECT ${ROW}, ${fields.join(", ")} FROM record
     WHERE ${WITHIN} ${having ? `AND ${having} IS NOT NULL` : ""}
     ORDER BY place ${newestFirst ? "DESC" : ""} LIMIT ?`,
    task,
    from,
    task,
    to,
    limit,
  );
}

export function rowAt<F extends Field>(
  storage: Storage,
  task: number,
  seq: number,
  fields: readonly F[],
): Row<F> | undefined {
  const query = `SELECT ${ROW}, ${fields.join(", ")} FROM record WHERE place = ${PLACE}`;
  return first<Row<F>>(storage, query, task, seq);
}

/** Two entries, or one twice, with what the partner may see of them. */
export function publicRows(
  storage: Storage,
  task: number,
  seqs: [number, number],
): Row<PublicField>[] {
  const query = `SELECT ${ROW}, status, message, artifact FROM record
    WHERE place IN ((?1 << 24) | ?2, (?1 << 24) | ?3)`;
  return all<Row<PublicField>>(storage, query, task, ...seqs);
}

/** The entries after the first that hold a message. This reads the whole record. */
export function findTurns(storage: Storage, task: number): number[] {
  const query = `SELECT ${ROW} FROM record WHERE ${WITHIN} AND message IS NOT NULL`;
  return all<{ seq: number }>(storage, query, task, 2, task, MAX_SEQ).map(({ seq }) => seq);
}

export interface StatusLine {
  seq: number;
  at: number;
  hasArtifact: 0 | 1;
  isProgress: 0 | 1;
}

/** The first entry from this one on that holds a status. */
export function statusFrom(storage: Storage, task: number, seq: number): StatusLine | undefined {
  const query = `SELECT ${ROW}, artifact IS NOT NULL AS hasArtifact,
      entry = '{"kind":"progress"}' AS isProgress
    FROM record WHERE ${WITHIN} AND status IS NOT NULL ORDER BY place LIMIT 1`;
  return first<StatusLine>(storage, query, task, seq, task, MAX_SEQ);
}

export function openText<F extends Field>(
  storage: Storage,
  row: Row<F> | undefined,
  field: F,
): Encoded<Fields[F]> | undefined {
  // The compiler loses the link between a field and its type in the intersection.
  const kept = row?.[field] as Kept<Fields[F]> | null | undefined;
  return row && kept ? load(storage, { task: row.task, seq: row.seq, field }, kept) : undefined;
}

export function open<F extends Field>(
  storage: Storage,
  row: Row<F> | undefined,
  field: F,
): Fields[F] | undefined {
  const text = openText(storage, row, field);
  return text === undefined ? undefined : decode(text);
}

/** The value beside an entry. Its kind says what type that has. */
export function valueAt<T>(storage: Storage, task: number, seq: number): T | undefined {
  return open(storage, rowAt(storage, task, seq, ["value"]), "value") as T | undefined;
}

export function journalOf(storage: Storage, task: number, from = 0): Journaled[] {
  const query = `SELECT ${ROW}, key, entry FROM record WHERE ${WITHIN} AND key IS NOT NULL`;
  return all<Row<"entry"> & { key: string }>(storage, query, task, from, task, MAX_SEQ).map(
    (row) => ({
      seq: row.seq,
      at: row.at,
      key: row.key,
      // Only journal entries are appended with a key.
      entry: open(storage, row, "entry") as JournalEntry,
    }),
  );
}

export function deleteRecord(storage: Storage, task: number): void {
  run(storage, `DELETE FROM record WHERE ${WITHIN}`, task, 0, task, MAX_SEQ);
  run(storage, `DELETE FROM chunks WHERE ${WITHIN}`, task, 0, task, MAX_SEQ);
}
