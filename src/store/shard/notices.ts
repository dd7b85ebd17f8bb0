/** The outbox towards the directory. */
import { decode, type Encoded, encode } from "../../lib/json.ts";
import type { Notice, NoticeBody } from "../notice.ts";
import { all, run, type Storage } from "../sql.ts";

export function insertNotice(storage: Storage, key: string, body: NoticeBody): void {
  run(storage, "INSERT INTO notices (key, body) VALUES (?, ?)", key, encode(body));
}

export function oldestNotices(storage: Storage, limit: number): Notice[] {
  return all<{ serial: number; key: string; body: Encoded<NoticeBody> }>(
    storage,
    "SELECT * FROM notices ORDER BY serial LIMIT ?",
    limit,
  ).map(({ serial, key, body }) => ({ serial, key, ...decode(body) }));
}

export function deleteNotices(storage: Storage, upTo: number): void {
  run(storage, "DELETE FROM notices WHERE serial <= ?", upTo);
}
