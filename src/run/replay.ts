/** The state of one pass through the author's code, and the way in for each named call. */
import { AsyncLocalStorage } from "node:async_hooks";
import { byteLength, MiB } from "../lib/bytes.ts";
import type { ErrorSummary } from "../lib/errors.ts";
import { type Encoded, encode, type Json, type JsonObject, whyNotJson } from "../lib/json.ts";
import type { Message, Part } from "../protocol/types.ts";
import type { JournalEntry, Journaled } from "../store/entries.ts";
import type { Named } from "../store/named.ts";
import { Budget, type Counter } from "./budget.ts";
import { FailedSteps } from "./failed-steps.ts";
import type { Host } from "./host.ts";
import { authorKey, isKind, isReachable, type Journal, ownKey } from "./journal.ts";
import { never, type Pass } from "./pass.ts";
import type { Job, Port } from "./port.ts";

/** Where attached files go: to a step, to be recorded with it, or else to the candidate. */
export interface Attaching {
  key: string;
  /** Absent for a step of the whole task. */
  attempt: number | undefined;
  attachments: Part[];
  /** The streamed ones, each of which settles when it is whole. */
  writing: Promise<void>[];
  /** Set once a step's try has ended, though its work may go on. */
  isOver?: boolean;
}

export interface Replay extends Attaching {
  job: Job;
  host: Host;
  port: Port;
  pass: Pass;
  journal: Journal;
  budget: Budget;
  failedSteps: FailedSteps;
  /** Rejects with an error that counts as thrown by `run`. */
  raised: PromiseWithResolvers<never>;
  derivedInput?: Json | undefined;
  /** The keys that this pass has called for. */
  taken: Set<string>;
  /** The recorded keys that it has yet to come by. While there are any, it repeats old work. */
  unreached: Set<string>;
  /** An outage that came from no step, if the task has not got on since. */
  ownOutage: ErrorSummary | undefined;
  messages: Message[];
  answers: JsonObject;
}

export function beginReplay(job: Job, host: Host, port: Port, pass: Pass): Replay {
  const { journal } = pass;
  // What came before the derived input is `fromText`'s, which does not run again.
  const runBegins = journal.get(ownKey(undefined, "input"))?.seq ?? 0;
  const taken = new Set(journal.entries.filter(({ seq }) => seq < runBegins).map(keyOf));
  const isAhead = (key: string): boolean => isReachable(key, job.attempt) && !taken.has(key);
  return {
    job,
    host,
    port,
    pass,
    journal,
    budget: new Budget(job.skill.limits, journal.entries, job.attempt),
    failedSteps: new FailedSteps(),
    raised: Promise.withResolvers(),
    taken,
    unreached: new Set(journal.entries.map(keyOf).filter(isAhead)),
    ownOutage: ownOutageIn(journal, job.attempt),
    messages: [job.message],
    answers: {},
    key: ownKey(job.attempt, "draft"),
    attempt: job.attempt,
    attachments: [],
    writing: [],
  };
}

function ownOutageIn(journal: Journal, attempt: number): ErrorSummary | undefined {
  const last = journal.get(ownKey(undefined, "outage"));
  if (!isKind(last, "outage") || !last.entry.isOwn || last.entry.attempt !== attempt) return;
  const gotOn = journal.entries.some(({ seq, entry }) => seq > last.seq && entry.kind === "step");
  return gotOn ? undefined : last.entry.error;
}

/**
 * After an outage that came from no step, `run` may go on only by way of all that it did before. A
 * call that it now leaves out was made in answer to the error, and may have undone something.
 */
export function retraces({ ownOutage, unreached, failedSteps, pass }: Replay): boolean {
  if (!ownOutage || unreached.size === 0) return true;
  failedSteps.wasUndone = true;
  const text = "`run` made a recorded call in answer to an outage, and so cannot go on after it";
  void pass.fail(new Error(`${text}. ${ownOutage.name}: ${ownOutage.message}`));
  return false;
}

function keyOf({ key }: Journaled): string {
  return key;
}

export interface RunningStep extends Attaching {
  pass: Pass;
  name: string;
}

export const runningStep = new AsyncLocalStorage<RunningStep>();

/** The step whose work is calling, if any. One task's step may have set another's pass going. */
export function enclosingStep({ pass }: Replay): RunningStep | undefined {
  const step = runningStep.getStore();
  return step?.pass === pass ? step : undefined;
}

