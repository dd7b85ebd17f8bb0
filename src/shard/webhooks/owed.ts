/** What a webhook is owed. Nothing is queued: each delivery is read off the record when it is wanted. */
import { SECOND } from "../../lib/duration.ts";
import { decode, type Encoded, encode, splice } from "../../lib/json.ts";
import { toLegacyTask } from "../../protocol/legacy/index.ts";
import type { StreamResponse, Task } from "../../protocol/types.ts";
import { parseId } from "../../store/ids.ts";
import { expand, expandedSize } from "../../store/shard/chunks.ts";
import { open, rows } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import { type BacklogRow, backlogOf, type WebhookRow } from "../../store/shard/webhooks.ts";
import type { Storage } from "../../store/sql.ts";
import { eventAfter, eventId, eventView, taskView } from "../tasks/views.ts";

/** A progress update that has waited this long gives way to whatever came after it. */
const STALE_PROGRESS = 5 * SECOND;

/** One delivery. It is of the whole task as it stood at the event, or of the event itself. */
export interface OwedDelivery extends Pick<BacklogRow, "id" | "event" | "kind" | "queuedAt"> {
  /** Its row in `deliveries`, if format 1 queued it. */
  n?: number;
}

/** A delivery's id has the form of a task's, names the same shard and row, and is the same on every try. */
function idOf(task: TaskRow, { nonce }: WebhookRow, event: number): string {
  return `${parseId(task.id)?.shard}-${task.n}-${nonce}${event.toString(16).padStart(8, "0")}`;
}

/** The event that an id names, if the id is one of this webhook's. */
export function eventIn(id: string, task: TaskRow, webhook: WebhookRow): number | undefined {
  const event = Number.parseInt(id.slice(-8), 16);
  return id === idOf(task, webhook, event) && event <= eventId.ofStatus(task.statusSeq)
    ? event
    : undefined;
}

/** In the order in which they must be sent. */
export function* deliveriesOwed(
  storage: Storage,
  task: TaskRow,
  webhook: WebhookRow,
): Generator<OwedDelivery> {
  // A 0.3 webhook gets the whole task each time, so the last status brings the artifact.
  const isWhole = webhook.protocol === "0.3";
  const isWorthSending = ({ kind, event, queuedAt }: OwedDelivery): boolean =>
    kind !== "progress" ||
    (webhook.state !== "dead" &&
      (eventId.seq(event) === task.statusSeq ||
        (!isWhole && Date.now() - queuedAt <= STALE_PROGRESS)));

  if (webhook.hasBacklog) yield* backlogOf(storage, webhook).filter(isWorthSending);
  const { event: first, isSnapshot, since } = webhook;
  if (first === null) return;
  if (isSnapshot)
    yield { id: idOf(task, webhook, first), event: first, kind: "snapshot", queuedAt: since };
  let next = eventAfter(storage, task, isSnapshot ? first : first - 1);
  for (; next; next = eventAfter(storage, task, next.id)) {
    const kind = next.isProgress ? "progress" : "change";
    const delivery = {
      id: idOf(task, webhook, next.id),
      event: next.id,
      kind,
      queuedAt: next.at,
    } as const;
    // A healthy cursor is not moved past an artifact, to save a write, so the record is asked.
    const isSkipped =
      eventId.isArtifact(next.id) && (isWhole || wasDelivered(storage, task, delivery));
    if (isWorthSending(delivery) && !isSkipped) yield delivery;
  }
}

/** Whether the record says that a delivery has arrived. */
export function wasDelivered(
  storage: Storage,
  task: TaskRow,
  { id, event }: OwedDelivery,
): boolean {
  return rows(storage, task.n, ["entry"], { from: eventId.seq(event) + 1 }).some((row) => {
    const entry = open(storage, row, "entry");
    return entry?.kind === "delivery" && entry.deliveryId === id && entry.outcome === "delivered";
  });
}

/** A delivery's size, and a function that reads its body once there is room in memory. */
export function contentOf(
  storage: Storage,
  task: TaskRow,
  { protocol }: WebhookRow,
  { event, kind }: OwedDelivery,
): { size: number; read(): string } {
  // The history does not change with progress, and may be megabytes.
  const historyLength = kind === "progress" ? 0 : undefined;
  const whole = (): Encoded<Task> => taskView(storage, task, { asOf: event, historyLength });
  if (protocol === "0.3") {
    const view = whole();
    const read = (): string => encode(toLegacyTask(decode(expand(storage, view))));
    return { size: expandedSize(view), read };
  }
  const view: Encoded<StreamResponse> =
    kind === "snapshot" ? splice({ task: whole() }) : eventView(storage, task, event);
  return { size: expandedSize(view), read: () => expand(storage, view) };
}
