/** An index of all that waits for a person. The shards keep it, and they alone settle its items. */

import type { Job } from "../lib/alarm.ts";
import { HOUR, SECOND } from "../lib/duration.ts";
import {
  appendEntry,
  countEntries,
  deleteEntry,
  type InboxFilter,
  oldestNotOverdue,
  readEntries,
  readEntry,
  readUndelivered,
  type StoredEntry,
  takeOverdue,
  updateEntry,
} from "../store/directory/inbox.ts";
import { readOperator } from "../store/directory/operators.ts";
import type { Page, PageRequest } from "../store/directory/page.ts";
import type { InboxEntry } from "../store/notice.ts";
import { announce, subscriptionTo } from "./announcements.ts";
import type { Directory } from "./context.ts";
import { type Action, actionsFor } from "./inbox-actions.ts";

export interface InboxItem extends Omit<InboxEntry, "since" | "expiresAt"> {
  /** As a `pageToken`, it gives the items after this one. */
  position: number;
  partnerId: string;
  since: string;
  expiresAt?: string;
  actions: Action[];
}

export type InboxPage = Page<InboxItem> & { totalSize: number };

const NO_PARTNER = "";
const OVERDUE_AFTER = HOUR;

export async function listInbox(
  directory: Directory,
  query: InboxFilter & PageRequest,
): Promise<InboxPage> {
  await directory.swept();
  const { items, nextPageToken } = readEntries(directory.storage, query);
  return {
    items: items.map((stored) => itemOf(directory, stored)),
    nextPageToken,
    totalSize: countEntries(directory.storage, query),
  };
}

/** The time, once the tasks that a deploy has outdated are in the inbox. */
export async function inboxTime(directory: Directory): Promise<number> {
  await directory.swept();
  return Date.now();
}

export function putInInbox(
  directory: Directory,
  partnerId: string,
  key: string,
  entry: InboxEntry,
): void {
  const { storage } = directory;
  const stored = readEntry(storage, partnerId, key);
  // A first vote of two changes an item's summary, and is no reason to announce it again.
  if (stored && isSameWait(stored.entry, entry)) updateEntry(storage, stored.position, entry);
  else announceItem(directory, "inbox.added", appendEntry(storage, partnerId, key, entry));
}

export function putPeerInInbox({ storage }: Directory, peerId: string): void {
  const summary = `The peer ${peerId} is not called: no pinned key has signed its card.`;
  const entry = { taskId: "", skill: "", peerId, summary, since: Date.now() };
  appendEntry(storage, NO_PARTNER, peerId, { kind: "peer", ...entry });
}

export function takePeerFromInbox({ storage }: Directory, peerId: string): void {
  deleteEntry(storage, NO_PARTNER, peerId);
}

/**
 * Removes the note of an undelivered notification, which no shard can do since its task is gone.
 * Says whether it was there.
 */
export function dismissUndelivered(
  { storage }: Directory,
  partnerId: string,
  position: number,
): boolean {
  const note = readUndelivered(storage, position);
  if (note?.partnerId !== partnerId) return false;
  deleteEntry(storage, partnerId, note.key);
  return true;
}

/** Notes of undelivered notifications are all kept equally long, so the oldest expires first. */
export function dropUndeliveredJob({ storage }: Directory): Job {
  return {
    name: "dropping notes of undelivered notifications",
    nextDue: () => readUndelivered(storage)?.entry.expiresAt,
    async run(now) {
      for (let left = 200; left > 0; left--) {
        const note = readUndelivered(storage);
        if (!note || (note.entry.expiresAt ?? now) > now) return;
        deleteEntry(storage, note.partnerId, note.key);
      }
    },
  };
}

/** Announces each item once more when it has waited too long, if the webhook asks for that. */
export function overdueJob(directory: Directory): Job {
  const { storage } = directory;
  const overdueAfter = (): number | undefined => {
    const asked = subscriptionTo(directory, "inbox.overdue");
    return asked && (asked.overdueAfterSeconds ?? OVERDUE_AFTER / SECOND) * SECOND;
  };
  return {
    name: "finding overdue items",
    nextDue() {
      const after = overdueAfter();
      const since = after && oldestNotOverdue(storage);
      return after && since && since + after;
    },
    async run(now) {
      const overdue = takeOverdue(storage, now - (overdueAfter() ?? now));
      for (const stored of overdue) announceItem(directory, "inbox.overdue", stored);
    },
  };
}

/**
 * Leaves out the partner's data, since the webhook may be a chat service: the reference, and why a
 * task is outdated, which may quote what its `upgrade` threw.
 */
function announceItem(
  directory: Directory,
  type: "inbox.added" | "inbox.overdue",
  stored: StoredEntry,
): void {
  const { reference: _, ...item } = itemOf(directory, stored);
  if (item.kind === "version") item.summary = "The deployed skill cannot go on with this task.";
  announce(directory, type, item);
}

function isSameWait(a: InboxEntry, b: InboxEntry): boolean {
  return a.kind === b.kind && a.since === b.since && a.digest === b.digest;
}

function itemOf(directory: Directory, { position, partnerId, entry }: StoredEntry): InboxItem {
  const { since, expiresAt, ...rest } = withLiveVotes(directory, entry);
  return {
    position,
    partnerId,
    ...rest,
    since: new Date(since).toISOString(),
    ...(expiresAt !== undefined && { expiresAt: new Date(expiresAt).toISOString() }),
    actions: actionsFor({ position, partnerId, entry }),
  };
}

/** The shard learns that an operator is revoked only with the next vote. */
function withLiveVotes({ storage }: Directory, entry: InboxEntry): InboxEntry {
  if (!entry.approvedBy) return entry;
  const approvedBy = entry.approvedBy.filter((id) => !readOperator(storage, id)?.account.revokedAt);
  const summary = entry.summary.replace(/\(\d+( of \d+\)\.)$/, `(${approvedBy.length}$1`);
  return { ...entry, approvedBy, summary };
}
