/** Bytes in and out of the agent's R2 bucket. It knows nothing of whose they are. */
import { KiB, MiB } from "../lib/bytes.ts";
import { SetupError, summarizeError } from "../lib/errors.ts";
import { RetryableError } from "../lib/outage.ts";
import type { AgentDefinition } from "../skill/types.ts";

/** The least that R2 takes as a part, and the most parts that it takes. */
export const MIN_PART = 5 * MiB;
const MAX_PARTS = 10_000;
const MAX_SINGLE_PUT = 4096 * MiB;

/** The runtime's own chunks are 4 KiB, and each costs a few turns of JavaScript. */
const READ_CHUNK = 64 * KiB;
const WRITE_CHUNK = 256 * KiB;

export interface Content {
  /** In base64url. */
  sha256: string;
  size: number;
}

/** Where objects are kept: in R2, or in a test's memory. */
export interface Bucket {
  /** If this fails, some of the object may be left for `remove`. */
  put(key: string, put: Put): Promise<void>;
  read(key: string, size: number): AsyncIterable<Uint8Array>;
  /** Removes objects, and what there is of those that were never finished. It is safe to repeat. */
  remove(objects: readonly { key: string; multipart: string | null }[]): Promise<void>;
}

export function inR2(bucket: R2Bucket): Bucket {
  return {
    put: (key, put) =>
      put.size !== undefined && put.size <= MAX_SINGLE_PUT
        ? putWhole(bucket, key, put.chunks, put.size)
        : putInParts(bucket, key, put),
    read: (key, size) => readObject(bucket, key, size),
    remove: (objects) => removeObjects(bucket, objects),
  };
}

/** Nothing for an agent without `files`. Throws, saying what to add, if that gives no bucket. */
export function bucketOf(
  { files }: Pick<AgentDefinition, "files">,
  env: Cloudflare.Env,
): R2Bucket | undefined {
  if (!files) return undefined;
  const bucket = files(env);
  // Nothing else has this method.
  if (typeof Object(bucket).createMultipartUpload === "function") return bucket as R2Bucket;
  throw new SetupError(
    "The agent's `files` gives no R2 bucket. Add to wrangler.toml: [[r2_buckets]] with the " +
      'binding that it reads, such as binding = "FILES".',
  );
}

export interface Put {
  chunks: AsyncIterable<Uint8Array>;
  /** If it is known, the chunks must add up to it. It saves holding a part in memory. */
  size: number | undefined;
  /** What the size is known not to pass. */
  maxSize: number;
  /** Awaited before the first part is sent, so that whoever cleans up knows what to abort. */
  onMultipart(uploadId: string): Promise<void>;
}

async function putWhole(
  bucket: R2Bucket,
  key: string,
  chunks: AsyncIterable<Uint8Array>,
  size: number,
): Promise<void> {
  const { readable, writable } = new FixedLengthStream(size);
  const writer = writable.getWriter();
  const stored = call(() => bucket.put(key, readable));
  // A put that has failed reads no more, and a write would wait for it for ever.
  let failWrite = (_: unknown): void => {};
  let failure: { error: unknown } | undefined;
  stored.catch((error) => {
    failure = { error };
    failWrite(error);
  });
  const unlessFailed = (write: () => Promise<void>): Promise<void> =>
    new Promise((resolve, reject) => {
      if (failure) throw failure.error;
      failWrite = reject;
      call(write).then(resolve, reject);
    });
  try {
    for await (const piece of regrouped(chunks, Math.min(WRITE_CHUNK, size))) {
      await unlessFailed(() => writer.write(piece));
    }
    await unlessFailed(() => writer.close());
  } catch (error) {
    writer.abort(error).catch(() => {});
    // Whoever removes the object next must not be overtaken by this put.
    await stored.catch(() => {});
    throw error;
  }
  await stored;
}

