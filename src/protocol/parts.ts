import { fromBase64 } from "../lib/bytes.ts";
import { digest, sha256 } from "../lib/digest.ts";
import type { Json } from "../lib/json.ts";
import type { Part } from "./types.ts";

/**
 * A part's content alone. Clients and A2A 0.3 rewrite the fields around it, so only this is
 * covered by a digest.
 */
function contentOf(part: Part): Json {
  if ("text" in part) return { text: part.text };
  if ("data" in part) return { data: part.data };
  return {
    ...("raw" in part ? { sha256: sha256(fromBase64(part.raw)) } : { url: part.url }),
    ...(part.filename && { filename: part.filename }),
    ...(part.mediaType && { mediaType: part.mediaType }),
  };
}

/** The digest of a message's or an artifact's content, as receipts carry it. */
export function digestParts(parts: readonly Part[]): string {
  return digest(parts.map(contentOf));
}

/** The same for parts from outside. Those that have no canonical form have no digest. */
export function digestIfCanonical(parts: readonly Part[]): string | undefined {
  try {
    return digestParts(parts);
  } catch {
    return undefined;
  }
}

/** A receipt's `answersDigest`: the digest of the list of each answer's `digestParts`. */
export function digestAnswers(digests: readonly string[]): string {
  return digest(digests);
}

/** The text parts, a line apart. */
export function textOf(parts: readonly Part[]): string {
  return parts.flatMap((part) => ("text" in part ? [part.text] : [])).join("\n");
}
