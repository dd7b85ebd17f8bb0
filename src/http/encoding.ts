/** From a request's bytes to its text: the media type, the compression and the character set. */
import { getBOMEncoding } from "@exodus/bytes/encoding-browser.js";
import { clip } from "../lib/errors.ts";
import { essence } from "../lib/media-type.ts";
import { ApiError } from "../protocol/errors.ts";
import { HttpError } from "./errors.ts";

/** What curl says of any body, unless it is told otherwise. */
const CURL_DEFAULT = "application/x-www-form-urlencoded";

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: false });

function unsupported(what: string, value: string, advice: string): HttpError {
  const message = `${what} "${clip(value, 100)}" is not supported. ${advice}`;
  return new HttpError(415, "CONTENT_TYPE_NOT_SUPPORTED", message);
}

export function checkJsonType(contentType: string): void {
  const type = essence(contentType);
  if (type === "" || type === CURL_DEFAULT || type.includes("json")) return;
  throw unsupported("Content-Type", type, 'Send JSON, with "Content-Type: application/json".');
}

export function decompress(
  body: ReadableStream<Uint8Array>,
  contentEncoding: string | null,
): ReadableStream<Uint8Array> {
  const coding = contentEncoding?.toLowerCase().replace(/^x-/, "");
  // Java and .NET programs often name their character set here.
  if (!coding || /^(identity|utf-?8)$/.test(coding)) return body;
  if (coding === "gzip" || coding === "deflate") {
    return body.pipeThrough(new DecompressionStream(coding));
  }
  throw unsupported("Content-Encoding", coding, "Use gzip or deflate, or no compression.");
}

/** The refusal for a body whose stream failed. */
export function unreadableBody(contentEncoding: string | null): ApiError {
  const cause = contentEncoding ? "does not match its Content-Encoding" : "was cut short";
  return new ApiError("PARSE_ERROR", `The body ${cause}.`);
}

function charsetOf(contentType: string): string {
  const charset = /;\s*charset\s*=\s*["']?([^\s"',;]+)/i.exec(contentType)?.[1]?.toLowerCase();
  // `TextDecoder` takes "ascii" for Windows-1252, and would garble UTF-8 sent under that name.
  return !charset || charset.endsWith("ascii") ? "utf-8" : charset;
}

/**
 * Decodes one body, a piece at a time. A byte order mark wins over the `charset`. It refuses bad
 * bytes, and never replaces them.
 */
export function bodyDecoder(contentType: string): (bytes: Uint8Array, isLast: boolean) => string {
  let decoder: typeof utf8 | undefined;
  return (bytes, isLast) => {
    decoder ??= newDecoder(getBOMEncoding(bytes) ?? charsetOf(contentType), isLast);
    try {
      return decoder.decode(bytes, { stream: !isLast });
    } catch {
      throw new ApiError(
        "PARSE_ERROR",
        `The body is not valid ${decoder.encoding.toUpperCase()}. Send UTF-8, or name the ` +
          'encoding, as in "Content-Type: application/json; charset=windows-1252".',
      );
    }
  };
}

function newDecoder(encoding: string, isWhole: boolean): typeof utf8 {
  if (isWhole && encoding === "utf-8") return utf8;
  try {
    return new TextDecoder(encoding, { fatal: true, ignoreBOM: false });
  } catch {
    throw unsupported("The charset", encoding, "Send UTF-8.");
  }
}
