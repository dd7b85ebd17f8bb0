/**
 * Running a batch's items. The batch's pass only asks for a stage and waits for its end. All between
 * is done here, in the commits that end items, so a batch holds no memory and a crash loses nothing.
 */

import { MINUTE } from "../../lib/duration.ts";
import { clip } from "../../lib/errors.ts";
import { decode, type Encoded } from "../../lib/json.ts";
import { logFault } from "../../lib/log.ts";
import { ApiError } from "../../protocol/errors.ts";
import { textOf } from "../../protocol/parts.ts";
import { isTerminal } from "../../protocol/types.ts";
import {
  type ItemFailure,
  itemParts,
  MAX_FAILURE_LENGTH,
  MAX_ITEMS,
  SKIPPED,
} from "../../skill/batch-plan.ts";
import {
  type BatchRow,
  batchAt,
  deleteBatch,
  type ItemRequest,
  type ItemState,
  itemsOf,
  moveItem,
  requestAt,
  saveReported,
  saveStage,
} from "../../store/batch.ts";
import { type Line, open, rowAt } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import type { BatchCalls, Handlers } from "../api.ts";
import { createTask } from "../tasks/create.ts";
import { cancel } from "../tasks/endings.ts";
import { erase, remove } from "../tasks/retention.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Change, Commit, Observer, Projection, Transaction } from "../tasks/transaction.ts";
import { settle, tellProgress, waitsOf } from "../tasks/waits.ts";
import { passAnswerOn, showQuestion } from "./questions.ts";

/** The waits that only a person at the agent ends. */
const FOR_OPERATORS: readonly string[] = ["approval", "authorization", "held", "error", "version"];
/** A batch reports its progress about this often in all. */
const MAX_REPORTS = 100;

export function batchCalls(tasks: Tasks): Handlers<BatchCalls> {
  return { items: (taskId, filter) => itemsOf(tasks.storage, tasks.forOperator(taskId).n, filter) };
}

export class Batches implements Projection, Observer {
  readonly #tasks: Tasks;
  readonly #guard: () => void;

  /** `guard` throws an `ApiError` once the partner may begin no more work, as when it has spent its limit. */
  constructor(tasks: Tasks, guard: () => void) {
    this.#tasks = tasks;
    this.#guard = guard;
  }

  write(tx: Transaction, { before, after, appended: [line] }: Change): void {
    if (!before) return;
    const position = before.terms.item;
    if (after.parent !== null && position !== undefined) {
      const [from, state] = [stateOf(before), stateOf(after)];
      if (from === state || before.activity === "ended") return;
      const failure = state === "failed" ? { failure: failureOf(after, line) } : {};
      moveItem(tx.storage, after.parent, from, { position, state, taskId: after.id, ...failure });
    } else if (before.terms.isBatch && line) {
      this.#onBatchEntry(tx, after, line);
    }
  }

