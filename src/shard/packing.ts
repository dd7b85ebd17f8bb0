/** The Worker's side of large replies and of streams, which RPC carries as bytes. */
import { KiB, MiB } from "../lib/bytes.ts";
import { SECOND } from "../lib/duration.ts";
import { type Encoded, encode } from "../lib/json.ts";
import { type Packed, unpack as unpackText } from "../lib/packed.ts";
import { fromReply, type Refusal } from "../protocol/errors.ts";
import { Share } from "../protocol/in-flight.ts";
import type { Frame, Frames } from "../protocol/operations.ts";
import type { StreamResponse } from "../protocol/types.ts";
import type { FrameLines } from "./api.ts";

/** From this size on, a reply or an event is read only once there is memory for it. */
export const LARGE_REPLY = 256 * KiB;
/** Its size is not known until it has been read, so there must be room for a whole message. */
const ASSUMED_SIZE = 10 * MiB;
/** By then the shard has cut off a reader that takes nothing. */
const LONGEST_HOLD = 30 * SECOND;

export async function unpack<T>(packed: Packed<T>, partnerId?: string): Promise<Encoded<T>> {
  if (typeof packed === "string") return packed;
  const share = new Share("leaving", partnerId);
  await share.waitFor(ASSUMED_SIZE);
  return unpackText<T>(packed).finally(() => share.release());
}

export function frameLine(frame: Frame | "idle" | Refusal): string {
  if (frame === "idle") return "\n";
  if ("reason" in frame) return `${encode(frame)}\n`;
  return `${frame.id} ${Number(frame.last)} ${frame.event}\n`;
}

function frameIn(line: string): Frame | "idle" {
  if (line === "") return "idle";
  if (line.startsWith("{")) return fromReply<never>({ refusal: JSON.parse(line) });
  const space = line.indexOf(" ");
  return {
    id: Number(line.slice(0, space)),
    last: line[space + 1] === "1",
    // The rest of the line is what `frameLine` was given.
    event: line.slice(space + 3) as Encoded<StreamResponse>,
  };
}

/** A large frame is counted until its reader asks for the next. */
export function unpackFrames(lines: FrameLines, partnerId?: string): Frames {
  const reader = lines.getReader();
  const decoder = new TextDecoder();
  const share = new Share("leaving", partnerId);
  /** The last is unfinished. */
  let read = [""];
  let timer: ReturnType<typeof setTimeout> | undefined;
  const release = (): void => {
    clearTimeout(timer);
    share.release();
  };

  async function nextLine(): Promise<string | undefined> {
    while (read.length === 1) {
      const [unfinished = ""] = read;
      if (unfinished.length >= LARGE_REPLY) await share.waitFor(ASSUMED_SIZE);
      const { done, value } = await reader.read();
      if (done) return undefined;
      read = decoder.decode(value, { stream: true }).split("\n");
      read[0] = unfinished + read[0];
    }
    return read.shift();
  }

  return new ReadableStream<Frame | "idle">(
    {
      async pull(frames): Promise<void> {
        release();
        const line = await nextLine().finally(release);
        if (line === undefined) return frames.close();
        frames.enqueue(frameIn(line));
        if (line.length < LARGE_REPLY) return;
        share.count(line.length);
        timer = setTimeout(release, LONGEST_HOLD);
      },
      cancel(reason): Promise<void> {
        release();
        return reader.cancel(reason);
      },
    },
    { highWaterMark: 0 },
  );
}
