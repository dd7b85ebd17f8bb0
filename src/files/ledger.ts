/**
 * A file's life in its shard's tables: leased, stored, lent, released, dropped. Each function is a
 * part of its caller's transaction, and touches no byte in the bucket.
 */
import { randomHex } from "../lib/bytes.ts";
import { ApiError } from "../protocol/errors.ts";
import type { FileName } from "../skill/files.ts";
import {
  deleteLoan,
  type FileRow,
  filesOfTask,
  fileWithId,
  insertLoan,
  isLent,
  partnersFile,
  saveFile,
  uploadWith,
} from "../store/files.ts";
import type { Storage } from "../store/sql.ts";
import type { Content } from "./bucket.ts";
import type { Located } from "./response.ts";
import { LEASE, type Written } from "./write.ts";

/** Where a file stands in its task. */
export interface Slot {
  kind: "fetched" | "attachment";
  slot: string;
  attempt?: number | undefined;
  filename?: string | undefined;
}

/** A row for a file that is about to be written or borrowed. It lapses unless it is renewed. */
export function lease(
  storage: Storage,
  partnerId: string,
  facts: Pick<FileRow, "kind" | "name"> & Partial<FileRow>,
): FileRow {
  const id = randomHex(12);
  const expires = Date.now() + LEASE;
  const blank = { sha256: null, size: 0, filename: null, multipart: null };
  const noTask = { task: null, slot: null, attempt: null };
  const file: FileRow = {
    id,
    key: `${partnerId}/${id}`,
    state: "writing",
    expires,
    due: expires,
    ...blank,
    ...noTask,
    ...facts,
  };
  saveFile(storage, undefined, file);
  return file;
}

/** A lease for a task, in place of what an earlier try or an earlier attempt made. */
export function leaseForTask(
  storage: Storage,
  partnerId: string,
  task: { n: number; id: string },
  { kind, slot, attempt, filename }: Slot,
): FileRow {
  for (const file of filesOfTask(storage, task.n)) {
    const isOfEarlierAttempt =
      attempt !== undefined && file.attempt !== null && file.attempt < attempt;
    if (isOfEarlierAttempt || file.slot === slot) drop(storage, file);
  }
  const held = { task: task.n, slot, attempt: attempt ?? null, filename: filename ?? null };
  return lease(storage, partnerId, { kind, name: task.id, ...held });
}

/** Throws unless the file is still being written. */
export function leased(storage: Storage, id: string): FileRow {
  const file = fileWithId(storage, id);
  if (file?.state === "writing") return file;
  throw new ApiError("UNAVAILABLE", "The file was given up before it was whole. Send it again.");
}

export function renew(storage: Storage, file: FileRow, { size, multipart }: Written): void {
  const expires = Date.now() + LEASE;
  const written = { size: Math.max(size, file.size), multipart: multipart ?? null };
  saveFile(storage, file, { ...file, ...written, expires, due: expires });
}

/** Its writer has stopped, so there is no lease to wait out. */
export function abandon(storage: Storage, id: string): void {
  const file = fileWithId(storage, id);
  if (file?.state === "writing" || file?.state === "dropped") {
    saveFile(storage, file, { ...file, state: "dropped", task: null, expires: 0, due: Date.now() });
  }
}

/** Makes a file that has been written, or a citation whose message is taken, its task's. */
export function keep(storage: Storage, file: FileRow, facts: Content & Partial<FileRow>): void {
  change(storage, file, { ...facts, state: "stored", multipart: null, expires: 0 });
}

/** Keeps an upload until `expires`. If the partner has that content already, that is kept instead. */
export function keepUpload(
  storage: Storage,
  file: FileRow,
  content: Content,
  expires: number,
): FileRow {
  const same = uploadWith(storage, content.sha256, Date.now());
  if (!same)
    return change(storage, file, { ...content, state: "stored", multipart: null, expires });
  abandon(storage, file.id);
  return change(storage, same, { expires: Math.max(expires, same.expires + 1) });
}

/** Keeps a file for a citation, until `giveBack`. */
export function lend(storage: Storage, name: FileName, citation: string): FileRow | undefined {
  const file = partnersFile(storage, name, Date.now());
  if (!file) return undefined;
  insertLoan(storage, { citation, file: file.id, expires: file.expires });
  return change(storage, file, {});
}

export function giveBack(storage: Storage, citation: string, wasCited: boolean): void {
  const loan = deleteLoan(storage, citation);
  const file = loan && fileWithId(storage, loan.file);
  if (!file) return;
  // An upload goes with its tasks, unless it has been uploaded again for another.
  change(storage, file, wasCited && loan.expires === file.expires ? { expires: 0 } : {});
}

/** For a task that has ended: its partner may read these attachments. The rest go. */
export function release(
  storage: Storage,
  task: number,
  released: readonly Pick<FileRow, "sha256" | "filename">[],
): void {
  const wanted = new Map(released.map(({ sha256, filename }) => [sha256, filename]));
  for (const file of filesOfTask(storage, task)) {
    // The name that it was written under may be one that the gate refused.
    const filename = wanted.get(file.sha256) ?? null;
    if (file.state === "writing") drop(storage, file);
    else if (file.kind !== "attachment") continue;
    else if (wanted.delete(file.sha256)) change(storage, file, { state: "released", filename });
    else drop(storage, file);
  }
}

/** Takes a file from its task. It goes, unless another task cites it. */
export function drop(storage: Storage, file: FileRow): void {
  const isUnfinished = file.state === "writing";
  change(storage, file, { task: null, ...(isUnfinished && { state: "dropped" }) });
}

function change(storage: Storage, file: FileRow, changes: Partial<FileRow>): FileRow {
  const next = { ...file, ...changes };
  const isKept = next.task !== null || isLent(storage, file.id);
  const goesAt = next.state === "dropped" ? Date.now() : Math.max(next.expires, Date.now());
  const after = { ...next, due: isKept ? null : goesAt };
  saveFile(storage, file, after);
  return after;
}

/** Any whole file that a task holds. */
export function heldBy(storage: Storage, task: number, sha256: string): FileRow | undefined {
  return filesOfTask(storage, task).find((file) => file.sha256 === sha256);
}

export function locate(file: FileRow | undefined): Located {
  if (!file?.sha256) {
    throw new ApiError("NOT_FOUND", "There is no such file. It may have expired, or been erased.");
  }
  const { key, sha256, size, filename } = file;
  return { key, sha256, size, ...(filename && { filename }) };
}
