/** How a webhook's place in the record moves. All of it runs inside a commit. */
import { LIMITS } from "../../lib/limits.ts";
import { nextTry } from "../../push/retry.ts";
import { type DeliveryResult, GONE } from "../../push/send.ts";
import type { InboxEntry } from "../../store/notice.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import {
  type Cursor,
  deleteWebhook,
  lastTaskWithWebhook,
  leaveBacklog,
  saveWebhook,
  type WebhookRow,
  webhooksOf,
} from "../../store/shard/webhooks.ts";
import type { Storage } from "../../store/sql.ts";
import type { Change, Projection, Transaction } from "../tasks/transaction.ts";
import { eventId } from "../tasks/views.ts";
import { deliveriesOwed, type OwedDelivery } from "./owed.ts";

export const IDLE: Omit<Cursor, "gone" | "nonce" | "inboxKey"> = {
  state: "idle",
  event: null,
  isSnapshot: 0,
  hasBacklog: 0,
  tries: 0,
  since: 0,
  due: null,
  lastError: null,
};

export class Cursors implements Projection {
  readonly #onDue: (host: string) => void;
  /** No task in a later row has a webhook, so its changes need no query. It never falls. */
  #lastWatched: number | undefined;

  /** `onDue` is called after a commit that has made something due at a host. */
  constructor(onDue: (host: string) => void) {
    this.#onDue = onDue;
  }

  /** A pending webhook reaches the new event by itself, so its row is not written. */
  write(tx: Transaction, { before, after: task, appended: [line] }: Change): void {
    if (!before || !line?.status) return;
    this.#lastWatched ??= lastTaskWithWebhook(tx.storage);
    if (task.n > this.#lastWatched) return;
    const event = line.artifact ? eventId.ofArtifact(line.seq) : eventId.ofStatus(line.seq);
    const isProgress = line.entry.kind === "progress";
    for (const stored of webhooksOf(tx.storage, task.n)) {
      if (isProgress && (stored.gone || stored.state === "dead")) continue;
      const webhook = stored.event === null ? { ...stored, event } : stored;
      if (stored.gone && stored.state !== "pending") {
        this.#markDead(tx, task, { ...webhook, since: stored.since || line.at, lastError: GONE });
      } else if (stored.state === "idle") {
        this.makeDue(tx, { ...webhook, since: line.at });
      } else if (stored.state === "dead") {
        this.makeDue(tx, webhook);
      } else if (webhook !== stored) {
        saveWebhook(tx.storage, webhook);
      }
    }
  }

  keeps(storage: Storage, task: TaskRow): boolean {
    return webhooksOf(storage, task.n).some(({ state }) => state === "pending");
  }

  remove(tx: Transaction, task: TaskRow, cause: "erased" | "expired"): void {
    for (const webhook of webhooksOf(tx.storage, task.n)) {
      if (webhook.inboxKey !== null) {
        const entry = cause === "expired" ? undeliveredNote(tx, task, webhook) : null;
        tx.notify(webhook.inboxKey, { entry });
      }
      deleteWebhook(tx.storage, webhook);
    }
  }

  makeDue(tx: Transaction, webhook: WebhookRow, due: number = Date.now()): void {
    const { host } = new URL(webhook.url);
    this.#lastWatched = Math.max(
      this.#lastWatched ?? lastTaskWithWebhook(tx.storage),
      webhook.task,
    );
    saveWebhook(tx.storage, { ...webhook, host, state: "pending", due });
    tx.afterwards.push(() => this.#onDue(host));
  }

  /** Makes a webhook due where it stopped, with its count of tries back at zero. */
  revive(tx: Transaction, webhook: WebhookRow): void {
    this.makeDue(tx, { ...leaveInbox(tx, webhook), gone: 0, tries: 0, since: Date.now() });
  }

  /** Moves on after a try at the first delivery. `tried` is absent if none was made. */
  advance(
    tx: Transaction,
    task: TaskRow,
    stored: WebhookRow,
    tried: { delivery: OwedDelivery; result: DeliveryResult } | undefined,
  ): void {
    let webhook = stored;
    if (tried) {
      const { delivery, result } = tried;
      const failed = { ...webhook, tries: webhook.tries + 1, lastError: result.reason ?? null };
      if (result.outcome !== "delivered") {
        this.#retry(tx, task, failed, delivery, result);
        return;
      }
      recordOutcome(tx, task, failed, delivery, "delivered", result.status);
      const isHealthy = webhook.tries === 0 && webhook.inboxKey === null && !webhook.hasBacklog;
      // Its status follows at once, and one write then moves past both.
      if (isHealthy && delivery.kind === "change" && eventId.isArtifact(delivery.event)) return;
      webhook = movePast(tx, leaveInbox(tx, webhook), delivery);
    }
    const [next] = deliveriesOwed(tx.storage, task, webhook);
    if (next) this.makeDue(tx, { ...pointedAt(webhook, next), since: next.queuedAt });
    else saveWebhook(tx.storage, { ...leaveInbox(tx, webhook), ...IDLE });
  }

  /** Gives up all that a webhook is owed or, for a dead one, all up to the delivery `upTo`. */
  drop(tx: Transaction, task: TaskRow, stored: WebhookRow, reason: string, upTo?: string): void {
    let webhook = stored;
    for (const delivery of [...deliveriesOwed(tx.storage, task, stored)]) {
      webhook = movePast(tx, webhook, delivery);
      recordOutcome(tx, task, { ...webhook, lastError: reason }, delivery, "dropped");
      if (delivery.id === upTo) break;
    }
    // What is left is as dead as it was, and gets one try for each new event.
    const { tries, since, lastError } = stored;
    if (upTo === undefined) saveWebhook(tx.storage, { ...leaveInbox(tx, stored), ...IDLE });
    else this.#markDead(tx, task, { ...webhook, tries, since, lastError });
  }

  #retry(
    tx: Transaction,
    task: TaskRow,
    webhook: WebhookRow,
    delivery: OwedDelivery,
    { outcome, status, retryAfterMs }: DeliveryResult,
  ): void {
    const { tries, since } = webhook;
    const isGone = outcome === "gone";
    const due = isGone ? undefined : nextTry({ tries, since, now: Date.now(), retryAfterMs });
    if (due === undefined) this.#markDead(tx, task, { ...webhook, gone: isGone ? 1 : 0 }, status);
    else this.makeDue(tx, pointedAt(webhook, delivery), due);
  }

