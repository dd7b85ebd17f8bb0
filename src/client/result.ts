/** The caller's own gate: what another agent returns is used only after it has passed here. */

import type { StandardSchemaV1 } from "@standard-schema/spec";
import { clip } from "../lib/errors.ts";
import { jsonFences } from "../lib/fence.ts";
import type { Json } from "../lib/json.ts";
import { describeFaults, validate } from "../lib/schema.ts";
import { notesOn, type Part, type Task } from "../protocol/types.ts";
import type { Problem, TaskFile } from "../skill/context.ts";
import { type Download, isFilePart, MAX_CONTENT_BYTES } from "../skill/files.ts";
import { isThought, isToolUse } from "./adk.ts";
import { isTask, type Reply } from "./connection.ts";
import { ClientError } from "./errors.ts";
import { type Fetch, request } from "./http.ts";
import { statusText } from "./message.ts";

/** A result that has passed the caller's schema. */
export interface Result<Output> {
  readonly output: Output;
  readonly attachments: readonly TaskFile[];
}

const ENDINGS = {
  TASK_STATE_FAILED: ["task-failed", "The task failed"],
  TASK_STATE_REJECTED: ["task-rejected", "The agent rejected the task"],
  TASK_STATE_CANCELED: ["task-canceled", "The task was canceled"],
} as const;

/** Throws if a task has ended without a result. */
export function assertCompleted(task: Task): void {
  const ending = Object.entries(ENDINGS).find(([state]) => state === task.status.state)?.[1];
  if (!ending) return;
  const words = clip(statusText(task), 1000);
  throw new ClientError(ending[0], words ? `${ending[1]}: ${words}` : `${ending[1]}.`, { task });
}

/**
 * Reads the output from a reply: its first data part, or else its text, as it stands or as JSON.
 * With neither it is `undefined`, so that no schema for text takes silence for an empty result.
 */
export async function readOutput(
  reply: Reply,
  schema: StandardSchemaV1 | undefined,
): Promise<{ output: unknown; files: Part[] }> {
  const { data, text, files } = contentOf(reply);
  if (!schema) return { output: data ?? text, files };

  const first = await validate(schema, data ?? text, "output");
  if (!first.faults) return { output: first.value, files };

  const inText = text === undefined ? [] : jsonIn(text);
  const others = [
    // A schema for text takes the text, though many agents send data beside it.
    ...(data !== undefined && text !== undefined ? [text] : []),
    ...(inText.length === 1 ? inText : []),
  ];
  let { faults } = first;
  for (const value of others) {
    const verdict = await validate(schema, value, "output");
    if (!verdict.faults) return { output: verdict.value, files };
    // What is wrong with the JSON says more than that a text is no object.
    if (data === undefined) faults = verdict.faults;
  }
  const note = inText.length > 1 ? `; the text has ${inText.length} fences of JSON, not one` : "";
  throw refusal([{ check: "output schema", detail: describeFaults(faults) + note }]);
}

interface Content {
  data: Json | undefined;
  text: string | undefined;
  files: Part[];
}

function contentOf(reply: Reply): Content {
  const holders = isTask(reply) ? (reply.artifacts ?? []) : [reply];
  const artifacts = withoutReasoning(holders);
  // Many agents put a short result in the final status, and make no artifact.
  const isInStatus = isTask(reply) && artifacts.every((parts) => parts.length === 0);
  const groups =
    isInStatus && reply.status.message ? withoutReasoning([reply.status.message]) : artifacts;
  const parts = groups.flat();
  const data = parts.find((part) => "data" in part)?.data;
  // An agent that streams its text sends it as many parts of one artifact.
  const texts = groups
    .map((group) => group.flatMap((part) => ("text" in part ? part.text : [])))
    .flatMap((pieces) => (pieces.length > 0 ? pieces.join("") : []));
  const text = texts.length > 0 ? texts.join("\n") : undefined;
  // A Waybill agent's text beside its data only repeats it, and is no second result.
  const isRepeat = data !== undefined && holders.some((holder) => notesOn(holder).receipt);
  return { data, text: isRepeat ? undefined : text, files: parts.filter(isFilePart) };
}

/** Each holder's parts, without the model's thoughts, its tools and what it said on the way to them. */
function withoutReasoning(holders: { parts: Part[] }[]): Part[][] {
  const all = holders.flatMap(({ parts }) => parts).filter((part) => !isThought(part));
  const isSaid = (part: Part): boolean => !isToolUse(part) && !isFilePart(part);
  // An agent may end on a tool, such as the one that leaves a loop.
  const upToLastWord = all.slice(0, all.findLastIndex(isSaid) + 1);
  const said = new Set(
    upToLastWord.slice(upToLastWord.findLastIndex(isToolUse) + 1).filter(isSaid),
  );
  return holders.map(({ parts }) =>
    parts.filter((part) => said.has(part) || (isFilePart(part) && !isThought(part))),
  );
}

/** The text's own value if it is JSON, or else that of each fence of JSON in it. */
function jsonIn(text: string): unknown[] {
  const whole = parsed(text);
  return whole.length > 0 ? whole : jsonFences(text).flatMap(({ code }) => parsed(code));
}

function parsed(text: string): unknown[] {
  try {
    return [JSON.parse(text.trim())];
  } catch {
    return [];
  }
}

/** Gets a file that was given by URL. */
export function downloadWith(fetch: Fetch, signal: AbortSignal): Download {
  return async (url) => (await request(fetch, url, { signal }, MAX_CONTENT_BYTES)).bytes();
}

export function refusal(problems: Problem[]): ClientError {
  const details = problems.map(({ check, detail }) => `${check}: ${detail}`).join("; ");
  return new ClientError("result-refused", `The result was refused. ${details}`, { problems });
}
