/** Files that are too large for a message: sent to a Waybill agent's `/files`, and read from there. */
import { createHash } from "node:crypto";
import * as z from "zod";
import { MiB } from "../lib/bytes.ts";
import { summarizeError } from "../lib/errors.ts";
import { IS_WORKER } from "../net/address.ts";
import type { Part } from "../protocol/types.ts";
import type { Attachment } from "../skill/context.ts";
import {
  type Download,
  formatSize,
  MAX_CONTENT_BYTES,
  storedFileAt,
  tooLargeFile,
} from "../skill/files.ts";
import {
  chunksOf,
  isStreamed,
  lazyStream,
  type StreamedFile,
  unlessStalled,
} from "../skill/streamed.ts";
import { ClientError } from "./errors.ts";
import { type Fetch, open, request } from "./http.ts";

/** How far one upload or download has come. */
export interface Transfer {
  direction: "upload" | "download";
  filename: string;
  bytes: number;
  /** Absent if it is not known yet. */
  size?: number;
}

/** What uploads to one agent, and downloads from it, need. */
export interface FileAccess {
  /** As its card has it. Absent for an agent that stores none. */
  files: { url: string; maxFileSize: number } | undefined;
  fetch: Fetch;
  /** The credentials. They go to the origin of `files.url` alone. */
  headers(): Promise<Record<string, string>>;
  signal: AbortSignal;
  /** Repeats a call while the agent is unreachable. Default: each is made once. */
  retrying?<T>(call: () => Promise<T>): Promise<T>;
  onTransfer?: ((transfer: Transfer) => void) | undefined;
}

/** How much of a message may be files, where they could be uploaded instead. */
const INLINE_BYTES = MiB;

/** The files as a message can hold them: inline while they are small, and else by their URL there. */
export async function uploadFiles(
  files: readonly (Attachment | StreamedFile)[],
  access: FileAccess,
): Promise<Attachment[]> {
  const limit = access.files?.maxFileSize ?? MAX_CONTENT_BYTES;
  for (const file of files) {
    const size = sizeOf(file);
    if (size !== undefined && size > limit) throw tooLarge(file, size, access);
  }
  const sendable: Attachment[] = [];
  let room = INLINE_BYTES;
  for (const file of files) {
    const size = sizeOf(file) ?? Number.POSITIVE_INFINITY;
    if (!isStreamed(file) && "url" in file) sendable.push(file);
    else if (access.files && size > room) {
      sendable.push(await upload(asStreamed(file), access.files.url, access));
    } else {
      room -= size;
      sendable.push(isStreamed(file) ? await inline(file, access) : file);
    }
  }
  return sendable;
}

function sizeOf(file: Attachment | StreamedFile): number | undefined {
  if (isStreamed(file)) return file.size;
  return "bytes" in file ? file.bytes.length : undefined;
}

function asStreamed(file: StreamedFile | (Attachment & { bytes: Uint8Array })): StreamedFile {
  if (isStreamed(file)) return file;
  const { bytes, ...named } = file;
  return { ...named, size: bytes.length, stream: () => new Blob([bytes]).stream() };
}

function tooLarge(
  { filename }: { filename: string },
  size: number | undefined,
  { files }: FileAccess,
): ClientError {
  const subject = `The file ${JSON.stringify(filename)}`;
  const message = files
    ? tooLargeFile(subject, size, files.maxFileSize)
    : `${subject} is over ${formatSize(MAX_CONTENT_BYTES)}, and this agent takes no uploads.`;
  return new ClientError("refused", message, { reason: "TOO_LARGE" });
}

async function inline(file: StreamedFile, access: FileAccess): Promise<Attachment> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of chunksOf(file)) {
    size += chunk.length;
    if (size > MAX_CONTENT_BYTES) throw tooLarge(file, undefined, access);
    // Its source may fill the same buffer again.
    chunks.push(new Uint8Array(chunk));
  }
  const { filename, mediaType } = file;
  return { filename, mediaType, bytes: await new Blob(chunks).bytes() };
}

const Uploaded = z.object({ url: z.string(), sha256: z.string() });

