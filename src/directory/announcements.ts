/** Tells the operator webhook about each event that it asked for, at least once. */
import { loadKeyring } from "../keys/keyring.ts";
import { unseal } from "../keys/seal.ts";
import type { Job } from "../lib/alarm.ts";
import { randomHex } from "../lib/bytes.ts";
import { DAY } from "../lib/duration.ts";
import { logFault } from "../lib/log.ts";
import { callObject, objectNames } from "../lib/platform.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Webhook } from "../protocol/types.ts";
import { nextTry } from "../push/retry.ts";
import { DELIVERY_TIMEOUT, type DeliveryResult, type RunnerApi } from "../push/send.ts";
import {
  type Announcement,
  deleteAnnouncement,
  deleteWebhook,
  insertAnnouncement,
  nextAnnouncementDue,
  type OperatorWebhook,
  readAnnouncement,
  readAnnouncements,
  readDueAnnouncements,
  readWebhook,
  type Subscription,
  updateAnnouncement,
  type WebhookEvent,
  writeWebhook,
} from "../store/directory/announcements.ts";
import type { Page, PageRequest } from "../store/directory/page.ts";
import { audit } from "./audit.ts";
import type { Directory } from "./context.ts";

/** What is sealed in the stored webhook. */
export interface WebhookSecrets {
  webhook: Webhook;
  secret: string;
}

/** An announcement that has not been delivered. */
export interface Undelivered extends Pick<Announcement, "id" | "state" | "tries"> {
  queuedAt: string;
  nextTryAt?: string;
  lastError?: string;
}

/** No partner's id holds an "@". */
export const WEBHOOK_BINDING = { owner: "@operators", purpose: "webhook" };

/** As many calls as one runner can have waiting. */
const AT_ONCE = 6;
const TRY_LEASE = 2 * DELIVERY_TIMEOUT;
const DEAD_LETTERS_KEPT = 30 * DAY;

export const DEFAULT_EVENTS: WebhookEvent[] = ["inbox.added", "peer.stopped"];

/** A webhook as operators see it. */
export interface WebhookView extends Subscription {
  origin: string;
}

export function getWebhook({ storage }: Directory): WebhookView | undefined {
  const stored = readWebhook(storage);
  if (!stored) return undefined;
  const { target: origin, events, overdueAfterSeconds } = stored;
  return { origin, events, overdueAfterSeconds };
}

export function setWebhook(directory: Directory, webhook: OperatorWebhook, by: string): void {
  if (readWebhook(directory.storage)?.sealed === webhook.sealed) return;
  const before = getWebhook(directory);
  writeWebhook(directory.storage, webhook);
  audit(directory, by, "webhook.set", "webhook", { before, after: getWebhook(directory) });
  directory.arm();
}

export function removeWebhook(directory: Directory, by: string): void {
  const before = getWebhook(directory);
  deleteWebhook(directory.storage);
  if (before) audit(directory, by, "webhook.deleted", "webhook", { before });
}

/** The webhook's settings, if there is one that asks for this event. */
export function subscriptionTo(
  { storage }: Directory,
  type: WebhookEvent,
): Subscription | undefined {
  const webhook = readWebhook(storage);
  return (webhook?.events ?? DEFAULT_EVENTS).includes(type) ? webhook : undefined;
}

/** Queues an announcement, if it is asked for. */
export function announce(directory: Directory, type: WebhookEvent, data: object): void {
  if (!subscriptionTo(directory, type)) return;
  const now = new Date();
  const body = JSON.stringify({ type, timestamp: now.toISOString(), data });
  insertAnnouncement(directory.storage, `msg_${randomHex(16)}`, body, now.getTime());
}

export function listAnnouncements({ storage }: Directory, page: PageRequest): Page<Undelivered> {
  const { items, nextPageToken } = readAnnouncements(storage, page);
  return { items: items.map(viewOf), nextPageToken };
}

/** Tries a dead letter again from the start, or a pending one now. */
export function replayAnnouncement(directory: Directory, id: string): Undelivered {
  const found = readAnnouncement(directory.storage, id);
  if (!found) {
    throw new ApiError("NOT_FOUND", "No undelivered announcement has that id.");
  }
  const now = Date.now();
  const replayed: Announcement = { ...found, state: "pending", since: now, tries: 0, due: now };
  updateAnnouncement(directory.storage, replayed);
  directory.arm();
  return viewOf(replayed);
}

export function announceJob(directory: Directory): Job {
  const { storage } = directory;
  let busyUntil = 0;
  return {
    name: "calling the operator webhook",
    nextDue() {
      const due = nextAnnouncementDue(storage);
      return due === undefined ? undefined : Math.max(due, busyUntil);
    },
    async run(now) {
      busyUntil = now + TRY_LEASE;
      const tries = readDueAnnouncements(storage, now, AT_ONCE).map(async (announcement) => {
        if (announcement.state === "dead") return deleteAnnouncement(storage, announcement.id);
        updateAnnouncement(storage, { ...announcement, due: busyUntil });
        recordTry(directory, announcement, await send(directory, announcement));
      });
      await Promise.all(tries);
      busyUntil = 0;
    },
  };
}

async function send(directory: Directory, { id, body }: Announcement): Promise<DeliveryResult> {
  const stored = readWebhook(directory.storage);
  if (!stored) return { outcome: "gone" };
  try {
    const keyring = await loadKeyring(directory.settings.keys);
    const opened = await unseal(keyring, stored.sealed, WEBHOOK_BINDING);
    const { webhook, secret }: WebhookSecrets = JSON.parse(opened);
    return await callObject(
      directory.platform,
      "WaybillRunner",
      objectNames.runner(WEBHOOK_BINDING.owner, new URL(webhook.url).host),
      (runner: RunnerApi) =>
        runner.deliver({
          id,
          webhook,
          body: new TextEncoder().encode(body),
          contentType: "application/json",
          secrets: [secret],
          issuer: stored.issuer,
          hosts: [],
        }),
    );
  } catch (error) {
    logFault("calling the operator webhook", error);
    return { outcome: "failed", reason: "The call could not be made. The Worker's log says why." };
  }
}

function recordTry({ storage }: Directory, tried: Announcement, result: DeliveryResult): void {
  if (result.outcome === "delivered") {
    deleteAnnouncement(storage, tried.id);
    return;
  }
  const now = Date.now();
  const tries = tried.tries + 1;
  const { retryAfterMs } = result;
  const due =
    result.outcome === "gone" ? undefined : nextTry({ ...tried, tries, now, retryAfterMs });
  updateAnnouncement(storage, {
    ...tried,
    tries,
    failure: result.reason ?? null,
    state: due === undefined ? "dead" : "pending",
    due: due ?? now + DEAD_LETTERS_KEPT,
  });
}

function viewOf({ id, state, tries, since, due, failure }: Announcement): Undelivered {
  return {
    id,
    state,
    tries,
    queuedAt: new Date(since).toISOString(),
    ...(state === "pending" && { nextTryAt: new Date(due).toISOString() }),
    ...(failure && { lastError: failure }),
  };
}
