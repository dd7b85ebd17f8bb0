import type { ObjectClass, Platform } from "../lib/platform.ts";
import { exposeCalls } from "../protocol/errors.ts";
import type { AgentDefinition } from "../skill/types.ts";
import { SHARD_MIGRATIONS } from "../store/shard/schema.ts";
import { migrate } from "../store/sql.ts";
import { CALLS } from "./calls.ts";
import { attend } from "./duties.ts";
import { Shard } from "./shard.ts";

/** The Durable Object that holds one partner's tasks. It answers `ShardApi`. */
export function shardClass(platform: Platform, agent: AgentDefinition): ObjectClass<object> {
  return class WaybillShard extends platform.DurableObject {
    readonly #shard: Shard;

    constructor(ctx: DurableObjectState, env: unknown) {
      super(ctx, env);
      const { storage } = ctx;
      migrate(storage, SHARD_MIGRATIONS);
      // The platform hands every object the Worker's own bindings.
      const bindings = env as Cloudflare.Env;
      const shard = new Shard({ storage, name: String(ctx.id), agent, env: bindings, platform });
      this.#shard = shard;
      void ctx.blockConcurrencyWhile(() => shard.alarm.load()).then(() => attend(shard));
    }

    alarm(): void {
      this.#shard.alarm.hasRung();
      attend(this.#shard);
    }

    static {
      exposeCalls(WaybillShard.prototype, CALLS, (object) => object.#shard);
    }
  };
}
