import * as z from "zod";
import type { ItemState, ItemView } from "../../store/batch.ts";
import { pageOf } from "../../store/directory/page.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { NumberedPageQuery } from "./fields.ts";
import { callShardOf } from "./shards.ts";
import type { TaskRef } from "./tasks.ts";

const STATES: { [State in ItemState]: State } = {
  pending: "pending",
  active: "active",
  waiting: "waiting",
  asking: "asking",
  completed: "completed",
  failed: "failed",
};

export const ItemsQuery = NumberedPageQuery.extend({ state: z.enum(STATES).optional() });
export type ItemsQuery = z.output<typeof ItemsQuery>;

/** A batch's items, in the order sent. A task that is no batch has none. */
export async function listItems(
  service: Service,
  operator: Operator,
  { partnerId, taskId }: TaskRef,
  query: ItemsQuery,
): Promise<{ items: ItemView[]; nextPageToken: string }> {
  requirePermission(operator, "review");
  const filter = {
    state: query.state,
    from: Number(query.pageToken ?? 0),
    limit: query.pageSize + 1,
  };
  const found = await callShardOf(service, operator, partnerId, taskId, (shard) =>
    shard.items(taskId, filter),
  );
  return pageOf(
    found,
    query,
    ({ position }) => position + 1,
    (item) => item,
  );
}
