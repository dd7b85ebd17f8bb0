/** What a pass's writes and its outcome do to its task. */
import { release } from "../../gate/release.ts";
import type { Keyring } from "../../keys/keyring.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Artifact } from "../../protocol/types.ts";
import type { Append, Outcome, Rest, Write } from "../../run/port.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import type { EntryPosition } from "../../store/entries.ts";
import { journalOf, open, rowAt } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import { sumAmounts } from "../../store/usage.ts";
import { complete, fail, reject, spendIn } from "../tasks/endings.ts";
import type { Tasks } from "../tasks/tasks.ts";
import { type Transaction, turnsOf } from "../tasks/transaction.ts";
import { holdOutdated, settle, suspend } from "../tasks/waits.ts";

type Verified = Extract<Outcome, { kind: "verified" }>;

export function appendFor(tx: Transaction, task: TaskRow, write: Append): EntryPosition {
  const { key, entry } = write;
  const wait = entry.kind === "withdrawn" && task.waits.find((one) => one.key === key);
  if (wait) settle(tx, task, wait, write);
  else if (entry.kind === "derived") tx.note(task, write, { reference: entry.reference ?? null });
  // A task that gets on is not the one that kills the runtime, however many deploys hit it.
  else if (entry.kind === "step" && task.interruptions > 0)
    tx.note(task, write, { interruptions: 0 });
  else tx.note(task, write);
  return tx.last(task);
}

/** What steps and checks did while their task ended still belongs in its record and its totals. */
export function recordCutOff(tx: Transaction, task: TaskRow, writes: Write[]): void {
  const appends = writes
    .filter((write) => "key" in write)
    .filter(({ entry }) => ["step", "step-failed", "check"].includes(entry.kind));
  for (const append of appends) tx.note(task, append);
  const spend = spendIn(appends.map(({ entry }) => entry));
  if (!task.ending || Object.keys(spend).length === 0) return;
  tx.update(task, { ending: { ...task.ending, spend: sumAmounts([task.ending.spend, spend]) } });
}

/**
 * A pass that may be awaiting something of its own gets a second look, by a fresh pass in the
 * shard: the first may have been on a runner, or lost in a crash, when that came to an end.
 */
export function restFor(tx: Transaction, task: TaskRow, rest: Rest, weight: number): void {
  const { waits, wakeAt = task.deadline, mayGoOnSince = 0 } = rest;
  const secondLook = mayGoOnSince + 2 * LIMITS.idle;
  const due = secondLook > Date.now() ? Math.min(wakeAt, secondLook) : wakeAt;
  suspend(tx, task, waits, due, { weight });
}

/** Signs for the answers that are in storage. The caller must see that no other has come since. */
export async function artifactFor(
  { storage, agent, identity }: Tasks,
  task: TaskRow,
  skill: SkillDefinition,
  { result, approvals, derivedInput }: Verified,
  keyring: Keyring,
): Promise<Artifact | undefined> {
  const answerDigests = turnsOf(storage, task).flatMap((seq) => {
    const entry = open(storage, rowAt(storage, task.n, seq, ["entry"]), "entry");
    return entry?.kind === "answer" ? [entry.digest] : [];
  });
  const inputFiles = (agent.files ? journalOf(storage, task.n) : []).flatMap(({ entry }) =>
    entry.kind === "file" && !entry.cited ? { url: entry.url, sha256: entry.sha256 } : [],
  );
  const { origin, inputDigest, accept, resultAsText } = task.terms;
  return release(
    result,
    {
      skill,
      origin,
      inputDigest,
      accept,
      resultAsText,
      approvals,
      answerDigests,
      derivedInput,
      inputFiles,
      partnerId: identity.profile.id,
      taskId: task.id,
      attempts: task.attempt,
      agentVersion: agent.version,
    },
    keyring,
  );
}

export function completeWith(
  tx: Transaction,
  task: TaskRow,
  { result, approvals }: Verified,
  artifact: Artifact | undefined,
): void {
  if (Date.now() >= task.deadline) fail(tx, task, { kind: "limit", limit: "deadline" });
  else complete(tx, task, result, approvals, artifact);
}

export function conclude(
  tx: Transaction,
  task: TaskRow,
  outcome: Exclude<Outcome, { kind: "verified" | "moved" | "stopped" }>,
  { weight, isBehind }: { weight: number; isBehind: boolean },
): TaskRow {
  const again = { activity: "queued", due: task.deadline, interruptions: 0, weight } as const;
  switch (outcome.kind) {
    case "waiting": {
      // What it has not seen may have settled the very wait.
      if (isBehind) return tx.update(task, again);
      const kept = outcome.keepsOpen ? task.waits.filter(({ kind }) => kind !== "outage") : [];
      return suspend(tx, task, [...kept, ...outcome.waits], outcome.wakeAt, { weight });
    }
    case "retry":
      // What the last attempt was waiting for is of no use to the next.
      if (task.waits.length > 0) suspend(tx, task, []);
      return tx.update(task, { ...again, attempt: task.attempt + 1 });
    case "again":
      return tx.update(task, again);
    case "outdated":
      return holdOutdated(tx, task, outcome.detail);
    case "rejected":
      return reject(tx, task, outcome.text);
    case "failed":
      return fail(tx, task, outcome.failure);
  }
}
