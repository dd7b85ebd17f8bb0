/** One call to a back end. docs/your-own-agent.md is its contract. */
import * as z from "zod";
import { fromBase64, MiB, toBase64 } from "../lib/bytes.ts";
import { clip, SetupError, summarizeError } from "../lib/errors.ts";
import type { JsonObject } from "../lib/json.ts";
import { NonRetryableError, RetryableError } from "../lib/outage.ts";
import { whyNotAllowed } from "../net/address.ts";
import { GuardError, guardedFetch, readCapped } from "../net/fetch.ts";
import { isHeaderSafe } from "../net/header.ts";
import { ApiError } from "../protocol/errors.ts";
import { parseJsonText } from "../protocol/json.ts";
import { json } from "../protocol/requests.ts";
import { parseWith } from "../protocol/validate.ts";
import type { AttemptContext, StepContext, TaskContext, TaskFile } from "../skill/context.ts";
import { MAX_CONTENT_BYTES } from "../skill/files.ts";

export interface Backend {
  url: string | undefined;
  /** Sent as a bearer token. The back end must accept no other caller. */
  token: string | undefined;
}

const VERSION = 1;
/** The most that a result may weigh, once its files are in base64. */
const MAX_REPLY_BYTES = 16 * MiB;
/** The address is the author's own and no partner's, so it may be on loopback. */
const RULES = { dev: true };

const nonBlank = z.string().regex(/\S/, "must not be empty");
const label = nonBlank.max(256);

// Many languages write an absent member as null.
const questionSchema = z.object({
  name: label,
  text: nonBlank,
  data: json.nullish(),
  schema: z.record(z.string(), json).nullish(),
});
const fileSchema = z
  .object({
    filename: label,
    mediaType: label,
    bytes: z
      .string()
      .regex(/^[\w+/\s-]*(?:={1,2}\s*)?$/, "expected base64")
      .nullish(),
    url: z.url({ protocol: /^https?$/ }).nullish(),
  })
  .refine(({ bytes, url }) => (typeof bytes === "string") !== Boolean(url), "needs bytes or a url");
const replySchema = z
  .object({
    version: z.literal(VERSION).nullish(),
    result: json.nullish(),
    files: z.array(fileSchema).nullish(),
    question: questionSchema.nullish(),
    rejection: nonBlank.nullish(),
    spend: z.record(z.string(), z.number().min(0)).nullish(),
  })
  .refine(({ result, files, question, rejection }) => {
    const hasResult = (result ?? files?.[0]) !== undefined;
    return [hasResult, question, rejection].filter(Boolean).length === 1;
  }, "expected exactly one of result, question and rejection");

export type Question = z.infer<typeof questionSchema>;
type Reply = Pick<z.infer<typeof replySchema>, "result" | "question" | "rejection">;
/** A reply that asking again would not improve. */
type Fault = { fault: string };

export function checkBackend({ url, token }: Backend): { url: string; token: string } {
  if (!url || !token) {
    throw new SetupError(`httpBackend has no ${url ? "token" : "url"}. Set the variable for it.`);
  }
  const why = whyNotAllowed(url, RULES);
  if (why) throw new SetupError(`httpBackend cannot call its url: ${why}.`);
  if (!isHeaderSafe(token)) throw new SetupError("httpBackend's token must be one line of ASCII.");
  return { url, token };
}

export async function callBackend(
  { url, token }: { url: string; token: string },
  task: TaskContext,
  attempt: AttemptContext,
  answers: object,
  { signal, idempotencyKey, spend }: StepContext,
): Promise<Reply | Fault> {
  const files = await inlineFiles(task.files);
  if (!files) return { fault: "The request's files are over 10 MiB together." };
  const { id: taskId, contextId, partner, input, text } = task;
  const request = { version: VERSION, taskId, contextId, partner, input, text, files, answers };
  const body = JSON.stringify({ ...request, attempt: attempt.number, feedback: attempt.feedback });
  const headers = {
    authorization: `Bearer ${token}`,
    "content-type": "application/json",
    "idempotency-key": idempotencyKey,
    ...(task.traceparent && { traceparent: task.traceparent }),
  };
  const response = await guardedFetch(url, { method: "POST", headers, body, signal }, RULES).catch(
    (cause: unknown) => {
      if (signal.aborted || cause instanceof GuardError) throw cause;
      const { message } = summarizeError(cause);
      throw new RetryableError(`The back end could not be reached: ${message}`);
    },
  );
  const content = new TextDecoder().decode(await readCapped(response, MAX_REPLY_BYTES));
  if (!response.ok) {
    const said = clip(content.replaceAll(token, "[token]"), 500);
    const fault = `The back end answered with HTTP ${response.status}: ${said}`;
    const { status } = response;
    // Cloudflare's proxy gave up on the back end, which may well be doing the work still.
    if (status === 520 || status === 524) {
      throw new NonRetryableError(`${fault} For work that takes minutes, use a callback.`);
    }
    if (status < 500 && ![408, 409, 429].includes(status)) return { fault };
    throw Object.assign(new Error(fault), { status, headers: response.headers });
  }

  const reply = readReply(content);
  if ("fault" in reply) return reply;
  if (reply.spend) spend(reply.spend);
  for (const { filename, mediaType, bytes, url: link } of reply.files ?? []) {
    const file = link ? { url: link } : { bytes: fromBase64(bytes ?? "") };
    attempt.attach({ filename, mediaType, ...file });
  }
  return { result: reply.result, question: reply.question, rejection: reply.rejection };
}

/** A file given by URL is fetched here: the back end may sit where a partner's URL must not lead. */
async function inlineFiles(files: readonly TaskFile[]): Promise<JsonObject[] | undefined> {
  const inlined: JsonObject[] = [];
  let size = 0;
  for (const file of files) {
    const bytes = await file.bytes();
    size += bytes.length;
    if (size > MAX_CONTENT_BYTES) return undefined;
    inlined.push({ filename: file.filename, mediaType: file.mediaType, bytes: toBase64(bytes) });
  }
  return inlined;
}

function readReply(content: string): z.infer<typeof replySchema> | Fault {
  try {
    const reply = parseJsonText(content, "reply");
    if (reply === undefined) return { fault: "The back end's reply is not JSON." };
    return parseWith(replySchema, reply, "reply");
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return { fault: `The back end's reply cannot be used. ${error.message}` };
  }
}
