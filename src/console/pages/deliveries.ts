import { Hono } from "hono";
import {
  DeliveriesQuery,
  dismissDelivery,
  listDeliveries,
  type OpenDelivery,
  replayDelivery,
} from "../../service/admin/deliveries.ts";
import { page, redirect } from "../page.ts";
import { actor, type ConsoleEnv, parseQuery, queryOf } from "../request.ts";
import { badge, empty, link, small, table } from "../view/elements.ts";
import { when } from "../view/format.ts";
import { anyOf, button, buttons, filters, form, nextPage } from "../view/forms.ts";
import type { Html } from "../view/html.ts";
import { partnerPath, shortId, taskPath } from "../view/links.ts";

export const deliveryRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get("/deliveries", async (c) => {
    const query = queryOf(c);
    const found = await listDeliveries(...actor(c), parseQuery(c, DeliveriesQuery));
    return page(
      c,
      { section: "Deliveries", lead: "Notifications that have not reached their partner." },
      filters(query, { state: anyOf(["pending", "dead"]), partner: "text" }),
      found.deliveries.length > 0
        ? deliveryTable(found.deliveries)
        : empty(
            "Nothing undelivered here",
            "A notification that arrived is in its task's timeline.",
          ),
      nextPage(query, found.nextPageToken),
    );
  })
  .post("/partners/:partnerId/deliveries/:deliveryId/replay", async (c) => {
    await replayDelivery(...actor(c), c.req.param(), {});
    return redirect(c, "/admin/deliveries", "replay");
  })
  .post("/partners/:partnerId/deliveries/:deliveryId/dismiss", async (c) => {
    await dismissDelivery(...actor(c), c.req.param(), {});
    return redirect(c, "/admin/deliveries", "dismiss");
  });

export function deliveryTable(deliveries: OpenDelivery[]): Html {
  const rows = deliveries.map((delivery) => {
    const { partnerId, id, taskId, url, state, tries, nextTryAt, lastError } = delivery;
    const path = `${partnerPath(partnerId)}/deliveries/${id}`;
    return [
      [url, small(lastError)],
      [link(taskPath(delivery), shortId(taskId)), small(partnerId)],
      state === "dead" ? badge("Dead letter", "bad") : badge("Pending", "busy"),
      tries,
      when(delivery.queuedAt),
      state === "dead"
        ? form(
            `${path}/replay`,
            buttons(button("Replay"), button("Dismiss", "danger", `${path}/dismiss`)),
          )
        : nextTryAt && ["Next try ", when(nextTryAt)],
    ];
  });
  return table(["Notification to", "Task", "State", "Tries", "Queued", "Next"], rows);
}
