/** The messages that a caller sends, and the questions that it reads. */

import { isObject, type Json, whyNotJson } from "../lib/json.ts";
import { textOf } from "../protocol/parts.ts";
import { EXTENSION, type Message, notesOn, type Part, type Task } from "../protocol/types.ts";
import type { Attachment } from "../skill/context.ts";
import type { Assignment, Brief, PeerQuestion } from "../skill/delegation.ts";
import { toFilePart } from "../skill/files.ts";
import { describesText } from "../skill/shape.ts";
import { answerIn, isThought, openCallIn, responseTo } from "./adk.ts";
import type { ClientError } from "./errors.ts";

export interface Envelope {
  messageId: string;
  contextId?: string | undefined;
  /** In epoch milliseconds. */
  deadline?: number | undefined;
  hops?: number | undefined;
}

export function withFiles(message: Message, files: readonly Attachment[]): Message {
  return { ...message, parts: [...message.parts, ...files.map(toFilePart)] };
}

/** A first message, less its files, which may have to be uploaded. Throws if it cannot be sent. */
export function firstMessage(assignment: Assignment, envelope: Envelope): Message {
  const { skill, skillVersion, brief, input, files = [], accept, acceptEach } = assignment;
  const { messageId, contextId, deadline, hops } = envelope;
  const parts: Part[] = [
    ...(brief ? [{ text: briefText(brief) }] : []),
    ...(input === undefined
      ? []
      : [typeof input === "string" ? { text: input } : dataPart(input, "input")]),
  ];
  if (parts.length + files.length === 0) {
    throw new TypeError("There is nothing to send: give a brief, input or files.");
  }
  const conditions = {
    ...(skillVersion !== undefined && { skillVersion }),
    ...(accept && { accept }),
    ...(acceptEach && { acceptEach }),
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

/** The agent's own words about where its task stands. */
export function statusText({ status }: Task): string {
  return textOf(status.message?.parts.filter((part) => !isThought(part)) ?? []);
}

/** The question of a task at INPUT_REQUIRED. */
export function questionOf(task: Task, number: number, refused?: string): PeerQuestion {
  const parts = task.status.message?.parts ?? [];
  const open = openCallIn(parts);
  const data = open?.call ?? parts.find((part) => "data" in part)?.data;
  const schema = open?.schema ?? notesOn(task.status.message).schema;
  return {
    number,
    text: open?.message ?? statusText(task),
    ...(data !== undefined && { data }),
    ...(isObject(schema) && { schema }),
    ...(refused && { refused }),
  };
}

/** Tells one interruption from the next, since a task may still show a question it has the answer to. */
export function interruptionOf({ status }: Task): string {
  return `${status.state} ${status.message?.messageId ?? status.timestamp}`;
}

/** Whether an answer was refused because a Waybill agent no longer asks the task's question. */
export function cameTooLate({ status }: Task, { reason }: ClientError): boolean {
  return reason === "UNSUPPORTED_OPERATION" && "questionId" in notesOn(status.message);
}

export function answerMessage(task: Task, answer: unknown, messageId: string): Message {
  const { schema, questionId } = notesOn(task.status.message);
  const asText = typeof answer === "string" && (!schema || describesText(schema));
  const part = asText ? { text: answer } : dataPart(answer, "The answer");
  const open = openCallIn(task.status.message?.parts ?? []);
  return {
    messageId,
    taskId: task.id,
    contextId: task.contextId,
    role: "ROLE_USER",
    parts: [open ? responseTo(open, "data" in part ? part.data : part.text) : part],
    ...(questionId !== undefined && { metadata: { [EXTENSION]: { questionId } } }),
  };
}

/** The answers that were given, as checks see them. */
export function answersByNumber(answers: readonly Message[]): Record<string, Json> {
  const contentOf = ({ parts }: Message): Json => {
    const part = parts.find((part) => "data" in part);
    return part ? answerIn(part) : textOf(parts);
  };
  return Object.fromEntries(answers.map((answer, index) => [index + 1, contentOf(answer)]));
}

function dataPart(value: unknown, name: string): { data: Json } {
  const why = value === null ? `${name} is null` : whyNotJson(value, name);
  if (why) throw new TypeError(`${why}, which cannot be sent as data.`);
  // A copy, so that the digest is of what was sent, whatever happens to the original.
  return { data: JSON.parse(JSON.stringify(value)) };
}
