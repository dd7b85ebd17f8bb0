import { sha256 } from "../lib/digest.ts";
import { DURATION_HINT, formatDuration, MINUTE, parseDuration } from "../lib/duration.ts";
import { decode, encode } from "../lib/json.ts";
import { LIMITS } from "../lib/limits.ts";
import { isNonRetryable, outageOf } from "../lib/outage.ts";
import { withTimeout } from "../lib/timeout.ts";
import { span } from "../lib/trace.ts";
import type { Part } from "../protocol/types.ts";
import type { Spend, StepContext, StepOptions } from "../skill/context.ts";
import { addAttachments } from "./attach.ts";
import { isKind, type Line } from "./journal.ts";
import { never, timerDelay } from "./pass.ts";
import {
  type Call,
  type Replay,
  type RunningStep,
  recordable,
  runningStep,
  type TakenName,
  takeName,
  withinLimit,
} from "./replay.ts";
import { jittered, summaryOf } from "./uncaught.ts";

type Work<T> = (context: StepContext) => T | Promise<T>;
type Failure = Line<"step-failed">["entry"];

interface Done<T> {
  result: T;
  attachments?: Part[];
}

export interface Policy {
  retries: number;
  timeout?: number | undefined;
}

const FIRST_BACKOFF = 500;

export async function step<T>(
  replay: Replay,
  call: Call,
  work: Work<T>,
  options: StepOptions = {},
): Promise<T> {
  const taken = takeName(replay, call, ["step", "step-failed"]);
  if (!taken) return never();
  const policy = readPolicy(work, options);
  if (typeof policy === "string") return replay.pass.misuse(`${taken.label}: ${policy}.`);
  const isNew = replay.journal.history(taken.key).length === 0;
  if (isNew && !withinLimit(replay, "steps")) return never();
  if (isNew && replay.failedSteps.awaitAnswer) await answerUnlessEscaped(replay);
  return perform(replay, taken, work, policy);
}

/**
 * A pool of workers asks for its next step just as a failed step's error leaves `run`. That step
 * has undone nothing if it never begins, so it waits one turn to see.
 */
async function answerUnlessEscaped({ pass, failedSteps }: Replay): Promise<void> {
  await pass.busy(() => pass.turn({ at: 0, seq: 0 }));
  if (failedSteps.hasEscaped) return never();
  failedSteps.noteCall();
}

/** Returns the recorded result, or else does the work until it succeeds or runs out of tries. */
export async function perform<T>(
  replay: Replay,
  taken: TakenName,
  work: Work<T>,
  policy: Policy,
): Promise<T> {
  const { pass, job, failedSteps } = replay;
  let line = taken.found;
  let fresh: Done<T> | undefined;
  while (!isKind(line, "step")) {
    let tries = 1;
    if (isKind(line, "step-failed")) {
      const failed = failedSteps.add(line);
      const { retryAt: until, outage } = line.entry;
      if (until === undefined) {
        await pass.turn(line);
        throw failedSteps.throwFor(failed);
      }
      const { key, seq } = line;
      await pass.until(until, outage && { kind: "outage", key, seq, since: failed.since, until });
      tries += line.entry.tries;
    }
    [line, fresh] = await tryOnce(replay, taken, work, policy, tries);
  }

  failedSteps.delete(taken.key);
  const done = fresh ?? (await pass.read<Done<T>>(line));
  await pass.turn(line);
  if (fresh && job.replayAfterSteps && pass.isOpen) return pass.giveWay();
  addAttachments(replay, done.attachments ?? []);
  return done.result;
}

function readPolicy(work: unknown, { retries = 2, timeout }: StepOptions): Policy | string {
  if (typeof work !== "function") return "pass the work as a function, such as () => fetch(url)";
  if (!Number.isInteger(retries) || retries < 0) return "retries: expected a whole number";
  const milliseconds = parseDuration(timeout);
  if (timeout !== undefined && !milliseconds) return `timeout: ${DURATION_HINT}`;
  return { retries, timeout: milliseconds };
}

