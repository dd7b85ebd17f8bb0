/** The caller's own gate: what another agent returns is used only after it has passed here. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import { clip, summarizeError } from "../lib/errors.ts";
import { describeFaults, validate } from "../lib/schema.ts";
import { textOf } from "../protocol/parts.ts";
import type { Part, Task } from "../protocol/types.ts";
import type { Problem, TaskFile } from "../skill/context.ts";
import { type Download, filesOf, MAX_CONTENT_BYTES } from "../skill/files.ts";
import { isTask, type Reply } from "./connection.ts";
import { ClientError } from "./errors.ts";
import { type Fetch, request } from "./http.ts";

/** A result that has passed the caller's schema. */
export interface Result<Output> {
  readonly output: Output;
  readonly attachments: readonly TaskFile[];
}

/** Only `true` passes. A string says what is wrong. */
type Judge<Context> = (context: Context) => boolean | string | Promise<boolean | string>;

const ENDINGS = {
  TASK_STATE_FAILED: ["task-failed", "The task failed"],
  TASK_STATE_REJECTED: ["task-rejected", "The agent rejected the task"],
  TASK_STATE_CANCELED: ["task-canceled", "The task was canceled"],
} as const;

/** Throws if a task has ended without a result. */
export function assertCompleted(task: Task): void {
  const ending = Object.entries(ENDINGS).find(([state]) => state === task.status.state)?.[1];
  if (!ending) return;
  const words = clip(textOf(task.status.message?.parts ?? []), 1000);
  throw new ClientError(ending[0], words ? `${ending[1]}: ${words}` : `${ending[1]}.`, { task });
}

/**
 * Reads the output from a reply: its first data part, or else its text, as it stands or as JSON.
 * With neither it is `undefined`, so that no schema for text takes silence for an empty result.
 * `download` gets a file that was given by URL, if its bytes are ever asked for.
 */
export async function readResult(
  reply: Reply,
  schema: StandardSchemaV1 | undefined,
  download: Download,
): Promise<Result<unknown>> {
  const groups = partsOf(reply);
  const parts = groups.flat();
  const attachments = filesOf(parts, download);
  // An agent that streams its text sends it as many parts of one artifact.
  const texts = groups
    .map((group) => group.flatMap((part) => ("text" in part ? part.text : [])))
    .flatMap((pieces) => (pieces.length > 0 ? pieces.join("") : []));
  const text = texts.length > 0 ? texts.join("\n") : undefined;
  const data = parts.find((part) => "data" in part)?.data;
  if (!schema) return { output: data ?? text, attachments };

  let verdict = await validate(schema, data ?? text, "output");
  if (verdict.faults && text !== undefined) {
    if (data === undefined) {
      const json = parseJson(text);
      if (json !== undefined) verdict = await validate(schema, json, "output");
    } else {
      // A schema for text is not put off by the data that many agents send beside it.
      const asText = await validate(schema, text, "output");
      if (!asText.faults) verdict = asText;
    }
  }
  if (!verdict.faults) return { output: verdict.value, attachments };
  throw refusal([{ check: "output schema", detail: describeFaults(verdict.faults) }]);
}

/** Runs every check, and throws with all that failed. One that throws has failed. */
export async function runChecks<Context>(
  checks: Record<string, Judge<Context>>,
  context: Context,
): Promise<void> {
  const problems: Problem[] = [];
  for (const [check, judge] of Object.entries(checks)) {
    try {
      const verdict = await judge(context);
      if (verdict === true) continue;
      problems.push({
        check,
        detail: (typeof verdict === "string" && clip(verdict)) || "It failed.",
      });
    } catch (error) {
      problems.push({ check, detail: `It threw: ${summarizeError(error).message}` });
    }
  }
  if (problems.length > 0) throw refusal(problems);
}

/** Gets a file that was given by URL. */
export function downloadWith(fetch: Fetch, signal: AbortSignal): Download {
  return async (url) => (await request(fetch, url, { signal }, MAX_CONTENT_BYTES)).bytes();
}

function partsOf(reply: Reply): Part[][] {
  if (!isTask(reply)) return [reply.parts];
  if (reply.artifacts?.length) return reply.artifacts.map(({ parts }) => parts);
  // Many agents put a short result in the final status, and make no artifact.
  return [reply.status.message?.parts ?? []];
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function refusal(problems: Problem[]): ClientError {
  const details = problems.map(({ check, detail }) => `${check}: ${detail}`).join("; ");
  return new ClientError("result-refused", `The result was refused. ${details}`, { problems });
}
