/** What operators see of undelivered notifications, and do about dead ones. */
import { ApiError } from "../../protocol/errors.ts";
import { parseId } from "../../store/ids.ts";
import { lastOf, open, rows, statusFrom } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import {
  backlogRowWithId,
  findWebhook,
  tasksOwing,
  type WebhookRow,
  webhooksOf,
} from "../../store/shard/webhooks.ts";
import type { Storage } from "../../store/sql.ts";
import type { Act, DeliveryCalls, DeliveryView, Handlers } from "../api.ts";
import { by } from "../tasks/decisions.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Transaction } from "../tasks/transaction.ts";
import { eventId, stateAt } from "../tasks/views.ts";
import type { Cursors } from "./cursors.ts";
import { deliveriesOwed, eventIn, type OwedDelivery, wasDelivered } from "./owed.ts";

type Filter = Parameters<DeliveryCalls["deliveries"]>[0];

/** The tasks that one transaction replays or dismisses, so that the partner's calls get a turn between. */
const BATCH = 100;

interface Found {
  task: TaskRow;
  webhook: WebhookRow;
  delivery: OwedDelivery;
}

export function deliveryCalls(tasks: Tasks, cursors: Cursors): Handlers<DeliveryCalls> {
  const { storage } = tasks;
  const currentView = ({ task, webhook, delivery }: Found): DeliveryView =>
    viewsOf(storage, task, webhook).find(({ id }) => id === delivery.id) ?? {
      ...viewOf(storage, task, webhook, delivery),
      state: "past",
    };
  return {
    deliveries: (filter) => list(tasks, filter),

    replayDelivery(id, act) {
      const found = find(tasks, id);
      if (currentView(found).state === "dead") {
        tasks.commit((tx) => replay(tx, cursors, found.webhook, id, act));
      }
      return currentView(find(tasks, id));
    },

    dismissDelivery(id, act) {
      const found = find(tasks, id);
      const { state } = currentView(found);
      if (state === "pending")
        throw new ApiError("CONFLICT", "That notification is still being tried.");
      if (state === "past" && wasDelivered(storage, found.task, found.delivery))
        throw new ApiError(
          "CONFLICT",
          "That notification has arrived meanwhile, so it was not given up.",
        );
      if (state === "dead") tasks.commit((tx) => dismiss(tx, cursors, found.webhook, id, act));
    },

    settleDeadLetters(how, { taskId, until = Infinity, next = Number.MAX_SAFE_INTEGER }, act) {
      const batch =
        taskId === undefined
          ? tasksOwing(storage, "dead", next, BATCH)
          : [tasks.forOperator(taskId).n];
      let count = 0;
      tasks.commit((tx) => {
        for (const n of batch.filter((n) => !hasNewsAfter(storage, n, until))) {
          for (const webhook of webhooksOf(storage, n).filter(({ state }) => state === "dead")) {
            const owed = [...deliveriesOwed(storage, tx.current({ n }), webhook)];
            const newest = owed.at(-1);
            if (newest) ({ replay, dismiss })[how](tx, cursors, webhook, newest.id, act);
            count += owed.length;
          }
        }
      });
      const last = batch[BATCH - 1];
      return { count, next: last && last - 1 };
    },
  };
}

/** Whether a task has had an event other than progress, or a delivery has died, after a time. */
function hasNewsAfter(storage: Storage, task: number, time: number): boolean {
  if (lastOf(storage, task).at <= time) return false;
  return rows(storage, task, ["entry", "status"]).some((row) => {
    const entry = row.at > time ? open(storage, row, "entry") : undefined;
    if (entry?.kind === "delivery") return entry.outcome === "dead";
    return entry && entry.kind !== "progress" && row.status !== null;
  });
}

function replay(
  tx: Transaction,
  cursors: Cursors,
  webhook: WebhookRow,
  deliveryId: string,
  act: Act,
): void {
  tx.note({ n: webhook.task }, { entry: { kind: "replayed", deliveryId, ...by(act) } });
  cursors.revive(tx, webhook);
}

