/**
 * One attempt: a draft, the gate, approval, and what follows a refusal. Each stage leaves an
 * entry, so a pass takes the attempt up at whichever stage the journal shows.
 */
import { type Case, examine, reexamine, type Verdict, type Verified } from "../gate/gate.ts";
import { encode } from "../lib/json.ts";
import { GATE_CHECKS } from "../skill/define.ts";
import type { Candidate, Finding, JournalEntry, Journaled } from "../store/entries.ts";
import { makeDraft } from "./draft.ts";
import type { Host, Job, Outcome } from "./host.ts";
import { isKind, Journal, ownKey } from "./journal.ts";
import { Pass } from "./pass.ts";
import { beginReplay, type Replay } from "./replay.ts";
import { approvalWait } from "./waits.ts";

type Judged = Journaled<Extract<JournalEntry, { kind: "candidate" }>>;

export interface RunningPass {
  /** Never rejects. */
  outcome: Promise<Outcome>;
  /** Aborts the work. The outcome is "stopped", unless there is one already. */
  stop(): void;
}

/** Starts or resumes a task: they are the same thing. */
export function startPass(job: Job, host: Host): RunningPass {
  const pass = new Pass(() => host.now(), job.skill.limits.running, job.deadline);
  pass
    .busy(() => host.journal())
    .then((entries) => advance(beginReplay(job, host, pass, new Journal(host, pass, entries))))
    .then(
      (outcome) => pass.end(outcome),
      (error: unknown) => pass.fail(error),
    );
  return { outcome: pass.outcome, stop: () => pass.end({ kind: "stopped" }) };
}

async function advance(replay: Replay): Promise<Outcome> {
  const { job, host, journal, budget } = replay;
  if (host.now() >= job.deadline) {
    return { kind: "failed", failure: { kind: "limit", limit: "deadline" } };
  }
  const detail = budget.overspent();
  if (detail) return { kind: "failed", failure: { kind: "limit", limit: "spend", detail } };

  const judged = journal.get(ownKey(job.attempt, "candidate"));
  if (isKind(judged, "candidate")) {
    return failedChecks(judged).length > 0 ? afterRefusal(replay, judged) : decide(replay, judged);
  }

  const verdict = await examine(caseOf(replay), await makeDraft(replay));
  if (!verdict.passed) return refuse(replay, verdict);
  const objection = objectionTo(journal, verdict.digest);
  if (objection) return refuse(replay, verdict, objection);
  if (verdict.approvers === 0) return verified(replay, verdict, 0);
  await record(replay, verdict);
  return seekApproval(replay, verdict);
}

function verified({ journal }: Replay, result: Verified, approvals: number): Outcome {
  const answers = journal.entries.filter((found) => isKind(found, "answer"));
  return {
    kind: "verified",
    result,
    approvals,
    answerDigests: answers.map(({ entry }) => entry.digest),
  };
}

function caseOf({ job, host, pass }: Replay): Case {
  return { ...job, signal: pass.signal, download: (url) => host.download(url, pass.signal) };
}

function failedChecks({ entry }: Judged): string[] {
  return entry.findings.filter(({ passed }) => !passed).map(({ check }) => check);
}

/** What a person has refused stays refused, in whichever attempt it turns up again. */
function objectionTo(journal: Journal, digest: string): Finding | undefined {
  for (const { entry } of journal.entries) {
    if (entry.kind === "decision" && entry.digest === digest && !entry.approved) {
      const detail = entry.note || "An operator refused this result.";
      return { check: GATE_CHECKS.approval, passed: false, detail };
    }
  }
  return undefined;
}

function record(
  { job, journal }: Replay,
  { candidate, digest, findings }: Pick<Verdict, "candidate" | "digest" | "findings">,
  final?: true,
): Promise<Judged> {
  const entry = { kind: "candidate", attempt: job.attempt, digest, findings, final } as const;
  return journal.append(ownKey(job.attempt, "candidate"), entry, encode(candidate));
}

async function refuse(
  replay: Replay,
  verdict: Pick<Verdict, "candidate" | "digest" | "findings">,
  objection?: Finding,
): Promise<Outcome> {
  const { job, journal } = replay;
  const { attempt, firstAttempt, skill } = job;
  // The same result twice means that feedback changes nothing.
  const isRepeat = journal.entries.some(
    ({ entry }) =>
      entry.kind === "candidate" &&
      entry.digest === verdict.digest &&
      entry.attempt >= firstAttempt &&
      entry.attempt < attempt,
  );
  const wasHeld = journal.get(ownKey(attempt - 1, "hold")) !== undefined && attempt > firstAttempt;
  const isLast = isRepeat || wasHeld || attempt - firstAttempt + 1 >= skill.attempts;
  const findings = objection ? [...verdict.findings, objection] : verdict.findings;
  return afterRefusal(replay, await record(replay, { ...verdict, findings }, isLast || undefined));
}

async function afterRefusal({ job, journal }: Replay, judged: Judged): Promise<Outcome> {
  if (!judged.entry.final) return { kind: "retry" };
  const checks = failedChecks(judged);
  const key = ownKey(job.attempt, "hold");
  const hold = journal.get(key);
  if (hold && hold.entry.kind !== "held") return { kind: "retry" };
  if (!hold && job.skill.onFailure === "fail") {
    return { kind: "failed", failure: { kind: "checks", checks } };
  }
  const { seq, at } =
    hold ?? (await journal.append(key, { kind: "held", attempt: job.attempt, checks }));
  return { kind: "waiting", waits: [{ kind: "held", key, seq, since: at, checks }] };
}

async function seekApproval({ job, host, journal }: Replay, result: Verified): Promise<Outcome> {
  const within = job.skill.approval?.within;
  const expiresAt = within === undefined ? undefined : host.now() + within;
  const { digest, approvers } = result;
  const request = { kind: "approval", attempt: job.attempt, digest, approvers, expiresAt } as const;
  const open = await journal.append(ownKey(job.attempt, "approval"), request);
  return { kind: "waiting", waits: [approvalWait(open)], wakeAt: expiresAt };
}

/** Takes up a candidate that passed its checks and went to the operators. */
async function decide(replay: Replay, judged: Judged): Promise<Outcome> {
  const { job, host, journal } = replay;
  const approval = journal.get(ownKey(job.attempt, "approval"));
  if (isKind(approval, "approval")) {
    const { expiresAt } = approval.entry;
    return expiresAt !== undefined && host.now() >= expiresAt
      ? { kind: "failed", failure: { kind: "approval-expired" } }
      : { kind: "waiting", waits: [approvalWait(approval)], wakeAt: expiresAt };
  }

  const candidate = await journal.read<Candidate>(judged);
  const objection = objectionTo(journal, judged.entry.digest);
  if (objection) return refuse(replay, { ...judged.entry, candidate }, objection);

  // A deploy may have come between, so the checks that count are today's.
  const verdict = await reexamine(caseOf(replay), candidate);
  if (!verdict.passed) return refuse(replay, verdict);
  const isDecided = isKind(approval, "decision") && approval.entry.digest === verdict.digest;
  const approvals = isDecided ? approval.entry.approvals : 0;
  if (approvals < verdict.approvers) return seekApproval(replay, verdict);
  return verified(replay, verdict, approvals);
}
