/** How each shard is doing. Asking also restarts one that a deploy left behind. */
import * as z from "zod";
import { fanOut } from "../../directory/fan-out.ts";
import { ApiError } from "../../protocol/errors.ts";
import { buildOf } from "../../rollout/build.ts";
import type { Fullness } from "../../shard/api.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { IdFilter } from "./fields.ts";
import { type ShardRef, shardsOf } from "./shards.ts";

export const ShardsQuery = z.strictObject({ partner: IdFilter.optional() });

/** One that did not answer has only `isCurrent: false`. */
export interface ShardHealth extends ShardRef, Partial<Fullness> {
  /** Whether it has the contracts and keys of the Worker that answered. */
  isCurrent: boolean;
}

export async function listShards(
  service: Service,
  operator: Operator,
  { partner }: z.output<typeof ShardsQuery>,
): Promise<{ shards: ShardHealth[] }> {
  requirePermission(operator, "manage");
  const own = buildOf(service.agent, service.env);

  async function examine(ref: ShardRef, tries: number): Promise<ShardHealth> {
    try {
      const health = await service.shard(ref.partnerId, ref.index, (shard) => shard.health());
      const { build, isCaughtUp: _, ...fullness } = health;
      return { ...ref, isCurrent: build === own, ...fullness };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      return tries > 1 ? examine(ref, tries - 1) : { ...ref, isCurrent: false };
    }
  }

  const refs = await shardsOf(service, operator, partner);
  return { shards: await fanOut(refs, (ref) => examine(ref, 2)) };
}
