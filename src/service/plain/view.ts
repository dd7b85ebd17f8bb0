/** A task without A2A's messages and parts, as REST and MCP show it. */

import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { textOf } from "../../protocol/parts.ts";
import { type Message, notesOn, type Part, type Task } from "../../protocol/types.ts";
import { type FilePart, isFilePart, mediaTypeOf, sizeOf } from "../../skill/files.ts";

export const PLAIN_STATES = {
  TASK_STATE_SUBMITTED: "submitted",
  TASK_STATE_WORKING: "working",
  TASK_STATE_INPUT_REQUIRED: "input-required",
  TASK_STATE_AUTH_REQUIRED: "auth-required",
  TASK_STATE_COMPLETED: "completed",
  TASK_STATE_FAILED: "failed",
  TASK_STATE_REJECTED: "rejected",
  TASK_STATE_CANCELED: "canceled",
} as const;

/** `bytes` is base64. */
export type PlainFile = { filename: string; mediaType: string; size?: number } & (
  | { bytes: string }
  | { url: string }
);

export interface PlainQuestion {
  id: string;
  text: string;
  data?: Json;
  /** Without one, the answer is text. */
  schema?: JsonObject;
  /** The last answer was refused by a rule that the schema cannot express. */
  repeated?: true;
}

/** Why a task ended without a result. A failed one may also name its `checks` or its `limit`. */
type PlainFailure = { kind: string; message: string } & JsonObject;

export interface PlainTask {
  id: string;
  state: (typeof PLAIN_STATES)[keyof typeof PLAIN_STATES];
  /** Progress, or what an authorisation is for. */
  message?: string;
  question?: PlainQuestion;
  output?: Json;
  /** What the receipt covers in place of `output`, if that left over A2A as JSON text. */
  outputParts?: Part[];
  files?: PlainFile[];
  receipt?: string;
  failure?: PlainFailure;
}

export function plainTask({ id, status, artifacts }: Task): PlainTask {
  const state = PLAIN_STATES[status.state];
  const said = textOf(status.message?.parts ?? []);
  switch (state) {
    case "completed": {
      const parts = artifacts?.[0]?.parts ?? [];
      const files = parts.filter(isFilePart).map(plainFile);
      const { receipt, jsonText } = notesOn(artifacts?.[0]);
      return {
        id,
        state,
        ...outputIn(parts, jsonText === true),
        ...(files.length > 0 && { files }),
        ...(typeof receipt === "string" && { receipt }),
      };
    }
    case "failed":
    case "rejected":
    case "canceled": {
      const { failure: kind = state, ...details } = notesOn(status.message);
      const message = said || "The task was canceled.";
      return { id, state, failure: { kind: String(kind), message, ...details } };
    }
    case "input-required":
      return { id, state, question: questionIn(status.message) };
    default:
      return { id, state, ...(said && { message: said }) };
  }
}

function outputIn(parts: Part[], isJsonText: boolean): Pick<PlainTask, "output" | "outputParts"> {
  const [first] = parts;
  if (!first || isFilePart(first)) return {};
  const output = "text" in first ? first.text : first.data;
  const outputParts = parts.filter((part) => !isFilePart(part));
  if (isJsonText) return { output: JSON.parse(textOf([first])), outputParts };
  return outputParts.length > 1 ? { output, outputParts } : { output };
}

function plainFile(part: FilePart): PlainFile {
  const about = { filename: part.filename ?? "", mediaType: mediaTypeOf(part), size: sizeOf(part) };
  return "raw" in part ? { ...about, bytes: part.raw } : { ...about, url: part.url };
}

function questionIn(message: Message | undefined): PlainQuestion {
  const { questionId, schema, repeated } = notesOn(message);
  const parts = message?.parts ?? [];
  const data = parts.find((part) => "data" in part)?.data;
  return {
    id: String(questionId),
    text: textOf(parts),
    ...(data !== undefined && { data }),
    ...(isObject(schema) && { schema }),
    ...(repeated === true && { repeated }),
  };
}
