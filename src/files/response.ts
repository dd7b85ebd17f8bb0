/** A stored file as an HTTP reply, whole or in part. Its headers keep a browser from rendering it. */
import { parse as parseRange } from "range-parser";
import { fromBase64, toBase64 } from "../lib/bytes.ts";
import { type Content, getObject } from "./bucket.ts";

/** Where a file is in the bucket. */
export interface Located extends Content {
  key: string;
  filename?: string | undefined;
}

/** What `parseRange` says of ranges that are well formed, and lie outside the file. */
const UNSATISFIABLE = 2;

/** Nothing, if the file has just been removed. */
export async function fileResponse(
  bucket: R2Bucket,
  { key, size, sha256, filename }: Located,
  request: Request,
): Promise<Response | undefined> {
  const etag = `"${sha256}"`;
  const headers = new Headers({
    "Content-Type": "application/octet-stream",
    "Content-Disposition": dispositionOf(filename),
    "Content-Security-Policy": "default-src 'none'; sandbox",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-store, no-transform",
    "Accept-Ranges": "bytes",
    "Repr-Digest": `sha-256=:${toBase64(fromBase64(sha256))}:`,
    ETag: etag,
  });
  const isCurrent = (request.headers.get("If-Range") ?? etag) === etag;
  const asked = (isCurrent && request.method === "GET" && request.headers.get("Range")) || "";
  const { type, code, ranges } = parseRange(size, asked);
  if (type === "bytes" && code === UNSATISFIABLE && ranges.length === 0) {
    return new Response(null, { status: 416, headers: { "Content-Range": `bytes */${size}` } });
  }
  // HTTP lets a server answer with the whole to any range that it does not serve.
  const part = type === "bytes" && ranges.length === 1 ? ranges[0] : undefined;
  const range = part && { offset: part.start, length: part.end - part.start + 1 };
  if (part) headers.set("Content-Range", `bytes ${part.start}-${part.end}/${size}`);
  headers.set("Content-Length", String(range?.length ?? size));
  if (request.method === "HEAD") return new Response(null, { headers });
  const body = await getObject(bucket, key, range);
  return body && new Response(body, { status: range ? 206 : 200, headers });
}

function dispositionOf(filename: string | undefined): string {
  if (!filename) return "attachment";
  // A right-to-left override would disguise the extension.
  const name = filename
    .slice(-200)
    .toWellFormed()
    .replace(/[\p{Cc}\p{Cf}/\\'()*]/gu, "_");
  const plain = name.replace(/[^\w .-]/g, "_");
  return `attachment; filename="${plain}"; filename*=UTF-8''${encodeURIComponent(name)}`;
}
