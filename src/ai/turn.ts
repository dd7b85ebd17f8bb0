/** A model's reply as JSON for the record, and back. Requests and headers are not kept. */
import type { wrapLanguageModel } from "ai";
import { toBase64 } from "../lib/bytes.ts";
import { summarizeError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { statusOf } from "../lib/outage.ts";
import { toJson } from "./values.ts";

export type Model = ReturnType<typeof wrapLanguageModel>;
type Reply = Awaited<ReturnType<Model["doGenerate"]>>;
type Parts = Awaited<ReturnType<Model["doStream"]>>["stream"];
type Part = Parts extends ReadableStream<infer One> ? One : never;
export type Usage = Reply["usage"];

export type Piece = Part | Reply["content"][number];

/** A value after its trip through JSON. Until it is replayed, its dates and URLs are strings. */
function record<T>(value: T): T {
  return toJson(value) as T;
}

export function recordReply(reply: Reply): Reply {
  const { request: _, response, content, ...rest } = reply;
  const { id, modelId, timestamp } = response ?? {};
  return record({
    ...rest,
    content: content.map(withBase64),
    response: { id, modelId, timestamp },
  });
}

export function replayReply({ content, response, ...rest }: Reply): Reply {
  return { ...rest, content: content.map(withUrl), response: withDate(response ?? {}) };
}

/** Reads a stream to its end. Only a turn that has finished is recorded. */
export async function recordStream(stream: Parts, spend: (usage: Usage) => void): Promise<Part[]> {
  const parts: Part[] = [];
  let failure: Error | undefined;
  for await (const part of stream) {
    if (part.type === "error") failure ??= asError(part.error);
    if (part.type === "finish") spend(part.usage);
    if (part.type === "raw" || part.type === "ping") continue;
    const last = parts.at(-1);
    // A part for each token would take thirty times the room of the text.
    if ("delta" in part && last?.type === part.type && last.id === part.id && isBare(part, last)) {
      last.delta += part.delta;
    } else {
      parts.push({ ...withBase64(part) });
    }
  }
  if (failure) throw failure;
  if (!parts.some(endsTurn)) throw new Error("The model's stream ended before its turn did.");
  return record(parts);
}

export function replayStream(parts: Part[]): Parts {
  return new ReadableStream({
    start(controller): void {
      for (const part of parts) {
        controller.enqueue(part.type === "response-metadata" ? withDate(part) : withUrl(part));
      }
      controller.close();
    },
  });
}

/** A provider also adds a `finish` to a stream that has broken off. */
function endsTurn(part: Part): boolean {
  return part.type === "finish" && !["interrupted", "error"].includes(part.finishReason.unified);
}

function isBare(...parts: { providerMetadata?: unknown }[]): boolean {
  return parts.every(({ providerMetadata }) => providerMetadata === undefined);
}

/** In a stream, providers give an error as a plain object. */
function asError(error: unknown): Error {
  if (error instanceof Error) return error;
  const { message = summarizeError(error).message, isRetryable } = isObject(error) ? error : {};
  const facts = { status: statusOf(error), isRetryable };
  return Object.assign(new Error(String(message), { cause: error }), facts);
}

function fileIn(part: Piece): Extract<Part, { type: "file" }>["data"] | undefined {
  return part.type === "file" || part.type === "reasoning-file" ? part.data : undefined;
}

function withBase64<P extends Piece>(part: P): P {
  const file = fileIn(part);
  if (file?.type !== "data" || typeof file.data === "string") return part;
  return { ...part, data: { ...file, data: toBase64(file.data) } };
}

function withUrl<P extends Piece>(part: P): P {
  const file = fileIn(part);
  return file?.type === "url" ? { ...part, data: { ...file, url: new URL(file.url) } } : part;
}

function withDate<T extends { timestamp?: Date }>({
  timestamp,
  ...rest
}: T): Omit<T, "timestamp"> & { timestamp?: Date } {
  return { ...rest, ...(timestamp && { timestamp: new Date(timestamp) }) };
}
