/** Storing one file, under a lease from the shard that answers for it. */

import { createHash } from "node:crypto";
import { KiB } from "../lib/bytes.ts";
import { SECOND } from "../lib/duration.ts";
import { FileError, tooLargeFile } from "../skill/files.ts";
import type { AgentDefinition } from "../skill/types.ts";
import { type Bucket, bucketOf, type Content, inR2, MIN_PART } from "./bucket.ts";

/** A file whose writer is silent for this long is taken for abandoned, and removed. */
export const LEASE = 30 * SECOND;
const RENEW_EVERY = LEASE / 3;
/** What a file may hold in memory without asking for room. */
const UNCOUNTED = 256 * KiB;

/** The right to write one object. */
export interface Lease {
  id: string;
  key: string;
}

/** How far a writer has got: its bytes so far, and the id of its upload in parts. */
export interface Written {
  size: number;
  multipart?: string | undefined;
}

/** What a writer tells the shard. Each but the last throws if the file is no longer wanted. */
export interface LeaseCalls<Kept> {
  begin(): Promise<Lease>;
  renew(id: string, written: Written): Promise<void>;
  finish(id: string, content: Content): Promise<Kept>;
  abandon(id: string): Promise<void>;
}

/** Where an agent keeps files, and the largest that it takes. */
export interface FileStore {
  bucket: Bucket;
  maxFileSize: number;
}

/** Nothing for an agent without `files`. */
export function fileStoreOf(agent: AgentDefinition, env: Cloudflare.Env): FileStore | undefined {
  const bucket = bucketOf(agent, env);
  return bucket && { bucket: inR2(bucket), maxFileSize: agent.maxFileSize };
}

export interface Incoming {
  /** What to call it in a refusal, such as `The file "scan.pdf"`. */
  subject: string;
  /** What its sender says. */
  size: number | undefined;
  /** Called once there is a lease. It must throw when the signal aborts. */
  open(signal: AbortSignal): AsyncIterable<Uint8Array>;
  /** Waits for room to hold so many bytes in memory, or throws. */
  reserve(bytes: number): void | Promise<void>;
}

/** Throws a `FileError` if the file is too large. Whatever fails, nothing stays in the bucket. */
export async function writeFile<Kept>(
  { bucket, maxFileSize }: FileStore,
  shard: LeaseCalls<Kept>,
  { subject, size, open, reserve }: Incoming,
): Promise<Kept> {
  if (size !== undefined && size > maxFileSize) {
    throw new FileError(tooLargeFile(subject, size, maxFileSize));
  }
  const { id, key } = await shard.begin();
  const written: Written = { size: 0 };
  const lost = new AbortController();
  const renew = (): Promise<void> => shard.renew(id, written);
  const timer = setInterval(() => renew().catch((error) => lost.abort(error)), RENEW_EVERY);

  const hash = createHash("sha256");
  async function* chunks(): AsyncGenerator<Uint8Array> {
    // Without a size, the bucket takes a file in whole parts.
    let hasRoom = size !== undefined;
    for await (const chunk of open(lost.signal)) {
      written.size += chunk.length;
      if (written.size > (size ?? maxFileSize)) break;
      if (!hasRoom && written.size > UNCOUNTED) {
        await reserve(MIN_PART);
        hasRoom = true;
      }
      hash.update(chunk);
      yield chunk;
    }
    if (size !== undefined && written.size !== size) {
      const has = written.size > size ? "more" : written.size;
      throw new RangeError(`${subject} was said to have ${size} bytes, and has ${has}.`);
    }
    if (written.size > maxFileSize)
      throw new FileError(tooLargeFile(subject, undefined, maxFileSize));
  }

  let content: Content | undefined;
  try {
    await bucket.put(key, {
      chunks: chunks(),
      size,
      maxSize: maxFileSize,
      onMultipart(uploadId) {
        written.multipart = uploadId;
        return renew();
      },
    });
    content = { sha256: hash.digest("base64url"), size: written.size };
    return await shard.finish(id, content);
  } catch (error) {
    // A `finish` that broke off may have arrived, so then only the shard knows what to remove.
    // If neither of these gets through, the lease runs out.
    if (!content) {
      await bucket.remove([{ key, multipart: written.multipart ?? null }]).catch(() => {});
    }
    await shard.abandon(id).catch(() => {});
    throw error;
  } finally {
    clearInterval(timer);
  }
}
