import { takeUnseen } from "../store/directory/serials.ts";
import type { Notice } from "../store/notice.ts";
import type { Directory } from "./context.ts";
import { fileEntry } from "./inbox.ts";

/** Takes in what a shard's outbox sent, each notice once. */
export function receive(
  directory: Directory,
  partnerId: string,
  shard: number,
  notices: Notice[],
): void {
  directory.storage.transactionSync(() => {
    for (const { key, entry } of takeUnseen(directory.storage, partnerId, shard, notices)) {
      fileEntry(directory, partnerId, key, entry);
    }
  });
  directory.arm();
}
