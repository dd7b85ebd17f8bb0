import type { InboxItem } from "../../directory/inbox.ts";
import { command } from "../command.ts";
import { LISTING, shortTime, showList } from "../listing.ts";

export const inbox = command({
  name: "inbox",
  args: [],
  summary: "List all that waits for a person, oldest first",
  details: "Each item names the commands that settle it, which take its partner and its id.",
  options: {
    partner: { value: "ID", help: "Only this partner's" },
    kind: { value: "KIND", help: "approval, held, authorization, version, crashed or dead-letter" },
    ...LISTING,
  },
  examples: ["waybill inbox --remote", "waybill inbox --kind approval --json"],
  async run(_, flags, context) {
    await showList<InboxItem>(
      {
        path: ["inbox"],
        field: "items",
        query: { partner: flags.partner, kind: flags.kind },
        whenEmpty: "Nothing is waiting.",
        columns: {
          SINCE: (item) => shortTime(item.since),
          "SETTLE WITH": ({ deliveryId, actions }) =>
            `${deliveryId ? "delivery" : "task"} ${actions.map(({ name }) => name).join("|")}`,
          PARTNER: (item) => item.partnerId,
          ID: (item) => item.deliveryId ?? item.taskId,
          WHAT: (item) => item.summary,
        },
      },
      flags,
      context,
    );
  },
});
