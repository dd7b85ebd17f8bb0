/** Finds the shards that an operator's call is for. Only a partner that they may see has any. */
import { invalidField, type Reply } from "../../protocol/errors.ts";
import type { ShardApi } from "../../shard/api.ts";
import { shardOfTask } from "../../store/ids.ts";
import type { Service } from "../service.ts";
import { type Operator, scopeOf } from "./access.ts";
import { findPartner } from "./partners.ts";

export interface ShardRef {
  partnerId: string;
  index: number;
}

/** A request may make 10,000 calls on the paid plan, and statistics may ask each shard twice. */
const MAX_FAN_OUT = 4000;

/** Calls the shard that holds a task, a delivery or a board item. */
export async function callShardOf<T>(
  service: Service,
  operator: Operator,
  partnerId: string,
  id: string,
  call: (shard: ShardApi) => Promise<Reply<T>>,
): Promise<T> {
  const { shards } = await findPartner(service, operator, partnerId);
  return service.shard(partnerId, shardOfTask(id, shards), call);
}

/** The shards of one partner or of all, in the order of `compareShards`. */
export async function shardsOf(
  service: Service,
  operator: Operator,
  partnerId: string | undefined,
): Promise<ShardRef[]> {
  if (partnerId !== undefined) return refsOf(await findPartner(service, operator, partnerId));
  const partners = await service.directory((directory) => directory.shardCounts(scopeOf(operator)));
  const shards = partners.flatMap(refsOf);
  if (shards.length <= MAX_FAN_OUT) return shards;
  throw invalidField("partner", `required, since the agent has more than ${MAX_FAN_OUT} shards`);
}

export function compareShards(a: ShardRef, b: ShardRef): number {
  if (a.partnerId === b.partnerId) return a.index - b.index;
  return a.partnerId < b.partnerId ? -1 : 1;
}

export function refsOf({ id, shards }: { id: string; shards: number }): ShardRef[] {
  return Array.from({ length: shards }, (_, index) => ({ partnerId: id, index }));
}
