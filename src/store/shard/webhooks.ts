import type { ProtocolVersion } from "../../protocol/types.ts";
import { all, run, type Storage } from "../sql.ts";

/** A push notification config. */
export interface WebhookRow {
  task: number;
  id: string;
  url: string;
  protocol: ProtocolVersion;
  scheme: string | null;
  /** Its token and credentials, if it has either. */
  sealed: string | null;
  /** 1 once it has answered 410. */
  gone: 0 | 1;
}

export function webhooksOf(storage: Storage, task: number): WebhookRow[] {
  return all<WebhookRow>(storage, "SELECT * FROM webhooks WHERE task = ? ORDER BY id", task);
}

export function findWebhook(storage: Storage, task: number, id: string): WebhookRow | undefined {
  return webhooksOf(storage, task).find((webhook) => webhook.id === id);
}

export function saveWebhook(storage: Storage, webhook: WebhookRow): void {
  const { task, id, url, protocol, scheme, sealed, gone } = webhook;
  const statement = "INSERT OR REPLACE INTO webhooks VALUES (?, ?, ?, ?, ?, ?, ?)";
  run(storage, statement, task, id, url, protocol, scheme, sealed, gone);
}

export function deleteWebhook(storage: Storage, { task, id }: WebhookRow): void {
  run(storage, "DELETE FROM webhooks WHERE task = ? AND id = ?", task, id);
}
