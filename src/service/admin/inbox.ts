/** The inbox, and the webhook that announces its new items. */
import * as z from "zod";
import {
  type Undelivered,
  WEBHOOK_BINDING,
  type WebhookSecrets,
} from "../../directory/announcements.ts";
import type { InboxItem } from "../../directory/inbox.ts";
import { seal } from "../../keys/seal.ts";
import { log } from "../../lib/log.ts";
import { admitWebhook, newWebhookSecret } from "../../push/webhook.ts";
import type { InboxKind } from "../../store/notice.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { Id, NumberedPageQuery, type PageQuery } from "./fields.ts";

const KINDS: { [Kind in InboxKind]: Kind } = {
  approval: "approval",
  held: "held",
  authorization: "authorization",
  version: "version",
  crashed: "crashed",
  "dead-letter": "dead-letter",
};

export const InboxQuery = NumberedPageQuery.extend({
  partner: Id.optional(),
  kind: z.enum(KINDS).optional(),
});
export type InboxQuery = z.output<typeof InboxQuery>;

export const WebhookRequest = z.strictObject({
  url: z.string(),
  token: z.string().optional(),
  authentication: z
    .strictObject({ scheme: z.string(), credentials: z.string().optional() })
    .optional(),
});
export type WebhookRequest = z.output<typeof WebhookRequest>;

/** Oldest first. */
export async function listInbox(
  service: Service,
  operator: Operator,
  { partner, ...query }: InboxQuery,
): Promise<{ items: InboxItem[]; nextPageToken: string; totalSize: number }> {
  requirePermission(operator, "review");
  return service.directory((directory) => directory.listInbox({ ...query, partnerId: partner }));
}

export async function getWebhook(
  service: Service,
  operator: Operator,
): Promise<{ webhook: { origin: string } | null }> {
  requirePermission(operator, "manage");
  const stored = await service.directory((directory) => directory.getWebhook());
  return { webhook: stored ? { origin: stored.target } : null };
}

/** Replaces any earlier webhook and its secret. What was undelivered goes to the new one. */
export async function setWebhook(
  service: Service,
  operator: Operator,
  webhook: WebhookRequest,
): Promise<{ webhook: { origin: string }; webhookSecret: string }> {
  requirePermission(operator, "manage");
  admitWebhook(webhook, { dev: service.settings.dev }, "");
  const secrets: WebhookSecrets = { webhook, secret: newWebhookSecret() };
  const sealed = await seal(await service.keys(), JSON.stringify(secrets), WEBHOOK_BINDING);
  const target = new URL(webhook.url).origin;
  await service.directory((directory) =>
    directory.setWebhook({ target, sealed, issuer: service.origin }),
  );
  log("webhook.set", { operator: operator.id, target });
  return { webhook: { origin: target }, webhookSecret: secrets.secret };
}

export async function deleteWebhook(
  service: Service,
  operator: Operator,
): Promise<{ webhook: null }> {
  requirePermission(operator, "manage");
  await service.directory((directory) => directory.deleteWebhook());
  log("webhook.deleted", { operator: operator.id });
  return { webhook: null };
}

export async function listAnnouncements(
  service: Service,
  operator: Operator,
  query: PageQuery,
): Promise<{ deliveries: Undelivered[]; nextPageToken: string }> {
  requirePermission(operator, "manage");
  const page = await service.directory((directory) => directory.listAnnouncements(query));
  return { deliveries: page.items, nextPageToken: page.nextPageToken };
}

export async function replayAnnouncement(
  service: Service,
  operator: Operator,
  id: string,
): Promise<{ delivery: Undelivered }> {
  requirePermission(operator, "manage");
  return { delivery: await service.directory((directory) => directory.replayAnnouncement(id)) };
}