function dismiss(
  tx: Transaction,
  cursors: Cursors,
  webhook: WebhookRow,
  deliveryId: string,
  act: Act,
): void {
  const task = tx.current({ n: webhook.task });
  tx.note(task, { entry: { kind: "dismissed", deliveryId, ...by(act) } });
  cursors.drop(tx, task, webhook, "An operator gave it up.", deliveryId);
}

function rowOfTask(storage: Storage, id: string): number | undefined {
  return backlogRowWithId(storage, id)?.task ?? parseId(id)?.row;
}

function find(tasks: Tasks, id: string): Found {
  const { storage } = tasks;
  const task = tasks.at(rowOfTask(storage, id) ?? 0);
  const queued = backlogRowWithId(storage, id);
  const owner = queued && findWebhook(storage, queued.task, queued.webhook);
  if (task && queued && owner) return { task, webhook: owner, delivery: queued };
  for (const webhook of task ? webhooksOf(storage, task.n) : []) {
    const event = task && eventIn(id, task, webhook);
    if (!task || event === undefined) continue;
    const queuedAt = statusFrom(storage, task.n, eventId.seq(event))?.at ?? task.updatedAt;
    return { task, webhook, delivery: { id, event, kind: "change", queuedAt } };
  }
  throw new ApiError("NOT_FOUND", "This partner has no undelivered notification with that id.");
}

/** The newest task's first, and the newest of each webhook's. */
function list(tasks: Tasks, { state, taskId, before, limit }: Filter): DeliveryView[] {
  const { storage } = tasks;
  const last = before === undefined ? undefined : rowOfTask(storage, before);
  const states = state ? [state] : (["pending", "dead"] as const);
  const upTo = last ?? Number.MAX_SAFE_INTEGER;
  const owing =
    taskId === undefined
      ? new Set(states.flatMap((one) => tasksOwing(storage, one, upTo, limit + 1)))
      : [tasks.forOperator(taskId).n].filter((n) => n <= upTo);
  const found: DeliveryView[] = [];
  for (const n of [...owing].sort((a, b) => b - a)) {
    const task = tasks.at(n);
    if (!task || found.length >= limit) continue;
    const views = webhooksOf(storage, n)
      .filter((webhook) => webhook.state === (state ?? webhook.state))
      .flatMap((webhook) => viewsOf(storage, task, webhook).toReversed());
    const seen = n === last ? views.findIndex(({ id }) => id === before) + 1 || views.length : 0;
    found.push(...views.slice(seen));
  }
  return found.slice(0, limit);
}

function viewsOf(storage: Storage, task: TaskRow, webhook: WebhookRow): DeliveryView[] {
  const { tries, due, lastError } = webhook;
  const owed = [...deliveriesOwed(storage, task, webhook)];
  return owed.map((delivery, index) => ({
    ...viewOf(storage, task, webhook, delivery),
    behind: owed.length - 1 - index,
    ...(index === 0 && { tries, ...(due !== null && { nextTryAt: due }) }),
    ...(lastError !== null && (index === 0 || due === null) && { lastError }),
  }));
}

function viewOf(
  storage: Storage,
  task: TaskRow,
  webhook: WebhookRow,
  delivery: OwedDelivery,
): DeliveryView {
  const { id, event, kind, queuedAt } = delivery;
  const { origin, pathname } = new URL(webhook.url);
  const isWhole = kind === "snapshot" || webhook.protocol === "0.3";
  return {
    id,
    taskId: task.id,
    ...(task.reference !== null && { reference: task.reference }),
    url: origin + pathname,
    state: webhook.state === "dead" ? "dead" : "pending",
    event: eventId.isArtifact(event)
      ? { kind: "artifact" }
      : { kind: isWhole ? "task" : "status", state: stateAt(storage, task, event) },
    behind: 0,
    tries: 0,
    queuedAt,
  };
}