/** A call such as `task.step("name")`: its scope is the attempt, or without one the task. */
export interface Call extends Named {
  method: string;
}

export interface TakenName {
  key: string;
  named: Named;
  /** How the author wrote it, for errors. */
  label: string;
  /** The last entry under the key. */
  found: Journaled | undefined;
}

const MAX_NAME_LENGTH = 256;

/**
 * Takes a call's name for this pass. `kinds` are the entries that this method leaves.
 * It gives nothing if the pass can go no further, and the caller then suspends for good.
 */
export function takeName(
  replay: Replay,
  { method, name, attempt }: Call,
  kinds: readonly JournalEntry["kind"][],
): TakenName | undefined {
  const { pass, journal, taken, unreached } = replay;
  const label = `${attempt === undefined ? "task" : "attempt"}.${method}(${JSON.stringify(name)})`;
  const key = authorKey(attempt, name);
  const found = journal.get(key);
  const outer = enclosingStep(replay);
  const refuse = (text: string): undefined => void pass.misuse(`${label} ${text}`);

  if (outer) {
    return refuse(
      `was called inside the step "${outer.name}". Steps do not nest or wait: ` +
        "end that step first, and make this call from `run`.",
    );
  }
  if (!pass.isOpen) return undefined;
  if (typeof name !== "string" || name === "" || name.length > MAX_NAME_LENGTH) {
    return refuse(`needs a name of 1 to ${MAX_NAME_LENGTH} characters as its first argument.`);
  }
  if (!name.isWellFormed()) return refuse("has half a character in its name. Cut it elsewhere.");
  if (taken.has(key)) {
    return refuse(
      "uses a name twice. Names key the journal, so give each call its own; " +
        "in a loop, add the turn or the item's id.",
    );
  }
  if (found && !kinds.includes(found.entry.kind)) {
    return refuse(`has a name that this task recorded as "${found.entry.kind}". Choose another.`);
  }

  const isNew = journal.history(key).length === 0;
  if (isNew && !retraces(replay)) return undefined;
  taken.add(key);
  replay.budget.reach(key);
  // A new step counts as an answer only if it begins.
  if (!(isNew && method === "step")) replay.failedSteps.noteCall();
  if (isNew) unreached.clear();
  else unreached.delete(key);
  return { key, label, found, named: { name, ...(attempt !== undefined && { attempt }) } };
}

/** Counts a new call against its limit. Past the limit it ends the pass, and says so. */
export function withinLimit({ budget, pass, job }: Replay, counter: Counter): boolean {
  if (budget.take(counter)) return true;
  pass.exceed(counter, `more than ${job.skill.limits[counter]} ${counter}`);
  return false;
}

/** A skill that replies with a message has no task for its caller to come back to. */
export function mayWait({ job, pass }: Replay, { label }: TakenName): boolean {
  if (job.skill.reply === "task") return true;
  void pass.misuse(`${label} waits, which a skill with reply: "message" cannot. Remove either.`);
  return false;
}

/** Something that is read when it is first wanted, and is the same in every pass from then on. */
export async function recordOnce<T>(
  { pass, journal }: Replay,
  key: string,
  entry: JournalEntry,
  read: () => Promise<T>,
): Promise<T> {
  const line = journal.get(key) ?? (await pass.append(key, entry, encode(await read())));
  const value = await pass.read<T>(line);
  await pass.turn(line);
  return value;
}

export const MAX_VALUE_BYTES = MiB;

/** A value that the author wants recorded, as JSON. If it cannot be, that ends the pass. */
export async function recordable<T>(
  { pass }: Replay,
  { label }: TakenName,
  root: string,
  value: T,
): Promise<Encoded<T>> {
  const why = whyNotJson(value, root);
  if (why) {
    return pass.misuse(
      `${label} cannot be recorded: ${why}. Use plain JSON, such as a date's toISOString().`,
    );
  }
  const text = encode(value);
  if (byteLength(text) > MAX_VALUE_BYTES) {
    return pass.misuse(
      `${label} cannot be recorded: its ${root} is over 1 MiB. Keep large content elsewhere and ` +
        "record its key, or hand a file to attempt.attach.",
    );
  }
  return pass.isOver ? never() : text;
}
