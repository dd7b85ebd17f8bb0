/** Reading the text in a file, of any size, a part at a time. */
import { Buffer } from "node:buffer";
import { covers, essence, isJsonType } from "../lib/media-type.ts";
import { decoderFor } from "../lib/text.ts";
import type { TaskFile } from "../skill/context.ts";
import { mapText } from "./text.ts";

/** About this much is read at once. */
const PART = 1024 * 1024;

/**
 * Whether a file is text that can be read here: inline, or stored by this agent, which then knows
 * its size. Nothing is fetched from anybody else's URL.
 */
function isReadable({ mediaType, url, size }: TaskFile): boolean {
  const type = essence(mediaType);
  const isText = covers(["text/*"], type) || isJsonType(type) || /[/+]xml$/.test(type);
  return isText && (url === undefined || size !== undefined);
}

/** A file's text in parts that end with a line or a word, without JSON's escapes. */
export async function* textsOf(file: TaskFile): AsyncGenerator<string> {
  if (!isReadable(file)) return;
  const isJson = isJsonType(essence(file.mediaType));
  const finish = (text: string): string => (isJson ? mapText(text, unescapeJson) : text);
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  let held = "";
  for await (const chunk of file.url === undefined ? [await file.bytes()] : withWholeMark(file)) {
    // A stray byte must not hide the rest, so it is replaced.
    decoder ??= new TextDecoder(decoderFor(chunk).encoding);
    held += decoder.decode(chunk, { stream: true });
    if (held.length < PART || file.url === undefined) continue;
    const ends = ["\n", " ", '"', ">"].map((mark) => held.lastIndexOf(mark) + 1);
    const end = ends.find((at) => at > held.length - PART / 2) ?? held.length;
    yield finish(held.slice(0, end));
    held = held.slice(end);
  }
  yield finish(held + (decoder?.decode() ?? ""));
}

/** A file's chunks, of which the first is long enough to show a byte order mark of UTF-16. */
async function* withWholeMark(file: TaskFile): AsyncGenerator<Uint8Array> {
  let start: Uint8Array | undefined = new Uint8Array(0);
  for await (const chunk of file.stream()) {
    const bytes: Uint8Array = start?.length ? Buffer.concat([start, chunk]) : chunk;
    start = start && bytes.length < 2 ? bytes : undefined;
    if (!start) yield bytes;
  }
  if (start) yield start;
}

function unescapeJson(text: string): string {
  return text.replace(/\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g, (code) => JSON.parse(`"${code}"`));
}
