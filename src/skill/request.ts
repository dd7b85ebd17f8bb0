/** Reading a partner's message as a skill's input, or as an answer. */
import { isUtf8 } from "node:buffer";
import { fromBase64 } from "../lib/bytes.ts";
import { copyJson, type Json, type JsonObject } from "../lib/json.ts";
import { covers, isJsonType } from "../lib/media-type.ts";
import { validate } from "../lib/schema.ts";
import { ApiError, invalidField, invalidFields } from "../protocol/errors.ts";
import { parseJsonText } from "../protocol/json.ts";
import { textOf } from "../protocol/parts.ts";
import type { Message, Part } from "../protocol/types.ts";
import { type FilePart, isFilePart, mediaTypeOf } from "./files.ts";
import { describesText } from "./shape.ts";
import type { SkillDefinition } from "./types.ts";

export interface SkillRequest {
  input: unknown;
  text: string;
  files: FilePart[];
}

/** What a schema is to read, and the parts that are left beside it. */
interface Reading {
  content: Json;
  rest: readonly Part[];
}

/** Throws an `ApiError` that says why, unless the skill takes this message. */
export async function readRequest(skill: SkillDefinition, message: Message): Promise<SkillRequest> {
  const { input: shape, id } = skill;
  if (!shape) return { input: undefined, ...besides(skill, message.parts) };
  const advice = `see /contracts/${id}.json`;
  let reading: Reading;
  try {
    reading = shape.isText ? readText(message.parts) : readData(message.parts, "input");
  } catch (error) {
    // A file in place of the input is better explained by its type.
    besides(
      skill,
      message.parts.filter((part) => !isJsonFile(part)),
    );
    const violations = error instanceof ApiError && error.refusal.violations;
    throw violations ? invalidFields(violations, advice) : error;
  }
  const rest = besides(skill, reading.rest);
  const parsed = await validate(shape.schema, copyJson(reading.content), "input");
  if (parsed.faults) throw invalidFields(parsed.faults, advice);
  return { input: parsed.value, ...rest };
}

/** Without a schema an answer is its text, which may be empty only beside a file. */
export function readAnswer({ parts }: Message, schema: JsonObject | undefined): Reading {
  if (schema) return describesText(schema) ? readText(parts) : readData(parts, "answer");
  return parts.every(isFilePart) ? { content: "", rest: parts } : readText(parts);
}

/** The text and the files among some parts. Throws if the skill does not take one of the files. */
export function besides(
  { id, accepts }: SkillDefinition,
  parts: readonly Part[],
): Omit<SkillRequest, "input"> {
  const files = parts.filter(isFilePart);
  const refused = files.map(mediaTypeOf).find((type) => !covers(accepts, type));
  if (refused === undefined) return { text: textOf(parts), files };
  const takes = accepts.length > 0 ? `takes ${accepts.join(", ")}` : "takes no files";
  throw new ApiError(
    "CONTENT_TYPE_NOT_SUPPORTED",
    `message.parts: a file is of type ${refused}, and the skill "${id}" ${takes}.`,
  );
}

function readText(parts: readonly Part[]): Reading {
  if (parts.some((part) => "text" in part)) return { content: textOf(parts), rest: parts };
  const [only, ...others] = parts.filter((part) => "data" in part);
  if (typeof only?.data !== "string" || others.length > 0) {
    throw invalidField("message.parts", "expected a text part");
  }
  return { content: only.data, rest: parts };
}

/** The data part or, for clients that have none, the one JSON file or the one text that is JSON. */
function readData(parts: readonly Part[], root: string): Reading {
  const forms: [string, (part: Part) => Json | undefined][] = [
    ["data parts", (part) => ("data" in part ? part.data : undefined)],
    ["JSON files", (part) => (isJsonFile(part) ? readJsonFile(part.raw, root) : undefined)],
    [
      "text parts that are JSON",
      (part) => ("text" in part ? parseJsonText(part.text, root) : undefined),
    ],
  ];
  for (const [form, read] of forms) {
    const [found, ...others] = parts.flatMap((part) => {
      const content = read(part);
      return content === undefined ? [] : [{ content, rest: parts.filter((one) => one !== part) }];
    });
    if (others.length > 0) {
      throw invalidField(
        "message.parts",
        `has ${others.length + 1} ${form}; send the ${root} in one`,
      );
    }
    if (found) return found;
  }
  throw invalidField(
    "message.parts",
    `expected the ${root} as a data part, or as valid JSON in a text part or an inline file`,
  );
}

function isJsonFile(part: Part): part is Part & { raw: string } {
  return "raw" in part && isJsonType(part.mediaType ?? "");
}

function readJsonFile(raw: string, root: string): Json {
  const bytes = fromBase64(raw);
  const content = isUtf8(bytes) ? parseJsonText(new TextDecoder().decode(bytes), root) : undefined;
  if (content === undefined) throw invalidField("message.parts", "the file is not JSON in UTF-8");
  return content;
}
