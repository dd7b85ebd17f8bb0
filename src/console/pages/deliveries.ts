import { Hono } from "hono";
import {
  DeliveriesQuery,
  dismissDelivery,
  listDeliveries,
  type OpenDelivery,
  replayDelivery,
} from "../../service/admin/deliveries.ts";
import type { TaskRef } from "../../service/admin/tasks.ts";
import { page, redirect } from "../page.ts";
import {
  actor,
  type ConsoleEnv,
  parseQuery,
  partnerFilter,
  queryOf,
  type Visit,
} from "../request.ts";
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
      filters(query, { state: anyOf(["pending", "dead"]), partner: await partnerFilter(c) }),
      found.deliveries.length > 0
        ? deliveryTable(found.deliveries)
        : empty(
            "Nothing undelivered here",
            "A notification that arrived is in its task's timeline.",
          ),
      nextPage(query, found.nextPageToken),
    );
  })
  .post("/partners/:partnerId/deliveries/:deliveryId/:action{replay|dismiss}", async (c) => {
    const { action, ...delivery } = c.req.param();
    const isReplay = action === "replay";
    await (isReplay ? replayDelivery : dismissDelivery)(...actor(c), delivery, {});
    const taskId = c.req.query("task");
    const back = taskId ? taskPath({ ...delivery, taskId }) : "/admin/deliveries";
    return redirect(c, back, isReplay ? "replay" : "dismiss");
  })
  .post("/partners/:partnerId/tasks/:taskId/replay", async (c) => {
    const task = c.req.param();
    for (const { id, state } of await undelivered(c, task)) {
      if (state === "dead") await replayDelivery(...actor(c), { ...task, deliveryId: id }, {});
    }
    return redirect(c, taskPath(task), "replay");
  });

/** A task's notifications that have not arrived, in the order that the partner should get them. */
export async function undelivered(c: Visit, task: TaskRef): Promise<OpenDelivery[]> {
  const query = { partner: task.partnerId, taskId: task.taskId, pageSize: 100 };
  const all: OpenDelivery[] = [];
  let pageToken: string | undefined;
  do {
    const found = await listDeliveries(...actor(c), { ...query, pageToken });
    all.push(...found.deliveries);
    pageToken = found.nextPageToken;
  } while (pageToken);
  return all.reverse();
}

/** `query` goes with each form, to say which page it is on. */
export function deliveryTable(deliveries: OpenDelivery[], query = ""): Html {
  const rows = deliveries.map((delivery) => {
    const { partnerId, id, taskId, url, state, tries, nextTryAt, lastError } = delivery;
    const path = `${partnerPath(partnerId)}/deliveries/${id}`;
    return [
      [url, small([shortId(id), lastError && ` · ${lastError}`])],
      [link(taskPath(delivery), shortId(taskId)), small(partnerId)],
      state === "dead" ? badge("Dead letter", "bad") : badge("Pending", "busy"),
      tries,
      when(delivery.queuedAt),
      state === "dead"
        ? form(
            `${path}/replay${query}`,
            buttons(button("Replay"), button("Dismiss", "danger", `${path}/dismiss${query}`)),
          )
        : nextTryAt && when(nextTryAt),
    ];
  });
  return table(["Notification to", "Task", "State", "Tries", "Queued", "Next try"], rows);
}
