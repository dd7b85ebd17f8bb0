import type { Keyring } from "../../keys/keyring.ts";
import { unseal } from "../../keys/seal.ts";
import type { Alarm, Job } from "../../lib/alarm.ts";
import { LIMITS } from "../../lib/limits.ts";
import { logFault } from "../../lib/log.ts";
import { callObject, objectNames, type Platform } from "../../lib/platform.ts";
import { span } from "../../lib/trace.ts";
import { Share } from "../../protocol/in-flight.ts";
import type { Delivery, DeliveryResult, RunnerApi } from "../../push/send.ts";
import { webhookSecretBinding } from "../../store/profile.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import {
  pendingAt,
  pendingHosts,
  type WebhookRow,
  webhooksOf,
} from "../../store/shard/webhooks.ts";
import type { Tasks } from "../tasks/tasks.ts";
import { openWebhook } from "./configs.ts";
import { Cursors } from "./cursors.ts";
import { contentOf, deliveriesOwed, type OwedDelivery } from "./owed.ts";

export interface SenderParts {
  tasks: Tasks;
  alarm: Alarm;
  platform: Platform;
  keys(): Promise<Keyring>;
}

/** Sends what webhooks are owed, through one runner for each host and six calls at a time to each. */
export class Sender implements Job {
  readonly name = "delivering notifications";
  readonly cursors = new Cursors((host) => this.#sendSoon(host));
  readonly #parts: SenderParts;
  /** By host, the nonces of the webhooks that have a call under way. */
  readonly #underWay = new Map<string, Set<string>>();
  /** The hosts for which a microtask is queued. */
  readonly #soon = new Set<string>();

  constructor(parts: SenderParts) {
    this.#parts = parts;
  }

  nextDue(): number | undefined {
    if (this.#isPaused) return undefined;
    const hosts = [...pendingHosts(this.#parts.tasks.storage)];
    const times = hosts.flatMap((host) => this.#nextAt(host)[0]?.due ?? []);
    if (this.#underWay.size > 0) times.push(Date.now() + LIMITS.heartbeat);
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  run(): void {
    for (const host of pendingHosts(this.#parts.tasks.storage)) this.#sendDue(host);
  }

  get #isPaused(): boolean {
    const { identity } = this.#parts.tasks;
    return !identity.isKnown || identity.profile.suspended;
  }

  /** As many of a host's webhooks as it has lanes free for, the soonest due first. */
  #nextAt(host: string): WebhookRow[] {
    const busy = this.#underWay.get(host) ?? new Set();
    if (busy.size >= LIMITS.lanes) return [];
    return pendingAt(this.#parts.tasks.storage, host, LIMITS.lanes)
      .filter((webhook) => !busy.has(webhook.nonce))
      .slice(0, LIMITS.lanes - busy.size);
  }

  #sendSoon(host: string): void {
    if (this.#isPaused || this.#soon.has(host)) return;
    this.#parts.alarm.keepAlive();
    this.#soon.add(host);
    queueMicrotask(() => {
      this.#soon.delete(host);
      this.#sendDue(host);
    });
  }

  #sendDue(host: string): void {
    const { alarm } = this.#parts;
    for (const webhook of this.#isPaused ? [] : this.#nextAt(host)) {
      if ((webhook.due ?? 0) > Date.now()) {
        alarm.need(webhook.due);
        return;
      }
      alarm.keepAlive();
      const busy = this.#underWay.get(host) ?? new Set();
      this.#underWay.set(host, busy.add(webhook.nonce));
      const freeLane = (): void => {
        busy.delete(webhook.nonce);
        if (busy.size === 0) this.#underWay.delete(host);
        this.#sendDue(host);
      };
      this.#send(webhook).then(freeLane, (error: unknown) => {
        logFault(this.name, error);
        setTimeout(freeLane, LIMITS.heartbeat);
      });
    }
  }

  /** The cursor moves before the next call, so a crash repeats at most the last notification. */
  async #send(webhook: WebhookRow): Promise<void> {
    const { tasks } = this.#parts;
    const task = tasks.forPartner(webhook.task);
    const [delivery] = deliveriesOwed(tasks.storage, task, webhook);
    const result =
      delivery &&
      (await this.#try(task, webhook, delivery).catch((error: unknown): DeliveryResult => {
        logFault("preparing a notification", error);
        return { outcome: "failed", reason: "The agent could not make the call. See its logs." };
      }));
    const current = this.#unlessReplaced(webhook, result);
    if (!current) return;
    const tried = delivery && result && { delivery, result };
    tasks.commit((tx) => this.cursors.advance(tx, tx.current(task), current, tried));
  }

  /**
   * A webhook's row as it is now, unless it is gone or has another address or other secrets. A
   * delivery that has arrived counts under any secrets.
   */
  #unlessReplaced(called: WebhookRow, result?: DeliveryResult): WebhookRow | undefined {
    return webhooksOf(this.#parts.tasks.storage, called.task).find(
      ({ nonce, state, url, protocol, sealed }) =>
        nonce === called.nonce &&
        state === "pending" &&
        url === called.url &&
        protocol === called.protocol &&
        (sealed === called.sealed || result?.outcome === "delivered"),
    );
  }

  /** The wait for memory can be long, so what may change is read after it. It may then make no call. */
  async #try(
    task: TaskRow,
    webhook: WebhookRow,
    delivery: OwedDelivery,
  ): Promise<DeliveryResult | undefined> {
    const { tasks, platform, keys } = this.#parts;
    const content = contentOf(tasks.storage, task, webhook, delivery);
    const share = new Share("leaving", tasks.identity.profile.id);
    await share.waitFor(content.size);
    try {
      const keyring = await keys();
      const { profile, name } = tasks.identity;
      const secrets = await Promise.all(
        profile.webhookSecrets
          .filter(({ expiresAt = Infinity }) => expiresAt > Date.now())
          .map(({ sealed }) => unseal(keyring, sealed, webhookSecretBinding(profile.id))),
      );
      const opened = await openWebhook(keyring, profile.id, webhook);
      if (this.#isPaused || !this.#unlessReplaced(webhook)) return undefined;
      const request: Delivery = {
        id: delivery.id,
        secrets,
        webhook: opened,
        body: new TextEncoder().encode(content.read()),
        contentType: webhook.protocol === "1.0" ? "application/a2a+json" : "application/json",
        issuer: task.terms.origin,
        taskId: task.id,
        hosts: profile.webhookHosts,
      };
      const runner = objectNames.runner(name, new URL(webhook.url).host);
      const attributes = { task: task.id, delivery: delivery.id, try: webhook.tries + 1 };
      return await span("delivery", attributes, () =>
        callObject(platform, "WaybillRunner", runner, (to: RunnerApi) => to.deliver(request)),
      );
    } finally {
      share.release();
    }
  }
}
