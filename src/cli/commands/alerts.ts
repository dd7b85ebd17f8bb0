/** The operators' own webhook. */
import { DEFAULT_EVENTS } from "../../directory/announcements.ts";
import { SECOND } from "../../lib/duration.ts";
import { listOf } from "../../lib/list.ts";
import type { Reply } from "../api.ts";
import { type Command, command } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import type { Terminal } from "../terminal.ts";
import { confirm, milliseconds, secretValue, YES } from "../values.ts";

function showWebhook(
  reply: Reply<"GET /webhook"> & { webhookSecret?: string },
  terminal: Terminal,
): void {
  const { webhook, webhookSecret } = reply;
  terminal.result(reply, () => {
    if (!webhook) return terminal.line("No alerts are sent. See `waybill alerts set --help`.");
    terminal.line(`Alerts go to ${webhook.origin}`, "bold");
    terminal.fields({
      Events: (webhook.events ?? DEFAULT_EVENTS).join(", "),
      "Overdue after": webhook.overdueAfterSeconds && `${webhook.overdueAfterSeconds} seconds`,
      "Secret, shown only this once": webhookSecret,
    });
  });
}

const set = command({
  name: "alerts set",
  args: ["URL"],
  summary: "Say where alerts are posted, and print the secret that signs them",
  options: {
    events: {
      value: "A,B",
      help: "Of inbox.added, peer.stopped, task.failed and inbox.overdue. Default: the first two",
    },
    "overdue-after": { value: "DURATION", help: 'When an item is overdue. Default: "1 hour"' },
    bearer: { value: "TOKEN", help: "A token that the receiver wants, or @FILE" },
    ...CONNECTION,
  },
  examples: ["waybill alerts set https://ops.example.com/hook --events task.failed,inbox.overdue"],
  async run([url], flags, context) {
    const overdue = milliseconds("overdue-after", flags["overdue-after"]);
    const credentials = await secretValue("bearer", flags.bearer, context);
    const api = await connect(flags, context);
    const reply = await api.send("PUT /webhook", {
      url,
      events: listOf(flags.events),
      overdueAfterSeconds: overdue && Math.ceil(overdue / SECOND),
      authentication: credentials ? { scheme: "Bearer", credentials } : undefined,
    });
    showWebhook(reply, context.terminal);
  },
});

const show = command({
  name: "alerts show",
  args: [],
  summary: "Show where alerts are posted",
  options: CONNECTION,
  examples: ["waybill alerts show"],
  async run(_, flags, context) {
    const api = await connect(flags, context);
    showWebhook(await api.send("GET /webhook", {}), context.terminal);
  },
});

const remove = command({
  name: "alerts remove",
  args: [],
  summary: "Stop posting alerts",
  options: { ...YES, ...CONNECTION },
  examples: ["waybill alerts remove --yes"],
  async run(_, flags, context) {
    const api = await connect(flags, context);
    await confirm("Stop alerts, and drop those that have not arrived?", flags.yes, context);
    showWebhook(await api.send("DELETE /webhook", {}), context.terminal);
  },
});

export const alertsCommands: Command[] = [set, show, remove];
