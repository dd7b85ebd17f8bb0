import { Hono } from "hono";
import { parseWith } from "../../protocol/validate.ts";
import { getUsage, UsageQuery, usageCsv } from "../../service/admin/usage.ts";
import { monthOf } from "../../store/usage.ts";
import { listPage } from "../list.ts";
import { namesOf } from "../names.ts";
import { actor, type ConsoleEnv, queryOf, type Visit } from "../request.ts";
import { sum } from "../view/charts.ts";
import { attachment } from "../view/document.ts";
import { empty, link, small, table } from "../view/elements.ts";
import { amounts, count, label, number } from "../view/format.ts";
import { html } from "../view/html.ts";
import { partnerPath, withQuery } from "../view/links.ts";

const OUTCOMES = ["completed", "failed", "rejected", "canceled", "open"] as const;

export const usageRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get("/usage", usagePage)
  .get("/usage.csv", async (c) => {
    const report = await getUsage(...actor(c), parseWith(UsageQuery, queryOf(c)));
    return attachment(usageCsv(report), `usage-${report.month}.csv`, "text/csv; charset=utf-8");
  });

function usagePage(c: Visit): Promise<Response> {
  return listPage(c, {
    section: "Usage",
    lead: "A month's tasks and spend, in UTC. Erasing and retention do not change it.",
    schema: UsageQuery,
    filters: { month: "month", partner: "partner" },
    defaults: { month: monthOf(Date.now()) },
    async draw(query) {
      const { month, usage } = await getUsage(...actor(c), query);
      if (usage.length === 0) return empty("No tasks in this month", "Choose another above.");
      const names = await namesOf(c, usage);
      const rows = usage.map(({ partnerId, skill, tasks, outcomes, spend }) => [
        [link(partnerPath(partnerId), names.partner(partnerId)), small(skill)],
        number(tasks),
        ...OUTCOMES.map((outcome) => outcomes[outcome] > 0 && number(outcomes[outcome])),
        amounts(spend),
      ]);
      const csv = withQuery("/admin/usage.csv", { month, partner: query.partner });
      const total = count(sum(usage.map(({ tasks }) => tasks)), "task");
      return [
        html`<p class="row"><a class="button" href="${csv}">Download as CSV</a>${small(`${total} in all`)}</p>`,
        table(["Partner and skill", "Tasks", ...OUTCOMES.map(label), "Spend"], rows),
      ];
    },
  });
}
