/** The form in which a result leaves, for callers that read only text. */
import { byteLength, MiB } from "../lib/bytes.ts";
import type { Part } from "../protocol/types.ts";

/** Whether a result that is data leaves as JSON text as well, or in its place. */
export type ResultAsText = "also" | "only";

/** A result is not sent twice over from this size on. */
const MAX_REPEATED = MiB;

/** What a verified result's parts are released as. The receipt's `outputDigest` is of these. */
export function partsToRelease(parts: readonly Part[], asText: ResultAsText | undefined): Part[] {
  const [first, ...attachments] = parts;
  if (!asText || !first || !("data" in first)) return [...parts];
  if (asText === "also" && attachments.length > 0) return [...parts];
  const text = JSON.stringify(first.data);
  if (asText === "only") return [{ text }, ...attachments];
  return byteLength(text) < MAX_REPEATED ? [first, { text }] : [first];
}

/** Released parts, less the text that only repeats their data. */
export function withoutTextCopy(parts: Part[]): Part[] {
  return parts.some((part) => "data" in part) ? parts.filter((part) => !("text" in part)) : parts;
}
