import { fileStoreOf } from "../files/write.ts";
import { loadKeyring } from "../keys/keyring.ts";
import { deepFreeze } from "../lib/json.ts";
import type { ObjectClass, Platform } from "../lib/platform.ts";
import { readSettings, type Settings } from "../lib/settings.ts";
import { isolateId, Share } from "../protocol/in-flight.ts";
import { type Delivery, type DeliveryResult, type RunnerApi, sendDelivery } from "../push/send.ts";
import { startPass } from "../run/attempt.ts";
import { createHost, type Host } from "../run/host.ts";
import type { RunningPass } from "../run/port.ts";
import { type Booking, connect, type PassRunner, type RemotePort, type Wire } from "../run/wire.ts";
import type { AgentDefinition } from "../skill/types.ts";

/**
 * An object may have only six calls waiting for headers, so a shard has runners to make its calls:
 * one for each webhook host, and a pool for passes. A runner stores nothing.
 */
export function runnerClass(
  platform: Platform,
  agent: AgentDefinition,
): ObjectClass<RunnerApi & PassRunner> {
  return class WaybillRunner extends platform.DurableObject implements RunnerApi, PassRunner {
    readonly #env: Cloudflare.Env;
    readonly #settings: Settings;
    readonly #host: Host;

    constructor(ctx: DurableObjectState, env: unknown) {
      super(ctx, env);
      // The platform hands every object the Worker's own bindings.
      this.#env = env as Cloudflare.Env;
      this.#settings = readSettings(env);
      this.#host = createHost(platform, this.#settings, fileStoreOf(agent, this.#env));
    }

    async deliver(delivery: Delivery): Promise<DeliveryResult> {
      const { keys, dev } = this.#settings;
      return sendDelivery(delivery, await loadKeyring(keys), dev);
    }

    async run(wire: Wire, booking: Booking): Promise<void> {
      const skill = agent.skills.get(booking.skill);
      if (skill?.version !== booking.skillVersion) {
        throw new Error(`This runner's code lacks that version of the skill "${booking.skill}".`);
      }
      const port = connect(wire);
      const share = new Share("working", booking.partnerId);
      try {
        if (booking.countedIn === isolateId()) share.count(booking.weight);
        else await share.waitFor(booking.weight);
        const { job, opening } = await port.begin();
        const whole = { ...deepFreeze(job), skill, env: this.#env };
        const pass = startPass(whole, opening, { port, host: this.#host, share });
        void follow(port, pass);
        await pass.done;
      } finally {
        share.release();
      }
    }

    async ping(): Promise<void> {}
  };
}

/** No signal crosses RPC, so the runner keeps one call open for the shard to answer. */
async function follow(port: RemotePort, pass: RunningPass): Promise<void> {
  while ((await port.listen().catch(() => "stop")) === "nudge") pass.nudge();
  pass.stop();
}
