/** A task's stored files, as its pass reaches them: fetched once, written, and read as streams. */

import { type Content, inLargeChunks } from "../files/bucket.ts";
import type { Slot } from "../files/ledger.ts";
import { type FileStore, type Incoming, writeFile } from "../files/write.ts";
import { MiB } from "../lib/bytes.ts";
import { MINUTE } from "../lib/duration.ts";
import { clip, summarizeError } from "../lib/errors.ts";
import { outageOf, RetryableError, statusOf } from "../lib/outage.ts";
import { withTimeout } from "../lib/timeout.ts";
import { GuardError } from "../net/fetch.ts";
import { Share } from "../protocol/in-flight.ts";
import type { Part } from "../protocol/types.ts";
import {
  adviceOnLargeFiles,
  type Download,
  FileError,
  isStoredPart,
  ownFileAt,
  sizeOf,
} from "../skill/files.ts";
import { unlessStalled } from "../skill/streamed.ts";
import { type FileEntry, fileKey } from "../store/files.ts";
import type { Outcome } from "./port.ts";
import type { Replay } from "./replay.ts";
import { pause, summaryOf } from "./uncaught.ts";

/** From this size on, a file is moved and checked on a runner, where it delays no other task. */
const LARGE = 4 * MiB;
/** Between the tries of a fetch whose connection fails. */
const PAUSES = [500, 1500];

export function hasLargeFile(attachments: readonly Part[]): boolean {
  return attachments.some((part) => isStoredPart(part) && (sizeOf(part) ?? 0) >= LARGE);
}

function copiesIn({ journal }: Replay): FileEntry[] {
  return journal.entries.flatMap(({ entry }) => (entry.kind === "file" ? entry : []));
}

/** Stores a file for the task, in place of whatever its slot had. */
export function storeFile(
  { job, port }: Replay,
  store: FileStore,
  slot: Slot,
  file: Omit<Incoming, "reserve">,
): Promise<Content> {
  // A call fails if the shard is restarting or has given the file up. Another try mends either.
  const retry = (cause: unknown): never => {
    throw new RetryableError(summarizeError(cause).message, { cause });
  };
  const share = new Share("storing", job.partner.id);
  return writeFile(
    store,
    {
      begin: () => port.files("begin", slot).catch(retry),
      renew: (id, headway) => port.files("renew", id, headway).catch(retry),
      finish: (id, content) => port.files("finish", id, content).then(() => content, retry),
      abandon: (id) => port.files("abandon", id),
    },
    { ...file, reserve: (bytes) => share.waitFor(bytes) },
  ).finally(() => share.release());
}

/** Copies each file that the request gives by URL. It gives an outcome if the task must wait for one. */
export async function fetchFiles(replay: Replay): Promise<Outcome | undefined> {
  const { job, host, pass } = replay;
  const { files: store, open } = host;
  if (!store || !open) return undefined;
  for (const [index, part] of job.message.parts.entries()) {
    if (!("url" in part)) continue;
    const { url, filename } = part;
    const copy = copiesIn(replay).find((one) => one.url === url);
    if (!copy || copy.size >= LARGE) await pass.leaveShard();
    if (copy) continue;

    const subject = filename
      ? `The file ${JSON.stringify(clip(filename, 200))}`
      : `The file in parts[${index}]`;
    const slot = { kind: "fetched", slot: fileKey(index), filename } as const;
    const fetchOnce = async (): Promise<Content> => {
      const { body, headers } = await withTimeout(
        (silent) => open(url, AbortSignal.any([silent, pass.signal])),
        pass.signal,
        MINUTE,
        () => "The file's host did not answer for a minute.",
      );
      // The runtime undoes an encoding, and then the length is not that of the content.
      const length = headers.has("Content-Encoding") ? null : headers.get("Content-Length");
      async function* read(lost: AbortSignal): AsyncGenerator<Uint8Array> {
        if (body) yield* unlessStalled(inLargeChunks(body), AbortSignal.any([lost, pass.signal]));
      }
      const size = /^\d+$/.test(length ?? "") ? Number(length) : undefined;
      return storeFile(replay, store, slot, { subject, size, open: read }).finally(() => {
        if (!body?.locked) body?.cancel().catch(() => {});
      });
    };
    try {
      const content = await pass.call(() => withTries(fetchOnce, pass.signal));
      await pass.append(fileKey(index), { kind: "file", url, filename, ...content });
    } catch (error) {
      if (error instanceof FileError || error instanceof RetryableError) throw error;
      const outage = outageOf(error, host.now());
      const notBefore = host.now() + (outage?.after ?? 0);
      const paused =
        outage && (await pause(replay, { error: summaryOf(error), notBefore, steps: [] }));
      if (paused) return paused;
      throw new FileError(`${subject} could not be fetched. ${whyNotFetched(error)}`);
    }
  }
  return undefined;
}

async function withTries<T>(work: () => Promise<T>, signal: AbortSignal): Promise<T> {
  for (let tries = 0; ; tries++) {
    try {
      return await work();
    } catch (error) {
      const isFinal = error instanceof FileError || error instanceof GuardError || isRefusal(error);
      const wait = isFinal || signal.aborted || outageOf(error) ? undefined : PAUSES[tries];
      if (wait === undefined) throw error;
      await new Promise((resolve) => setTimeout(resolve, wait));
    }
  }
}

/** Whether a URL's host answered, and would answer the same again. */
function isRefusal(error: unknown): boolean {
  const status = statusOf(error) ?? 500;
  return status < 500 && status !== 408 && status !== 429;
}

function whyNotFetched(error: unknown): string {
  const isOurWording = error instanceof GuardError || statusOf(error) !== undefined;
  return isOurWording
    ? summarizeError(error).message
    : "Its host could not be reached, or broke off.";
}

/** How `run` and the checks read files: from the task's own copy, if it has one. */
export function downloadIn(replay: Replay): Download {
  const { job, host, pass, port } = replay;
  const copies = new Map(copiesIn(replay).map((copy) => [copy.url, copy]));

  async function* readStored({ bucket }: FileStore, sha256: string): AsyncGenerator<Uint8Array> {
    const { key, size } = await pass.busy(() => port.files("find", sha256));
    const chunks = bucket.read(key, size)[Symbol.asyncIterator]();
    try {
      for (;;) {
        const { done, value } = await pass.busy(() => chunks.next());
        if (done) return;
        yield value;
      }
    } finally {
      await chunks.return?.();
    }
  }

  const download: Download = async (url) => {
    const own = ownFileAt(job.origin, url);
    const sha256 = copies.get(url)?.sha256 ?? (own?.id === job.taskId ? own.sha256 : undefined);
    if (host.files && sha256) return readStored(host.files, sha256);
    return pass
      .busy(() => pass.mayCall(() => host.download(url, pass.signal)))
      .catch((error) => {
        // The partner reads a FileError, so only a file of its own request may give one.
        const isPartners = job.message.parts.some((part) => "url" in part && part.url === url);
        if (!isPartners || !(isRefusal(error) || error instanceof GuardError)) throw error;
        const why = isRefusal(error) ? summarizeError(error).message : adviceOnLargeFiles({});
        throw new FileError(`A file could not be fetched. ${why}`);
      });
  };
  return Object.assign(download, { sizeOf: (url: string) => copies.get(url)?.size });
}
