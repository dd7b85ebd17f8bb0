import * as z from "zod";
import { byteLength } from "../lib/bytes.ts";
import type { Part } from "../protocol/types.ts";
import type { Attachment } from "../skill/context.ts";
import { MAX_CONTENT_BYTES, toFilePart } from "../skill/files.ts";
import { enclosingStep, type Replay } from "./replay.ts";

/** With the result, that makes the 100 parts that a message may have. */
export const MAX_ATTACHMENTS = 99;

export const TOO_LARGE =
  "The result with its files is over 10 MiB. Store a large file elsewhere, and attach its URL.";

const label = z
  .string()
  .min(1)
  .max(256)
  .refine((text) => text.isWellFormed());
const described = { filename: label, mediaType: label };
const attachment = z.union([
  z.object({ ...described, bytes: z.custom<Uint8Array>(ArrayBuffer.isView) }),
  z.object({ ...described, url: z.url({ protocol: /^https?$/ }) }),
]);

/** Adds a file to the running step, to be recorded with it, or else straight to the candidate. */
export function attach(replay: Replay, file: Attachment): void {
  const step = enclosingStep(replay);
  const parsed = attachment.safeParse(file);
  if (!parsed.success) {
    void replay.pass.misuse(
      "attempt.attach takes { filename, mediaType } with either bytes (a Uint8Array) or a url.",
    );
  } else if (step || replay.pass.isOpen) {
    addAttachments(replay, [toFilePart(parsed.data)], step?.attachments);
  }
  replay.pass.signal.throwIfAborted();
}

export function addAttachments(
  { pass, attachments }: Replay,
  parts: readonly Part[],
  list: Part[] = attachments,
): void {
  if (parts.length === 0) return;
  list.push(...parts);
  if (list.length > MAX_ATTACHMENTS) {
    void pass.misuse(`A result takes ${MAX_ATTACHMENTS} files at most. Put them in an archive.`);
  } else if (weightOf(list) > MAX_CONTENT_BYTES) {
    void pass.misuse(TOO_LARGE);
  }
}

export function weightOf(attachments: readonly Part[]): number {
  return attachments.reduce(
    (sum, part) => sum + ("raw" in part ? byteLength(part.raw, "base64") : 0),
    0,
  );
}