  remove(tx: Transaction, task: TaskRow, cause: "erased" | "expired"): void {
    if (!task.terms.isBatch || cause === "erased") return;
    for (const item of this.#itemTasks(task)) remove(tx, item);
    deleteBatch(tx.storage, task.n);
  }

  /** A batch advances in this same turn of the event loop, so both commits reach the disk together. */
  committed({ changes }: Commit): void {
    const batches = new Set<number>();
    for (const { before, after } of changes) {
      if (!before || before === after) continue;
      const isNews = after.state !== before.state || after.waits !== before.waits;
      if (after.parent !== null && isNews) batches.add(after.parent);
      if (after.terms.isBatch && after.activity !== before.activity) batches.add(after.n);
    }
    for (const n of batches) queueMicrotask(() => this.#advanceIfWaiting(n));
  }

  #advanceIfWaiting(n: number): void {
    const task = this.#tasks.at(n);
    if (task?.activity !== "waiting" || waitsOf(task, "items").length === 0) return;
    try {
      this.#tasks.commit((tx) => this.#advance(tx, task));
    } catch (error) {
      logFault("advancing a batch", error);
    }
  }

  #onBatchEntry(tx: Transaction, task: TaskRow, line: Line): void {
    const { entry, value } = line;
    if (entry.kind === "items") {
      const { kind: _, ...stage } = entry;
      // The value beside an "items" entry is its requests.
      saveStage(tx.storage, task.n, stage, value ? decode(value as Encoded<ItemRequest[]>) : []);
    } else if (entry.kind === "answer") {
      passAnswerOn(tx, this.#tasks, line);
    } else if (entry.kind === "erased") {
      for (const item of this.#itemTasks(task)) erase(tx, item, entry);
      deleteBatch(tx.storage, task.n);
    } else if (line.status && isTerminal(task.state)) {
      this.#stop(tx, task, SKIPPED.ended);
    }
  }

  /** Begins or skips items while there is room, reports progress, and ends the stage once it is done. */
  #advance(tx: Transaction, task: TaskRow): void {
    const { storage } = tx;
    // The items end a little early, so that the batch has the time to release what passed.
    const closesAt =
      task.deadline - Math.min(MINUTE, Math.ceil((task.deadline - task.createdAt) / 4));
    let batch = batchAt(storage, task.n);
    for (; batch; batch = batchAt(storage, task.n)) {
      const { plan, next, active, failed, completed } = batch;
      const { upTo, total, parallel, maxFailures = total } = plan;
      if (completed + failed === total) break;
      if (failed > maxFailures) this.#stop(tx, task, SKIPPED.tooMany(maxFailures));
      else if (next >= upTo || active >= parallel) break;
      else {
        const isLate = Date.now() >= closesAt;
        const why = plan.skips ? SKIPPED.declined : isLate ? SKIPPED.late : this.#whyNoMore();
        if (why) {
          skipRest(tx, batch, why);
          // Skipped items are no reason to cancel those that are under way.
          saveStage(storage, task.n, { ...plan, maxFailures: undefined }, []);
        } else {
          begin(tx, task, batch, closesAt);
        }
      }
    }
    const [wait] = waitsOf(task, "items");
    if (!batch || !wait) return;

    const { completed, failed, next, told, plan } = batch;
    const done = completed + failed;
    const current = showQuestion(tx, this.#tasks, task);
    const isWorthReporting = told < 0 || done - told >= Math.max(1, plan.total / MAX_REPORTS);
    if (isWorthReporting && current.state === "TASK_STATE_WORKING") {
      tellProgress(tx, task, `${done} of ${plan.total} items done.`);
      saveReported(storage, task.n, done);
    }
    if (done < Math.max(next, plan.upTo)) return;
    const entry = { kind: "items-ended", completed, failed, left: plan.total - done } as const;
    settle(tx, tx.current(task), wait, { entry });
  }

  #whyNoMore(): string | undefined {
    try {
      this.#guard();
      return undefined;
    } catch (error) {
      if (error instanceof ApiError) return error.message;
      throw error;
    }
  }

  #stop(tx: Transaction, task: TaskRow, why: string): void {
    const batch = batchAt(tx.storage, task.n);
    if (!batch || batch.completed + batch.failed === batch.plan.total) return;
    for (const item of this.#itemTasks(task)) if (!isTerminal(item.state)) cancel(tx, item);
    skipRest(tx, batch, why);
  }

  *#itemTasks({ n }: TaskRow): Generator<TaskRow> {
    for (const { taskId } of itemsOf(this.#tasks.storage, n, { from: 0, limit: MAX_ITEMS })) {
      const item = taskId && this.#tasks.withId(taskId);
      if (item) yield item;
    }
  }
}

function stateOf({ state, waits }: TaskRow): ItemState {
  if (isTerminal(state)) return state === "TASK_STATE_COMPLETED" ? "completed" : "failed";
  if (state === "TASK_STATE_INPUT_REQUIRED") return "asking";
  return waits.some(({ kind }) => FOR_OPERATORS.includes(kind)) ? "waiting" : "active";
}

/** From the status that ended it, which is all that its partner may know. */
function failureOf({ state, ending }: TaskRow, line: Line | undefined): ItemFailure {
  const kind = ending?.failure ?? (state === "TASK_STATE_REJECTED" ? "rejected" : "canceled");
  const said = textOf(line?.status?.message?.parts ?? []);
  return { kind, message: clip(said || "The item was canceled.", MAX_FAILURE_LENGTH) };
}

function skipRest({ storage }: Transaction, { task, next, plan }: BatchRow, message: string): void {
  for (let position = next; position < plan.total; position++) {
    const failure = { kind: "skipped", message };
    moveItem(storage, task, "pending", { position, state: "failed", failure });
  }
}

/** Makes the next item's task, or fails the item if it is malformed. */
function begin(
  tx: Transaction,
  task: TaskRow,
  { next: position, plan }: BatchRow,
  closesAt: number,
): void {
  const { storage } = tx;
  const request = requestAt(storage, task.n, position);
  const received = open(storage, rowAt(storage, task.n, 1, ["entry"]), "entry");
  if (received?.kind !== "received") throw new Error("The batch's first entry is missing.");
  if (request.invalid !== undefined) {
    const failure = { kind: "invalid", message: request.invalid };
    moveItem(storage, task.n, "pending", { position, state: "failed", failure });
    return;
  }

  const { digest, inputVersion, fromText, reference, bytes } = request;
  const { origin, acceptEach: accept, traceparent, hops } = task.terms;
  const { via, credentialId, protocol, through } = received;
  const messageKey = `${received.messageKey}/${position}`;
  const skill = tx.agent.skills.get(plan.skill);
  const { id: taskId } = createTask(tx, {
    // If a deploy has removed the skill, the item is held for an operator like any such task.
    skill: skill ?? { id: plan.skill, version: inputVersion },
    message: {
      messageId: `${task.id}-item-${position}`,
      contextId: task.contextId,
      role: "ROLE_USER",
      parts: itemParts(request),
    },
    sender: { messageKey, digest, via, credentialId, protocol, through, traceparent },
    terms: {
      ...{ origin, accept, traceparent, hops, inputVersion, fromText, bytes },
      inputDigest: digest,
      item: position,
      batchId: task.id,
    },
    deadline: Math.min(Date.now() + (skill?.limits.deadline ?? Infinity), closesAt),
    reference,
    parent: task.n,
  });
  moveItem(storage, task.n, "pending", { position, state: "active", taskId });
}
