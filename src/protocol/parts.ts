import { fromBase64 } from "../lib/bytes.ts";
import { digest, sha256 } from "../lib/digest.ts";
import type { Json } from "../lib/json.ts";
import type { Part } from "./types.ts";

/**
 * A part's content alone. Clients and A2A 0.3 rewrite the fields around it, so only this is
 * covered by a digest.
 */
async function contentOf(part: Part): Promise<Json> {
  if ("text" in part) return { text: part.text };
  if ("data" in part) return { data: part.data };
  return {
    ...("raw" in part ? { sha256: await sha256(fromBase64(part.raw)) } : { url: part.url }),
    ...(part.filename && { filename: part.filename }),
    ...(part.mediaType && { mediaType: part.mediaType }),
  };
}

/** The digest of a message's or an artifact's content, as receipts carry it. */
export async function digestParts(parts: readonly Part[]): Promise<string> {
  return digest(await Promise.all(parts.map(contentOf)));
}

/** A receipt's `answersDigest`: the digest of the list of each answer's `digestParts`. */
export function digestAnswers(digests: readonly string[]): Promise<string> {
  return digest(digests);
}

/** The text parts, a line apart. */
export function textOf(parts: readonly Part[]): string {
  return parts.flatMap((part) => ("text" in part ? [part.text] : [])).join("\n");
}
