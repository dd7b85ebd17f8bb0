/** What a shard answers about files, over RPC. */
import type { Reply } from "../protocol/errors.ts";
import type { FileName, StoredFile } from "../skill/files.ts";
import type { Caller } from "../store/profile.ts";
import type { Content } from "./bucket.ts";
import type { Slot } from "./ledger.ts";
import type { Located } from "./response.ts";
import type { Lease, Written } from "./write.ts";

type Call<T> = Promise<Reply<T>>;

/** All of a partner's uploads are kept by this one of its shards, so that one shard knows the whole quota. */
export const UPLOADS_SHARD = 0;

/** A file that is not there, or not the caller's to read, is NOT_FOUND. */
export interface FileCalls {
  /** Refuses what would pass the partner's quota, as do the next two. */
  beginUpload(caller: Caller, size: number | undefined): Call<Lease>;
  renewUpload(id: string, written: Written): Call<void>;
  /** Content that the partner has already uploaded keeps its first name. */
  finishUpload(caller: Caller, id: string, content: Content): Call<StoredFile>;
  abandonUpload(id: string): Call<void>;
  /** An upload, or an attachment that has been released. */
  partnersFile(caller: Caller, name: FileName): Call<Located>;
  /** For operators: any file that a task holds. */
  taskFile(taskId: string, sha256: string): Call<Located>;
  /** Keeps a partner's file for a task that is about to cite it, on this shard or another. */
  lendFile(name: FileName, loan: string): Call<Located>;
  /** `wasCited` is false if the message that cited it was not taken. */
  returnFiles(loans: { loan: string; wasCited: boolean }[]): Call<void>;
}

/** What a pass asks of its shard, for the files of its own task. */
export interface TaskFileCalls {
  begin(slot: Slot): Lease;
  renew(id: string, written: Written): void;
  finish(id: string, content: Content): void;
  abandon(id: string): void;
  find(sha256: string): Located;
}

/** Makes one of those calls. */
export type TaskFileCall = <Name extends keyof TaskFileCalls>(
  name: Name,
  ...values: Parameters<TaskFileCalls[Name]>
) => Promise<ReturnType<TaskFileCalls[Name]>>;
