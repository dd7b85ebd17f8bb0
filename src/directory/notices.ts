import { deleteListing } from "../store/directory/board.ts";
import { deleteEntry } from "../store/directory/inbox.ts";
import { takeUnseen } from "../store/directory/serials.ts";
import type { Notice } from "../store/notice.ts";
import { announce } from "./announcements.ts";
import { putOnBoard } from "./board.ts";
import type { Directory } from "./context.ts";
import { putInInbox } from "./inbox.ts";
import { abandon } from "./peer-cancellations.ts";

/** Takes in what a shard's outbox sent, each notice once. */
export function notify(
  directory: Directory,
  partnerId: string,
  shard: number,
  notices: Notice[],
): void {
  const { storage } = directory;
  storage.transactionSync(() => {
    for (const notice of takeUnseen(storage, partnerId, shard, notices)) {
      const { key } = notice;
      if ("abandoned" in notice) {
        abandon(directory, notice.abandoned);
      } else if ("failed" in notice) {
        announce(directory, "task.failed", { partnerId, ...notice.failed });
      } else if (!notice.entry) {
        deleteEntry(storage, partnerId, key);
        deleteListing(storage, partnerId, key);
      } else if (notice.entry.kind === "board") {
        putOnBoard(directory, key, { partnerId, shard, listing: notice.entry });
      } else {
        putInInbox(directory, partnerId, key, notice.entry);
      }
    }
  });
  directory.arm();
}
