import { type Command, command } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { Failure } from "../failure.ts";
import { LISTING, shortState, shortTime, showList } from "../listing.ts";
import { confirm, NOTE, YES } from "../values.ts";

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
    await showList(
      {
        route: "GET /deliveries",
        field: "deliveries",
        query: { partner: flags.partner, taskId: flags.task, state: flags.state },
        whenEmpty: "No deliveries are waiting.",
        columns: {
          PARTNER: (delivery) => delivery.partnerId,
          DELIVERY: (delivery) => delivery.id,
          STATE: (delivery) => delivery.state,
          EVENT: ({ event }) => [event.kind, event.state && shortState(event.state)].join(" "),
          TRIES: (delivery) => delivery.tries,
          NEXT: (delivery) => shortTime(delivery.nextTryAt),
          URL: (delivery) => delivery.url,
          ERROR: (delivery) => delivery.lastError,
          REFERENCE: (delivery) => delivery.reference,
        },
      },
      flags,
      context,
    );
  },
});

const ALL = { all: { help: "Every dead letter of the partner" }, ...NOTE } as const;

function requireOneOrAll(id: string | undefined, all: boolean | undefined): void {
  if (Boolean(id) === Boolean(all)) throw new Failure("usage", "Name one delivery, or give --all.");
}

const replay = command({
  name: "delivery replay",
  args: ["PARTNER", "[DELIVERY]"],
  summary: "Send a dead letter again",
  options: { ...ALL, ...CONNECTION },
  examples: ["waybill delivery replay acme DELIVERY", "waybill delivery replay acme --all"],
  async run([partnerId, deliveryId], flags, context) {
    requireOneOrAll(deliveryId, flags.all);
    const { terminal } = context;
    const { note } = flags;
    const api = await connect(flags, context);
    const report = (replayed: string[], count: number, paused: boolean): void =>
      terminal.result({ replayed, paused }, () => {
        const when = paused ? `, once ${partnerId} is no longer suspended` : "";
        terminal.line(`Queued ${count} to be sent again${when}.`);
      });
    if (deliveryId) {
      const one = { partnerId, deliveryId, note };
      const { paused } = await api.send(
        "POST /partners/:partnerId/deliveries/:deliveryId/replay",
        one,
      );
      return report([deliveryId], 1, paused);
    }
    // Their ids are printed only under --json.
    const dead = terminal.wantsJson
      ? await api.list(
          "GET /deliveries",
          "deliveries",
          { partner: partnerId, state: "dead" },
          Infinity,
        )
      : undefined;
    const all = await api.send("POST /partners/:partnerId/deliveries/replay", { partnerId, note });
    report(dead?.items.map(({ id }) => id).reverse() ?? [], all.replayed, all.paused);
  },
});

const dismiss = command({
  name: "delivery dismiss",
  args: ["PARTNER", "[DELIVERY]"],
  summary: "Give a dead letter up",
  options: { ...ALL, ...YES, ...CONNECTION },
  examples: ["waybill delivery dismiss acme DELIVERY", "waybill delivery dismiss acme --all --yes"],
  async run([partnerId, id], flags, context) {
    requireOneOrAll(id, flags.all);
    const { terminal } = context;
    const { note } = flags;
    const api = await connect(flags, context);
    if (!id) {
      await confirm(`Give up every dead letter of ${partnerId}, for good?`, flags.yes, context);
      const all = await api.send("POST /partners/:partnerId/deliveries/dismiss", {
        partnerId,
        note,
      });
      return terminal.result(all, () => terminal.line(`Dismissed ${all.dismissed}.`));
    }
    // The inbox lists a dead letter whose task is gone under a plain number.
    if (/^\d+$/.test(id)) {
      const route = "POST /partners/:partnerId/undelivered/:position/dismiss";
      const { dismissed } = await api.send(route, { partnerId, position: id });
      if (!dismissed) throw new Failure("failed", `The inbox has no note ${id} of ${partnerId}.`);
    } else {
      const one = { partnerId, deliveryId: id, note };
      await api.send("POST /partners/:partnerId/deliveries/:deliveryId/dismiss", one);
    }
    terminal.result({ dismissed: id }, () => terminal.line(`Dismissed ${id}.`));
  },
});

export const deliveryCommands: Command[] = [list, replay, dismiss];
