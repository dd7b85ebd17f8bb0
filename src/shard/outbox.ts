/** What happens to a notification between its event and its end. All of it runs inside a commit. */
import { SECOND } from "../lib/duration.ts";
import { nextTry } from "../push/retry.ts";
import type { DeliveryResult } from "../push/send.ts";
import { newId } from "../store/ids.ts";
import {
  type DeliveryRow,
  deleteDelivery,
  laneOf,
  nextDeliveryRow,
  saveDelivery,
} from "../store/shard/deliveries.ts";
import { append, type NewEntry } from "../store/shard/record.ts";
import { type TaskRow, taskAt } from "../store/shard/tasks.ts";
import { findWebhook, saveWebhook, type WebhookRow, webhooksOf } from "../store/shard/webhooks.ts";
import { announceDeadLetter, withdrawDeadLetter } from "./inbox.ts";
import { retainFrom } from "./retention.ts";
import type { Shard } from "./shard.ts";
import { eventId } from "./views.ts";

/** A progress update that has waited this long gives way to whatever came after it. */
const STALE_PROGRESS = 5 * SECOND;

type Lane = Pick<DeliveryRow, "task" | "webhook">;

/** Queues the task's newest event for each of its webhooks. */
export function enqueueEvent(shard: Shard, task: TaskRow, { entry, artifact }: NewEntry): void {
  for (const webhook of webhooksOf(shard.storage, task.n)) {
    // A 0.3 webhook gets the whole task each time, so the last one brings the artifact.
    if (artifact && webhook.protocol === "1.0") {
      enqueue(shard, webhook, eventId.ofArtifact(task.statusSeq), "change");
    }
    const kind = entry.kind === "progress" ? "progress" : "change";
    enqueue(shard, webhook, eventId.ofStatus(task.statusSeq), kind);
  }
}

export function enqueueSnapshot(shard: Shard, task: TaskRow, webhook: WebhookRow): void {
  enqueue(shard, webhook, eventId.ofStatus(task.statusSeq), "snapshot");
}

function enqueue(
  shard: Shard,
  webhook: WebhookRow,
  event: number,
  kind: DeliveryRow["kind"],
): void {
  const n = nextDeliveryRow(shard.storage);
  const row: DeliveryRow = {
    n,
    id: newId(shard.index, n),
    task: webhook.task,
    webhook: webhook.id,
    host: new URL(webhook.url).host,
    event,
    kind,
    state: "pending",
    tries: 0,
    queuedAt: Date.now(),
    due: null,
    lastError: null,
  };
  if (webhook.gone) {
    if (kind !== "progress") bury(shard, { ...row, lastError: "It has answered 410 Gone." });
  } else if (laneOf(shard.storage, row, { state: "pending", limit: 1 }).length > 0) {
    saveDelivery(shard.storage, row);
  } else {
    makeDue(shard, row);
  }
}

function makeDue({ storage, courier }: Shard, row: DeliveryRow, due: number = Date.now()): void {
  saveDelivery(storage, { ...row, due });
  courier.visitSoon(row.host);
}

/** Makes the first pending row of a lane due. */
export function advance(shard: Shard, lane: Lane): void {
  for (;;) {
    const [head, next] = laneOf(shard.storage, lane, { state: "pending", limit: 2 });
    if (!head) break;
    if (head.kind === "progress" && next && Date.now() - head.queuedAt > STALE_PROGRESS) {
      drop(shard, head, "A later update superseded it.");
      continue;
    }
    if (head.due === null) makeDue(shard, head);
    return;
  }
  const task = taskAt(shard.storage, lane.task);
  if (task?.activity === "ended") retainFrom(shard, task);
}

/** Takes the result of one try. */
export function conclude(shard: Shard, tried: DeliveryRow, result: DeliveryResult): void {
  const { storage } = shard;
  const row = { ...tried, tries: tried.tries + 1, lastError: result.reason ?? null };
  if (result.outcome === "delivered") {
    deleteDelivery(storage, row);
    record(shard, row, "delivered", result.status);
  } else if (result.outcome === "gone") {
    const webhook = findWebhook(storage, row.task, row.webhook);
    if (webhook) saveWebhook(storage, { ...webhook, gone: 1 });
    bury(shard, row, result.status);
    for (const later of laneOf(storage, row, { state: "pending" })) {
      bury(shard, { ...later, lastError: row.lastError });
    }
  } else {
    const { retryAfterMs } = result;
    const due = nextTry({ tries: row.tries, since: row.queuedAt, now: Date.now(), retryAfterMs });
    if (due === undefined) bury(shard, row, result.status);
    // A replayed letter may have gone ahead of it meanwhile.
    else if (row.due === null) saveDelivery(storage, row);
    else makeDue(shard, row, due);
  }
  advance(shard, row);
}

function bury(shard: Shard, row: DeliveryRow, status?: number): void {
  if (row.kind === "progress") {
    drop(shard, row, row.lastError ?? "");
    return;
  }
  const letter = { ...row, state: "dead", due: null } as const;
  saveDelivery(shard.storage, letter);
  record(shard, letter, "dead", status);
  const task = taskAt(shard.storage, row.task);
  if (task) announceDeadLetter(shard, task, letter);
}

export function drop(shard: Shard, row: DeliveryRow, reason: string): void {
  deleteDelivery(shard.storage, row);
  withdrawDeadLetter(shard, row);
  record(shard, { ...row, lastError: reason }, "dropped");
}

/** Puts a dead letter back in its place in the lane, with all its tries before it. */
export function revive(shard: Shard, letter: DeliveryRow): void {
  const { storage } = shard;
  const webhook = findWebhook(storage, letter.task, letter.webhook);
  if (webhook?.gone) saveWebhook(storage, { ...webhook, gone: 0 });
  const [head] = laneOf(storage, letter, { state: "pending", limit: 1 });
  if (head) saveDelivery(storage, { ...head, due: null });
  saveDelivery(storage, { ...letter, state: "pending", tries: 0, queuedAt: Date.now() });
  withdrawDeadLetter(shard, letter);
  advance(shard, letter);
}

function record(
  { storage }: Shard,
  { id, task, host, tries, lastError }: DeliveryRow,
  outcome: "delivered" | "dead" | "dropped",
  httpStatus?: number,
): void {
  const reason = lastError ?? undefined;
  const entry = {
    kind: "delivery",
    deliveryId: id,
    host,
    outcome,
    tries,
    httpStatus,
    reason,
  } as const;
  append(storage, task, Date.now(), { entry });
}
