/** A task on the screen. */
import { clip } from "../lib/errors.ts";
import { textOf } from "../protocol/parts.ts";
import type { Part } from "../protocol/types.ts";
import type { TaskView } from "../service/admin/tasks.ts";
import type { CandidateView, RecordLine } from "../shard/api.ts";
import type { Finding } from "../store/verdicts.ts";
import type { Reply } from "./api.ts";
import { shortState, shortTime } from "./listing.ts";
import type { Terminal } from "./terminal.ts";

export type TaskDetail = Reply<"GET /partners/:partnerId/tasks/:taskId">;

const indent = "  ";

/** The state, with what the task waits for or why it failed. */
export function describeState({ state, waitingFor, failure, erased }: TaskView): string {
  const why = erased ? "erased" : (failure ?? waitingFor.join(", "));
  return why ? `${shortState(state)} (${why})` : shortState(state);
}

export function showTask(
  { summary, record, task, candidate, waits, batch }: TaskDetail,
  terminal: Terminal,
): void {
  terminal.line(summary.id, "bold");
  terminal.fields({
    State: describeState(summary),
    Partner: summary.partnerId,
    Skill: `${summary.skill}, version ${summary.skillVersion}`,
    Reference: summary.reference,
    "In batch": summary.batchId,
    Items:
      batch && `${batch.total}, of which ${batch.completed} completed and ${batch.failed} failed`,
    Context: summary.contextId,
    Deadline: shortTime(summary.deadline),
    "Waits (for --seen)": waits.map(({ kind, seq }) => `${seq} ${kind}`).join(", ") || undefined,
  });
  showParts("Request", task.history?.[0]?.parts, terminal);
  heading("Record", terminal);
  terminal.table(
    record.map((line) => [shortTime(line.at), line.kind, clip(describe(line), 200)]),
    { indent },
  );
  showParts("Result", task.artifacts?.[0]?.parts, terminal);
  if (candidate) showCandidate(candidate, terminal);
}

/** All of what an operator is asked to judge. Nothing is cut short. */
export function showCandidate(candidate: CandidateView, terminal: Terminal): void {
  if (candidate.kind === "action") {
    const { name, text, data } = candidate;
    showParts(`Action "${name}"`, [{ text }, ...(data === undefined ? [] : [{ data }])], terminal);
  } else {
    const { attempt, output, attachments, findings } = candidate;
    const result = typeof output === "string" ? { text: output } : { data: output ?? null };
    showParts(`Candidate ${attempt}`, [result, ...attachments], terminal);
    heading("Checks", terminal);
    terminal.table(
      findings.map((finding) => [verdictOf(finding), finding.check, finding.detail]),
      { indent },
    );
  }
  heading(`Digest ${candidate.digest}`, terminal);
}

function verdictOf({ passed, effect, threw }: Finding): string {
  if (passed) return "passed";
  if (threw) return "COULD NOT RUN";
  return effect ? { review: "DOUBT", warn: "warning" }[effect] : "FAILED";
}

function heading(text: string, terminal: Terminal): void {
  terminal.line();
  terminal.line(text, "bold");
}

export function showParts(title: string, parts: Part[] | undefined, terminal: Terminal): void {
  if (!parts) return;
  heading(title, terminal);
  // The bar sets their text apart, so that it cannot pass for a line of ours.
  const quoted = `${indent}| `;
  for (const part of parts) {
    if ("text" in part) terminal.lines(part.text, quoted);
    else if ("data" in part) terminal.json(part.data, quoted);
    else {
      const facts = [part.filename, part.mediaType, "url" in part && part.url];
      terminal.line(`${indent}File: ${facts.filter(Boolean).join(", ")}`);
    }
  }
}

/** An entry in one line: whichever of the fields that matter to a person it has. */
function describe(line: RecordLine): string {
  const failed = "findings" in line ? line.findings.filter(({ passed }) => !passed) : [];
  const cause = line.kind === "failed" ? line.failure : line;
  const facts = [
    line.status && shortState(line.status.state),
    line.status?.message && textOf(line.status.message.parts),
    "name" in line && line.name,
    "attempt" in line && `attempt ${line.attempt}`,
    "approve" in line && (line.approve ? "approved" : "refused"),
    "operator" in cause && `by ${cause.operator}`,
    "note" in cause && cause.note,
    "detail" in cause && cause.detail,
    "error" in cause && cause.error?.message,
    "agentVersion" in line && `agent ${line.agentVersion}`,
    "stage" in line && line.stage,
    "outcome" in line && `${line.outcome}: ${line.host}`,
    "reason" in line && line.reason,
    ...failed.map(({ check, detail }) => `${check}: ${detail}`),
  ];
  return facts.filter(Boolean).join("; ");
}