  /** A dead webhook is one item in the inbox, however much it is owed, unless that is only progress. */
  #markDead(tx: Transaction, task: TaskRow, failed: WebhookRow, status?: number): void {
    const webhook = { ...failed, state: "dead", due: null } as const;
    const owed = [...deliveriesOwed(tx.storage, task, webhook)];
    const [first] = owed;
    if (!first) {
      saveWebhook(tx.storage, { ...leaveInbox(tx, webhook), ...IDLE });
      return;
    }
    const inboxKey = webhook.inboxKey ?? first.id;
    saveWebhook(tx.storage, { ...pointedAt(webhook, first), inboxKey });
    if (webhook.inboxKey === null) recordOutcome(tx, task, webhook, first, "dead", status);
    const summary = `A notification did not reach ${hostOf(webhook)}: ${webhook.lastError}`;
    // It names the newest, so that dismissing the item gives up all of them.
    const { id: deliveryId } = owed.at(-1) ?? first;
    const entry = {
      ...about(task),
      kind: "dead-letter",
      summary,
      since: webhook.since,
      deliveryId,
    } as const;
    tx.notify(inboxKey, { entry });
  }
}

/** The webhook with this delivery as its first, so that what was skipped is not read again. */
function pointedAt(webhook: WebhookRow, delivery: OwedDelivery): WebhookRow {
  return delivery.n === undefined ? { ...webhook, hasBacklog: 0, event: delivery.event } : webhook;
}

function movePast(
  { storage }: Transaction,
  webhook: WebhookRow,
  delivery: OwedDelivery,
): WebhookRow {
  const fresh = { ...webhook, tries: 0, lastError: null, since: Date.now() };
  if (delivery.n === undefined)
    return { ...fresh, hasBacklog: 0, isSnapshot: 0, event: delivery.event + 1 };
  leaveBacklog(storage, delivery.n);
  return fresh;
}

function leaveInbox(tx: Transaction, webhook: WebhookRow): WebhookRow {
  if (webhook.inboxKey !== null) tx.notify(webhook.inboxKey, { entry: null });
  return { ...webhook, inboxKey: null };
}

function hostOf({ url }: WebhookRow): string {
  return new URL(url).host;
}

function about({ id, skill, reference }: TaskRow): Pick<InboxEntry, "taskId" | "skill" | "since"> {
  return { taskId: id, skill, since: Date.now(), ...(reference !== null && { reference }) };
}

/** It outlives the task's content, so it has no reference. */
function undeliveredNote({ storage }: Transaction, task: TaskRow, webhook: WebhookRow): InboxEntry {
  const { length } = [...deliveriesOwed(storage, task, webhook)];
  const lost = length === 1 ? "1 notification" : `${length} notifications`;
  return {
    ...about({ ...task, reference: null }),
    kind: "undelivered",
    summary:
      `${lost} never reached ${hostOf(webhook)}, and the task, which ended as ` +
      `${task.state.replace("TASK_STATE_", "")}, has passed its retention. ${webhook.lastError}`,
    expiresAt: Date.now() + LIMITS.undeliveredNote,
  };
}

function recordOutcome(
  tx: Transaction,
  task: TaskRow,
  webhook: WebhookRow,
  { id: deliveryId }: OwedDelivery,
  outcome: "delivered" | "dead" | "dropped",
  httpStatus?: number,
): void {
  const { tries, lastError } = webhook;
  const facts = {
    host: hostOf(webhook),
    outcome,
    tries,
    httpStatus,
    reason: lastError ?? undefined,
  };
  tx.note(task, { entry: { kind: "delivery", deliveryId, ...facts } });
}
