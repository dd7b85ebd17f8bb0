import { sha256 } from "../lib/digest.ts";
import { DURATION_HINT, formatDuration, MINUTE, parseDuration } from "../lib/duration.ts";
import { type ErrorSummary, summarizeError } from "../lib/errors.ts";
import { decode, encode } from "../lib/json.ts";
import { withTimeout } from "../lib/timeout.ts";
import type { Part } from "../protocol/types.ts";
import type { Spend, StepContext, StepOptions } from "../skill/context.ts";
import type { JournalEntry } from "../store/entries.ts";
import { addAttachments } from "./attach.ts";
import { isKind } from "./journal.ts";
import { never, timerDelay } from "./pass.ts";
import {
  type Call,
  type Claim,
  claim,
  type Replay,
  recordable,
  runningStep,
  withinLimit,
} from "./replay.ts";

type Work<T> = (context: StepContext) => T | Promise<T>;
type Failed = Extract<JournalEntry, { kind: "step-failed" }>;

interface Done<T> {
  result: T;
  attachments?: Part[];
}

interface Policy {
  retries: number;
  timeout: number | undefined;
}

const FIRST_BACKOFF = 500;

/** Returns the recorded result, or else does the work until it succeeds or runs out of tries. */
export async function step<T>(
  replay: Replay,
  call: Call,
  work: Work<T>,
  options: StepOptions = {},
): Promise<T> {
  const { pass, journal, job } = replay;
  const claimed = claim(replay, call, ["step", "step-failed"]);
  if (!claimed) return never();
  const { found, label } = claimed;
  const policy = readPolicy(work, options);
  if (typeof policy === "string") return pass.misuse(`${label}: ${policy}.`);

  if (isKind(found, "step")) {
    const done = await journal.read<Done<T>>(found);
    await journal.turn(found);
    addAttachments(replay, done.attachments ?? []);
    return done.result;
  }
  if (!found && !withinLimit(replay, "steps")) return never();

  let failed = isKind(found, "step-failed") ? found.entry : undefined;
  if (found && failed?.retryAt === undefined) await journal.turn(found);
  for (;;) {
    if (failed) {
      if (failed.retryAt === undefined) throw revive(failed.error);
      await pass.until(failed.retryAt);
    }
    const tries = (failed?.tries ?? 0) + 1;
    const outcome = await pass.busy(() => tryOnce(replay, claimed, work, policy, tries));
    if ("kind" in outcome) {
      failed = outcome;
      continue;
    }
    if (job.replayAfterSteps && pass.isOpen) return pass.giveWay();
    addAttachments(replay, outcome.attachments ?? []);
    return outcome.result;
  }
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
  claimed: Claim,
  work: Work<T>,
  { retries, timeout }: Policy,
  tries: number,
): Promise<Done<T> | Failed> {
  const { pass, journal, host, job } = replay;
  const { key, named } = claimed;
  const idempotencyKey = await idempotencyKeyOf(job.taskId, key);
  if (pass.isOver) return never();

  const startedAt = host.now();
  const meter = startMeter(replay, claimed);
  const facts = (): Omit<Failed, "kind" | "error"> => ({
    ...named,
    tries,
    milliseconds: host.now() - startedAt,
    ...meter.stop(),
  });
  const failure = (error: unknown, retryAt: number | undefined): Failed => ({
    kind: "step-failed",
    ...facts(),
    error: summarizeError(error),
    ...(retryAt !== undefined && { retryAt }),
  });
  // If the task ends under this step, its time and spend still belong in the record.
  const recordCutOff = (): void => {
    host.append(key, failure(pass.signal.reason, host.now())).catch(() => {});
  };

  const attachments: Part[] = [];
  const begin = (signal: AbortSignal): T | Promise<T> =>
    runningStep.run({ pass, name: named.name, attachments }, work, {
      signal,
      idempotencyKey,
      spend: meter.spend,
    });
  let result: T;
  pass.signal.addEventListener("abort", recordCutOff);
  try {
    result = await (timeout === undefined
      ? begin(pass.signal)
      : withTimeout(
          begin,
          pass.signal,
          timerDelay(timeout),
          () => `The step took more than ${formatDuration(timeout)}.`,
        ));
    // The first pass gets what a replay would: the result after its trip through JSON.
    if (result !== undefined) result = decode(await recordable(replay, claimed, "result", result));
  } catch (error) {
    const retryAt = tries <= retries ? host.now() + backoff(tries) : undefined;
    pass.signal.removeEventListener("abort", recordCutOff);
    const failed = await journal.append(key, failure(error, retryAt));
    await journal.turn(failed);
    return failed.entry;
  }
  pass.signal.removeEventListener("abort", recordCutOff);
  const done = { result, ...(attachments.length > 0 && { attachments: [...attachments] }) };
  await journal.turn(await journal.append(key, { kind: "step", ...facts() }, encode(done)));
  return done;
}

/** The same for a key on every try and in every pass, and safe in a header. */
export function idempotencyKeyOf(taskId: string, key: string): Promise<string> {
  return sha256(`${taskId}\n${key}`);
}

/** Collects what one try spends, and ends the task the moment that is too much. */
function startMeter(
  { budget, pass }: Replay,
  { label }: Claim,
): { spend(amounts: Spend): void; stop(): { spend?: Spend } } {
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
        budget.charge(amounts);
        const excess = budget.overspent();
        if (excess) pass.exceed("spend", excess);
      }
      pass.signal.throwIfAborted();
    },
    stop(): { spend?: Spend } {
      running = false;
      return spent.size > 0 ? { spend: Object.fromEntries(spent) } : {};
    },
  };
}

function backoff(tries: number): number {
  const delay = Math.min(FIRST_BACKOFF * 2 ** (tries - 1), MINUTE);
  return Math.round(delay * (0.75 + Math.random() / 2));
}

/** What `run` catches: the same in every pass, so it keeps only what the record does. */
function revive({ name, message, stack }: ErrorSummary): Error {
  return Object.assign(new Error(message), { name }, stack && { stack });
}
