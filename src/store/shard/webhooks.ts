/** Push notification configs. Each is also a cursor: a place in its task's record. */
import type { ProtocolVersion } from "../../protocol/types.ts";
import { parseId } from "../ids.ts";
import { all, first, run, type Storage } from "../sql.ts";

export interface WebhookConfig {
  id: string;
  url: string;
  protocol: ProtocolVersion;
  scheme: string | null;
  /** Its token and credentials, if it has either. */
  sealed: string | null;
}

export interface Cursor {
  /** An idle one is owed nothing. A dead one has stopped at an event that it could not deliver. */
  state: "idle" | "pending" | "dead";
  /** 1 once it has answered 410. */
  gone: 0 | 1;
  /** The first event of the record that it is owed. */
  event: number | null;
  /** 1 if it is owed the whole task as it stood at that event. */
  isSnapshot: 0 | 1;
  /** 1 while deliveries that format 1 queued come before that event. */
  hasBacklog: 0 | 1;
  /** It outlasts a change of the config's id. With an event's number, it makes a delivery's id. */
  nonce: string;
  /** The rest is about the first delivery that it is owed. */
  tries: number;
  since: number;
  due: number | null;
  lastError: string | null;
  /** The key of its item in the inbox, while it has one. */
  inboxKey: string | null;
}

export interface WebhookRow extends WebhookConfig, Cursor {
  task: number;
  host: string | null;
}

const COLUMNS: (keyof WebhookRow)[] = [
  "task",
  "id",
  "url",
  "protocol",
  "scheme",
  "sealed",
  "gone",
  "state",
  "event",
  "isSnapshot",
  "hasBacklog",
  "nonce",
  "tries",
  "since",
  "due",
  "lastError",
  "inboxKey",
  "host",
];
const SAVE = `INSERT OR REPLACE INTO webhooks (${COLUMNS}) VALUES (${COLUMNS.map(() => "?")})`;

export function webhooksOf(storage: Storage, task: number): WebhookRow[] {
  return all<WebhookRow>(storage, "SELECT * FROM webhooks WHERE task = ? ORDER BY id", task);
}

export function lastTaskWithWebhook(storage: Storage): number {
  return (
    first<{ task: number | null }>(storage, "SELECT max(task) AS task FROM webhooks")?.task ?? 0
  );
}

export function findWebhook(storage: Storage, task: number, id: string): WebhookRow | undefined {
  return first<WebhookRow>(storage, "SELECT * FROM webhooks WHERE task = ? AND id = ?", task, id);
}

export function saveWebhook(storage: Storage, webhook: WebhookRow): void {
  run(storage, SAVE, ...COLUMNS.map((column) => webhook[column]));
}

export function renameWebhook(storage: Storage, { task, id }: WebhookRow, to: string): void {
  run(storage, "UPDATE webhooks SET id = ? WHERE task = ? AND id = ?", to, task, id);
  run(storage, "UPDATE deliveries SET webhook = ? WHERE task = ? AND webhook = ?", to, task, id);
}

export function deleteWebhook(storage: Storage, { task, id }: WebhookRow): void {
  run(storage, "DELETE FROM webhooks WHERE task = ? AND id = ?", task, id);
  run(storage, "DELETE FROM deliveries WHERE task = ? AND webhook = ?", task, id);
}

/** A host's pending webhooks, the soonest due first. */
export function pendingAt(storage: Storage, host: string, limit: number): WebhookRow[] {
  const query = "SELECT * FROM webhooks WHERE host = ? AND due IS NOT NULL ORDER BY due LIMIT ?";
  return all<WebhookRow>(storage, query, host, limit);
}

/** Each host with something pending, found by stepping through the index rather than reading it. */
export function* pendingHosts(storage: Storage): Generator<string> {
  const query =
    "SELECT host FROM webhooks WHERE host > ? AND due IS NOT NULL ORDER BY host LIMIT 1";
  let row = first<{ host: string }>(storage, query, "");
  for (; row; row = first<{ host: string }>(storage, query, row.host)) yield row.host;
}

/** How many of the newest webhooks are tried for each task that a page of pending ones needs. */
const WINDOW = 4;

/** The newest tasks, up to a row, that have a webhook in this state. */
export function tasksOwing(
  storage: Storage,
  state: "pending" | "dead",
  upTo: number,
  limit: number,
): number[] {
  const newestIn = (source: string, ...values: number[]): number[] => {
    const query = `SELECT DISTINCT task FROM ${source} AND task <= ? ORDER BY task DESC LIMIT ?`;
    return all<{ task: number }>(storage, query, ...values, upTo, limit).map(({ task }) => task);
  };
  if (state === "dead") return newestIn("webhooks INDEXED BY webhooks_dead WHERE state = 'dead'");
  // The index of pending ones is by host, so it must be read whole. When a receiver is down and
  // that index is large, the newest rows of the table fill the page without it.
  const window = "(SELECT task, due FROM webhooks WHERE task <= ? ORDER BY task DESC LIMIT ?)";
  const recent = newestIn(`${window} WHERE due IS NOT NULL`, upTo, WINDOW * limit);
  if (recent.length === limit) return recent;
  return newestIn("webhooks INDEXED BY webhooks_by_due WHERE due IS NOT NULL");
}

/** A delivery that format 1 queued. It keeps its id, and its row stays as long as its webhook. */
export interface BacklogRow {
  n: number;
  id: string;
  task: number;
  webhook: string;
  event: number;
  kind: "snapshot" | "change" | "progress";
  queuedAt: number;
}

export function backlogOf(storage: Storage, { task, id }: WebhookRow): BacklogRow[] {
  const query = `SELECT * FROM deliveries WHERE task = ? AND webhook = ? AND state != 'past'
    ORDER BY n`;
  return all<BacklogRow>(storage, query, task, id);
}

export function backlogRowWithId(storage: Storage, id: string): BacklogRow | undefined {
  const query = "SELECT * FROM deliveries WHERE n = ? AND id = ?";
  return first<BacklogRow>(storage, query, parseId(id)?.row ?? 0, id);
}

export function leaveBacklog(storage: Storage, n: number): void {
  run(storage, "UPDATE deliveries SET state = 'past' WHERE n = ?", n);
}
