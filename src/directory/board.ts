/** An index of the board across all shards. It points a worker at an item; the shard grants it. */
import { SECOND } from "../lib/duration.ts";
import { ApiError } from "../protocol/errors.ts";
import type { BoardListing } from "../store/board.ts";
import {
  type BoardQuery,
  countListings,
  nextFreeAt,
  readListings,
  reserveListing,
  type StoredListing,
  writeListing,
} from "../store/directory/board.ts";
import { readOperator } from "../store/directory/operators.ts";
import type { Page } from "../store/directory/page.ts";
import type { Claimant, Directory } from "./context.ts";

export interface BoardItem extends Omit<BoardListing, "kind" | "seq" | "since" | "holder"> {
  partnerId: string;
  since: string;
  holder?: { worker: string; expiresAt: string };
}

/** How long a shard has to report the claim of an offered item, before it is offered again. */
const RESERVED = 5 * SECOND;

export function putOnBoard(directory: Directory, key: string, stored: StoredListing): void {
  writeListing(directory.storage, key, stored);
  if (stored.listing.holder) return;
  // A worker that has hung up cannot always be told from one that still waits, and would take the
  // item for a whole lease. The one that asked last is the likeliest to be there.
  const [claimant] = [...directory.claimants]
    .filter(({ queue }) => queue === stored.listing.queue)
    .sort((a, b) => b.since - a.since);
  claimant?.wake();
}

/** The queue's oldest free item as soon as there is one, or nothing after `patience` ms. */
export async function offerItem(
  directory: Directory,
  { queue, worker, patience }: { queue: string; worker: string; patience: number },
): Promise<StoredListing | undefined> {
  const { storage } = directory;
  const since = Date.now();
  const deadline = since + patience;
  const hash = readOperator(storage, worker)?.hash;
  for (;;) {
    const now = Date.now();
    const offered = reserveListing(storage, queue, now, now + RESERVED);
    if (offered || now >= deadline) return offered;
    // It looks again by itself, for an item that was offered to a worker who then went away.
    const until = Math.min(deadline, nextFreeAt(storage, queue) ?? deadline, now + RESERVED);
    await nextItem(directory, { queue, since }, until - now);
    const current = readOperator(storage, worker);
    if (current?.account.revokedAt || current?.hash !== hash) {
      throw new ApiError("UNAUTHENTICATED", "The token was revoked while you waited.");
    }
  }
}

export function listBoard(
  { storage }: Directory,
  query: BoardQuery,
): Page<BoardItem> & { totalSize: number } {
  const { items, nextPageToken } = readListings(storage, query);
  return { items: items.map(itemOf), nextPageToken, totalSize: countListings(storage, query) };
}

function nextItem(
  { claimants }: Directory,
  waiting: Omit<Claimant, "wake">,
  milliseconds: number,
): Promise<void> {
  return new Promise((resolve) => {
    const wake = (): void => {
      clearTimeout(timer);
      claimants.delete(claimant);
      resolve();
    };
    const timer = setTimeout(wake, milliseconds);
    const claimant = { ...waiting, wake };
    claimants.add(claimant);
  });
}

function itemOf({ partnerId, listing }: StoredListing): BoardItem {
  const { kind: _, seq: __, since, holder, ...rest } = listing;
  return {
    partnerId,
    ...rest,
    since: new Date(since).toISOString(),
    ...(holder && { holder: { ...holder, expiresAt: new Date(holder.expiresAt).toISOString() } }),
  };
}
