/** The operator webhook and its outbox. */
import { decode, type Encoded, encode } from "../../lib/json.ts";
import { all, first, run, type Storage } from "../sql.ts";
import { type Page, type PageRequest, readPage } from "./page.ts";

export const WEBHOOK_EVENTS = [
  "inbox.added",
  "inbox.overdue",
  "peer.stopped",
  "task.failed",
] as const;
export type WebhookEvent = (typeof WEBHOOK_EVENTS)[number];

/** What the webhook asks to be told, where that is not the default. */
export interface Subscription {
  events?: WebhookEvent[];
  overdueAfterSeconds?: number;
}

export interface OperatorWebhook extends Subscription {
  /** The URL's origin, which may be shown. Its path may be a secret, as chat services' are. */
  target: string;
  /** The `Webhook` with its `whsec_` secret, as sealed JSON. */
  sealed: string;
  /** The agent's origin, since an alarm has no request to take it from. */
  issuer: string;
}

export interface Announcement {
  position: number;
  id: string;
  body: string;
  state: "pending" | "dead";
  since: number;
  tries: number;
  /** Why the last try failed. */
  failure: string | null;
  due: number;
}

export function readWebhook(storage: Storage): OperatorWebhook | undefined {
  const query = "SELECT webhook FROM operator_webhook";
  const row = first<{ webhook: Encoded<OperatorWebhook> }>(storage, query);
  return row && decode(row.webhook);
}

export function writeWebhook(storage: Storage, webhook: OperatorWebhook): void {
  run(
    storage,
    "INSERT OR REPLACE INTO operator_webhook (one, webhook) VALUES (1, ?)",
    encode(webhook),
  );
}

/** Removes the webhook with all that was waiting for it. */
export function deleteWebhook(storage: Storage): void {
  run(storage, "DELETE FROM operator_webhook; DELETE FROM announcements");
}

export function insertAnnouncement(storage: Storage, id: string, body: string, now: number): void {
  run(
    storage,
    `INSERT INTO announcements (id, body, state, since, tries, due)
     VALUES (?1, ?2, 'pending', ?3, 0, ?3)`,
    id,
    body,
    now,
  );
}

export function readAnnouncement(storage: Storage, id: string): Announcement | undefined {
  return first(storage, "SELECT * FROM announcements WHERE id = ?", id);
}

export function readAnnouncements(storage: Storage, page: PageRequest): Page<Announcement> {
  return readPage(storage, page, {
    select: "SELECT * FROM announcements",
    by: "position",
    item: (row: Announcement) => row,
  });
}

export function readDueAnnouncements(storage: Storage, now: number, limit: number): Announcement[] {
  const query = "SELECT * FROM announcements WHERE due <= ? ORDER BY due LIMIT ?";
  return all(storage, query, now, limit);
}

export function nextAnnouncementDue(storage: Storage): number | undefined {
  return first<{ due: number }>(storage, "SELECT due FROM announcements ORDER BY due LIMIT 1")?.due;
}

export function updateAnnouncement(storage: Storage, changed: Announcement): void {
  run(
    storage,
    "UPDATE announcements SET state = ?, since = ?, tries = ?, failure = ?, due = ? WHERE id = ?",
    changed.state,
    changed.since,
    changed.tries,
    changed.failure,
    changed.due,
    changed.id,
  );
}

export function deleteAnnouncement(storage: Storage, id: string): void {
  run(storage, "DELETE FROM announcements WHERE id = ?", id);
}
