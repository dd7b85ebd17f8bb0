/** Puts the lines of a record together as the candidates that the gate once judged. */
import { isObject, type Json, type JsonObject } from "../../lib/json.ts";
import { textOf } from "../../protocol/parts.ts";
import type { Message, Part } from "../../protocol/types.ts";
import { isFilePart } from "../../skill/files.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import type { Candidate } from "../../store/entries.ts";
import type { Finding } from "../../store/verdicts.ts";
import type { Line } from "./source.ts";

export interface StoredTask {
  partner: string;
  taskId: string;
  message: Message;
  derivedInput?: Json | undefined;
  /** The agent's copies of the request's files, by the URL that each came from. */
  files: Map<string, { sha256: string; size: number }>;
}

export interface StoredCandidate {
  task: StoredTask;
  attempt: number;
  digest: string;
  candidate: Candidate;
  findings: Finding[];
  /** It is known only as it was released: parsed, and without what `run` returned. */
  isAsReleased: boolean;
  /** Its answers are the partner's own words, since the parsed ones were not stored. */
  hasRawAnswers: boolean;
  refusedByReviewer: boolean;
}

/** Each different candidate of the skill's tasks, with one in memory at a time. */
export async function* candidatesIn(
  lines: AsyncIterable<Line>,
  skill: SkillDefinition,
): AsyncGenerator<StoredCandidate> {
  let task: StoredTask | undefined;
  let answers: JsonObject = {};
  let pending: StoredCandidate | undefined;
  const seen = new Set<string>();
  for await (const line of lines) {
    const isJudged = line.kind === "candidate" || line.kind === "released";
    if (pending && (line.kind === "received" || (isJudged && line.digest !== pending.digest))) {
      yield pending;
      pending = undefined;
    }
    if (line.kind === "received") {
      const { partner, taskId, message } = line;
      const isWanted = message && line.skill === skill.id;
      task = isWanted ? { partner, taskId, message, files: new Map() } : undefined;
      answers = {};
      seen.clear();
    }
    if (line.taskId !== task?.taskId) continue;

    if (isJudged && pending) {
      // Reviewers had it in between, and the checks have run again.
      pending.findings = line.findings;
    } else if (isJudged && !seen.has(line.digest)) {
      seen.add(line.digest);
      const { attempt, digest, findings } = line;
      const value: Partial<Candidate> = isObject(line.value) ? line.value : {};
      const isAsReleased = line.kind === "released";
      const candidate = {
        attachments: [],
        answers,
        ...(isAsReleased && contentOf(line.artifact?.parts ?? [], skill)),
        ...value,
      };
      const hasRawAnswers = !value.answers && Object.keys(answers).length > 0;
      const facts = { isAsReleased, hasRawAnswers, refusedByReviewer: false };
      pending = { task, attempt, digest, candidate, findings, ...facts };
    } else if (line.kind === "decision") {
      if (pending?.digest === line.digest && !line.approved) pending.refusedByReviewer = true;
    } else if (line.kind === "answer" && line.message) {
      const { parts } = line.message;
      answers[line.name] = parts.find((part) => "data" in part)?.data ?? textOf(parts);
    } else if (line.kind === "derived") {
      task.derivedInput = line.message?.parts.find((part) => "data" in part)?.data;
    } else if (line.kind === "file") {
      task.files.set(line.url, line);
    }
  }
  if (pending) yield pending;
}

/** The result and the attachments of an artifact. Data may have left as JSON text. */
function contentOf(parts: Part[], { output: shape }: SkillDefinition): Partial<Candidate> {
  const [first] = parts;
  const attachments = parts.filter(isFilePart);
  if (!first || isFilePart(first)) return { attachments };
  if ("data" in first) return { output: first.data, attachments };
  const text = textOf([first]);
  try {
    return { output: shape?.isText === false ? JSON.parse(text) : text, attachments };
  } catch {
    return { output: text, attachments };
  }
}