/** Does the work once, and records how that went. */
async function tryOnce<T>(
  replay: Replay,
  taken: TakenName,
  work: Work<T>,
  policy: Policy,
  tries: number,
): Promise<[Line<"step" | "step-failed">, Done<T>?]> {
  const { pass, host, job } = replay;
  const { key, named } = taken;
  const meter = startMeter(replay, taken);
  const running: RunningStep = {
    pass,
    key,
    attempt: undefined,
    ...named,
    attachments: [],
    writing: [],
  };
  let startedAt = 0;
  const facts = (): Omit<Failure, "kind" | "error"> => ({
    ...named,
    tries,
    milliseconds: host.now() - startedAt,
    ...meter.stop(),
  });
  // If the task ends under this step, its time and spend still belong in the record.
  const recordCutOff = (): void => {
    const error = summaryOf(pass.signal.reason);
    pass.note({ key, entry: { kind: "step-failed", ...facts(), error, retryAt: host.now() } });
  };

  const begin = async (): Promise<T> => {
    const idempotencyKey = idempotencyKeyOf(job.taskId, key);
    const start = async (signal: AbortSignal): Promise<T> => {
      const context = { signal, idempotencyKey, spend: meter.spend };
      const result = await runningStep.run(running, work, context);
      for (const written of running.writing) await written;
      return result;
    };
    const { timeout } = policy;
    startedAt = host.now();
    pass.signal.addEventListener("abort", recordCutOff);
    host.beforeStep?.(named);
    if (timeout === undefined) return start(pass.signal);
    const explain = (): string => `The step took more than ${formatDuration(timeout)}.`;
    return withTimeout(start, pass.signal, timerDelay(timeout), explain);
  };

  let result: T;
  try {
    const attributes = { task: job.taskId, step: named.name, try: tries };
    result = await pass.call(() => span("step", attributes, begin));
    running.isOver = true;
    // The first pass gets what a replay would: the result after its trip through JSON.
    if (result !== undefined) result = decode(await recordable(replay, taken, "result", result));
  } catch (error) {
    running.isOver = true;
    pass.signal.removeEventListener("abort", recordCutOff);
    const failure = { ...facts(), ...judge(error, policy, tries, host.now()) };
    return [await pass.append(key, { kind: "step-failed", ...failure })];
  }
  pass.signal.removeEventListener("abort", recordCutOff);
  const { attachments } = running;
  const done = { result, ...(attachments.length > 0 && { attachments: [...attachments] }) };
  return [await pass.append(key, { kind: "step", ...facts() }, encode(done)), done];
}

/** Whether and when a failed try is followed by another, and whether the task may wait for one. */
function judge(
  error: unknown,
  { retries }: Policy,
  tries: number,
  now: number,
): Pick<Failure, "error" | "retryAt" | "outage"> {
  const outage = outageOf(error, now);
  const after = outage?.after ?? 0;
  const backoff = Math.min(FIRST_BACKOFF * 2 ** (tries - 1), MINUTE);
  const goesOn = tries <= retries && after <= LIMITS.outagePause && !isNonRetryable(error);
  return {
    error: summaryOf(error),
    ...(goesOn && { retryAt: jittered(now, now + after, backoff) }),
    // A step with no retries may not be safe to repeat, unless its own error says so.
    ...(outage && (retries > 0 || outage.isDeclared) && { outage: { after: outage.after } }),
  };
}

/** The same for a key on every try and in every pass, and safe in a header. */
export function idempotencyKeyOf(taskId: string, key: string): string {
  return sha256(`${taskId}\n${key}`);
}

/** Collects what one try spends, and ends the task the moment that is too much. */
function startMeter(
  replay: Replay,
  { label }: TakenName,
): { spend(amounts: Spend): void; stop(): { spend?: Spend } } {
  const { pass } = replay;
  const spent = new Map<string, number>();
  let running = true;
  return {
    spend(amounts: Spend): void {
      if (!running) return;
      const entries = Object.entries(amounts ?? {});
      if (typeof amounts !== "object" || entries.some(([, n]) => !Number.isFinite(n) || n < 0)) {
        void pass.misuse(`${label}: spend takes amounts of 0 or more, such as { tokens: 120 }.`);
      } else {
        for (const [unit, amount] of entries) spent.set(unit, (spent.get(unit) ?? 0) + amount);
        charge(replay, amounts);
      }
      pass.signal.throwIfAborted();
    },
    stop(): { spend?: Spend } {
      running = false;
      return spent.size > 0 ? { spend: Object.fromEntries(spent) } : {};
    },
  };
}

export function charge({ budget, pass }: Replay, amounts: Spend): void {
  budget.charge(amounts);
  const excess = budget.overspent();
  if (excess) pass.exceed("spend", excess);
}
