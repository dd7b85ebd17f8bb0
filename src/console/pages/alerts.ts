/** The operators' own webhook, which stands on the overview. */
import { Hono } from "hono";
import { DEFAULT_EVENTS } from "../../directory/announcements.ts";
import { DURATION_HINT, formatDuration, parseDuration, SECOND } from "../../lib/duration.ts";
import { invalidField } from "../../protocol/errors.ts";
import { parseWith } from "../../protocol/validate.ts";
import {
  deleteWebhook,
  getWebhook,
  listAnnouncements,
  replayAnnouncement,
  setWebhook,
  WebhookRequest,
} from "../../service/admin/webhook.ts";
import { WEBHOOK_EVENTS } from "../../store/directory/announcements.ts";
import { redirect } from "../done.ts";
import { actor, type ConsoleEnv, formOf, requestIdOf, ticked, type Visit } from "../request.ts";
import { secretsPage } from "../secrets.ts";
import { actions, card, facts, link, notice, small } from "../view/elements.ts";
import { action, button, foldedForm, twoStep } from "../view/forms.ts";
import { type Html, html } from "../view/html.ts";

const PATH = "/admin/alerts";

export const alertRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .basePath("/alerts")
  .post("/", async (c) => {
    const typed = formOf(c);
    const overdue = parseDuration(typed.overdue?.trim());
    if (typed.overdue && overdue === undefined) throw invalidField("overdue", DURATION_HINT);
    const request = parseWith(WebhookRequest, {
      url: typed.url?.trim(),
      events: ticked(typed, "event"),
      overdueAfterSeconds: overdue && Math.ceil(overdue / SECOND),
      requestId: requestIdOf(c),
    });
    const { webhook, webhookSecret } = await setWebhook(...actor(c), request);
    const lead = link("/admin/overview", "Back to the overview");
    return secretsPage(c, { section: "Overview", title: "Alerts", lead }, webhook.origin, {
      "Webhook secret": webhookSecret,
    });
  })
  .post("/remove", async (c) => {
    await deleteWebhook(...actor(c));
    return redirect(c, "remove");
  })
  .post("/:id/replay", async (c) => {
    await replayAnnouncement(...actor(c), c.req.param("id"));
    return redirect(c, "replay");
  });

export async function alertsCard(c: Visit): Promise<Html> {
  const { sheet } = c.var;
  const [{ webhook }, { deliveries }] = await Promise.all([
    getWebhook(...actor(c)),
    listAnnouncements(...actor(c), { pageSize: 1 }),
  ]);
  const stuck = deliveries.find(({ lastError }) => lastError);
  const events: readonly string[] = webhook ? (webhook.events ?? DEFAULT_EVENTS) : WEBHOOK_EVENTS;
  const overdue =
    webhook?.overdueAfterSeconds && formatDuration(webhook.overdueAfterSeconds * SECOND);
  const title = webhook ? "Replace the webhook" : "Set a webhook";
  return card("Alerts", [
    webhook
      ? facts({
          "Sent to": webhook.origin,
          Events: events.join(", "),
          "Overdue after": overdue,
        })
      : small("Nobody is told when an item arrives or waits too long, or when a task fails."),
    stuck && notice(`An alert has not arrived: ${stuck.lastError}`, "warn"),
    actions(
      stuck?.state === "dead" && action(sheet, "Send it again", `${PATH}/${stuck.id}/replay`),
      foldedForm(sheet, title, PATH, ({ input, checkbox }) => [
        input("Address", "url", { type: "url", isRequired: true }),
        html`<div class="row">${WEBHOOK_EVENTS.map((event) =>
          checkbox(event, `event:${event}`, { isOn: events.includes(event) }),
        )}</div>`,
        input("An item is overdue after", "overdue", {
          value: overdue,
          hint: "Such as “2 hours”.",
        }),
        webhook && small("It gets a new secret, and loses any token that the old one had."),
        button("Save the webhook", "primary"),
      ]),
      webhook && twoStep(sheet, "Remove the webhook", "No more alerts are sent.", `${PATH}/remove`),
    ),
  ]);
}
