/** One pass of a task, from its stored state to the commit of its outcome. */
import { release } from "../gate/release.ts";
import { deepFreeze } from "../lib/json.ts";
import type { Message } from "../protocol/types.ts";
import { startPass } from "../run/attempt.ts";
import type { Job, Outcome } from "../run/host.ts";
import type { SkillDefinition } from "../skill/types.ts";
import { open, rowAt } from "../store/shard/record.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import { partnersTask } from "./access.ts";
import { complete, fail, reject } from "./endings.ts";
import { hostFor } from "./host.ts";
import type { Ticket } from "./scheduler.ts";
import type { Shard } from "./shard.ts";
import { note } from "./transitions.ts";
import { suspend, waitsOf, wake } from "./waits.ts";

export interface Start {
  /**
   * When the task is on disk as running. A pass that killed the runtime before then would not be
   * counted, and would be run again for ever.
   */
  ready: Promise<void> | undefined;
  /** Given with a task that has just been made, so that it is not read back. */
  firstMessage?: Message;
}

export async function conduct(
  shard: Shard,
  task: TaskRow,
  ticket: Ticket,
  { ready, firstMessage }: Start,
): Promise<void> {
  const { scheduler } = shard;
  await ready;
  if (!scheduler.holds(ticket)) return;
  const skill = shard.agent.skills.get(task.skill);
  let commit: (current: TaskRow) => unknown;
  if (skill?.version === task.skillVersion) {
    const job = jobFor(shard, task, skill, firstMessage ?? readFirstMessage(shard, task));
    ticket.pass = startPass(job, hostFor(shard, task, ticket));
    commit = await prepare(shard, task, skill, await ticket.pass.outcome, ticket);
  } else {
    commit = (current) => holdOutdated(shard, current, skill);
  }
  // A cancel may have come at any await, up to and including the one that signed the receipt.
  if (!scheduler.holds(ticket)) return;
  shard.commit(() => {
    scheduler.stop(task.n);
    commit(partnersTask(shard, task.n));
  });
}

function readFirstMessage({ storage }: Shard, task: TaskRow): Message {
  const message = open(storage, rowAt(storage, task.n, 1, ["message"]), "message");
  if (!message) throw new Error("The task's first message is missing from the record.");
  return deepFreeze(message);
}

function jobFor(shard: Shard, task: TaskRow, skill: SkillDefinition, message: Message): Job {
  const { accept, outputModes, traceparent, hops } = task.terms;
  return {
    skill,
    taskId: task.id,
    contextId: task.contextId,
    partner: shard.partner,
    env: shard.env,
    message,
    attempt: task.attempt,
    firstAttempt: task.firstAttempt,
    deadline: task.deadline,
    accept,
    outputModes,
    traceparent,
    hops,
  };
}

/** Does what an outcome needs done ahead, and returns the change that then commits it. */
async function prepare(
  shard: Shard,
  task: TaskRow,
  skill: SkillDefinition,
  outcome: Outcome,
  ticket: Ticket,
): Promise<(current: TaskRow) => unknown> {
  switch (outcome.kind) {
    case "verified": {
      const { result, approvals, answerDigests } = outcome;
      const { origin, inputDigest, accept } = task.terms;
      const handoff = { skill, origin, inputDigest, accept, approvals, answerDigests };
      const artifact = await release(
        result,
        { ...handoff, partnerId: shard.profile.id, taskId: task.id, attempts: task.attempt },
        await shard.keys(),
      );
      return (current) =>
        Date.now() >= current.deadline
          ? fail(shard, current, { kind: "limit", limit: "deadline" })
          : complete(shard, current, result, approvals, artifact);
    }
    case "waiting":
      return (current) =>
        ticket.isStale
          ? wake(shard, current, { interruptions: 0 })
          : suspend(shard, current, outcome.waits, outcome.wakeAt);
    case "retry":
      // What the last attempt was waiting for is of no use to the next.
      return (current) =>
        wake(shard, suspend(shard, current, []), { attempt: current.attempt + 1 });
    case "rejected":
      return (current) => reject(shard, current, outcome.text);
    case "failed":
      return (current) => fail(shard, current, outcome.failure);
    case "stopped":
      return () => {};
  }
}

/** A journal means nothing to another version's code, so an operator decides what happens. */
function holdOutdated(shard: Shard, task: TaskRow, skill: SkillDefinition | undefined): TaskRow {
  const detail = skill
    ? `The task began on version ${task.skillVersion} of its skill, which is now at ${skill.version}.`
    : "The task's skill is no longer deployed.";
  const wait = waitsOf(task, "version")[0] ?? {
    kind: "version",
    key: "version",
    seq: note(shard, task, { entry: { kind: "outdated", detail } }),
    since: Date.now(),
    detail,
  };
  return suspend(shard, task, [wait]);
}
