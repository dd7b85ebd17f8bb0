/** Putting a task to rest, and waking it. */
import type { JsonObject } from "../lib/json.ts";
import type { Part } from "../protocol/types.ts";
import { firstLeaseEnd } from "../store/board.ts";
import type { Question, Wait } from "../store/entries.ts";
import { type NewEntry, valueAt } from "../store/shard/record.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import type { Shard } from "./shard.ts";
import { type Changes, type Event, note, publish, update } from "./transitions.ts";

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

/** Rests a task until one of the waits is settled or its time has come. It then holds no memory. */
export function suspend(
  shard: Shard,
  task: TaskRow,
  wanted: readonly Wait[],
  wakeAt: number = task.deadline,
): TaskRow {
  // Waits that were open keep their place and their votes.
  const kept = task.waits.filter(({ seq }) => wanted.some((wait) => wait.seq === seq));
  const waits = [...kept, ...wanted.filter(({ seq }) => !kept.some((wait) => wait.seq === seq))];
  const due = Math.min(wakeAt, task.deadline, firstLeaseEnd(waits));
  const changes = { activity: "waiting", interruptions: 0, waits, due } as const;

  const shown = shownWait({ waits });
  const isShown = shown
    ? shown.seq === shownWait(task)?.seq && task.state !== "TASK_STATE_WORKING"
    : task.state === "TASK_STATE_WORKING";
  if (isShown) return update(shard, task, changes);
  return publish(
    shard,
    task,
    { entry: { kind: "status" }, ...statusFor(shard, task, shown) },
    changes,
  );
}

function statusFor(
  shard: Shard,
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
  const { text, data, schema } = questionAt(shard, task, wait);
  const parts: Part[] = data === undefined ? [{ text }] : [{ text }, { data }];
  const metadata: JsonObject = {
    questionId: questionIdOf(wait),
    ...(schema && { schema }),
    ...(wait.repeated && { repeated: true }),
  };
  return { state: "TASK_STATE_INPUT_REQUIRED", says: { parts, metadata }, isTurn: true };
}

export function questionAt({ storage }: Shard, task: TaskRow, wait: WaitOf<"question">): Question {
  const question = valueAt<Question>(storage, task.n, wait.seq);
  if (!question) throw new Error("An open question is missing from the record.");
  return question;
}

/** Records what a wait was for under its key, where the next pass finds it, and wakes the task. */
export function settle(
  shard: Shard,
  task: TaskRow,
  wait: Wait,
  outcome: Pick<NewEntry, "entry" | "message" | "value">,
  changes?: Changes,
): TaskRow {
  const entry = { ...outcome, key: wait.key };
  const waits = task.waits.filter(({ seq }) => seq !== wait.seq);
  const woken = { ...changes, ...awaken(shard, { ...task, ...changes }), waits };
  if (wait.seq === shownWait(task)?.seq && task.state !== "TASK_STATE_WORKING") {
    return publish(shard, task, { ...entry, state: "TASK_STATE_WORKING" }, woken);
  }
  note(shard, task, entry);
  return update(shard, task, woken);
}

/** Gives a task another pass. */
export function wake(shard: Shard, task: TaskRow, changes?: Changes): TaskRow {
  return update(shard, task, { ...changes, ...awaken(shard, task) });
}

function awaken({ scheduler }: Shard, task: TaskRow): Changes {
  if (task.activity === "running" && scheduler.repeat(task.n)) return {};
  scheduler.fillSoon();
  return { activity: "queued", due: task.deadline };
}
