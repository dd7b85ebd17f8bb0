/** A request's body as the parts of a message: JSON, plain text, or a form with files. */
import { readJson } from "../http/body.ts";
import { bodyDecoder, decompress, unreadableBody } from "../http/encoding.ts";
import { toBase64 } from "../lib/bytes.ts";
import { clip } from "../lib/errors.ts";
import type { Json } from "../lib/json.ts";
import { essence } from "../lib/media-type.ts";
import { GuardError, readCapped } from "../net/fetch.ts";
import { ApiError, invalidField } from "../protocol/errors.ts";
import type { Share } from "../protocol/in-flight.ts";
import { parseJsonText, refuseLosses } from "../protocol/json.ts";
import type { Part } from "../protocol/types.ts";
import { parseWith } from "../protocol/validate.ts";
import { fileParts, inputPart, readsText } from "../service/plain/parts.ts";
import { formatSize, MAX_CONTENT_BYTES } from "../skill/files.ts";
import { takesText } from "../skill/shape.ts";
import type { SkillDefinition } from "../skill/types.ts";

const BY_LINK = "Give a large file by its URL, in the form's field `links`.";

/** What a body is to hold. */
interface Subject {
  name: "input" | "answer";
  /** Whether it may be a string, and so be sent as `text/plain`. */
  mayBeText: boolean;
  /** Whether a form's field holds it as it is. Otherwise the field is JSON. */
  isText: boolean;
  /** Whether a form may hold files alone. */
  isOptional: boolean;
  partOf(value: Json): Part;
}

export function readInput(request: Request, share: Share, skill: SkillDefinition): Promise<Part[]> {
  return readParts(request, share, {
    name: "input",
    mayBeText: !skill.input || takesText(skill.input.jsonSchema),
    isText: readsText(skill),
    isOptional: !skill.input,
    partOf: (value) => inputPart(skill, value),
  });
}

/** An answer is always data: in a text part, the shard would look for JSON as it does for A2A. */
export function readAnswer(request: Request, share: Share): Promise<Part[]> {
  return readParts(request, share, {
    name: "answer",
    mayBeText: true,
    isText: false,
    isOptional: true,
    partOf: (data) => ({ data }),
  });
}

async function readParts(request: Request, share: Share, subject: Subject): Promise<Part[]> {
  const contentType = request.headers.get("Content-Type") ?? "";
  if (essence(contentType) === "multipart/form-data") {
    return formParts(await readForm(request, share, contentType), subject);
  }
  if (essence(contentType) === "text/plain" && subject.mayBeText) {
    return [subject.partOf(bodyDecoder(contentType)(await readBytes(request, share), true))];
  }
  const { value, losses } = await readJson(request, share);
  refuseLosses(losses, subject.name);
  if (value === undefined) throw invalidField(subject.name, "required: send it as the JSON body");
  // It came out of `JSON.parse`.
  return [subject.partOf(value as Json)];
}

async function readBytes({ body, headers }: Request, share: Share): Promise<Uint8Array> {
  if (!body) return new Uint8Array();
  const contentEncoding = headers.get("Content-Encoding");
  let size = 0;
  const counted = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      size += chunk.length;
      share.growTo(size);
      output.enqueue(chunk);
    },
  });
  try {
    const bytes = decompress(body, contentEncoding).pipeThrough(counted);
    return await readCapped({ body: bytes }, MAX_CONTENT_BYTES);
  } catch (error) {
    if (error instanceof ApiError) throw error;
    if (!(error instanceof GuardError)) throw unreadableBody(contentEncoding);
    const limit = formatSize(MAX_CONTENT_BYTES);
    throw new ApiError("TOO_LARGE", `A request body may be at most ${limit}. ${BY_LINK}`);
  }
}

async function readForm(request: Request, share: Share, contentType: string): Promise<FormData> {
  const headers = { "Content-Type": contentType };
  const bytes = await readBytes(request, share);
  const form = await new Response(bytes, { headers }).formData().catch(() => {
    const advice = "Let your HTTP client write Content-Type, so that it names the boundary.";
    throw new ApiError("PARSE_ERROR", `The body is not a valid multipart form. ${advice}`);
  });
  // `formData` puts U+FFFD in place of bad bytes, and has no way to refuse them.
  for (const [field, value] of form) {
    if (typeof value !== "string" || !value.includes("\uFFFD")) continue;
    const advice = "Send UTF-8, or send the field as a file, with its charset";
    throw invalidField(clip(field, 100), `is not valid UTF-8, or holds U+FFFD. ${advice}`);
  }
  return form;
}

async function formParts(form: FormData, subject: Subject): Promise<Part[]> {
  const { name, isText, isOptional, partOf } = subject;
  const values: Part[] = [];
  /** Each entry is a file, or a list of them. */
  const files: Json[] = [];
  for (const [field, value] of form) {
    if (field === name) {
      const text = await fieldText(value);
      values.push(partOf(isText ? text : jsonIn(text, name)));
    } else if (field === "files") {
      if (typeof value === "string") throw invalidField(field, "expected a file, with its name");
      const bytes = toBase64(await value.bytes());
      files.push({ filename: value.name, mediaType: value.type, bytes });
    } else if (field === "links") {
      files.push(jsonIn(await fieldText(value), field));
    } else {
      throw invalidField(clip(field, 100), `is not a field here; send ${name}, files or links`);
    }
  }
  const attached = parseWith(fileParts, files.flat(), "files");
  if (values.length > 1) throw invalidField(name, "is given more than once");
  if (values.length === 0 && !(isOptional && attached.length > 0)) {
    throw invalidField(name, "required: send it as a field of the form");
  }
  return [...values, ...attached];
}

/** Clients send a JSON field as text or as a file, whichever their library writes. */
async function fieldText(value: string | File): Promise<string> {
  return typeof value === "string" ? value : bodyDecoder(value.type)(await value.bytes(), true);
}

function jsonIn(text: string, field: string): Json {
  const value = parseJsonText(text, field);
  if (value === undefined) throw invalidField(field, "expected JSON");
  return value;
}
