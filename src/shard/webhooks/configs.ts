/** A task's push notification configs. */
import type { Keyring } from "../../keys/keyring.ts";
import { type Binding, seal, unseal } from "../../keys/seal.ts";
import { randomHex } from "../../lib/bytes.ts";
import { digest } from "../../lib/digest.ts";
import type { Settings } from "../../lib/settings.ts";
import { ApiError, invalidField } from "../../protocol/errors.ts";
import type { ProtocolVersion, TaskPushNotificationConfig, Webhook } from "../../protocol/types.ts";
import { admitWebhook } from "../../push/webhook.ts";
import type { Caller } from "../../store/profile.ts";
import { statusFrom } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import {
  deleteWebhook,
  findWebhook,
  renameWebhook,
  saveWebhook,
  type WebhookConfig,
  type WebhookRow,
  webhooksOf,
} from "../../store/shard/webhooks.ts";
import type { Handlers, PushConfigCalls } from "../api.ts";
import type { IntakeStep } from "../tasks/intake.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Transaction } from "../tasks/transaction.ts";
import { eventId } from "../tasks/views.ts";
import { type Cursors, IDLE } from "./cursors.ts";

const MAX_WEBHOOKS = 10;

export interface ConfigParts {
  tasks: Tasks;
  cursors: Cursors;
  settings: Settings;
  keys(): Promise<Keyring>;
}

interface Secrets {
  token?: string | undefined;
  credentials?: string | undefined;
}

function bindingOf(partnerId: string): Binding {
  return { owner: partnerId, purpose: "push-config" };
}

interface Prepared extends WebhookConfig {
  /** The ids that it would have been given, had it come without one. */
  generatedIds: string[];
}

function idFor(url: string, token: string | undefined): string {
  return `p${digest({ url, token }).slice(0, 15)}`;
}

/** Checks a config and seals its secrets. Without an id, the same config always gets the same one. */
async function prepare(
  { tasks, settings, keys }: ConfigParts,
  config: Webhook & { id?: string },
  protocol: ProtocolVersion,
  field: string,
): Promise<Prepared> {
  const { profile } = tasks.identity;
  admitWebhook(config, { dev: settings.dev, hosts: profile.webhookHosts }, field);
  const { url, token, authentication } = config;
  const secrets: Secrets = { token, credentials: authentication?.credentials };
  const hasSecrets = (secrets.token ?? secrets.credentials) !== undefined;
  const generated = idFor(url, token);
  return {
    id: config.id ?? generated,
    generatedIds: [generated, idFor(url, undefined)],
    url,
    protocol,
    scheme: authentication?.scheme ?? null,
    sealed: hasSecrets
      ? await seal(await keys(), JSON.stringify(secrets), bindingOf(profile.id))
      : null,
  };
}

export async function openWebhook(
  keyring: Keyring,
  partnerId: string,
  { url, scheme, sealed }: WebhookConfig,
): Promise<Webhook> {
  const { token, credentials }: Secrets = sealed
    ? JSON.parse(await unseal(keyring, sealed, bindingOf(partnerId)))
    : {};
  return { url, token, ...(scheme !== null && { authentication: { scheme, credentials } }) };
}

/** The stored config that a new one replaces. In 0.3, one that came without an id is known by its URL. */
function replacedBy(task: TaskRow, others: WebhookRow[], config: Prepared): WebhookRow | undefined {
  const isUnnamed = ({ id }: WebhookConfig): boolean =>
    id === task.id || config.generatedIds.includes(id);
  const isSameUnnamed = (other: WebhookConfig): boolean =>
    other.url === config.url &&
    [other, config].every(({ protocol }) => protocol === "0.3") &&
    [other, config].some(isUnnamed);
  return others.find(({ id }) => id === config.id) ?? others.find(isSameUnnamed);
}

