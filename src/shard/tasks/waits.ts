/** Putting a task to rest, and waking it. */
import type { JsonObject } from "../../lib/json.ts";
import type { Part } from "../../protocol/types.ts";
import type { AgentDefinition } from "../../skill/types.ts";
import { firstLeaseEnd } from "../../store/board.ts";
import type { Question, Wait } from "../../store/entries.ts";
import { type NewEntry, valueAt } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import type { Changes, Event, Transaction } from "./transaction.ts";

export type WaitOf<K extends Wait["kind"]> = Extract<Wait, { kind: K }>;

export function waitsOf<K extends Wait["kind"]>(
  task: Pick<TaskRow, "waits">,
  kind: K,
): WaitOf<K>[] {
  return task.waits.filter((wait): wait is WaitOf<K> => wait.kind === kind);
}

/** What the partner is shown: one thing at a time, and a question before an authorisation. */
export function shownWait(
  task: Pick<TaskRow, "waits">,
): WaitOf<"question" | "authorization"> | undefined {
  return waitsOf(task, "question")[0] ?? waitsOf(task, "authorization")[0];
}

export function questionIdOf({ seq }: Wait): string {
  return `q${seq}`;
}

/** Rests a task until one of the waits is settled or its time has come. */
export function suspend(
  tx: Transaction,
  task: TaskRow,
  wanted: readonly Wait[],
  wakeAt: number = task.deadline,
  more?: Changes,
): TaskRow {
  // Waits that were open keep their place and their votes.
  const was = new Set(task.waits.map(({ seq }) => seq));
  const is = new Set(wanted.map(({ seq }) => seq));
  const waits = [
    ...task.waits.filter(({ seq }) => is.has(seq)),
    ...wanted.filter(({ seq }) => !was.has(seq)),
  ];
  const due = Math.min(wakeAt, task.deadline, firstLeaseEnd(waits));
  const changes = { ...more, activity: "waiting", interruptions: 0, waits, due } as const;

  const shown = shownWait({ waits });
  const isShown = shown
    ? shown.seq === shownWait(task)?.seq && task.state !== "TASK_STATE_WORKING"
    : task.state === "TASK_STATE_WORKING";
  if (isShown) return tx.update(task, changes);
  return tx.publish(task, { entry: { kind: "status" }, ...statusFor(tx, task, shown) }, changes);
}

function statusFor(
  tx: Transaction,
  task: TaskRow,
  wait: ReturnType<typeof shownWait>,
): Omit<Event, "entry"> {
  if (!wait) return { state: "TASK_STATE_WORKING" };
  if (wait.kind === "authorization") {
    return {
      state: "TASK_STATE_AUTH_REQUIRED",
      says: { parts: [{ text: wait.text }] },
      isTurn: true,
    };
  }
  const { text, data, schema } = questionAt(tx, task, wait);
  const parts: Part[] = data === undefined ? [{ text }] : [{ text }, { data }];
  const metadata: JsonObject = {
    questionId: questionIdOf(wait),
    ...(schema && { schema }),
    ...(wait.itemTaskId !== undefined && { item: wait.item ?? 0, itemTaskId: wait.itemTaskId }),
    ...(wait.repeated && { repeated: true }),
    ...(wait.expiresAt !== undefined && { expiresAt: new Date(wait.expiresAt).toISOString() }),
  };
  return { state: "TASK_STATE_INPUT_REQUIRED", says: { parts, metadata }, isTurn: true };
}

export function questionAt(
  { storage }: Transaction,
  task: TaskRow,
  wait: WaitOf<"question">,
): Question {
  const question = valueAt<Question>(storage, task.n, wait.seq);
  if (!question) throw new Error("An open question is missing from the record.");
  return question;
}

/** Records what a wait was for under its key, where the pass finds it, and wakes the task. */
export function settle(
  tx: Transaction,
  task: TaskRow,
  wait: Wait,
  outcome: Pick<NewEntry, "entry" | "message" | "value">,
  changes?: Changes,
): TaskRow {
  const entry = { ...outcome, key: wait.key };
  const waits = task.waits.filter(({ seq }) => seq !== wait.seq);
  const woken = awaken({ ...task, ...changes, waits }, { ...changes, waits });
  if (wait.seq === shownWait(task)?.seq && task.state !== "TASK_STATE_WORKING") {
    return tx.publish(task, { ...entry, state: "TASK_STATE_WORKING" }, woken);
  }
  tx.note(task, entry, woken);
  return tx.current(task);
}

/** Puts a task in line to run, unless it is running: its pass follows the record in any case. */
export function wake(tx: Transaction, task: TaskRow, changes?: Changes): TaskRow {
  return tx.update(task, awaken({ ...task, ...changes }, changes));
}

function awaken(task: TaskRow, changes: Changes | undefined): Changes {
  if (task.activity === "running") return { ...changes };
  const waits = task.waits.filter(({ kind }) => kind !== "outage");
  return { ...changes, activity: "queued", due: task.deadline, waits };
}

/** A journal means nothing to another version's code, so an operator decides what happens. */
export function holdOutdated(tx: Transaction, task: TaskRow, detail: string): TaskRow {
  const held = waitsOf(task, "version").find((wait) => wait.detail === detail);
  if (held) return suspend(tx, task, [held]);
  const { seq, at: since } = tx.note(task, { entry: { kind: "outdated", detail } });
  return suspend(tx, task, [{ kind: "version", key: "version", seq, since, detail }]);
}

/** Why today's code cannot run a task, if it cannot. */
export function whyOutdated(
  { skills }: AgentDefinition,
  task: Pick<TaskRow, "skill" | "skillVersion">,
): string | undefined {
  const version = skills.get(task.skill)?.version;
  if (version === task.skillVersion) return undefined;
  return version === undefined
    ? "The task's skill is no longer deployed."
    : `The task began on version ${task.skillVersion} of its skill, which is now at ${version}.`;
}

/** An open question stays the task's status. */
export function tellProgress(tx: Transaction, task: TaskRow, text: string): void {
  const { state } = tx.current(task);
  if (state !== "TASK_STATE_WORKING") return;
  tx.publish(task, { entry: { kind: "progress" }, state, says: { parts: [{ text }] } });
}
