import { unseal } from "../keys/seal.ts";
import { KiB, MiB } from "../lib/bytes.ts";
import { SECOND } from "../lib/duration.ts";
import { decode, type Encoded, encode, splice } from "../lib/json.ts";
import { logFault } from "../lib/log.ts";
import { callObject, objectNames } from "../lib/platform.ts";
import { toLegacyTask } from "../protocol/legacy/index.ts";
import type { Task } from "../protocol/types.ts";
import type { Delivery, DeliveryResult, RunnerApi } from "../push/send.ts";
import { webhookSecretBinding } from "../store/profile.ts";
import {
  type DeliveryRow,
  deliveryWithId,
  headsAt,
  pendingHosts,
  saveDelivery,
} from "../store/shard/deliveries.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import { findWebhook, type WebhookRow } from "../store/shard/webhooks.ts";
import type { Storage } from "../store/sql.ts";
import { partnersTask } from "./access.ts";
import { conclude } from "./outbox.ts";
import type { Shard } from "./shard.ts";
import { eventAfter, taskView } from "./views.ts";
import { openWebhook } from "./webhooks.ts";

/** What one runner can have waiting for headers. More would time out in its queue. */
const PER_HOST = 6;
/** Past this many bytes in flight, large bodies wait their turn. */
const MAX_BYTES = 16 * MiB;
const LARGE = 256 * KiB;

/** Takes due notifications from the outbox to the runners, each host apart from the others. */
export class Courier {
  readonly #shard: Shard;
  /** By host, the lanes that have a delivery under way. */
  readonly #underWay = new Map<string, Set<string>>();
  #bytes = 0;

  constructor(shard: Shard) {
    this.#shard = shard;
  }

  sweep(): void {
    for (const host of pendingHosts(this.#shard.storage)) this.#visit(host);
  }

  /** Once the current commit is done. */
  visitSoon(host: string): void {
    this.#shard.alarm.keepAlive();
    queueMicrotask(() => this.#visit(host));
  }

  #visit(host: string): void {
    const { storage, profile, alarm } = this.#shard;
    if (profile.suspended) return;
    const lanes = this.#underWay.get(host) ?? new Set();
    for (const row of headsAt(storage, host, PER_HOST + 1)) {
      if (row.due !== null && row.due > Date.now()) {
        alarm.need(row.due);
        return;
      }
      alarm.keepAlive();
      const lane = `${row.task}/${row.webhook}`;
      if (lanes.size >= PER_HOST || lanes.has(lane)) continue;
      this.#underWay.set(host, lanes.add(lane));
      this.#carry(row)
        .finally(() => {
          lanes.delete(lane);
          if (lanes.size === 0) this.#underWay.delete(host);
        })
        .then(() => this.#visit(host))
        .catch((error: unknown) => logFault("delivering a notification", error));
    }
  }

  async #carry(row: DeliveryRow): Promise<void> {
    const shard = this.#shard;
    const result = await this.#try(row).catch((error: unknown): DeliveryResult => {
      logFault("preparing a notification", error);
      return { outcome: "failed", reason: "The agent could not make the call. See its logs." };
    });
    // It may have been dropped meanwhile, with its config or its task.
    const current = deliveryWithId(shard.storage, row.id);
    if (current?.state !== "pending") return;
    shard.commit(() =>
      result
        ? conclude(shard, current, result)
        : saveDelivery(shard.storage, { ...current, due: current.due && Date.now() + SECOND }),
    );
  }

  /** Gives nothing if it must wait for memory. */
  async #try(row: DeliveryRow): Promise<DeliveryResult | undefined> {
    const shard = this.#shard;
    const { storage, profile, platform, index } = shard;
    const task = partnersTask(shard, row.task);
    const webhook = findWebhook(storage, row.task, row.webhook);
    if (!webhook) throw new Error("A delivery has outlived its push config.");
    const body = new TextEncoder().encode(bodyOf(storage, task, webhook, row));
    if (body.length > LARGE && this.#bytes > 0 && this.#bytes + body.length > MAX_BYTES) {
      return undefined;
    }
    this.#bytes += body.length;
    try {
      const delivery: Delivery = {
        id: row.id,
        webhook: await openWebhook(shard, webhook),
        body,
        contentType: webhook.protocol === "1.0" ? "application/a2a+json" : "application/json",
        secrets: await liveSecrets(shard),
        issuer: task.terms.origin,
        taskId: task.id,
        hosts: profile.webhookHosts,
      };
      const runner = objectNames.runner(objectNames.shard(profile.id, index), row.host);
      return await callObject(platform, "WaybillRunner", runner, (to: RunnerApi) =>
        to.deliver(delivery),
      );
    } finally {
      this.#bytes -= body.length;
    }
  }
}

function bodyOf(storage: Storage, task: TaskRow, webhook: WebhookRow, row: DeliveryRow): string {
  const whole = (): Encoded<Task> => taskView(storage, task, { asOf: row.event });
  if (webhook.protocol === "0.3") return encode(toLegacyTask(decode(whole())));
  if (row.kind === "snapshot") return splice({ task: whole() });
  const found = eventAfter(storage, task, row.event - 1);
  if (!found) throw new Error("A delivery's event is missing from the record.");
  return found.event;
}

async function liveSecrets(shard: Shard): Promise<string[]> {
  const { id, webhookSecrets } = shard.profile;
  const keyring = await shard.keys();
  return Promise.all(
    webhookSecrets
      .filter(({ expiresAt = Infinity }) => expiresAt > Date.now())
      .map(({ sealed }) => unseal(keyring, sealed, webhookSecretBinding(id))),
  );
}
