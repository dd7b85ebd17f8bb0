import { AuditQuery, listAudit } from "../../service/admin/audit.ts";
import { listPage, nextPage } from "../list.ts";
import { namesOf } from "../names.ts";
import { actor, type Visit } from "../request.ts";
import { changesBetween, showChanges } from "../view/diff.ts";
import { empty, fold, table } from "../view/elements.ts";
import { label } from "../view/format.ts";
import { type Content, html } from "../view/html.ts";
import { type Room, showValue } from "../view/value.ts";

export function auditPage(c: Visit): Promise<Response> {
  return listPage(c, {
    section: "Audit",
    lead: "Every change to partners, keys, operators and peers, newest first.",
    schema: AuditQuery,
    filters: { subject: "text", operator: "text" },
    async draw(query) {
      const { entries, nextPageToken } = await listAudit(...actor(c), query);
      const names = await namesOf(
        c,
        entries.map(({ subject }) => ({ partnerId: subject })),
        entries.flatMap(({ operator, subject }) => [operator, subject]),
      );
      const nameOf = (action: string, id: string): string => {
        if (/^(peer|webhook)\./.test(action)) return id;
        const name = action.startsWith("operator.") ? names.operator(id) : names.partner(id);
        return name === id ? id : `${name} (${id})`;
      };
      const rows = entries.map(({ at, operator, action, subject, before, after }) => [
        [
          html`<b>${label(action.replace(".", " "))}</b> `,
          nameOf(action, subject),
          changes(before, after),
        ],
        names.operator(operator),
        html`<time datetime="${at}">${at.slice(0, 19).replace("T", " ")}</time>`,
      ]);
      return [
        rows.length > 0
          ? table(["Change", "By", "When (UTC)"], rows)
          : empty("No changes here", "A subject is the id of a partner, an operator or a peer."),
        nextPage(c, nextPageToken),
      ];
    },
  });
}

/** Field by field where something changed. What was added or removed whole is folded away. */
function changes(before: unknown, after: unknown): Content {
  const room: Room = { left: 5000 };
  if (!before || !after) {
    const whole = before ?? after;
    return !!whole && fold("Details", showValue(whole, room));
  }
  return showChanges(changesBetween(before, after).changes, room);
}