/** A new webhook first gets the task as it stands, so registering cannot lose a race with it. */
function register(tx: Transaction, cursors: Cursors, task: TaskRow, config: Prepared): void {
  const { storage } = tx;
  const others = webhooksOf(storage, task.n);
  const old = replacedBy(task, others, config);
  if (!old && others.length >= MAX_WEBHOOKS) {
    throw invalidField(
      "taskId",
      `has ${MAX_WEBHOOKS} push configs, which is the limit; delete one`,
    );
  }
  if (old && old.id !== config.id) renameWebhook(storage, old, config.id);

  if (old && old.state !== "idle") {
    // It keeps its place. A new address is also owed the artifact that the old one was just sent.
    const isMoved = old.url !== config.url && old.event !== null && !old.isSnapshot;
    const next = isMoved ? statusFrom(storage, task.n, eventId.seq(old.event ?? 0)) : undefined;
    const again = next?.hasArtifact && { event: eventId.ofArtifact(next.seq), nonce: randomHex(8) };
    cursors.revive(tx, { ...old, ...config, ...(again || {}) });
  } else if (old?.url === config.url && !old.gone) {
    saveWebhook(storage, { ...old, ...config });
  } else {
    const event = eventId.ofStatus(task.statusSeq);
    const cursor = {
      ...IDLE,
      event,
      isSnapshot: 1,
      nonce: randomHex(8),
      since: Date.now(),
    } as const;
    cursors.makeDue(tx, {
      ...config,
      ...cursor,
      task: task.n,
      host: null,
      gone: 0,
      inboxKey: null,
    });
  }
}

/** For a config that comes with a message. */
export function configOfMessage(parts: ConfigParts): IntakeStep {
  return ({ request, options }) => {
    const given = request.configuration?.taskPushNotificationConfig;
    const field = "configuration.taskPushNotificationConfig";
    return (
      given &&
      prepare(parts, given, options.version, field).then(
        (config) => (tx, task) => register(tx, parts.cursors, tx.current(task), config),
      )
    );
  };
}

export function configCalls(
  parts: ConfigParts,
  admit: (caller: Caller) => void,
): Handlers<PushConfigCalls> {
  const { tasks, cursors, keys } = parts;
  const { storage } = tasks;

  function taskOf(caller: Caller, id: string): TaskRow {
    admit(caller);
    return tasks.forPartner(id);
  }

  /** A read shows the scheme, but never the credentials. */
  async function describe(
    taskId: string,
    config: WebhookConfig,
  ): Promise<TaskPushNotificationConfig> {
    const partnerId = tasks.identity.profile.id;
    const { url, token, authentication } = await openWebhook(await keys(), partnerId, config);
    return {
      id: config.id,
      taskId,
      url,
      ...(token !== undefined && { token }),
      ...(authentication && { authentication: { scheme: authentication.scheme } }),
    };
  }

  return {
    async createPushConfig(caller, request, { version }) {
      const { id } = taskOf(caller, request.taskId);
      const config = await prepare(parts, request, version, "");
      tasks.commit((tx) => register(tx, cursors, tasks.forPartner(id), config));
      return describe(id, config);
    },

    getPushConfig(caller, { taskId, id }) {
      const webhook = findWebhook(storage, taskOf(caller, taskId).n, id);
      if (!webhook)
        throw new ApiError("TASK_NOT_FOUND", "The task has no push config with that id.");
      return describe(taskId, webhook);
    },

    async listPushConfigs(caller, { taskId, pageSize, pageToken = "0" }) {
      const webhooks = webhooksOf(storage, taskOf(caller, taskId).n);
      if (!/^\d$/.test(pageToken))
        throw invalidField("pageToken", "is not one that this list gave");
      const end = Number(pageToken) + (pageSize || MAX_WEBHOOKS);
      const page = webhooks.slice(Number(pageToken), end);
      return {
        configs: await Promise.all(page.map((webhook) => describe(taskId, webhook))),
        nextPageToken: end < webhooks.length ? String(end) : "",
      };
    },

    /** Deleting one that is not there succeeds, so that the call can be repeated. */
    deletePushConfig(caller, { taskId, id }) {
      const task = taskOf(caller, taskId);
      const webhook = findWebhook(storage, task.n, id);
      if (!webhook) return;
      tasks.commit((tx) => {
        cursors.drop(tx, task, webhook, "Its push config was deleted.");
        deleteWebhook(storage, webhook);
      });
    },
  };
}
