/** `/files`: where partners upload what is too large for a message, and fetch stored results. */
import { Hono } from "hono";
import { inLargeChunks } from "../files/bucket.ts";
import { SECOND } from "../lib/duration.ts";
import { summarizeError } from "../lib/errors.ts";
import { logFault } from "../lib/log.ts";
import { essence } from "../lib/media-type.ts";
import { RetryableError } from "../lib/outage.ts";
import { ApiError } from "../protocol/errors.ts";
import { authenticatePartner } from "../service/authenticate.ts";
import { partnersFile, upload } from "../service/files.ts";
import type { Service } from "../service/service.ts";
import { FileError, fileUrl } from "../skill/files.ts";
import { unlessStalled } from "../skill/streamed.ts";
import { decompress } from "./encoding.ts";
import type { HttpEnv } from "./env.ts";
import { errorResponse, HttpError } from "./errors.ts";

export const fileRoutes: Hono<HttpEnv> = new Hono<HttpEnv>();

/** How long the rest of a refused body is read. */
const DRAIN_TIME = 5 * SECOND;

fileRoutes.on("POST", ["/files", "/files/"], ({ env: service, req: { raw: request } }) =>
  takeUpload(service, request).catch((error) =>
    afterDraining(errorResponse(error, request), request),
  ),
);

fileRoutes.get("/files/:id/:sha256", async (c) => {
  const caller = await authenticatePartner(c.env, c.req.raw);
  return partnersFile(c.env, caller, c.req.param(), c.req.raw).catch(throwAsRefusal);
});

async function takeUpload(service: Service, request: Request): Promise<Response> {
  const caller = await authenticatePartner(service, request);
  const { headers, body: sent } = request;
  if (essence(headers.get("Content-Type") ?? "") === "multipart/form-data") {
    throw new HttpError(
      415,
      "CONTENT_TYPE_NOT_SUPPORTED",
      "Send the file's own bytes as the body, not a form: curl --data-binary @FILE, not -F.",
    );
  }
  const body = sent && decompress(sent, headers.get("Content-Encoding"));
  const length = body === sent ? headers.get("Content-Length") : null;
  const size = length === null ? undefined : Number(length);
  const open = (signal: AbortSignal): AsyncIterable<Uint8Array> => readBody(body, signal);
  const file = await upload(service, caller, { subject: "The file", size, open }).catch(
    throwAsRefusal,
  );
  const url = fileUrl(service.origin, file);
  return Response.json(
    { url, sha256: file.sha256, size: file.size },
    { status: 201, headers: { Location: url, "Cache-Control": "no-store" } },
  );
}

/**
 * A sender whose connection is closed while it still writes sees that, and not the refusal. The
 * runtime closes it when a reply ends, so this one is sent whole and ends once the sender has.
 */
async function afterDraining(refusal: Response, { body }: Request): Promise<Response> {
  const bytes = await refusal.bytes();
  const { readable, writable } = new FixedLengthStream(bytes.length);
  const writer = writable.getWriter();
  const discarded = body?.pipeTo(new WritableStream(), { signal: AbortSignal.timeout(DRAIN_TIME) });
  Promise.allSettled([writer.write(bytes), discarded])
    .then(() => writer.close())
    .catch(() => {});
  return new Response(readable, refusal);
}

async function* readBody(
  body: ReadableStream<Uint8Array> | null,
  signal: AbortSignal,
): AsyncGenerator<Uint8Array> {
  try {
    if (body) yield* unlessStalled(inLargeChunks(body, { preventCancel: true }), signal);
  } catch (error) {
    signal.throwIfAborted();
    throw new ApiError(
      "PARSE_ERROR",
      `The body could not be read: ${summarizeError(error).message}`,
    );
  }
}

function throwAsRefusal(error: unknown): never {
  if (error instanceof FileError) throw new ApiError("TOO_LARGE", error.message);
  if (!(error instanceof RetryableError)) throw error;
  logFault("files", error);
  throw new ApiError("UNAVAILABLE", "The agent's file store is down. Send the same request again.");
}
