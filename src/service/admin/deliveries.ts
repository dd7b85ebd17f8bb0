/** Partners' notifications that have not arrived. Those that have are in their task's record. */
import * as z from "zod";
import type { DeliveryView } from "../../shard/api.ts";
import { parseId } from "../../store/ids.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { formatTime, Id, NOT_A_PAGE_TOKEN, PageQuery } from "./fields.ts";
import { callHolder, compareShards, type ShardRef, shardsOf } from "./shards.ts";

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
  partner: Id.optional(),
  state: z.enum(["pending", "dead"]).optional(),
  taskId: z.string().max(256).optional(),
  pageToken: z.string().refine(readPageToken, NOT_A_PAGE_TOKEN).optional(),
});
export type DeliveriesQuery = z.output<typeof DeliveriesQuery>;

/** By partner and shard, and newest first within each. */
export async function listDeliveries(
  service: Service,
  operator: Operator,
  { partner, pageSize, pageToken, ...filter }: DeliveriesQuery,
): Promise<{ deliveries: OpenDelivery[]; nextPageToken: string }> {
  requirePermission(operator, "review");
  const last = readPageToken(pageToken ?? "");
  const pages = await Promise.all(
    (await shardsOf(service, partner)).map(async (ref) => {
      const order = last ? compareShards(ref, last) : 1;
      if (order < 0) return [];
      const before = order === 0 ? last?.id : undefined;
      const found = await service.shard(ref.partnerId, ref.index, (shard) =>
        shard.deliveries({ ...filter, before, limit: pageSize + 1 }),
      );
      return found.map((delivery) => viewOf(ref.partnerId, delivery));
    }),
  );
  const found = pages.flat();
  const end = found.length > pageSize ? found[pageSize - 1] : undefined;
  return {
    deliveries: found.slice(0, pageSize),
    nextPageToken: end ? `${end.partnerId}~${end.id}` : "",
  };
}

export async function replayDelivery(
  service: Service,
  operator: Operator,
  { partnerId, deliveryId }: DeliveryRef,
  { note }: { note?: string },
): Promise<{ delivery: OpenDelivery }> {
  requirePermission(operator, "review");
  const delivery = await callHolder(service, partnerId, deliveryId, (shard) =>
    shard.replayDelivery(deliveryId, { operator: operator.id, note }),
  );
  return { delivery: viewOf(partnerId, delivery) };
}

/** Gives a dead letter up. */
export async function dismissDelivery(
  service: Service,
  operator: Operator,
  { partnerId, deliveryId }: DeliveryRef,
  { note }: { note?: string },
): Promise<void> {
  requirePermission(operator, "review");
  await callHolder(service, partnerId, deliveryId, (shard) =>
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