/** The same content gives the same URL, so an upload is safe to repeat. */
function upload(file: StreamedFile, endpoint: string, access: FileAccess): Promise<Attachment> {
  const { filename, mediaType, size } = file;
  const { signal, onTransfer } = access;

  async function send(): Promise<Attachment> {
    const hash = createHash("sha256");
    const fault: { error?: unknown } = {};
    async function* body(): AsyncGenerator<Uint8Array> {
      let bytes = 0;
      try {
        for await (const chunk of chunksOf(file)) {
          hash.update(chunk);
          bytes += chunk.length;
          if (bytes > (size ?? bytes)) break;
          yield chunk;
          onTransfer?.({ direction: "upload", filename, bytes, ...(size && { size }) });
        }
        if (bytes !== (size ?? bytes)) {
          throw new TypeError(
            `The file ${JSON.stringify(filename)} does not have its ${size} bytes.`,
          );
        }
      } catch (error) {
        fault.error = error;
        throw error;
      }
    }
    const init = {
      method: "POST",
      headers: {
        ...(await access.headers()),
        "content-type": "application/octet-stream",
        ...(size !== undefined && { "content-length": String(size) }),
      },
      body: lazyStream(body()),
      duplex: "half",
      signal,
    };
    // A file that cannot be read is the caller's own fault, and no sign of an unreachable agent.
    const response = await request(unbuffered(access.fetch), endpoint, init, MiB).catch((error) => {
      throw "error" in fault ? fault.error : error;
    });
    const stored = Uploaded.safeParse(await response.json().catch(() => undefined)).data;
    const sha256 = hash.digest("base64url");
    if (stored?.sha256 === sha256 && storedFileAt(stored.url)?.sha256 === sha256) {
      return { filename, mediaType, url: stored.url };
    }
    throw new ClientError(
      "invalid-reply",
      `The agent did not confirm the digest of ${JSON.stringify(filename)} as it was sent.`,
    );
  }
  return access.retrying && typeof file.stream === "function" ? access.retrying(send) : send();
}

/** Node keeps a copy of all that it sends, unless redirects are errors. Workers lack that mode. */
function unbuffered(fetch: Fetch): Fetch {
  if (IS_WORKER) return fetch;
  return (url, init) => fetch(url, { ...init, redirect: "error" });
}

/**
 * Streams the agent's own files, and leaves any other URL to `elsewhere`. A download that breaks
 * goes on where it stopped. One whose content is not what its URL names throws at its end.
 * `parts` give the files their names.
 */
export function downloadFrom(
  access: FileAccess,
  parts: readonly Part[],
  elsewhere: Download,
): Download {
  return async (url) => {
    const isOwn = access.files && url.startsWith(`${access.files.url}/`);
    const sha256 = isOwn && storedFileAt(url)?.sha256;
    if (!sha256) return elsewhere(url);
    const filename = parts.find((part) => "url" in part && part.url === url)?.filename ?? "";
    return download({ url, filename, sha256 }, access);
  };
}

async function* download(
  { url, filename, sha256 }: { url: string; filename: string; sha256: string },
  access: FileAccess,
): AsyncGenerator<Uint8Array> {
  const { retrying = (call) => call(), onTransfer } = access;
  const hash = createHash("sha256");
  let bytes = 0;
  for (let isWhole = false; !isWhole; ) {
    // Each connection gives some bytes, so the time allowed for retries starts again with each.
    const { first, rest, size } = await retrying(() => openAt(url, bytes, access));
    try {
      for (let next = first; !next.done; next = await rest.next()) {
        hash.update(next.value);
        bytes += next.value.length;
        onTransfer?.({ direction: "download", filename, bytes, ...(size && { size }) });
        yield next.value;
      }
      isWhole = true;
    } catch (error) {
      if (!(error instanceof ClientError)) throw error;
      isWhole = bytes === size;
    } finally {
      await rest.return(undefined);
    }
  }
  if (hash.digest("base64url") === sha256) return;
  throw new ClientError(
    "receipt-invalid",
    `The content of ${JSON.stringify(filename)} is not what the agent released: its digest differs.`,
  );
}

/** The file from an offset on, once its first bytes have come. */
async function openAt(
  url: string,
  offset: number,
  { fetch, headers, signal }: FileAccess,
): Promise<{ first: IteratorResult<Uint8Array>; rest: AsyncGenerator<Uint8Array>; size: number }> {
  const init = {
    headers: { ...(await headers()), ...(offset > 0 && { range: `bytes=${offset}-` }) },
    signal,
  };
  const response = await open(fetch, url, init);
  const { body, status } = response;
  if (offset > 0 && status !== 206) {
    await body?.cancel();
    throw new ClientError("invalid-reply", "The download broke, and the agent did not resume it.");
  }
  async function* read(): AsyncGenerator<Uint8Array> {
    try {
      if (body) yield* unlessStalled(body, signal);
    } catch (error) {
      signal.throwIfAborted();
      const message = `The download from ${new URL(url).origin} broke: ${summarizeError(error).message}`;
      throw new ClientError("unreachable", message, { cause: error });
    }
  }
  const rest = read();
  const length = Number(response.headers.get("content-length") ?? Number.NaN);
  return { first: await rest.next(), rest, size: offset + length };
}
