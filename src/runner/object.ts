import { loadKeyring } from "../keys/keyring.ts";
import type { ObjectClass, Platform } from "../lib/platform.ts";
import { readSettings } from "../lib/settings.ts";
import { type Delivery, type DeliveryResult, type RunnerApi, sendDelivery } from "../push/send.ts";

/**
 * An object may have only six calls waiting for headers. So there is a runner for each shard and
 * host, and a webhook never queues behind a model call or another host. It stores nothing.
 */
export function runnerClass(platform: Platform): ObjectClass<RunnerApi> {
  return class WaybillRunner extends platform.DurableObject implements RunnerApi {
    readonly #env: unknown;

    constructor(ctx: DurableObjectState, env: unknown) {
      super(ctx, env);
      this.#env = env;
    }

    async deliver(delivery: Delivery): Promise<DeliveryResult> {
      const { keys, dev } = readSettings(this.#env);
      return sendDelivery(delivery, await loadKeyring(keys), dev);
    }
  };
}
