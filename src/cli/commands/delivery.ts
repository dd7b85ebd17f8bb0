import type { OpenDelivery } from "../../service/admin/deliveries.ts";
import { type Command, command } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { Failure } from "../failure.ts";
import { LISTING, shortTime, showList } from "../listing.ts";
import { NOTE } from "../values.ts";

const list = command({
  name: "delivery list",
  args: [],
  summary: "List the notifications that have not arrived",
  options: {
    partner: { value: "ID", help: "Only this partner's" },
    task: { value: "ID", help: "Only this task's" },
    state: { value: "STATE", help: "Only those that are pending, or dead" },
    ...LISTING,
  },
  examples: ["waybill delivery list --partner acme --state dead"],
  async run(_, flags, context) {
    await showList<OpenDelivery>(
      {
        path: ["deliveries"],
        field: "deliveries",
        query: { partner: flags.partner, taskId: flags.task, state: flags.state },
        whenEmpty: "No deliveries are waiting.",
        columns: {
          PARTNER: (delivery) => delivery.partnerId,
          DELIVERY: (delivery) => delivery.id,
          STATE: (delivery) => delivery.state,
          TRIES: (delivery) => delivery.tries,
          NEXT: (delivery) => shortTime(delivery.nextTryAt),
          URL: (delivery) => delivery.url,
          ERROR: (delivery) => delivery.lastError,
        },
      },
      flags,
      context,
    );
  },
});

const replay = command({
  name: "delivery replay",
  args: ["PARTNER", "[DELIVERY]"],
  summary: "Send a dead letter again",
  options: {
    all: { help: "Every dead letter of the partner, oldest first" },
    ...NOTE,
    ...CONNECTION,
  },
  examples: ["waybill delivery replay acme DELIVERY", "waybill delivery replay acme --all"],
  async run([partner, id], flags, context) {
    if (Boolean(id) === Boolean(flags.all)) {
      throw new Failure("usage", "Name one delivery, or give --all.");
    }
    const api = await connect(flags, context);
    const path = ["partners", partner, "deliveries"];
    const dead = async (): Promise<string[]> => {
      const { items } = await api.list<OpenDelivery>(
        path,
        "deliveries",
        { state: "dead" },
        Infinity,
      );
      return items.map((delivery) => delivery.id).reverse();
    };
    const replayed = id ? [id] : await dead();
    for (const id of replayed) {
      await api.call("POST", [...path, id, "replay"], { note: flags.note });
    }
    const { terminal } = context;
    terminal.result({ replayed }, () =>
      terminal.line(`Queued ${replayed.length} to be sent again.`),
    );
  },
});

const dismiss = command({
  name: "delivery dismiss",
  args: ["PARTNER", "DELIVERY"],
  summary: "Give a dead letter up",
  options: { ...NOTE, ...CONNECTION },
  examples: ["waybill delivery dismiss acme DELIVERY"],
  async run([partner, id], flags, context) {
    const api = await connect(flags, context);
    await api.call("POST", ["partners", partner, "deliveries", id, "dismiss"], {
      note: flags.note,
    });
    context.terminal.result({ dismissed: id }, () => context.terminal.line(`Dismissed ${id}.`));
  },
});

export const deliveryCommands: Command[] = [list, replay, dismiss];
