import { BoardQuery, listBoard } from "../../service/admin/board.ts";
import { page } from "../page.ts";
import { actor, parseQuery, partnerFilter, queryOf, type Visit } from "../request.ts";
import { badge, code, empty, link, small, table } from "../view/elements.ts";
import { when } from "../view/format.ts";
import { filters, nextPage } from "../view/forms.ts";
import { shortId, taskPath } from "../view/links.ts";

export async function boardPage(c: Visit): Promise<Response> {
  const query = queryOf(c);
  const { items, nextPageToken } = await listBoard(...actor(c), parseQuery(c, BoardQuery));
  const rows = items.map(({ holder, ...item }) => [
    [link(taskPath(item), item.name), small(`${item.skill} · ${shortId(item.taskId)}`)],
    item.queue,
    holder
      ? [holder.worker, small(["Lease ends ", when(holder.expiresAt)])]
      : badge("Free", "plain"),
    item.partnerId,
    item.claimsLeft,
    when(item.since),
  ]);
  return page(
    c,
    { section: "Board", lead: "Work that waits for a worker, and who holds it." },
    filters(query, { queue: "text", partner: await partnerFilter(c) }),
    rows.length > 0
      ? table(["Item", "Queue", "Holder", "Partner", "Claims left", "Posted"], rows)
      : empty("No items here", [
          "A skill hands work to people, or to agents that cannot be called, with ",
          code("attempt.post"),
          ".",
        ]),
    nextPage(query, nextPageToken),
  );
}
