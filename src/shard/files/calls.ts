/** The shard's ledger of files, as the Worker and its sibling shards reach them. */
import type { FileCalls } from "../../files/calls.ts";
import * as ledger from "../../files/ledger.ts";
import { MiB } from "../../lib/bytes.ts";
import { DAY } from "../../lib/duration.ts";
import { ApiError } from "../../protocol/errors.ts";
import { type FileRow, partnersFile, uncitedUploads } from "../../store/files.ts";
import { newId } from "../../store/ids.ts";
import type { Caller } from "../../store/profile.ts";
import type { Handlers } from "../api.ts";
import type { Tasks } from "../tasks/tasks.ts";

const UPLOAD_LIFE = DAY;
const UPLOAD_BYTES = 10 * 1024 * MiB;
const MAX_UNCITED = 10_000;

/** `admit` throws unless the caller's credential holds and it is within its rate. */
export function fileCalls(tasks: Tasks, admit: (caller: Caller) => void): Handlers<FileCalls> {
  const { storage, identity, agent } = tasks;

  /** Throws unless an upload, new or under way, may grow to this size. */
  function checkQuota(size: number, file?: FileRow): void {
    const { uploadBytes = UPLOAD_BYTES } = identity.profile.limits;
    const { count, bytes } = uncitedUploads(storage);
    const limit = `your limit of ${uploadBytes} bytes (uploadBytes)`;
    if (size > uploadBytes) throw new ApiError("TOO_LARGE", `The file is over ${limit}.`);
    const growth = size - (file?.size ?? 0);
    const isOver = growth > 0 && bytes + growth > uploadBytes;
    if (!isOver && (file || count < MAX_UNCITED)) return;
    throw new ApiError(
      "RATE_LIMITED",
      `Your uploads that no task has cited would pass ${isOver ? limit : `${MAX_UNCITED} files`}. ` +
        "Cite some, or let them expire.",
      { retryAfterSeconds: 60 },
    );
  }

  return {
    beginUpload(caller, size = 0) {
      admit(caller);
      checkQuota(size);
      const facts = { kind: "upload", name: newId(identity.index, 0), size } as const;
      const { id, key } = tasks.commit(() => ledger.lease(storage, identity.profile.id, facts));
      return { id, key };
    },
    renewUpload(id, written) {
      const file = ledger.leased(storage, id);
      checkQuota(written.size, file);
      tasks.commit(() => ledger.renew(storage, file, written));
    },
    finishUpload(caller, id, content) {
      identity.checkCaller(caller);
      const file = ledger.leased(storage, id);
      checkQuota(content.size, file);
      const expires = Date.now() + Math.min(UPLOAD_LIFE, agent.retention);
      const { name } = tasks.commit(() => ledger.keepUpload(storage, file, content, expires));
      return { id: name, ...content };
    },
    abandonUpload: (id) => tasks.commit(() => ledger.abandon(storage, id)),
    partnersFile(caller, name) {
      admit(caller);
      return ledger.locate(partnersFile(storage, name, Date.now()));
    },
    taskFile: (taskId, sha256) =>
      ledger.locate(ledger.heldBy(storage, tasks.forOperator(taskId).n, sha256)),
    lendFile: (name, citation) =>
      ledger.locate(tasks.commit(() => ledger.lend(storage, name, citation))),
    returnFiles: (loans) =>
      tasks.commit(() => {
        for (const { loan, wasCited } of loans) ledger.giveBack(storage, loan, wasCited);
      }),
  };
}
