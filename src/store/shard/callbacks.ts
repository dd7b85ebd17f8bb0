/** Finding a callback in its task's record. */
import type { Journaled } from "../entries.ts";
import { first, type Storage } from "../sql.ts";
import { MAX_SEQ, PLACE } from "./chunks.ts";
import { journalOf } from "./record.ts";

/** Newest first, so that nothing from before the callback is read. An entry in chunks is no JSON. */
const OPENED = `SELECT place & ${MAX_SEQ} AS seq, key FROM record
  WHERE place BETWEEN ${PLACE} AND ${PLACE}
    AND iif(json_valid(entry), entry ->> 'kind' = 'callback' AND entry ->> 'id' = ?, 0)
  ORDER BY place DESC LIMIT 1`;

/** The entry that opened a callback, and then the others under its key. None, if the id is unknown. */
export function callbackEntries(storage: Storage, task: number, id: string): Journaled[] {
  const opened = first<Pick<Journaled, "seq" | "key">>(storage, OPENED, task, 0, task, MAX_SEQ, id);
  return opened ? journalOf(storage, task, opened.seq).filter(({ key }) => key === opened.key) : [];
}
