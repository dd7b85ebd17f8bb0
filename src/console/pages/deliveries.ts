import { Hono } from "hono";
import { parseWith } from "../../protocol/validate.ts";
import {
  DeadLettersRequest,
  dismissDeadLetters,
  replayDeadLetters,
} from "../../service/admin/bulk.ts";
import {
  DeliveriesQuery,
  dismissDelivery,
  listDeliveries,
  type OpenDelivery,
  replayDelivery,
} from "../../service/admin/deliveries.ts";
import type { TaskRef } from "../../service/admin/tasks.ts";
import { redirect } from "../done.ts";
import { anyOf, listPage, nextPage } from "../list.ts";
import { type Names, namesOf } from "../names.ts";
import { actor, type ConsoleEnv, formOf, requestIdOf, type Visit } from "../request.ts";
import { actions, badge, card, empty, link, small, table } from "../view/elements.ts";
import { count, label, when } from "../view/format.ts";
import { action, button, foldedForm, form, hidden, type Sheet, twoStep } from "../view/forms.ts";
import { type Content, type Html, html } from "../view/html.ts";
import { partnerPath, shortId, taskPath } from "../view/links.ts";

const FINAL =
  "This is final: the partner never gets it, nor any earlier one of this task and webhook.";

export const deliveryRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get("/deliveries", deliveriesPage)
  .post("/partners/:partnerId/deliveries/:deliveryId/replay", async (c) => {
    const requestId = requestIdOf(c);
    const { delivery, paused } = await replayDelivery(...actor(c), c.req.param(), { requestId });
    return redirect(c, delivery.state === "past" ? "past" : paused ? "paused" : "replay");
  })
  .post("/partners/:partnerId/deliveries/:deliveryId/dismiss", async (c) => {
    await dismissDelivery(...actor(c), c.req.param(), {});
    return redirect(c, "dismiss");
  })
  .post("/partners/:partnerId/deliveries/replay", (c) => replayAll(c, c.req.param()))
  .post("/partners/:partnerId/tasks/:taskId/replay", (c) => replayAll(c, c.req.param()))
  .post("/partners/:partnerId/deliveries/dismiss", async (c) => {
    const request = await bulkRequest(c);
    const { dismissed } = await dismissDeadLetters(...actor(c), c.req.param("partnerId"), request);
    return redirect(c, "dismiss-all", dismissed);
  });

async function replayAll(c: Visit, of: { partnerId: string; taskId?: string }): Promise<Response> {
  const request = await bulkRequest(c, of.taskId);
  const { replayed, paused } = await replayDeadLetters(...actor(c), of.partnerId, request);
  return redirect(c, paused ? "paused" : "replay-all", replayed);
}

async function bulkRequest(c: Visit, taskId?: string): Promise<DeadLettersRequest> {
  const requestId = requestIdOf(c);
  return parseWith(DeadLettersRequest, { taskId, until: formOf(c).until, requestId });
}

function deliveriesPage(c: Visit): Promise<Response> {
  return listPage(c, {
    section: "Deliveries",
    lead: "Notifications that have not reached their partner.",
    schema: DeliveriesQuery,
    filters: { state: anyOf(["pending", "dead"]), partner: "partner" },
    async draw(query) {
      const { sheet } = c.var;
      const { deliveries, nextPageToken } = await listDeliveries(...actor(c), query);
      const names = await namesOf(c, deliveries);
      const troubled = new Set(deliveries.filter(isDead).map(({ partnerId }) => partnerId));
      const bulk = [...troubled].map((id) => bulkForms(sheet, id, names.partner(id)));
      return [
        bulk.length > 0 && card("All of a partner's dead letters", bulk),
        deliveries.length > 0
          ? deliveryTable(sheet, deliveries, names)
          : empty(
              "Nothing undelivered here",
              "A notification that arrived is in its task's timeline.",
            ),
        nextPage(c, nextPageToken),
      ];
    },
  });
}

function bulkForms(sheet: Sheet, partnerId: string, name: string): Html {
  const path = `${partnerPath(partnerId)}/deliveries`;
  return actions(
    html`<b class="about">${name}</b>`,
    foldedForm(sheet, "Replay all…", `${path}/replay`, () => [
      html`<p>${name} is sent all of its dead letters, on this page or another, each task's in order.</p>`,
      button("Replay all", "primary"),
    ]),
    twoStep(
      sheet,
      "Dismiss all",
      `This is final: ${name} never gets any of its dead letters, on this page or another.`,
      `${path}/dismiss`,
      () => hidden({ until: new Date().toISOString() }),
    ),
  );
}

/** A task's notifications that have not arrived, in the order that the partner should get them. */
export async function undelivered(c: Visit, task: TaskRef, names: Names): Promise<Content> {
  const { sheet } = c.var;
  const query = { partner: task.partnerId, taskId: task.taskId, pageSize: 100 };
  const { deliveries, nextPageToken } = await listDeliveries(...actor(c), query);
  const dead = deliveries.filter(isDead).length;
  const all = `Replay all ${nextPageToken ? "its" : dead} dead letters, in order`;
  return [
    dead > 1 && form(sheet, `${taskPath(task)}/replay`, () => button(all, "primary")),
    nextPageToken && small(`Only the newest ${count(deliveries.length, "notification")} follow.`),
    deliveries.length > 0 && deliveryTable(sheet, deliveries.reverse(), names),
  ];
}

function deliveryTable(sheet: Sheet, deliveries: OpenDelivery[], names: Names): Html {
  const rows = deliveries.map((delivery) => {
    const { partnerId, id, taskId, url, tries, nextTryAt, lastError, event } = delivery;
    const path = `${partnerPath(partnerId)}/deliveries/${id}`;
    return [
      [
        html`<b>${event.kind === "artifact" ? "The result" : label(event.state ?? event.kind)}</b> to `,
        url,
        small(lastError),
      ],
      [
        link(taskPath(delivery), delivery.reference ?? shortId(taskId)),
        small(names.partner(partnerId)),
      ],
      [
        isDead(delivery) ? badge("Dead letter", "bad") : badge("Pending", "busy"),
        tries > 0 && small(`${tries} ${tries === 1 ? "try" : "tries"}`),
      ],
      when(delivery.queuedAt),
      isDead(delivery)
        ? actions(
            action(sheet, "Replay", `${path}/replay`),
            twoStep(sheet, "Dismiss", FINAL, `${path}/dismiss`),
          )
        : nextTryAt && ["Try ", when(nextTryAt)],
    ];
  });
  return table(["Notification", "Task", "State", "Queued", "Next"], rows);
}

function isDead({ state }: OpenDelivery): boolean {
  return state === "dead";
}
