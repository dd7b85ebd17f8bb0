import type { StandardSchemaV1 } from "@standard-schema/spec";
import { admitAcceptance } from "../gate/acceptance.ts";
import type { Verified } from "../gate/gate.ts";
import { DURATION_HINT, parseDuration } from "../lib/duration.ts";
import { startPass } from "../run/attempt.ts";
import type { Host } from "../run/host.ts";
import type { Job } from "../run/port.ts";
import { Ticks } from "../run/ticks.ts";
import type { Schema } from "../skill/context.ts";
import { defineSkill } from "../skill/define.ts";
import { fitOf } from "../skill/request.ts";
import type { Skill, SkillDefinition } from "../skill/types.ts";
import type { Wait } from "../store/entries.ts";
import { newId } from "../store/ids.ts";
import { type RunItem, runItems } from "./batch.ts";
import { MemoryPort, MemoryRecord, type Stop } from "./memory-port.ts";
import { scriptedRegistry } from "./peers.ts";
import { type Ending, type Run, report } from "./report.ts";
import { download, messageOf, surroundings } from "./request.ts";
import { playScript, type Script } from "./script.ts";

/** How long a task that seems to be left waiting is given to show that it awaits a plain timer. */
const GRACE = 250;

/** A task's record, and what starts a pass on it. */
interface Harness {
  record: MemoryRecord;
  start(job: Job): MemoryPort;
}

type Sent<S> = S extends Schema ? StandardSchemaV1.InferInput<S> : unknown;
type Released<S> = S extends Schema ? StandardSchemaV1.InferOutput<S> : undefined;

/**
 * Runs one task of a skill as far as the script takes it. Sleeps, outages and time limits
 * take no time.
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
  const { run } = await runTask(defineSkill("under-test", declared), script);
  // The gate has held the output to the skill's schema.
  return run as Run<Released<O>>;
}

async function runTask<Output>(
  skill: SkillDefinition,
  script: Script<unknown, Output>,
): ReturnType<RunItem> {
  const message = messageOf(script);
  const { form, version } = await fitOf(skill, message);
  const harness = harnessFor(script);
  const { record } = harness;
  const job: Job = {
    ...surroundings(script),
    ...{ skill, message, origin: "https://agent.test", inputDigest: "", inputVersion: version },
    ...{ attempt: 1, firstAttempt: 1, lanes: 0, weight: 0, told: 0 },
    taskId: newId(0, 1),
    contextId: crypto.randomUUID(),
    deadline: record.now() + skill.limits.deadline,
    fromText: form === "prose" || undefined,
    accept: script.accept && admitAcceptance(script.accept, "accept"),
    replayAfterSteps: script.replay ?? true,
  };

  const { batch } = skill;
  const { text: _, files: __, acceptEach: accept, ...shared } = script;
  const ending = await runPasses(job, harness, (wait) =>
    batch && wait.kind === "items"
      ? runItems(wait.key, record, (input) => runTask(batch.item, { ...shared, input, accept }))
      : playScript(wait, script, record, job.attempt),
  );
  const last = record.entries.at(-1)?.entry;
  const thrown = ending.kind === "failed" ? ending.failure : last?.kind === "errored" && last;
  if (thrown && "error" in thrown && thrown.error.name === "MisuseError") {
    const { name, message: text, stack } = thrown.error;
    throw Object.assign(new Error(text), { name, stack });
  }
  const run = structuredClone(report(ending, record, job.attempt));
  if (ending.kind === "verified" && job.replayAfterSteps) {
    await replayOnceMore(job, harness, ending.result);
  }
  return { taskId: job.taskId, ending, run };
}

function harnessFor({ peers, earlier, outages = {} }: Omit<Script, "review">): Harness {
  const record = new MemoryRecord();
  const backAt = new Map<string, number>();
  const lengths = new Map(Object.entries(outages).map(([name, how]) => [name, parseDuration(how)]));
  if ([...lengths.values()].includes(undefined)) throw new TypeError(`outages: ${DURATION_HINT}.`);
  const host: Host = {
    now: () => record.now(),
    ticks: new Ticks(),
    download,
    files: { bucket: record.files, maxFileSize: Number.POSITIVE_INFINITY },
    registry: scriptedRegistry(peers),
    callbackUrl: async (origin, { id }) => `${origin}/callbacks/${id}`,
    beforeStep({ name }) {
      const until = backAt.get(name) ?? record.now() + (lengths.get(name) ?? 0);
      backAt.set(name, until);
      if (record.now() >= until) return;
      throw Object.assign(new Error(`The script has "${name}" down.`), { status: 503 });
    },
  };
  let port: MemoryPort | undefined;
  return {
    record,
    start(job) {
      port?.replace();
      port = new MemoryPort(record, earlier);
      startPass({ ...job }, record.since(0), { port, host });
      return port;
    },
  };
}

/** Does a shard's part: starts one pass after another until nothing more can happen. */
async function runPasses(
  job: Job,
  { record, start }: Harness,
  tryReplying: (wait: Wait) => Promise<boolean>,
): Promise<Ending> {
  let attemptBegan = 0;
  for (let port = start(job); ; ) {
    const stop = await port.nextStop();
    if (stop.kind === "verified" || stop.kind === "rejected" || stop.kind === "failed") return stop;
    if (stop.kind === "outdated") throw new Error(stop.detail);
    if (stop.kind === "retry") job.attempt++;
    if (stop.kind !== "resting" && stop.kind !== "waiting") {
      attemptBegan = record.entries.length;
      port = start(job);
      continue;
    }

    const { waits, wakeAt } = stop;
    if (waits.length === 0) expectSameSteps(record, attemptBegan);
    let replied = false;
    for (const wait of waits) replied = (await tryReplying(wait)) || replied;
    // A review that the script leaves open is reported as that, and not left to expire.
    const isReview = waits.some((wait) => wait.kind === "approval" && wait.name === undefined);
    if (!replied && (wakeAt === undefined || isReview)) {
      if (await resumesByItself(stop, port)) continue;
      return { kind: "waiting", waits };
    }
    if (!replied) record.skipTo(Math.min(wakeAt ?? 0, job.deadline));
    port = start(job);
  }
}

async function resumesByItself(stop: Stop, port: MemoryPort): Promise<boolean> {
  if (stop.kind !== "resting" || stop.mayGoOnSince === undefined) return false;
  await new Promise((resolve) => setTimeout(resolve, GRACE));
  return !port.isResting || port.hasStopped;
}

/** A pass that has gone as far as it can has come by every step of its attempt. */
function expectSameSteps({ entries, reached }: MemoryRecord, attemptBegan: number): void {
  for (const { seq, entry } of entries.slice(attemptBegan)) {
    if (entry.kind === "step" && !reached.has(seq)) {
      throw notReplayable(`did not come back to the step "${entry.name}"`);
    }
  }
}

/** With everything recorded, `run` has to arrive at the same result. */
async function replayOnceMore(job: Job, { start }: Harness, first: Verified): Promise<void> {
  const skill = { ...job.skill, checks: {}, approval: undefined };
  const again = await start({ ...job, skill, accept: undefined }).nextStop();
  if (again.kind === "verified" && again.result.digest === first.digest) return;
  throw notReplayable("gave another result");
}

function notReplayable(symptom: string): Error {
  return new Error(
    `run ${symptom} when it was replayed, so it depends on something that is not recorded. ` +
      "Move the time, random values and calls to other systems into steps.",
  );
}
