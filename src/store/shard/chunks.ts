/** Keeping JSON of any size in a table whose rows hold 2 MB at most. */
import { Buffer } from "node:buffer";
import { KiB, MiB } from "../../lib/bytes.ts";
import type { Encoded } from "../../lib/json.ts";
import { all, run, type Storage } from "../sql.ts";

/**
 * A row of the record, as one integer: the task above the entry's number. That keeps a task's
 * entries together and in order with no index. It is worked out in SQL, which has 64 bits.
 */
export const PLACE = "((? << 24) | ?)";
export const MAX_SEQ = 2 ** 24 - 1;

/** Three bytes a character and five fields still fit in a row. */
const MAX_INLINE_LENGTH = 100 * KiB;
const CHUNK_BYTES = MiB;
const INSERT_CHUNK = `INSERT INTO chunks VALUES (${PLACE}, ?, ?, ?)`;

export interface Cell {
  task: number;
  seq: number;
  field: string;
}

/** What a field of the record holds: its JSON, or `#` and the length of JSON kept in chunks. */
export type Kept<T> = Encoded<T> | `#${number}`;

export function keep<T>(storage: Storage, cell: Cell, text: Encoded<T>): Kept<T> {
  if (text.length <= MAX_INLINE_LENGTH) return text;
  const encoder = new TextEncoder();
  const chunk = new Uint8Array(CHUNK_BYTES);
  let position = 0;
  // Through one small buffer, so that the text is not in memory twice.
  for (let rest: string = text; rest !== ""; ) {
    const { read, written } = encoder.encodeInto(rest, chunk);
    const bytes = written === CHUNK_BYTES ? chunk.buffer : chunk.buffer.slice(0, written);
    run(storage, INSERT_CHUNK, cell.task, cell.seq, cell.field, position, bytes);
    position += written;
    rest = rest.slice(read);
  }
  return `#${position}`;
}

export function sizeOf(kept: Kept<unknown>): number {
  return isChunked(kept) ? Number(kept.slice(1)) : kept.length;
}

export function load<T>(storage: Storage, cell: Cell, kept: Kept<T>): Encoded<T> {
  if (!isChunked(kept)) return kept;
  const chunks = all<{ bytes: ArrayBuffer }>(
    storage,
    `SELECT bytes FROM chunks WHERE place = ${PLACE} AND field = ? ORDER BY position`,
    cell.task,
    cell.seq,
    cell.field,
  );
  // The chunks are the text that `keep` was given.
  return Buffer.concat(chunks.map(({ bytes }) => new Uint8Array(bytes))).toString() as Encoded<T>;
}

function isChunked(kept: Kept<unknown>): kept is `#${number}` {
  return kept.startsWith("#");
}
