/** The operators' own webhook, which announces what needs them. */
import * as z from "zod";
import {
  type Undelivered,
  WEBHOOK_BINDING,
  type WebhookSecrets,
  type WebhookView,
} from "../../directory/announcements.ts";
import { seal } from "../../keys/seal.ts";
import { DAY, SECOND } from "../../lib/duration.ts";
import { admitWebhook, newWebhookSecret } from "../../push/webhook.ts";
import { WEBHOOK_EVENTS } from "../../store/directory/announcements.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { type PageQuery, Repeatable } from "./fields.ts";
import { once } from "./once.ts";

export const WebhookRequest = Repeatable.extend({
  url: z.string(),
  token: z.string().optional(),
  authentication: z
    .strictObject({ scheme: z.string(), credentials: z.string().optional() })
    .optional(),
  events: z.array(z.enum(WEBHOOK_EVENTS)).min(1, "expected at least one event").max(20).optional(),
  overdueAfterSeconds: z
    .int()
    .min(1)
    .max((365 * DAY) / SECOND)
    .optional(),
}).refine(
  ({ events, overdueAfterSeconds }) => !overdueAfterSeconds || events?.includes("inbox.overdue"),
  {
    path: ["overdueAfterSeconds"],
    error: 'means nothing unless the events include "inbox.overdue"',
  },
);
export type WebhookRequest = z.output<typeof WebhookRequest>;

export async function getWebhook(
  service: Service,
  operator: Operator,
): Promise<{ webhook: WebhookView | null }> {
  requirePermission(operator, "manage");
  return { webhook: (await service.directory((directory) => directory.getWebhook())) ?? null };
}

/** Replaces any earlier webhook and its secret. What was undelivered goes to the new one. */
export async function setWebhook(
  service: Service,
  operator: Operator,
  request: WebhookRequest,
): Promise<{ webhook: WebhookView; webhookSecret: string }> {
  requirePermission(operator, "manage");
  const { requestId: _, events, overdueAfterSeconds, ...webhook } = request;
  admitWebhook(webhook, { dev: service.settings.dev }, "");
  const origin = new URL(webhook.url).origin;
  const subscription = { events, overdueAfterSeconds };
  return once(service, operator, {
    call: ["setWebhook"],
    request,
    async make() {
      const secrets: WebhookSecrets = { webhook, secret: newWebhookSecret() };
      const sealed = await seal(await service.keys(), JSON.stringify(secrets), WEBHOOK_BINDING);
      return { webhookSecret: secrets.secret, sealed };
    },
    async run({ webhookSecret, sealed }) {
      const stored = { ...subscription, target: origin, sealed, issuer: service.origin };
      await service.directory((directory) => directory.setWebhook(stored, operator.id));
      return { webhook: { origin, ...subscription }, webhookSecret };
    },
  });
}

export async function deleteWebhook(
  service: Service,
  operator: Operator,
): Promise<{ webhook: null }> {
  requirePermission(operator, "manage");
  await service.directory((directory) => directory.deleteWebhook(operator.id));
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
