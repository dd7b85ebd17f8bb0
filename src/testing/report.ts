/** What a test gets to see of a task: far more than a partner would. */
import { fromBase64 } from "../lib/bytes.ts";
import type { Part } from "../protocol/types.ts";
import type { Outcome } from "../run/port.ts";
import type { Attachment, Problem, Spend } from "../skill/context.ts";
import { isFilePart, isStoredPart, mediaTypeOf, storedFileAt } from "../skill/files.ts";
import type { Candidate, Failure, Question, Wait } from "../store/entries.ts";
import { type Finding, findingsWith, problemsIn } from "../store/verdicts.ts";
import type { MemoryRecord } from "./memory-port.ts";

export interface Run<Output = unknown> {
  /** `"waiting"` means that the skill asked for something that the script does not give. */
  state: "completed" | "failed" | "rejected" | "held" | "waiting";
  /** Why it is not completed. */
  reason?: string;
  /** The released result. Only a completed task has one. */
  output?: Output;
  attachments: Attachment[];
  /** Every candidate, in order. One that passed has no problems. */
  attempts: { output: unknown; problems: Problem[]; doubts?: Problem[]; warnings?: Problem[] }[];
  questions: (Question & { name: string })[];
  progress: string[];
  /** The names of the steps that succeeded, in order. */
  steps: string[];
  spend: Spend;
  /** How often the task paused for an outage, if it did. */
  outages?: number;
}

export type Ending = Extract<Outcome, { kind: "verified" | "waiting" | "rejected" | "failed" }>;

export function report(ending: Ending, record: MemoryRecord, attempt: number): Run {
  const attempts: Run["attempts"] = [];
  const questions: Run["questions"] = [];
  const steps: string[] = [];
  const spend = new Map<string, number>();
  for (const { seq, entry } of record.entries) {
    if (entry.kind === "candidate") {
      const { output } = record.stored<Candidate>(seq);
      attempts[entry.attempt - 1] = judged(output, entry.findings);
    }
    if (entry.kind === "question") {
      questions.push({ name: entry.name, ...record.stored<Question>(seq) });
    }
    if (entry.kind === "step") steps.push(entry.name);
    for (const [unit, amount] of Object.entries(("spend" in entry && entry.spend) || {})) {
      spend.set(unit, (spend.get(unit) ?? 0) + amount);
    }
  }
  const outages = record.entries.filter(({ entry }) => entry.kind === "outage").length;
  const history = {
    ...(outages > 0 && { outages }),
    attempts,
    questions,
    progress: record.progress,
    steps,
    spend: Object.fromEntries(spend),
  };
  if (ending.kind !== "verified") {
    return { ...explain(ending, attempts), attachments: [], ...history };
  }
  const { output, attachments } = ending.result.candidate;
  attempts[attempt - 1] = judged(output, ending.result.findings);
  return {
    state: "completed",
    output,
    attachments: attachmentsOf(attachments, record),
    ...history,
  };
}

function judged(output: unknown, findings: Finding[]): Run["attempts"][number] {
  const [doubts, warnings] = [findingsWith(findings, "review"), findingsWith(findings, "warn")];
  return {
    output,
    problems: problemsIn(findings),
    ...(doubts.length > 0 && { doubts }),
    ...(warnings.length > 0 && { warnings }),
  };
}

export function describeProblems(problems: readonly Problem[]): string {
  return problems.map(({ check, detail }) => `"${check}": ${detail}`).join(" ");
}

function explain(
  ending: Exclude<Ending, { kind: "verified" }>,
  attempts: Run["attempts"],
): Pick<Run, "state" | "reason"> {
  const refusal = `Refused by ${describeProblems(attempts.at(-1)?.problems ?? [])}`;
  switch (ending.kind) {
    case "rejected":
      return { state: "rejected", reason: ending.text };
    case "failed":
      return { state: "failed", reason: describeFailure(ending.failure) ?? refusal };
    case "waiting": {
      const errored = ending.waits.find((wait) => wait.kind === "error");
      if (errored)
        return { state: "held", reason: `${errored.error.name}: ${errored.error.message}` };
      return ending.waits.some(({ kind }) => kind === "held")
        ? { state: "held", reason: refusal }
        : { state: "waiting", reason: `Waiting for ${ending.waits.map(describeWait).join(", ")}.` };
    }
  }
}

function describeFailure(failure: Failure): string | undefined {
  switch (failure.kind) {
    case "checks":
      return undefined;
    case "error":
      return `${failure.error.name}: ${failure.error.message}`;
    case "limit":
      return `Over limits.${failure.limit}${failure.detail ? `: ${failure.detail}` : ""}.`;
    case "file":
      return failure.detail;
    default:
      return failure.kind;
  }
}

function describeWait(wait: Wait): string {
  if (wait.kind === "items") return "an item, which waits for what the script does not give";
  if (!("name" in wait) || wait.name === undefined) return "a review of the result";
  return `the ${wait.kind === "board" ? "board item" : wait.kind} "${wait.name}"`;
}

function attachmentsOf(parts: readonly Part[], { files }: MemoryRecord): Attachment[] {
  return parts.filter(isFilePart).map((part) => {
    const named = { filename: part.filename ?? "", mediaType: mediaTypeOf(part) };
    if ("raw" in part) return { ...named, bytes: fromBase64(part.raw) };
    const stored = isStoredPart(part) && storedFileAt(part.url);
    return stored ? { ...named, bytes: files.bytesOf(stored.sha256) } : { ...named, url: part.url };
  });
}
