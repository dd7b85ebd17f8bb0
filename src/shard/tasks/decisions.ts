/** What operators decide about a task. None of it can put a result past the gate. */
import { byteLength } from "../../lib/bytes.ts";
import { encode } from "../../lib/json.ts";
import { ApiError, invalidField } from "../../protocol/errors.ts";
import { isTerminal } from "../../protocol/types.ts";
import { weightOf } from "../../run/attach.ts";
import { isFilePart, MAX_CONTENT_BYTES } from "../../skill/files.ts";
import { open as openField, rows } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import type { Act, OperatorCalls } from "../api.ts";
import { cancel, fail, reject } from "./endings.ts";
import { isRepeat } from "./seen.ts";
import type { Transaction } from "./transaction.ts";
import { settle, suspend, waitsOf, wake } from "./waits.ts";

type Given<Call extends keyof OperatorCalls> = Parameters<OperatorCalls[Call]>[1];

function alreadyEnded({ state }: TaskRow): ApiError {
  return new ApiError(
    "CONFLICT",
    `The task has already ended as ${state.replace("TASK_STATE_", "")}.`,
  );
}

function conflict(task: TaskRow, text: string): ApiError {
  return isTerminal(task.state) ? alreadyEnded(task) : new ApiError("CONFLICT", text);
}

/** Only these fields of what came over RPC go in the record. */
export function by({ operator, note, seen }: Act): Act {
  return { operator, note, seen };
}

export function decide(tx: Transaction, task: TaskRow, act: Given<"decide">): TaskRow {
  const { digest, approve, operator } = act;
  if (isRepeat(tx.storage, task, { ...act, verb: approve ? "approved" : "refused" })) return task;
  const open = waitsOf(task, "approval");
  const wait = open.find((one) => one.digest === digest && one.seq === (act.seen ?? one.seq));
  if (!wait) {
    throw conflict(
      task,
      open.length > 0
        ? "What you saw is stale: something else now waits for approval. Look at the task again."
        : "Nothing in this task waits for approval.",
    );
  }
  if (Date.now() >= Math.min(wait.expiresAt ?? task.deadline, task.deadline)) {
    throw conflict(task, "The time for this approval has expired.");
  }
  if (approve && wait.approvedBy.includes(operator)) {
    throw conflict(
      task,
      `You have approved this already. It needs ${wait.approvers} different operators.`,
    );
  }

  const approvedBy: string[] = [];
  for (const voter of wait.approvedBy) {
    if (!act.revoked?.includes(voter)) approvedBy.push(voter);
    else tx.note(task, { entry: { kind: "vote-withdrawn", digest, operator: voter } });
  }
  tx.note(task, { entry: { kind: "vote", digest, approve, ...by(act) } });
  if (approve) approvedBy.push(operator);
  if (approve && approvedBy.length < wait.approvers) {
    const waits = task.waits.map((other) => (other === wait ? { ...wait, approvedBy } : other));
    return tx.update(task, { waits });
  }
  const approvals = approvedBy.length;
  const entry = { kind: "decision", digest, approved: approve, approvals, note: act.note } as const;
  return settle(tx, task, wait, { entry });
}

export function authorize(tx: Transaction, task: TaskRow, act: Given<"authorize">): TaskRow {
  const open = waitsOf(task, "authorization");
  const named = open.filter(({ name }) => name === (act.name ?? name));
  // While another request is open, success would read as having answered that one.
  const isOvertaken = open.length > 0 && named.length === 0;
  const verb = act.granted ? "authorised" : "rejected";
  if (isRepeat(tx.storage, task, { ...act, verb }) && !isOvertaken) return task;
  const [wait, another] = named.filter(({ seq }) => seq === (act.seen ?? seq));
  const names = open.map(({ name }) => encode(name)).join(", ");
  if (open.length === 0) throw conflict(task, "Nothing in this task waits to be authorised.");
  if (!wait) throw conflict(task, `That one does not wait to be authorised. These do: ${names}.`);
  if (another) throw conflict(task, `Give the name of one of these: ${names}.`);
  if (!act.granted) return reject(tx, task, "The authorisation was refused.", by(act));
  return settle(tx, task, wait, { entry: { kind: "authorized", name: wait.name, ...by(act) } });
}

