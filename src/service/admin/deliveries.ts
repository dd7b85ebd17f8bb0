/** Partners' notifications that have not arrived. Those that have are in their task's record. */
import * as z from "zod";
import { AT_ONCE, fanOut } from "../../directory/fan-out.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { DeliveryView } from "../../shard/api.ts";
import { parseId, shardOfTask } from "../../store/ids.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import {
  formatTime,
  IdFilter,
  NOT_A_PAGE_TOKEN,
  Note,
  PageQuery,
  Repeatable,
  Term,
} from "./fields.ts";
import { once } from "./once.ts";
import { findPartner } from "./partners.ts";
import { callShardOf, compareShards, type ShardRef, shardsOf } from "./shards.ts";
import { listTasks } from "./tasks.ts";

export interface DeliveryRef {
  partnerId: string;
  deliveryId: string;
}

export interface OpenDelivery extends Omit<DeliveryView, "queuedAt" | "nextTryAt"> {
  partnerId: string;
  queuedAt: string;
  nextTryAt?: string;
}

export const DeliveriesQuery = PageQuery.extend({
  partner: IdFilter.optional(),
  state: z.enum(["pending", "dead"]).optional(),
  taskId: Term.optional(),
  pageToken: z.string().refine(readPageToken, NOT_A_PAGE_TOKEN).optional(),
});
export type DeliveriesQuery = z.output<typeof DeliveriesQuery>;

export const ReplayRequest = Repeatable.extend({ note: Note });

/** By partner and shard, and newest first within each. */
export async function listDeliveries(
  service: Service,
  operator: Operator,
  { partner, pageSize, pageToken, ...filter }: DeliveriesQuery,
): Promise<{ deliveries: OpenDelivery[]; nextPageToken: string }> {
  requirePermission(operator, "review");
  const last = readPageToken(pageToken ?? "");
  const { taskId } = filter;
  const shards =
    taskId === undefined
      ? await shardsOf(service, operator, partner)
      : [await findShardOf(service, operator, partner, taskId)];
  const left = shards.filter((ref) => !last || compareShards(ref, last) >= 0);
  const found: OpenDelivery[] = [];
  while (left.length > 0 && found.length <= pageSize) {
    const pages = await fanOut(left.splice(0, AT_ONCE), async (ref) => {
      const before = last && compareShards(ref, last) === 0 ? last.id : undefined;
      const page = await service.shard(ref.partnerId, ref.index, (shard) =>
        shard.deliveries({ ...filter, before, limit: pageSize + 1 }),
      );
      return page.map((delivery) => viewOf(ref.partnerId, delivery));
    });
    found.push(...pages.flat());
  }
  const end = found.length > pageSize ? found[pageSize - 1] : undefined;
  return {
    deliveries: found.slice(0, pageSize),
    nextPageToken: end ? `${end.partnerId}~${end.id}` : "",
  };
}

/** The shard of a task, which is searched for if its partner is not named. */
async function findShardOf(
  service: Service,
  operator: Operator,
  named: string | undefined,
  taskId: string,
): Promise<ShardRef> {
  let partnerId = named;
  if (partnerId === undefined) {
    const { tasks } = await listTasks(service, operator, { q: taskId, pageSize: 100 });
    partnerId = tasks.find(({ id }) => id === taskId)?.partnerId;
  }
  if (partnerId === undefined) throw new ApiError("NOT_FOUND", "No task has that id.");
  const { shards } = await findPartner(service, operator, partnerId);
  return { partnerId, index: shardOfTask(taskId, shards) };
}

/** Sends a dead letter again. `paused`: it waits until the partner is resumed. */
export async function replayDelivery(
  service: Service,
  operator: Operator,
  { partnerId, deliveryId }: DeliveryRef,
  request: z.output<typeof ReplayRequest>,
): Promise<{ delivery: OpenDelivery; paused: boolean }> {
  requirePermission(operator, "review");
  const { shards, suspended } = await findPartner(service, operator, partnerId);
  return once(service, operator, {
    call: ["replayDelivery", partnerId, deliveryId],
    request,
    runsAlone: true,
    make: () => null,
    async run() {
      const delivery = await service.shard(partnerId, shardOfTask(deliveryId, shards), (shard) =>
        shard.replayDelivery(deliveryId, { operator: operator.id, note: request.note }),
      );
      return { delivery: viewOf(partnerId, delivery), paused: suspended };
    },
  });
}

/** Gives a dead letter up. */
export async function dismissDelivery(
  service: Service,
  operator: Operator,
  { partnerId, deliveryId }: DeliveryRef,
  { note }: { note?: string },
): Promise<void> {
  requirePermission(operator, "review");
  await callShardOf(service, operator, partnerId, deliveryId, (shard) =>
    shard.dismissDelivery(deliveryId, { operator: operator.id, note }),
  );
}

function readPageToken(token: string): (ShardRef & { id: string }) | undefined {
  const [partnerId = "", id = ""] = token.split("~");
  const parsed = parseId(id);
  return parsed && { partnerId, index: parsed.shard, id };
}

function viewOf(partnerId: string, { queuedAt, nextTryAt, ...rest }: DeliveryView): OpenDelivery {
  return {
    partnerId,
    ...rest,
    queuedAt: formatTime(queuedAt),
    ...(nextTryAt !== undefined && { nextTryAt: formatTime(nextTryAt) }),
  };
}
