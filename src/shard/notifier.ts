import { logFault } from "../lib/log.ts";
import { callObject, objectNames } from "../lib/platform.ts";
import { fromReply, type Reply } from "../protocol/errors.ts";
import type { Notice, NoticeBody } from "../store/notice.ts";
import { deleteNotices, insertNotice, oldestNotices } from "../store/shard/notices.ts";
import type { Shard } from "./shard.ts";

/** What a shard needs of the directory. */
interface Recipient {
  notify(partnerId: string, shard: number, notices: Notice[]): Promise<Reply<void>>;
}

const BATCH = 200;

/** Carries notices to the directory: at least once, and in order. */
export class Notifier {
  readonly #shard: Shard;
  #flushing = false;

  constructor(shard: Shard) {
    this.#shard = shard;
  }

  /** To be called in the commit that makes the notice true. */
  post(key: string, body: NoticeBody): void {
    insertNotice(this.#shard.storage, key, body);
    this.#shard.alarm.keepAlive();
    queueMicrotask(() => this.flush());
  }

  flush(): void {
    if (this.#flushing) this.#shard.alarm.keepAlive();
    else this.#send().catch((error: unknown) => logFault("notifying the directory", error));
  }

  async #send(): Promise<void> {
    const { storage, platform, profile, index, alarm } = this.#shard;
    this.#flushing = true;
    try {
      for (;;) {
        const notices = oldestNotices(storage, BATCH);
        const last = notices.at(-1);
        if (!last) return;
        alarm.keepAlive();
        fromReply(
          await callObject(platform, "WaybillDirectory", objectNames.directory, (to: Recipient) =>
            to.notify(profile.id, index, notices),
          ),
        );
        deleteNotices(storage, last.serial);
      }
    } finally {
      this.#flushing = false;
    }
  }
}
