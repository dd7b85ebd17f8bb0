/** Finds the shards that an operator's call is for. Only a partner that exists has any. */
import type { PartnerAccount } from "../../directory/partners.ts";
import { invalidField, type Reply } from "../../protocol/errors.ts";
import type { ShardApi } from "../../shard/api.ts";
import { shardOfTask } from "../../store/ids.ts";
import type { Service } from "../service.ts";

export interface ShardRef {
  partnerId: string;
  index: number;
}

/** Each shard costs a call, and the platform limits how many one request may make. */
const MAX_FAN_OUT = 500;

/** Calls the shard that holds a task, a delivery or a board item. */
export async function callHolder<T>(
  service: Service,
  partnerId: string,
  id: string,
  call: (shard: ShardApi) => Promise<Reply<T>>,
): Promise<T> {
  const { shards } = await service.directory((directory) => directory.getPartner(partnerId));
  return service.shard(partnerId, shardOfTask(id, shards), call);
}

/** The shards of one partner or of all, in the order of `compareShards`. */
export async function shardsOf(
  service: Service,
  partnerId: string | undefined,
): Promise<ShardRef[]> {
  if (partnerId !== undefined) {
    return refsOf(await service.directory((directory) => directory.getPartner(partnerId)));
  }
  const { items } = await service.directory((directory) =>
    directory.listPartners({ pageSize: MAX_FAN_OUT + 1 }),
  );
  const shards = items.flatMap(refsOf);
  if (shards.length <= MAX_FAN_OUT) return shards;
  throw invalidField("partner", `required, since the agent has more than ${MAX_FAN_OUT} shards`);
}

export function compareShards(a: ShardRef, b: ShardRef): number {
  if (a.partnerId === b.partnerId) return a.index - b.index;
  return a.partnerId < b.partnerId ? -1 : 1;
}

function refsOf({ id, shards }: PartnerAccount): ShardRef[] {
  return Array.from({ length: shards }, (_, index) => ({ partnerId: id, index }));
}
