/** A task's page. */

import { isTerminal } from "../../protocol/types.ts";
import { may } from "../../service/admin/access.ts";
import type { TaskRef } from "../../service/admin/tasks.ts";
import type { Wait } from "../../store/entries.ts";
import { doneTextOf } from "../done.ts";
import { page } from "../page.ts";
import { undelivered } from "../pages/deliveries.ts";
import { onwardLinks } from "../pages/inbox.ts";
import { queryOf, type Visit } from "../request.ts";
import { actions, card, code, facts, fold, link, small } from "../view/elements.ts";
import { when } from "../view/format.ts";
import { twoStep } from "../view/forms.ts";
import { type Content, html } from "../view/html.ts";
import { partnerPath, shortId, taskPath, withQuery } from "../view/links.ts";
import { compare } from "./comparison.ts";
import { decisions, note } from "./decisions.ts";
import { batchItems } from "./items.ts";
import { outcomeOf } from "./outcome.ts";
import { isRunning, isWorking, stateBadge, waitsOf } from "./state.ts";
import { type Subject, subjectOf } from "./subject.ts";
import { timeline } from "./timeline.ts";

/** While a task has one of these waits, a colleague may decide it while this page is open. */
const DECIDED_HERE: Wait["kind"][] = ["approval", "authorization", "held", "error", "version"];

export async function taskPage(c: Visit, task: TaskRef): Promise<Response> {
  const { sheet, operator } = c.var;
  const subject = await subjectOf(c, task);
  const { summary, names, record } = subject;
  const { id, partnerId, skill, skillVersion, state, reference, contextId, batchId } = summary;
  const done = doneTextOf(c);
  const [deliveries, items, onward] = await Promise.all([
    undelivered(c, task, names),
    subject.batch && batchItems(c, task, subject.batch),
    (done || sheet.refused || queryOf(c).item) && onwardLinks(c, id),
  ]);
  const shape = c.env.agent.skills.get(skill)?.output;
  const { view, isPartial } = compare(subject);
  const forms = decisions(subject, { sheet, operator: operator.id, isPartial, shape });
  return page(
    c,
    {
      section: "Tasks",
      title: reference ?? skill,
      outcome: done && outcomeOf(done, subject, operator.id),
      refreshSeconds: isRunning(summary) ? 3 : isWorking(summary) ? 15 : undefined,
    },
    onward,
    facts({
      State: stateBadge(state),
      "Waits for": waitsOf(summary),
      Partner: link(partnerPath(partnerId), names.partner(partnerId)),
      Skill: `${skill}, version ${skillVersion}`,
      Batch: batchId && link(taskPath({ partnerId, taskId: batchId }), shortId(batchId)),
      Sent: when(summary.createdAt),
      Deadline: !isTerminal(state) && when(summary.deadline),
    }),
    deliveries,
    items,
    items
      ? fold(
          "The whole request and result",
          html`<div class="stack">${view}</div>`,
          !!subject.candidate,
        )
      : view,
    forms,
    card("Timeline", timeline(subject)),
    facts({
      "Task id": code(id),
      "Message id": record[0]?.message && code(record[0].message.messageId),
      "Context id": contextId && link(withQuery("/admin/tasks", { contextId }), code(contextId)),
    }),
    may(operator, "manage") && management(c, subject),
  );
}

function management(c: Visit, { path, summary, waits, batch }: Subject): Content {
  const { sheet } = c.var;
  if (summary.erased) return undefined;
  if (isTerminal(summary.state)) {
    if (summary.batchId) return small("An item is erased with its batch.");
    const warning = `This is final: its content${batch ? ", items" : ""} and deliveries are removed for good.`;
    return actions(twoStep(sheet, "Erase the task", warning, `${path}/erase`, note));
  }
  const { cancel, ...query } = queryOf(c);
  // A form would stop the page from refreshing itself, so it is a click away.
  if (isWorking(summary) && sheet.drawn.size === 0 && !cancel) {
    const href = `${withQuery(path, { ...query, cancel: "1" })}#cancel`;
    return html`<p><a class="button" href="${href}">Cancel the task…</a></p>`;
  }
  const warning = "This is final: the task stops, and the partner is told.";
  const seen = waits.find(({ kind }) => DECIDED_HERE.includes(kind))?.seq;
  const action = withQuery(`${path}/cancel`, { seen: seen?.toString() });
  const form = twoStep(sheet, "Cancel the task", warning, action, note, !!cancel);
  return html`<div id="cancel">${actions(form)}</div>`;
}
