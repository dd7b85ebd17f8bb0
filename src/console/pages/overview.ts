import { may } from "../../service/admin/access.ts";
import { getStatistics, type Statistics, StatisticsQuery } from "../../service/admin/statistics.ts";
import { listPage } from "../list.ts";
import { namesOf } from "../names.ts";
import { actor, type Visit } from "../request.ts";
import { bar, columnChart } from "../view/charts.ts";
import { card, columns, empty, facts, link, notice, small, type Tone } from "../view/elements.ts";
import { clock, count, label, number, span, when } from "../view/format.ts";
import { type Content, html } from "../view/html.ts";
import { partnerPath } from "../view/links.ts";
import { alertsCard } from "./alerts.ts";

const OUTCOMES = [
  ["completed", "good"],
  ["failed", "bad"],
  ["rejected", "warn"],
  ["canceled", "plain"],
  ["open", "busy"],
] as const;

/** The most rows of one ranking. */
const MOST = 10;

export function overviewPage(c: Visit): Promise<Response> {
  return listPage(c, {
    section: "Overview",
    lead: "How tasks ended, by when they were sent.",
    schema: StatisticsQuery,
    filters: { days: [1, 7, 30, 90].map((n) => [`${n}`, count(n, "day")]), partner: "partner" },
    defaults: { days: "7" },
    async draw(query) {
      const [statistics, alerts] = await Promise.all([
        getStatistics(...actor(c), query),
        may(c.var.operator, "manage") && alertsCard(c),
      ]);
      return [
        statistics.partial &&
          notice("There are too many tasks to count. These are the newest.", "warn"),
        statistics.skills.length > 0
          ? figures(statistics)
          : empty("No tasks in this time", "The charts appear with the first one."),
        await refusalsCard(c, statistics.refusals),
        alerts,
      ];
    },
  });
}

async function refusalsCard(c: Visit, all: Statistics["refusals"]): Promise<Content> {
  const refusals = all.slice(0, 3 * MOST);
  const names = await namesOf(c, refusals);
  const rows = refusals.map(({ partnerId, reason, count, lastAt }) => ({
    name: link(partnerPath(partnerId), names.partner(partnerId)),
    detail: [label(reason), ", last ", when(lastAt)],
    amount: count,
  }));
  return card("Refused requests", [
    ranking(rows, "warn") || small("No partner's request was refused."),
    all.length > rows.length && small("Choose a partner to see the rest."),
  ]);
}

function figures(statistics: Statistics): Content {
  const { outcomes, timeToResult, periods, interval, skills, failedChecks } = statistics;
  const nameOf = (start: string): string => clock(start).slice(0, interval === "day" ? 6 : 12);
  const spend = skills.flatMap(({ skill, spend }) =>
    Object.entries(spend).map(([unit, amount]) => ({ name: skill, detail: unit, unit, amount })),
  );
  const checks = (
    title: string,
    counts: typeof failedChecks,
    tone: Tone,
    none?: string,
  ): Content => {
    const rows = counts.map(({ check, skill, count }) => ({
      name: check,
      detail: skill,
      amount: count,
    }));
    const body = ranking(rows.slice(0, MOST), tone) || (none && small(none));
    return body && card(title, body);
  };
  return [
    html`<div class="card totals">${facts({
      Tasks: number(statistics.total),
      Completed: number(outcomes.completed),
      Failed: number(outcomes.failed),
      Rejected: outcomes.rejected > 0 && number(outcomes.rejected),
      Canceled: outcomes.canceled > 0 && number(outcomes.canceled),
      Open: number(outcomes.open),
      "Median time to result": timeToResult && span(timeToResult.p50),
      "99th percentile": timeToResult && span(timeToResult.p99),
    })}</div>`,
    columns(
      card(
        "Outcomes",
        columnChart({
          title: `Tasks for each ${interval}, by outcome`,
          series: OUTCOMES.map(([name, tone]) => ({ name: label(name), tone })),
          periods: periods.map(({ start, outcomes }) => ({
            name: nameOf(start),
            values: OUTCOMES.map(([name]) => outcomes[name]),
          })),
          format: number,
          isStacked: true,
        }),
      ),
      card(
        "Time to result",
        timeToResult
          ? columnChart({
              title: `Time from request to release, for each ${interval}`,
              series: [
                { name: "Median", tone: "busy" },
                { name: "90th percentile", tone: "plain" },
              ],
              periods: periods.map(({ start, timeToResult: time }) => ({
                name: nameOf(start),
                values: time ? [time.p50, time.p90] : [],
              })),
              format: span,
              isStacked: false,
            })
          : small("No task has completed."),
      ),
    ),
    columns(
      checks("Checks that fail most", failedChecks, "bad", "No check has failed."),
      card(
        "Spend by skill",
        ranking(spend, "good") ||
          small("No task has reported any. A step does so by calling spend."),
      ),
      checks("Checks that could not run", statistics.erroredChecks, "bad"),
      checks("Doubts", statistics.doubtedChecks, "warn"),
      checks("Warnings", statistics.warnedChecks, "plain"),
    ),
  ];
}

interface Ranked {
  name: Content;
  detail: Content;
  amount: number;
  unit?: string;
}

/** Bars are measured against others in the same unit only. */
function ranking(rows: Ranked[], tone: Tone): Content {
  const units = [...Map.groupBy(rows, ({ unit }) => unit).values()];
  const bars = units.flatMap((group) => {
    const sorted = group.toSorted((a, b) => b.amount - a.amount);
    return sorted.map(
      ({ name, detail, amount }) =>
        html`<div><p class="row ranked">${name}${small(detail)}<b>${number(amount)}</b></p>${bar(amount, sorted[0]?.amount ?? 0, tone)}</div>`,
    );
  });
  return bars.length > 0 && bars;
}
