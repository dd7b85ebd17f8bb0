/** Running one of the author's checks: its tries, its time, its spend and its recorded verdict. */
import { formatDuration, SECOND } from "../lib/duration.ts";
import { type ErrorSummary, summarizeError } from "../lib/errors.ts";
import { isObject } from "../lib/json.ts";
import { isNonRetryable, outageOf } from "../lib/outage.ts";
import { withTimeout } from "../lib/timeout.ts";
import { span } from "../lib/trace.ts";
import { answerOf, optionsOf, outcomeOf } from "../skill/check.ts";
import type { Spend } from "../skill/context.ts";
import type { AnyCheck, CheckContext } from "../skill/types.ts";
import type { CheckEntry, Finding } from "../store/verdicts.ts";
import { beginReading, type ContextMaker, type Reading } from "./reading.ts";

/** Counted afresh from each chunk of a file that the check downloads. */
const TIMEOUT = 30 * SECOND;
const PAUSES = [100, 400];

/** The task's journal, as far as checks need it. */
export interface Ledger {
  /** The latest entry under a key. */
  find(key: string): CheckEntry | undefined;
  /** Also called as the task ends under a check, and then it need not settle. */
  append(key: string, entry: CheckEntry): Promise<unknown>;
  /** Ends the task if that is over a limit. */
  charge(amounts: Spend): void;
}

/** A check gave no verdict, and may give one later. */
export interface NoVerdict {
  check: string;
  error: ErrorSummary;
  /** How long the outage asks to be left alone, in milliseconds. */
  after?: number | undefined;
}

/** One candidate before the checks. */
export interface Trial {
  attempt: number;
  digest: string;
  /** The same whenever a check would be shown the same. */
  identity(): string;
  /** Whether people have decided on the candidate, so that a throw must not cost it. */
  isKept: boolean;
  /** Without one, nothing is recorded. */
  ledger: Ledger | undefined;
  signal: AbortSignal;
  context: ContextMaker;
}

type Called = { answer: unknown; unread: Finding["unread"] } | { error: unknown };

/** The finding of one of the gate's own checks. */
export function finding(check: string, answer: true | string): Finding {
  return { check, ...outcomeOf({}, answer) };
}

/** Runs a check on a candidate, unless its verdict is on record. */
export function tryCheck(
  name: string,
  check: AnyCheck,
  trial: Trial,
): Promise<Finding | NoVerdict> {
  return span("check", { check: name }, async (annotate) => {
    const result = await reachVerdict(name, check, trial);
    annotate({ verdict: kindOf(result) });
    return result;
  });
}

function kindOf(result: Finding | NoVerdict): string {
  if ("error" in result) return "none";
  return result.passed ? "passed" : result.threw ? "threw" : (result.effect ?? "refused");
}

async function reachVerdict(
  name: string,
  check: AnyCheck,
  trial: Trial,
): Promise<Finding | NoVerdict> {
  const { ledger, attempt, digest, signal } = trial;
  const { once, onFailure } = optionsOf(check);
  const key = once ? `#check/${trial.identity()}/${name}` : `#check/${attempt}/${name}`;
  const recorded = once ? ledger?.find(key) : undefined;
  if (recorded?.answer !== undefined) {
    return findingOf(name, check, { answer: recorded.answer, unread: recorded.unread });
  }

  const startedAt = Date.now();
  const spent = new Map<string, number>();
  let isRecorded = false;
  const record = async (facts: Partial<CheckEntry>): Promise<void> => {
    if (isRecorded) return;
    isRecorded = true;
    signal.removeEventListener("abort", recordCutOff);
    if (spent.size > 0) facts.spend = Object.fromEntries(spent);
    if (Object.keys(facts).length === 0) return;
    const milliseconds = Date.now() - startedAt;
    await ledger?.append(key, { kind: "check", name, attempt, digest, milliseconds, ...facts });
  };
  // If the task ends under this check, what it spent still belongs in the record.
  const recordCutOff = (): void => void record({}).catch(() => {});
  const spend = (amounts: Spend): void => {
    if (isRecorded) return;
    for (const [unit, amount] of amountsIn(amounts)) {
      spent.set(unit, (spent.get(unit) ?? 0) + amount);
    }
    signal.addEventListener("abort", recordCutOff);
    ledger?.charge(amounts);
    signal.throwIfAborted();
  };

  const context: ContextMaker = (watch) => ({ ...trial.context(watch), spend });
  const called = await call(check, context, signal);
  if ("answer" in called) {
    const { unread } = called;
    await record(once ? { answer: answerOf(called.answer), ...(unread && { unread }) } : {});
    return findingOf(name, check, called);
  }
  const outage = outageOf(called.error);
  if (outage || once || (trial.isKept && onFailure !== "warn")) {
    const error = summarizeError(called.error);
    await record({ error });
    return { check: name, error, after: outage?.after };
  }
  await record({});
  return findingOf(name, check, called);
}

/**
 * Runs a check where nobody reviews and nothing is recorded, as on a peer's result: a doubt is a
 * refusal, and an outage is thrown on.
 */
export async function runCheck(
  name: string,
  check: AnyCheck,
  context: CheckContext,
): Promise<Finding> {
  const called = await call(check, () => ({ spend: amountsIn, ...context }), context.signal);
  if ("error" in called && outageOf(called.error)) throw called.error;
  const { effect, unread: _, ...found } = findingOf(name, check, called);
  return effect === "warn" ? { ...found, effect } : found;
}

function findingOf(name: string, check: AnyCheck, called: Called): Finding {
  if ("error" in called) {
    const detail = `The check could not run: ${summarizeError(called.error).message}`;
    return { check: name, ...outcomeOf(check, detail), threw: true };
  }
  const { answer, unread } = called;
  return { check: name, ...outcomeOf(check, answer), ...(unread && { unread }) };
}

/** A throw is tried again, unless that would only add to an outage or to a bill. */
async function call(check: AnyCheck, context: ContextMaker, outer: AbortSignal): Promise<Called> {
  for (let tries = 0; ; tries++) {
    let reading: Reading | undefined;
    try {
      const answer = await withTimeout(
        (signal, restart) => {
          reading = beginReading(context, signal, restart);
          return check(reading.context);
        },
        outer,
        TIMEOUT,
        () => `No verdict after ${formatDuration(TIMEOUT)}.`,
      );
      return { answer, unread: reading?.unread() };
    } catch (error) {
      const pause = PAUSES[tries];
      const isFinal = isNonRetryable(error) || optionsOf(check).once || outageOf(error);
      if (!pause || isFinal || outer.aborted) return { error };
      await new Promise((resolve) => setTimeout(resolve, pause));
    }
  }
}

function amountsIn(amounts: Spend): [unit: string, amount: number][] {
  const entries = isObject(amounts) ? Object.entries(amounts) : undefined;
  if (entries?.every(([, amount]) => Number.isFinite(amount) && amount >= 0)) return entries;
  throw new TypeError("spend takes amounts of 0 or more, such as { tokens: 120 }.");
}
