/** Charts as inline SVG. Widths are percentages, so that they stretch and their text does not. */
import { badge, fold, type Tone, table } from "./elements.ts";
import { type Content, type Html, html } from "./html.ts";

export interface Chart {
  title: string;
  series: { name: string; tone: Tone }[];
  /** One value for each series, or none if there is nothing to show. */
  periods: { name: string; values: number[] }[];
  format(value: number): string;
  /** Whether a period's values add up, or each is drawn from the axis, the first in front. */
  isStacked: boolean;
}

const TOP = 20;
const HEIGHT = 140;

/** Columns over time, with a legend and the same figures as a table. */
export function columnChart({ title, series, periods, format, isStacked }: Chart): Content {
  const ends = periods.map(({ values }) =>
    values.map((value, at) => (isStacked ? sum(values.slice(0, at + 1)) : value)),
  );
  const most = Math.max(1, ...ends.flat());
  const y = (value: number): number => TOP + HEIGHT * (1 - value / most);
  const width = 100 / periods.length;
  const bars = periods.map(({ name, values }, column) =>
    series.map(({ name: what, tone }, at) => {
      const [from = 0, to = 0] = [ends[column]?.[at - 1], ends[column]?.[at]];
      return (
        to > from &&
        html`<rect class="${tone}" x="${(column + 0.15) * width}%" width="${0.7 * width}%" y="${y(to)}" height="${y(from) - y(to)}" rx="2"><title>${name}, ${what}: ${format(values[at] ?? 0)}</title></rect>`
      );
    }),
  );
  const rules = [0, most].map((value) => html`<line x2="100%" y1="${y(value)}" y2="${y(value)}"/>`);
  const rows = periods
    .filter(({ values }) => values.some(Boolean))
    .map(({ name, values }) => [name, ...values.map(format)]);
  return [
    html`<svg class="chart" height="184" role="img" aria-label="${title}. The figures follow as a table.">
${rules}${bars}<text y="13">${format(most)}</text><text y="180">${periods[0]?.name}</text>
<text x="100%" y="180" text-anchor="end">${periods.at(-1)?.name}</text></svg>
<div class="row">${series.map(({ name, tone }) => badge(name, tone))}</div>`,
    fold("Figures", table(["From (UTC)", ...series.map(({ name }) => name)], rows)),
  ];
}

/** A share of the largest value, to stand beside the number itself. */
export function bar(value: number, most: number, tone: Tone): Html {
  return html`<svg class="bar" height="6" aria-hidden="true"><rect class="${tone}" width="${(100 * value) / (most || 1)}%" height="6" rx="3"/></svg>`;
}

export function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
