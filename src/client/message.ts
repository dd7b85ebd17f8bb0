/** The messages that a caller sends, and the questions that it reads. */
import { toBase64 } from "../lib/bytes.ts";
import { isObject, type Json, type JsonObject, whyNotJson } from "../lib/json.ts";
import { textOf } from "../protocol/parts.ts";
import { EXTENSION, type Message, type Part, type Task } from "../protocol/types.ts";
import type { Attachment } from "../skill/context.ts";
import { describesText } from "../skill/shape.ts";

/** What the other agent needs to know to do the work well. It is sent as text. */
export interface Brief {
  /** What is to be achieved, and why. */
  objective: string;
  /** What the result should look like. */
  output?: string;
  /** What to draw on. */
  sources?: string | readonly string[];
  /** What to leave alone. */
  boundaries?: string | readonly string[];
}

/** The work that is handed over. */
export interface Assignment<Input = unknown> {
  /** The id of one of the agent's skills, sent as `metadata.skillId`. */
  skill?: string;
  brief?: string | Brief;
  /** A string is sent as text, and any other JSON as data. */
  input?: Input;
  files?: readonly Attachment[];
  /** A JSON Schema that a Waybill agent's gate will hold the result to. Others ignore it. */
  accept?: JsonObject;
}

/** What the other agent asks. All of it is that agent's word. */
export interface Question {
  text: string;
  data?: Json;
  /** The JSON Schema of an answer, if it gave one. */
  schema?: JsonObject;
  /** Why it refused the last answer to this question. */
  refused?: string;
}

export interface Envelope {
  messageId: string;
  contextId?: string | undefined;
  /** In epoch milliseconds. */
  deadline?: number | undefined;
  hops?: number | undefined;
}

export function firstMessage(assignment: Assignment, envelope: Envelope): Message {
  const { skill, brief, input, files = [], accept } = assignment;
  const { messageId, contextId, deadline, hops } = envelope;
  const parts: Part[] = [
    ...(brief ? [{ text: briefText(brief) }] : []),
    ...(input === undefined
      ? []
      : [typeof input === "string" ? { text: input } : dataPart(input, "input")]),
    ...files.map(filePart),
  ];
  if (parts.length === 0)
    throw new TypeError("There is nothing to send: give a brief, input or files.");
  const conditions = {
    ...(accept && { accept }),
    ...(deadline !== undefined && { deadline: new Date(deadline).toISOString() }),
    ...(hops !== undefined && { hops }),
  };
  const metadata = {
    ...(skill && { skillId: skill }),
    ...(Object.keys(conditions).length > 0 && { [EXTENSION]: conditions }),
  };
  return { messageId, ...(contextId && { contextId }), role: "ROLE_USER", parts, metadata };
}

export function briefText(brief: string | Brief): string {
  if (typeof brief === "string") return brief;
  const { objective, output, sources, boundaries } = brief;
  const sections = {
    Objective: objective,
    Output: output,
    Sources: sources,
    Boundaries: boundaries,
  };
  return Object.entries(sections)
    .flatMap(([title, body]) => {
      if (!body?.length) return [];
      return typeof body === "string" ? `${title}: ${body}` : [`${title}:`, ...body].join("\n- ");
    })
    .join("\n");
}

/** The question of a task at INPUT_REQUIRED. */
export function questionOf(task: Task): Question {
  const parts = task.status.message?.parts ?? [];
  const data = parts.find((part) => "data" in part)?.data;
  const { schema } = notesOn(task.status.message);
  return {
    text: textOf(parts),
    ...(data !== undefined && { data }),
    ...(isObject(schema) && { schema }),
  };
}

/** Tells one interruption from the next, since a task may still show a question it has the answer to. */
export function interruptionOf({ status }: Task): string {
  return `${status.state} ${status.message?.messageId ?? status.timestamp}`;
}

export function answerMessage(task: Task, answer: unknown, messageId: string): Message {
  const { schema, questionId } = notesOn(task.status.message);
  const asText = typeof answer === "string" && (!schema || describesText(schema));
  return {
    messageId,
    taskId: task.id,
    contextId: task.contextId,
    role: "ROLE_USER",
    parts: [asText ? { text: answer } : dataPart(answer, "The answer")],
    ...(questionId !== undefined && { metadata: { [EXTENSION]: { questionId } } }),
  };
}

/** What a Waybill agent says about a message or an artifact. */
export function notesOn(holder: { metadata?: JsonObject } | undefined): JsonObject {
  const notes = holder?.metadata?.[EXTENSION];
  return isObject(notes) ? notes : {};
}

function dataPart(value: unknown, name: string): Part {
  const why = value === null ? `${name} is null` : whyNotJson(value, name);
  if (why) throw new TypeError(`${why}, which cannot be sent as data.`);
  // A copy, so that the digest is of what was sent, whatever happens to the original.
  return { data: JSON.parse(JSON.stringify(value)) };
}

export function filePart(file: Attachment): Part {
  const content = "url" in file ? { url: file.url } : { raw: toBase64(file.bytes) };
  return { ...content, filename: file.filename, mediaType: file.mediaType };
}
