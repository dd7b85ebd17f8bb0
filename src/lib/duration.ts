export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS = {
  millisecond: 1,
  second: SECOND,
  minute: MINUTE,
  hour: HOUR,
  day: DAY,
  week: 7 * DAY,
};
type Unit = keyof typeof UNITS;

/** A length of time, such as `"30 seconds"` or `"1 day"`. */
export type Duration = `${number} ${Unit | `${Unit}s`}`;

export const DURATION_HINT = 'expected a duration such as "30 seconds", "2 hours" or "7 days"';

/** Far enough for any task, and near enough that adding it to the present is still a date. */
const LONGEST = 36_500 * DAY;

/** A duration in milliseconds, or nothing if the value is not one. */
export function parseDuration(value: unknown): number | undefined {
  const match = typeof value === "string" ? /^(\d+(?:\.\d+)?) ([a-z]+?)s?$/.exec(value) : null;
  const unit = Object.entries(UNITS).find(([name]) => name === match?.[2]);
  if (!match || !unit) return undefined;
  const milliseconds = Math.round(Number(match[1]) * unit[1]);
  return milliseconds <= LONGEST ? milliseconds : undefined;
}

/** The same length in the largest unit up to days that divides it. */
export function formatDuration(milliseconds: number): string {
  const [unit, size] = Object.entries(UNITS).findLast(
    ([, size]) => size <= DAY && milliseconds % size === 0,
  ) ?? ["millisecond", 1];
  const count = milliseconds / size;
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}