async function putInParts(bucket: R2Bucket, key: string, put: Put): Promise<void> {
  const partSize = Math.max(MIN_PART, Math.ceil(put.maxSize / MAX_PARTS));
  const parts: R2UploadedPart[] = [];
  let upload: R2MultipartUpload | undefined;
  for await (const part of regrouped(put.chunks, partSize)) {
    if (!upload && part.length < partSize) return void (await call(() => bucket.put(key, part)));
    if (!upload) {
      upload = await call(() => bucket.createMultipartUpload(key));
      await put.onMultipart(upload.uploadId);
    }
    const begun = upload;
    parts.push(await call(() => begun.uploadPart(parts.length + 1, part)));
  }
  await call(() => (upload ? upload.complete(parts) : bucket.put(key, "")));
}

/** The same bytes in pieces of one size, and a shorter last one. Each overwrites the one before. */
async function* regrouped(
  chunks: AsyncIterable<Uint8Array>,
  pieceSize: number,
): AsyncGenerator<Uint8Array> {
  let piece = new Uint8Array(0);
  let filled = 0;
  for await (const chunk of chunks) {
    for (let at = 0; at < chunk.length; ) {
      if (filled === piece.length) {
        // Most files are small, and should not cost a whole piece.
        const larger = new Uint8Array(Math.min(Math.max(4 * filled, 64 * KiB), pieceSize));
        larger.set(piece);
        piece = larger;
      }
      const taken = chunk.subarray(at, at + piece.length - filled);
      piece.set(taken, filled);
      at += taken.length;
      filled += taken.length;
      if (filled < pieceSize) continue;
      yield piece;
      filled = 0;
    }
  }
  if (filled > 0) yield piece.subarray(0, filled);
}

/** An object's content, or nothing if it is gone. */
export async function getObject(
  bucket: R2Bucket,
  key: string,
  range?: { offset: number; length: number },
): Promise<ReadableStream<Uint8Array> | undefined> {
  return (await call(() => bucket.get(key, range && { range })))?.body;
}

/** An object's content as it comes. A read that breaks goes on where it stopped. */
async function* readObject(
  bucket: R2Bucket,
  key: string,
  size: number,
): AsyncGenerator<Uint8Array> {
  for (let offset = 0; offset < size; ) {
    const from = offset;
    const body = await getObject(bucket, key, { offset, length: size - offset });
    if (!body) throw new Error("The file is no longer in the agent's bucket.");
    try {
      for await (const chunk of inLargeChunks(body)) {
        offset += chunk.length;
        yield chunk;
      }
    } catch (error) {
      if (offset === from) throw outage(error);
    }
    if (offset === from) throw outage("It gave less than the whole file.");
  }
}

/** Reads the body of a request, a reply or an object. */
export async function* inLargeChunks(
  body: ReadableStream<Uint8Array>,
  { preventCancel = false } = {},
): AsyncGenerator<Uint8Array> {
  const reader = body.getReader({ mode: "byob" });
  try {
    for (;;) {
      const { done, value } = await reader.readAtLeast(READ_CHUNK, new Uint8Array(READ_CHUNK));
      if (value?.length) yield value;
      if (done) return;
    }
  } finally {
    if (preventCancel) reader.releaseLock();
    else reader.cancel().catch(() => {});
  }
}

async function removeObjects(
  bucket: R2Bucket,
  objects: readonly { key: string; multipart: string | null }[],
): Promise<void> {
  for (const { key, multipart } of objects) {
    if (multipart === null) continue;
    await bucket
      .resumeMultipartUpload(key, multipart)
      .abort()
      .catch((error) => {
        // R2's code for an upload that has been completed or aborted.
        if (!summarizeError(error).message.includes("10024")) throw error;
      });
  }
  if (objects.length > 0) await bucket.delete(objects.map(({ key }) => key));
}

/** The bucket fails only when it is down or busy, which a task should wait out. */
async function call<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw outage(error);
  }
}

function outage(cause: unknown): Error {
  return new RetryableError(`The bucket failed: ${summarizeError(cause).message}`, { cause });
}