export function retry(tx: Transaction, task: TaskRow, act: Act): TaskRow {
  if (isRepeat(tx.storage, task, { ...act, verb: "retried" })) return task;
  // Nothing else that an outdated task waits for can go on.
  const isOutdated = waitsOf(task, "version").length > 0;
  const [held] = isOutdated ? [] : [...waitsOf(task, "held"), ...waitsOf(task, "error")];
  if (held?.kind === "error" && !held.retryable) {
    throw conflict(
      task,
      "The skill answered this error with calls that may have undone its work, so the task " +
        "cannot go on. Fail it.",
    );
  }
  if (held) return settle(tx, task, held, { entry: { kind: "retried", ...by(act) } });
  if (!isOutdated) {
    throw conflict(task, "Only a held task, or one whose skill has changed, can be retried.");
  }
  const skillVersion = tx.agent.skills.get(task.skill)?.version;
  if (skillVersion === undefined) {
    throw conflict(task, `The skill "${task.skill}" is gone. Deploy it again, or fail the task.`);
  }
  tx.note(task, { entry: { kind: "restarted", skillVersion, ...by(act) } });
  // This takes an open question off the status.
  const rested = suspend(tx, tx.current(task), []);
  // If the old version is back, the attempt just goes on. What `task.*` recorded stays either way.
  if (skillVersion === task.skillVersion) return wake(tx, rested);
  const attempt = task.attempt + 1;
  const terms = { inputVersion: task.skillVersion, ...task.terms };
  return wake(tx, rested, { skillVersion, attempt, firstAttempt: attempt, terms });
}

export function correct(tx: Transaction, task: TaskRow, act: Given<"correct">): TaskRow {
  const { output, attachments } = act;
  const value = encode({ output, attachments });
  if (isRepeat(tx.storage, task, { ...act, verb: "corrected", value })) return task;
  const [held] = waitsOf(task, "held");
  if (!held) throw conflict(task, "Only a held task takes a corrected result.");
  if (attachments && !attachments.every(isFilePart)) {
    throw invalidField("attachments", "expected files, each with raw or url");
  }
  if (byteLength(encode(output ?? null)) + weightOf(attachments ?? []) > MAX_CONTENT_BYTES) {
    throw new ApiError("TOO_LARGE", "A result with its files may be 10 MiB at most.");
  }
  return settle(tx, task, held, { entry: { kind: "corrected", ...by(act) }, value });
}

export function failByOperator(tx: Transaction, task: TaskRow, act: Act): TaskRow {
  if (isRepeat(tx.storage, task, { ...act, verb: "failed" })) return task;
  if (isTerminal(task.state)) throw alreadyEnded(task);
  return fail(tx, task, { kind: "operator", ...by(act) });
}

export function cancelByOperator(tx: Transaction, task: TaskRow, act: Act): TaskRow {
  if (task.state === "TASK_STATE_CANCELED") return task;
  if (isRepeat(tx.storage, task, { ...act, verb: "canceled" })) return task;
  if (isTerminal(task.state)) throw alreadyEnded(task);
  return cancel(tx, task, by(act));
}

export function dismiss(tx: Transaction, task: TaskRow, act: Act): TaskRow {
  if (task.ending?.failure !== "crashed") {
    throw new ApiError("CONFLICT", "Only a task that was failed for crashing can be dismissed.");
  }
  const isDismissed = rows(tx.storage, task.n, ["entry"], { from: task.statusSeq }).some((row) => {
    const entry = openField(tx.storage, row, "entry");
    return entry?.kind === "dismissed" && entry.deliveryId === undefined;
  });
  if (!isDismissed) tx.note(task, { entry: { kind: "dismissed", ...by(act) } });
  return task;
}
