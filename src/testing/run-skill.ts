import type { StandardSchemaV1 } from "@standard-schema/spec";
import { admitAcceptance } from "../gate/acceptance.ts";
import type { Verified } from "../gate/gate.ts";
import { startPass } from "../run/attempt.ts";
import type { Job } from "../run/host.ts";
import type { Schema } from "../skill/context.ts";
import { defineSkill } from "../skill/define.ts";
import { readRequest } from "../skill/request.ts";
import type { Skill } from "../skill/types.ts";
import type { Wait } from "../store/entries.ts";
import { MemoryHost } from "./memory-host.ts";
import { scriptedRegistry } from "./peers.ts";
import { type Ending, type Run, report } from "./report.ts";
import { messageOf, surroundings } from "./request.ts";
import { type Script, settle } from "./script.ts";

type Sent<S> = S extends Schema ? StandardSchemaV1.InferInput<S> : unknown;
type Released<S> = S extends Schema ? StandardSchemaV1.InferOutput<S> : undefined;

/**
 * Runs one task of a skill as far as the script takes it. Sleeps and backoff take no time.
 * It throws over a mistake in the script or in the use of `task`; a task that fails is returned.
 *
 * @example
 * const run = await runSkill(translate, { input: listing, answers: { form: "Sie" } });
 * expect(run.output?.title).toBe("Wasserdichte Fahrradtasche");
 */
export async function runSkill<I extends Schema | undefined, O extends Schema | undefined>(
  declared: Skill<I, O>,
  script: Script<Sent<I>, Released<O>> = {},
): Promise<Run<Released<O>>> {
  const skill = defineSkill("under-test", declared);
  const message = messageOf(script);
  await readRequest(skill, message);
  const host = new MemoryHost(script.earlier ?? [], scriptedRegistry(script.peers));
  const job: Job = {
    ...surroundings(script),
    skill,
    message,
    taskId: crypto.randomUUID(),
    contextId: crypto.randomUUID(),
    attempt: 1,
    firstAttempt: 1,
    deadline: host.now() + skill.limits.deadline,
    accept: script.accept && admitAcceptance(script.accept, "accept"),
    replayAfterSteps: script.replay ?? true,
  };

  const ending = await drive(job, host, (wait) => settle(wait, script, host, job.attempt));
  if (ending.kind === "failed" && ending.failure.kind === "error") {
    const { name, message: text, stack } = ending.failure.error;
    if (name === "MisuseError") throw Object.assign(new Error(text), { name, stack });
  }
  const run = structuredClone(report(ending, host, job.attempt));
  if (ending.kind === "verified" && job.replayAfterSteps) {
    await replayOnceMore(job, host, ending.result);
  }
  // The gate has held the output to the skill's schema.
  return run as Run<Released<O>>;
}

/** Does a shard's part: starts one pass after another until nothing more can happen. */
async function drive(
  job: Job,
  host: MemoryHost,
  trySettling: (wait: Wait) => Promise<boolean>,
): Promise<Ending> {
  let attemptBegan = 0;
  for (;;) {
    const outcome = await startPass({ ...job }, host).outcome;
    if (outcome.kind === "retry") {
      job.attempt++;
      attemptBegan = host.entries.length;
    }
    if (outcome.kind === "retry" || outcome.kind === "stopped") continue;
    if (outcome.kind !== "waiting") return outcome;

    const { waits, wakeAt } = outcome;
    if (waits.length === 0) expectSameSteps(host, attemptBegan);
    let settled = false;
    for (const wait of waits) settled = (await trySettling(wait)) || settled;
    if (settled) continue;
    // A review that the script leaves open is reported as that, and not left to expire.
    const isExpiry = waits.some((wait) => "expiresAt" in wait && wait.expiresAt === wakeAt);
    if (wakeAt === undefined || isExpiry) return outcome;
    host.skipTo(Math.min(wakeAt, job.deadline));
  }
}

/** A pass that has gone as far as it can has come by every step of its attempt. */
function expectSameSteps({ entries, reached }: MemoryHost, attemptBegan: number): void {
  for (const { seq, entry } of entries.slice(attemptBegan)) {
    if (entry.kind === "step" && !reached.has(seq)) {
      throw unsteady(`did not come back to the step "${entry.name}"`);
    }
  }
}

/** With everything recorded, `run` has to arrive at the same result. */
async function replayOnceMore(job: Job, host: MemoryHost, first: Verified): Promise<void> {
  const skill = { ...job.skill, checks: {}, approval: undefined };
  const again = await startPass({ ...job, skill, accept: undefined }, host).outcome;
  if (again.kind === "verified" && again.result.digest === first.digest) return;
  throw unsteady("gave another result");
}

function unsteady(symptom: string): Error {
  return new Error(
    `run ${symptom} when it was replayed, so it depends on something that is not recorded. ` +
      "Move the time, random values and calls to other systems into steps.",
  );
}
