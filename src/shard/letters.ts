/** What operators see of the outbox, and do about dead letters. */
import { ApiError } from "../protocol/errors.ts";
import { parseId } from "../store/ids.ts";
import { type DeliveryRow, deliveryWithId, newestDeliveries } from "../store/shard/deliveries.ts";
import { findWebhook } from "../store/shard/webhooks.ts";
import { operatorsTask, partnersTask } from "./access.ts";
import type { Act, DeliveryView, OperatorCalls } from "./api.ts";
import { drop, revive } from "./outbox.ts";
import type { Shard } from "./shard.ts";
import { note } from "./transitions.ts";

export function listDeliveries(
  shard: Shard,
  { state, taskId, before, limit }: Parameters<OperatorCalls["deliveries"]>[0],
): DeliveryView[] {
  return newestDeliveries(shard.storage, {
    state,
    task: taskId === undefined ? undefined : operatorsTask(shard, taskId).n,
    before: parseId(before ?? "")?.row ?? Number.MAX_SAFE_INTEGER,
    limit,
  }).map((row) => viewOf(shard, row));
}

export function replayDelivery(shard: Shard, id: string, act: Act): DeliveryView {
  const letter = deadLetter(shard, id);
  shard.commit(() => {
    const entry = { kind: "replayed", deliveryId: id, ...act } as const;
    note(shard, partnersTask(shard, letter.task), { entry });
    revive(shard, letter);
  });
  return viewOf(shard, deliveryWithId(shard.storage, id) ?? letter);
}

export function dismissDelivery(shard: Shard, id: string, act: Act): void {
  const letter = deadLetter(shard, id);
  shard.commit(() => {
    const entry = { kind: "dismissed", deliveryId: id, ...act } as const;
    note(shard, partnersTask(shard, letter.task), { entry });
    drop(shard, letter, "An operator gave it up.");
  });
}

function deadLetter({ storage }: Shard, id: string): DeliveryRow {
  const row = deliveryWithId(storage, id);
  if (!row) {
    throw new ApiError("NOT_FOUND", "This partner has no undelivered notification with that id.");
  }
  if (row.state !== "dead") {
    throw new ApiError("CONFLICT", "That notification is still being tried.");
  }
  return row;
}

function viewOf(shard: Shard, row: DeliveryRow): DeliveryView {
  const { id, state, tries, queuedAt, due, lastError } = row;
  const url = URL.parse(findWebhook(shard.storage, row.task, row.webhook)?.url ?? "");
  return {
    id,
    taskId: partnersTask(shard, row.task).id,
    url: url ? url.origin + url.pathname : row.host,
    state,
    tries,
    queuedAt,
    ...(due !== null && { nextTryAt: due }),
    ...(lastError !== null && { lastError }),
  };
}
