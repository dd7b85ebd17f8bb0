/** The four ways in which a task ends. */
import type { Verified } from "../gate/gate.ts";
import { encode, type JsonObject } from "../lib/json.ts";
import type { Artifact, TerminalState } from "../protocol/types.ts";
import { openDelegations } from "../store/delegation.ts";
import type { Failure, Journaled, Limit } from "../store/entries.ts";
import { journalOf } from "../store/shard/record.ts";
import type { Ending, TaskRow } from "../store/shard/tasks.ts";
import type { Act } from "./api.ts";
import { announceCrash } from "./inbox.ts";
import { retainFrom } from "./retention.ts";
import type { Shard } from "./shard.ts";
import { type Event, publish } from "./transitions.ts";

export function complete(
  shard: Shard,
  task: TaskRow,
  { digest, findings }: Verified,
  approvals: number,
  artifact: Artifact | undefined,
): TaskRow {
  const entry = { kind: "released", attempt: task.attempt, digest, findings, approvals } as const;
  return end(shard, task, { entry, state: "TASK_STATE_COMPLETED", artifact });
}

export function fail(shard: Shard, task: TaskRow, failure: Failure): TaskRow {
  const { text, ...metadata } = explain(failure);
  const says = { parts: [{ text }], metadata: { failure: failure.kind, ...metadata } };
  const entry = { kind: "failed", failure } as const;
  const failed = end(shard, task, { entry, state: "TASK_STATE_FAILED", says }, failure.kind);
  if (failure.kind === "crashed") announceCrash(shard, failed);
  return failed;
}

export function reject(shard: Shard, task: TaskRow, text: string, act?: Act): TaskRow {
  const says = { parts: [{ text: text || "The agent declined this task." }] };
  return end(shard, task, {
    entry: { kind: "rejected", ...act },
    state: "TASK_STATE_REJECTED",
    says,
  });
}

export function cancel(shard: Shard, task: TaskRow, act?: Act): TaskRow {
  const says = act && { parts: [{ text: "The agent's operator canceled this task." }] };
  return end(shard, task, {
    entry: { kind: "canceled", ...act },
    state: "TASK_STATE_CANCELED",
    says,
  });
}

function end(
  shard: Shard,
  task: TaskRow,
  event: Event & { state: TerminalState },
  failure?: Failure["kind"],
): TaskRow {
  shard.scheduler.stop(task.n);
  const journal = shard.recent.isBare(task.n) ? [] : journalOf(shard.storage, task.n);
  for (const abandoned of openDelegations(journal)) {
    shard.notifier.post(abandoned.remoteTaskId, { abandoned });
  }
  const ending = { failure, ...totalsOf(journal) };
  const ended = publish(shard, task, event, { activity: "ended", due: null, waits: [], ending });
  shard.quota.returnTask();
  retainFrom(shard, ended);
  return ended;
}

function totalsOf(journal: Journaled[]): Omit<Ending, "failure"> {
  const failedChecks: string[] = [];
  const spend = new Map<string, number>();
  for (const { entry } of journal) {
    if (entry.kind === "candidate") {
      failedChecks.push(...entry.findings.flatMap(({ check, passed }) => (passed ? [] : [check])));
    }
    for (const [unit, amount] of Object.entries(("spend" in entry && entry.spend) || {})) {
      spend.set(unit, (spend.get(unit) ?? 0) + amount);
    }
  }
  return { failedChecks, spend: Object.fromEntries(spend) };
}

const LIMITS: Record<Limit, string> = {
  deadline: "its deadline",
  running: "its limit on running time",
  steps: "its limit on steps",
  questions: "its limit on questions",
  delegations: "its limit on delegations",
  spend: "its limit on spend",
};

/** All that the partner learns of a failure. Details, notes and exceptions stay in the record. */
function explain(failure: Failure): { text: string } & JsonObject {
  switch (failure.kind) {
    case "checks": {
      const { checks } = failure;
      const text = `The result was withheld. It failed these checks: ${checks.map(encode).join(", ")}.`;
      return { text, checks };
    }
    case "limit":
      return { text: `The task reached ${LIMITS[failure.limit]}.`, limit: failure.limit };
    case "error":
      return { text: "The agent met an error. Its operator can look it up by this task's id." };
    case "approval-expired":
      return { text: "The result was withheld: the time for its approval expired." };
    case "crashed":
      return {
        text: "The task was interrupted too many times. The agent's operator has been told.",
      };
    case "operator":
      return { text: "The agent's operator failed this task." };
  }
}
