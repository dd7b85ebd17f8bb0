/** Carrying large replies and streams over RPC, which takes 32 MiB a message and only byte streams. */
import { MiB } from "../lib/bytes.ts";
import { type Encoded, encode } from "../lib/json.ts";
import { fromReply, type Refusal } from "../protocol/errors.ts";
import type { Frame, Frames } from "../protocol/operations.ts";
import type { StreamResponse } from "../protocol/types.ts";
import type { FrameLines, Packed } from "./api.ts";

const utf8 = new TextEncoder();

/** A character may take two bytes in a message. */
export function pack<T>(text: Encoded<T>): Packed<T> {
  return text.length < 15 * MiB ? text : new Blob([text]).stream();
}

export async function unpack<T>(packed: Packed<T>): Promise<Encoded<T>> {
  // The stream holds what `pack` encoded.
  return typeof packed === "string" ? packed : ((await new Response(packed).text()) as Encoded<T>);
}

export function closeBytes(controller: ReadableByteStreamController): void {
  controller.close();
  // A read that is waiting on a byte stream is not told of the close by itself.
  controller.byobRequest?.respond(0);
}

export function packFrame(frame: Frame | "idle" | Refusal): Uint8Array {
  if (frame === "idle") return utf8.encode("\n");
  if ("reason" in frame) return utf8.encode(`${encode(frame)}\n`);
  return utf8.encode(`${frame.id} ${Number(frame.last)} ${frame.event}\n`);
}

function unpackFrame(line: string): Frame | "idle" {
  if (line === "") return "idle";
  if (line.startsWith("{")) return fromReply<never>({ refusal: JSON.parse(line) });
  const space = line.indexOf(" ");
  return {
    id: Number(line.slice(0, space)),
    last: line[space + 1] === "1",
    // The rest of the line is what `packFrame` was given.
    event: line.slice(space + 3) as Encoded<StreamResponse>,
  };
}

export function unpackFrames(lines: FrameLines): Frames {
  const decoder = new TextDecoder();
  let unfinished = "";
  return lines.pipeThrough(
    new TransformStream<Uint8Array, Frame | "idle">({
      transform(bytes, frames): void {
        const pieces = decoder.decode(bytes, { stream: true }).split("\n");
        pieces[0] = unfinished + pieces[0];
        unfinished = pieces.pop() ?? "";
        for (const line of pieces) frames.enqueue(unpackFrame(line));
      },
    }),
  );
}
