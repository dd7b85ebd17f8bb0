import { getStatistics, type Statistics, StatisticsQuery } from "../../service/admin/statistics.ts";
import { page } from "../page.ts";
import { actor, parseQuery, partnerFilter, queryOf, type Visit } from "../request.ts";
import { bar, columnChart, sum } from "../view/charts.ts";
import { card, columns, empty, facts, notice, small, type Tone } from "../view/elements.ts";
import { clock, count, label, number, span } from "../view/format.ts";
import { filters } from "../view/forms.ts";
import { type Content, html } from "../view/html.ts";

const OUTCOMES = [
  ["completed", "good"],
  ["failed", "bad"],
  ["rejected", "warn"],
  ["canceled", "plain"],
  ["open", "busy"],
] as const;

const MOST_CHECKS = 10;

export async function overviewPage(c: Visit): Promise<Response> {
  const query = parseQuery(c, StatisticsQuery);
  const statistics = await getStatistics(...actor(c), query);
  const days = [...new Set([1, 7, 30, 90, query.days])].map((n) => [`${n}`, count(n, "day")]);
  return page(
    c,
    { section: "Overview", lead: "How tasks ended, by when they were sent." },
    filters({ ...queryOf(c), days: `${query.days}` }, { days, partner: await partnerFilter(c) }),
    statistics.partial &&
      notice("There are too many tasks to count. These are the newest.", "warn"),
    statistics.skills.length > 0
      ? figures(statistics)
      : empty("No tasks in this time", "The charts appear with the first one."),
  );
}

function figures(statistics: Statistics): Content {
  const { outcomes, timeToResult, periods, interval, skills, failedChecks } = statistics;
  const nameOf = (start: string): string => clock(start).slice(0, interval === "day" ? 6 : 12);
  const spend = skills.flatMap(({ skill, spend }) =>
    Object.entries(spend).map(([unit, amount]) => ({ name: skill, detail: unit, amount })),
  );
  return [
    html`<div class="card totals">${facts({
      Tasks: number(sum(Object.values(outcomes))),
      Completed: number(outcomes.completed),
      Failed: number(outcomes.failed),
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
      card(
        "Checks that fail most",
        ranking(
          failedChecks
            .slice(0, MOST_CHECKS)
            .map(({ check, skill, count }) => ({ name: check, detail: skill, amount: count })),
          "bad",
          () => "",
        ) || small("No check has failed in a finished task."),
      ),
      card(
        "Spend by skill",
        ranking(spend, "good", ({ detail }) => detail) ||
          small("No finished task has reported any. A step does so by calling spend."),
      ),
    ),
  ];
}

interface Ranked {
  name: string;
  detail: string;
  amount: number;
}

/** Bars are measured against others in the same unit only. */
function ranking(rows: Ranked[], tone: Tone, unitOf: (row: Ranked) => string): Content {
  const units = [...Map.groupBy(rows, unitOf).values()];
  const bars = units.flatMap((group) => {
    const sorted = group.toSorted((a, b) => b.amount - a.amount);
    return sorted.map(
      ({ name, detail, amount }) =>
        html`<div><p class="row ranked">${name}${small(detail)}<b>${number(amount)}</b></p>${bar(amount, sorted[0]?.amount ?? 0, tone)}</div>`,
    );
  });
  return bars.length > 0 && bars;
}
