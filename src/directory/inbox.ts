/** An index of all that waits for a person. The shards keep it, and they alone settle its items. */
import type { JsonObject } from "../lib/json.ts";
import {
  countEntries,
  type InboxQuery,
  readEntries,
  readEntry,
  writeEntry,
} from "../store/directory/inbox.ts";
import type { Page } from "../store/directory/page.ts";
import type { InboxEntry } from "../store/notice.ts";
import { announce } from "./announcements.ts";
import type { Directory } from "./context.ts";

/** A call of the operator API that settles an item. */
export interface Action {
  name:
    | "approve"
    | "refuse"
    | "grant"
    | "deny"
    | "retry"
    | "correct"
    | "fail"
    | "replay"
    | "dismiss";
  method: "POST";
  path: string;
  body: JsonObject;
}

export interface InboxItem extends Omit<InboxEntry, "since" | "expiresAt"> {
  partnerId: string;
  since: string;
  expiresAt?: string;
  actions: Action[];
}

export type InboxPage = Page<InboxItem> & { totalSize: number };

export function listInbox({ storage }: Directory, query: InboxQuery): InboxPage {
  const { items, nextPageToken } = readEntries(storage, query);
  return {
    items: items.map(({ partnerId, entry }) => itemOf(partnerId, entry)),
    nextPageToken,
    totalSize: countEntries(storage, query),
  };
}

export function fileEntry(
  directory: Directory,
  partnerId: string,
  key: string,
  entry: InboxEntry,
): void {
  const { storage } = directory;
  const filed = readEntry(storage, partnerId, key);
  // A first vote of two changes an item's summary, and is no reason to announce it again.
  const isUpdate = filed && isSameWait(filed.entry, entry);
  writeEntry(storage, { partnerId, key, entry }, isUpdate ? filed.position : undefined);
  if (!isUpdate) announce(directory, itemOf(partnerId, entry));
}

function isSameWait(a: InboxEntry, b: InboxEntry): boolean {
  return a.kind === b.kind && a.since === b.since && a.digest === b.digest;
}

function itemOf(partnerId: string, entry: InboxEntry): InboxItem {
  const { since, expiresAt, ...rest } = entry;
  return {
    partnerId,
    ...rest,
    since: new Date(since).toISOString(),
    ...(expiresAt !== undefined && { expiresAt: new Date(expiresAt).toISOString() }),
    actions: actionsFor(partnerId, entry),
  };
}

function actionsFor(partnerId: string, entry: InboxEntry): Action[] {
  const subject = entry.deliveryId ? `deliveries/${entry.deliveryId}` : `tasks/${entry.taskId}`;
  const action = (name: Action["name"], call: string = name, body: JsonObject = {}): Action => ({
    name,
    method: "POST",
    path: `/admin/api/partners/${partnerId}/${subject}/${call}`,
    body,
  });
  // These bind a call to its own item, so that a late one cannot settle the task's next.
  const { digest = "", name = "" } = entry;
  switch (entry.kind) {
    case "approval":
      return [
        action("approve", "decision", { digest, approve: true }),
        action("refuse", "decision", { digest, approve: false }),
      ];
    case "held":
      return [action("retry"), action("correct", "result"), action("fail")];
    case "authorization":
      return [
        action("grant", "authorization", { name, granted: true }),
        action("deny", "authorization", { name, granted: false }),
      ];
    case "version":
      return [action("retry"), action("fail")];
    case "crashed":
      return [action("dismiss")];
    case "dead-letter":
      return [action("replay"), action("dismiss")];
  }
}
