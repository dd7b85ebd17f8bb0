/** A task's push notification configs. */
import { seal, unseal } from "../keys/seal.ts";
import { digest } from "../lib/digest.ts";
import { ApiError, invalidField } from "../protocol/errors.ts";
import type {
  CreatePushConfigRequest,
  ListPushConfigsRequest,
  ListPushConfigsResponse,
  ProtocolVersion,
  PushConfigRef,
  TaskPushNotificationConfig,
  Webhook,
} from "../protocol/types.ts";
import { admitWebhook } from "../push/webhook.ts";
import { laneOf, saveDelivery } from "../store/shard/deliveries.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import {
  deleteWebhook,
  findWebhook,
  saveWebhook,
  type WebhookRow,
  webhooksOf,
} from "../store/shard/webhooks.ts";
import { partnersTask } from "./access.ts";
import { advance, drop, enqueueSnapshot } from "./outbox.ts";
import type { Shard } from "./shard.ts";

const MAX_WEBHOOKS = 10;

type Prepared = Omit<WebhookRow, "task">;

interface Secrets {
  token?: string | undefined;
  credentials?: string | undefined;
}

function bindingOf({ profile }: Shard): { owner: string; purpose: string } {
  return { owner: profile.id, purpose: "push-config" };
}

/** Checks a config and seals its secrets. Without an id, the same config always gets the same one. */
export async function prepareWebhook(
  shard: Shard,
  config: Webhook & { id?: string },
  protocol: ProtocolVersion,
  field: string,
): Promise<Prepared> {
  admitWebhook(config, { dev: shard.settings.dev, hosts: shard.profile.webhookHosts }, field);
  const { url, token, authentication } = config;
  const secrets: Secrets = { token, credentials: authentication?.credentials };
  const hasSecrets = (secrets.token ?? secrets.credentials) !== undefined;
  return {
    id: config.id ?? `p${(await digest({ url, token })).slice(0, 15)}`,
    url,
    protocol,
    scheme: authentication?.scheme ?? null,
    sealed: hasSecrets
      ? await seal(await shard.keys(), JSON.stringify(secrets), bindingOf(shard))
      : null,
    gone: 0,
  };
}

export async function openWebhook(
  shard: Shard,
  { url, scheme, sealed }: WebhookRow,
): Promise<Webhook> {
  const { token, credentials }: Secrets = sealed
    ? JSON.parse(await unseal(await shard.keys(), sealed, bindingOf(shard)))
    : {};
  return { url, token, ...(scheme !== null && { authentication: { scheme, credentials } }) };
}

/** A new webhook first gets the task as it stands, so registering cannot lose a race with it. */
export function registerWebhook(shard: Shard, task: TaskRow, prepared: Prepared): WebhookRow {
  const { storage } = shard;
  const others = webhooksOf(storage, task.n);
  const replaced = others.find(({ id }) => id === prepared.id);
  if (!replaced && others.length >= MAX_WEBHOOKS) {
    throw invalidField(
      "taskId",
      `has ${MAX_WEBHOOKS} push configs, which is the limit; delete one`,
    );
  }
  const webhook = { ...prepared, task: task.n };
  saveWebhook(storage, webhook);
  shard.recent.addTo(task.n);

  const lane = { task: task.n, webhook: webhook.id };
  const { host } = new URL(webhook.url);
  const queued = laneOf(storage, lane);
  for (const row of queued) saveDelivery(storage, { ...row, host, due: null });
  const isUpToDate = replaced?.url === webhook.url && !replaced.gone;
  if (isUpToDate || queued.some(({ state }) => state === "pending")) advance(shard, lane);
  else enqueueSnapshot(shard, task, webhook);
  return webhook;
}

export async function createPushConfig(
  shard: Shard,
  request: CreatePushConfigRequest,
  protocol: ProtocolVersion,
): Promise<TaskPushNotificationConfig> {
  const { n, id } = partnersTask(shard, request.taskId);
  const prepared = await prepareWebhook(shard, request, protocol, "");
  return describe(
    shard,
    id,
    shard.commit(() => registerWebhook(shard, partnersTask(shard, n), prepared)),
  );
}

export function getPushConfig(
  shard: Shard,
  { taskId, id }: PushConfigRef,
): Promise<TaskPushNotificationConfig> {
  const webhook = findWebhook(shard.storage, partnersTask(shard, taskId).n, id);
  if (!webhook) throw new ApiError("TASK_NOT_FOUND", "The task has no push config with that id.");
  return describe(shard, taskId, webhook);
}

export async function listPushConfigs(
  shard: Shard,
  { taskId, pageSize, pageToken = "0" }: ListPushConfigsRequest,
): Promise<ListPushConfigsResponse> {
  const webhooks = webhooksOf(shard.storage, partnersTask(shard, taskId).n);
  if (!/^\d$/.test(pageToken)) throw invalidField("pageToken", "is not one that this list gave");
  const end = Number(pageToken) + (pageSize || MAX_WEBHOOKS);
  const page = webhooks.slice(Number(pageToken), end);
  return {
    configs: await Promise.all(page.map((webhook) => describe(shard, taskId, webhook))),
    nextPageToken: end < webhooks.length ? String(end) : "",
  };
}

/** Deleting one that is not there succeeds, so that the call can be repeated. */
export function deletePushConfig(shard: Shard, { taskId, id }: PushConfigRef): void {
  const task = partnersTask(shard, taskId);
  const webhook = findWebhook(shard.storage, task.n, id);
  if (webhook) shard.commit(() => removeWebhook(shard, task, webhook));
}

function removeWebhook(shard: Shard, task: TaskRow, webhook: WebhookRow): void {
  const lane = { task: task.n, webhook: webhook.id };
  for (const row of laneOf(shard.storage, lane)) drop(shard, row, "Its push config was deleted.");
  deleteWebhook(shard.storage, webhook);
  advance(shard, lane);
}

/** A read shows the scheme, but never the credentials. */
async function describe(
  shard: Shard,
  taskId: string,
  webhook: WebhookRow,
): Promise<TaskPushNotificationConfig> {
  const { url, token, authentication } = await openWebhook(shard, webhook);
  return {
    id: webhook.id,
    taskId,
    url,
    ...(token !== undefined && { token }),
    ...(authentication && { authentication: { scheme: authentication.scheme } }),
  };
}
