/**
 * The outbox of push notifications. A row points at an event in the record, and goes when it has
 * been delivered. The rows of one webhook are a lane, and only the first pending one is ever due.
 */
import { parseId } from "../ids.ts";
import { all, first, run, type Storage } from "../sql.ts";

export interface DeliveryRow {
  n: number;
  id: string;
  task: number;
  webhook: string;
  host: string;
  event: number;
  /** The whole task as it stood at the event, or the event itself. Only progress may be dropped. */
  kind: "snapshot" | "change" | "progress";
  state: "pending" | "dead";
  tries: number;
  queuedAt: number;
  due: number | null;
  lastError: string | null;
}

export function nextDeliveryRow(storage: Storage): number {
  return (first<{ n: number | null }>(storage, "SELECT max(n) AS n FROM deliveries")?.n ?? 0) + 1;
}

export function saveDelivery(storage: Storage, row: DeliveryRow): void {
  run(
    storage,
    `INSERT INTO deliveries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
     ON CONFLICT (n) DO UPDATE SET host = excluded.host, state = excluded.state,
       tries = excluded.tries, queuedAt = excluded.queuedAt, due = excluded.due,
       lastError = excluded.lastError`,
    row.n,
    row.id,
    row.task,
    row.webhook,
    row.host,
    row.event,
    row.kind,
    row.state,
    row.tries,
    row.queuedAt,
    row.due,
    row.lastError,
  );
}

export function deleteDelivery(storage: Storage, { n }: DeliveryRow): void {
  run(storage, "DELETE FROM deliveries WHERE n = ?", n);
}

export function deliveryWithId(storage: Storage, id: string): DeliveryRow | undefined {
  const query = "SELECT * FROM deliveries WHERE n = ? AND id = ?";
  return first<DeliveryRow>(storage, query, parseId(id)?.row ?? 0, id);
}

/** A lane's rows, in order. */
export function laneOf(
  storage: Storage,
  { task, webhook }: Pick<DeliveryRow, "task" | "webhook">,
  { state, limit = -1 }: { state?: DeliveryRow["state"]; limit?: number } = {},
): DeliveryRow[] {
  const query = `SELECT * FROM deliveries WHERE task = ? AND webhook = ?
    AND state = coalesce(?, state) ORDER BY n LIMIT ?`;
  return all<DeliveryRow>(storage, query, task, webhook, state ?? null, limit);
}

/** The heads of a host's lanes, the soonest due first. */
export function headsAt(storage: Storage, host: string, limit: number): DeliveryRow[] {
  const query = "SELECT * FROM deliveries WHERE host = ? AND due IS NOT NULL ORDER BY due LIMIT ?";
  return all<DeliveryRow>(storage, query, host, limit);
}

/** Each host with something pending, found by stepping through the index rather than reading it. */
export function* pendingHosts(storage: Storage): Generator<string> {
  const query =
    "SELECT host FROM deliveries WHERE host > ? AND due IS NOT NULL ORDER BY host LIMIT 1";
  let row = first<{ host: string }>(storage, query, "");
  for (; row; row = first<{ host: string }>(storage, query, row.host)) yield row.host;
}

export function newestDeliveries(
  storage: Storage,
  filter: { state?: string | undefined; task?: number | undefined; before: number; limit: number },
): DeliveryRow[] {
  const { state = null, task, before, limit } = filter;
  return all<DeliveryRow>(
    storage,
    `SELECT * FROM deliveries WHERE n < ? AND state = coalesce(?, state)
     ${task === undefined ? "" : "AND task = ?"} ORDER BY n DESC LIMIT ?`,
    before,
    state,
    ...(task === undefined ? [] : [task]),
    limit,
  );
}
