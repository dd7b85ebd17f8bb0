import { Hono } from "hono";
import { NumberedPageQuery } from "../../service/admin/fields.ts";
import {
  deleteWebhook,
  getWebhook,
  InboxQuery,
  listAnnouncements,
  listInbox,
  replayAnnouncement,
  setWebhook,
  WebhookRequest,
} from "../../service/admin/inbox.ts";
import { type AdminEnv, actor, bodyOf, queryOf } from "./request.ts";

export const inboxRoutes: Hono<AdminEnv> = new Hono<AdminEnv>()
  .get("/inbox", async (c) => c.json(await listInbox(...actor(c), queryOf(c, InboxQuery))))
  .get("/webhook", async (c) => c.json(await getWebhook(...actor(c))))
  .put("/webhook", async (c) =>
    c.json(await setWebhook(...actor(c), await bodyOf(c, WebhookRequest))),
  )
  .delete("/webhook", async (c) => c.json(await deleteWebhook(...actor(c))))
  .get("/webhook/deliveries", async (c) =>
    c.json(await listAnnouncements(...actor(c), queryOf(c, NumberedPageQuery))),
  )
  .post("/webhook/deliveries/:id/replay", async (c) =>
    c.json(await replayAnnouncement(...actor(c), c.req.param("id"))),
  );
