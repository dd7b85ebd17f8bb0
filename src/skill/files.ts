import { fromBase64, MiB, toBase64 } from "../lib/bytes.ts";
import type { Part } from "../protocol/types.ts";
import type { Attachment, TaskFile } from "./context.ts";

export type FilePart = Part & ({ raw: string } | { url: string });
export type Download = (url: string) => Promise<Uint8Array>;

/** The most that a result with its files may weigh, and that a file given by URL may. */
export const MAX_CONTENT_BYTES = 10 * MiB;

export function isFilePart(part: Part): part is FilePart {
  return "raw" in part || "url" in part;
}

export function mediaTypeOf(part: FilePart): string {
  return part.mediaType || "application/octet-stream";
}

/** The files among some parts. Each `bytes()` gives a fresh copy, so no reader changes another's. */
export function filesOf(parts: readonly Part[], download: Download): readonly TaskFile[] {
  return Object.freeze(
    parts.filter(isFilePart).map((part) =>
      Object.freeze({
        filename: part.filename ?? "",
        mediaType: mediaTypeOf(part),
        ...("url" in part && { url: part.url }),
        bytes: async (): Promise<Uint8Array> =>
          "raw" in part ? fromBase64(part.raw) : download(part.url),
      }),
    ),
  );
}

export function toFilePart(file: Attachment): FilePart {
  const { filename, mediaType } = file;
  return "bytes" in file
    ? { raw: toBase64(file.bytes), filename, mediaType }
    : { url: file.url, filename, mediaType };
}
