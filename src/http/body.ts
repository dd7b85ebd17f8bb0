/** Reads a JSON request body, and stops as soon as it is past a limit. */
import { Buffer } from "node:buffer";
import { MiB } from "../lib/bytes.ts";
import { clip } from "../lib/errors.ts";
import { LIMITS } from "../lib/limits.ts";
import { ApiError } from "../protocol/errors.ts";
import { Share } from "../protocol/in-flight.ts";
import { nestingWatch, refuseLosses } from "../protocol/json.ts";
import { findLosses, type Loss } from "../protocol/losses.ts";
import { bodyDecoder, checkJsonType, decompress, unreadableBody } from "./encoding.ts";

const MAX_BODY_BYTES = 10 * MiB;
const { small: SMALL_REQUEST } = LIMITS.memory;

interface JsonBody {
  /** Nothing, for an empty body. */
  value: unknown;
  /** Where `value` is not what was sent. */
  losses: Loss[];
}

interface ReadOptions {
  maxBytes?: number;
  /** How many levels of JSON are only wrapped around the request. */
  envelope?: number;
  /** What to do about a body that is too large. */
  advice?: string;
}

/** The body's JSON value, exactly as it was sent, or nothing if the body is empty. */
export async function readJsonBody(
  request: Request,
  options?: { maxBytes?: number },
): Promise<unknown> {
  const share = new Share();
  try {
    const { value, losses } = await readJson(request, share, options);
    refuseLosses(losses);
    return value;
  } finally {
    share.release();
  }
}

/** Reads a body under a share, which the caller releases once it is done with the value. */
export async function readJson(
  request: Request,
  share: Share,
  { maxBytes = MAX_BODY_BYTES, envelope = 0, advice }: ReadOptions = {},
): Promise<JsonBody> {
  const text = await readText(request, share, maxBytes, advice);
  if (!/\S/.test(text)) return { value: undefined, losses: [] };
  return { value: parse(text), losses: findLosses(text, envelope) };
}

function parse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const cause = clip(error instanceof Error ? error.message : "", 200);
    const hint = text.includes("\0") ? " If it is UTF-16, begin it with a byte order mark." : "";
    throw new ApiError("PARSE_ERROR", `The body is not valid JSON: ${cause}.${hint}`);
  }
}

async function readText(
  request: Request,
  share: Share,
  maxBytes: number,
  advice?: string,
): Promise<string> {
  const { headers } = request;
  const length = Number(headers.get("Content-Length") ?? Number.NaN);
  if (length === 0) return "";
  if (length > maxBytes) throw tooLarge(maxBytes, advice);
  if (length > SMALL_REQUEST) share.checkRoom(length);
  const contentType = headers.get("Content-Type") ?? "";
  const contentEncoding = headers.get("Content-Encoding");
  const decode = bodyDecoder(contentType);

  try {
    if (length <= SMALL_REQUEST && !contentEncoding) {
      checkJsonType(contentType);
      return decode(new Uint8Array(await request.arrayBuffer()), true);
    }
    if (!request.body) return "";
    const watch = nestingWatch("request");
    let text = "";
    let size = 0;
    let pending: Uint8Array[] = [];
    for await (const chunk of decompress(request.body, contentEncoding)) {
      if (size === 0) checkJsonType(contentType);
      size += chunk.length;
      if (size > maxBytes) throw tooLarge(maxBytes, advice);
      pending.push(chunk);
      if (size <= SMALL_REQUEST) continue;
      text += watch(decode(Buffer.concat(pending), false));
      share.growTo(size + watch.surplus());
      pending = [];
    }
    return text + decode(Buffer.concat(pending), true);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    throw unreadableBody(contentEncoding);
  }
}

function tooLarge(maxBytes: number, advice = ""): ApiError {
  const limit = maxBytes % MiB === 0 ? `${maxBytes / MiB} MiB` : `${maxBytes} bytes`;
  return new ApiError("TOO_LARGE", `A request body may be at most ${limit}. ${advice}`.trimEnd());
}
