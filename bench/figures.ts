/** From samples to the cells of a table. */

export interface Row {
  measure: string;
  result: string;
  /** Absent for a figure that is only there to explain another. */
  target?: { text: string; met: boolean };
}

/** The sample that so large a share of all samples are at or below. */
export function quantile(samples: number[], share: number): number {
  const sorted = samples.toSorted((a, b) => a - b);
  return sorted[Math.max(0, Math.ceil(sorted.length * share) - 1)] ?? Number.NaN;
}

export function median(samples: number[]): number {
  return quantile(samples, 0.5);
}

/** Each round against the same round, so that a slow spell of the machine hits both alike. */
export function ratios(samples: number[], against: number[]): number[] {
  return samples.map((sample, round) => sample / (against[round] ?? Number.NaN));
}

export function figure(value: number): string {
  const digits = value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  return value.toLocaleString("en-US", digits);
}

/** The median, with the lowest and the highest round. */
export function spread(samples: number[], unit: string): string {
  const range = `${figure(Math.min(...samples))} to ${figure(Math.max(...samples))}`;
  return `${figure(median(samples))}${unit} (${range})`;
}

export function atLeast(bound: number, value: number, unit = ""): Row["target"] {
  return { text: `${figure(bound)}${unit} or more`, met: value >= bound };
}

export function atMost(bound: number, value: number, unit = ""): Row["target"] {
  return { text: bound === 0 ? "0" : `${figure(bound)}${unit} or less`, met: value <= bound };
}

export function ratioRow(
  measure: string,
  samples: number[],
  target?: (value: number) => Row["target"],
): Row {
  return { measure, result: spread(samples, "×"), target: target?.(median(samples)) };
}

/** The table of results, and below it each one that misses its target. */
export function markdown(rows: Row[]): string {
  const table = rows.map(({ measure, result }) => `| ${measure} | ${result} |`);
  const missed = rows.flatMap(({ measure, target }) =>
    target && !target.met ? [`- ${measure}. Target: ${target.text}`] : [],
  );
  const verdict = missed.length > 0 ? ["Targets missed:", ...missed] : ["No target was missed."];
  return ["| Measure | Result |", "|---|---|", ...table, "", ...verdict].join("\n");
}
