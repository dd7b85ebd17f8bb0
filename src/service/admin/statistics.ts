/** The figures behind the console's overview. They are worked out when asked for, not stored. */
import * as z from "zod";
import { DAY, HOUR } from "../../lib/duration.ts";
import { isTerminal, type TerminalState } from "../../protocol/types.ts";
import type { TaskFigures } from "../../shard/api.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { formatTime, Id } from "./fields.ts";
import { shardsOf } from "./shards.ts";

export const StatisticsQuery = z.strictObject({
  partner: Id.optional(),
  days: z.coerce.number().int().min(1).max(90).default(7),
});
export type StatisticsQuery = z.output<typeof StatisticsQuery>;

const OUTCOMES = {
  TASK_STATE_COMPLETED: "completed",
  TASK_STATE_FAILED: "failed",
  TASK_STATE_REJECTED: "rejected",
  TASK_STATE_CANCELED: "canceled",
} as const satisfies Record<TerminalState, string>;

type Outcomes = Record<(typeof OUTCOMES)[TerminalState] | "open", number>;

export interface Totals {
  outcomes: Outcomes;
  /** Milliseconds from the first message to the release. Absent if nothing was released. */
  timeToResult?: { p50: number; p90: number; p99: number };
}

export interface Statistics extends Totals {
  /** Whether a shard had more tasks than were read, so that only its newest are counted. */
  partial: boolean;
  interval: "hour" | "day";
  /** By when the tasks were sent, in UTC, oldest first and with no gaps. */
  periods: (Totals & { start: string })[];
  skills: (Totals & { skill: string; spend: Record<string, number> })[];
  /** Most failures first. */
  failedChecks: { skill: string; check: string; count: number }[];
}

/** The most tasks that one call reads, shared among the shards. */
const MAX_TASKS = 20_000;

export async function getStatistics(
  service: Service,
  operator: Operator,
  { partner, days }: StatisticsQuery,
): Promise<Statistics> {
  requirePermission(operator, "review");
  const shards = await shardsOf(service, partner);
  const step = days <= 2 ? HOUR : DAY;
  const count = (days * DAY) / step;
  const since = (Math.floor(Date.now() / step) - count + 1) * step;
  const { items: tasks, partial } = await readFairly(shards, MAX_TASKS, (ref, limit) =>
    service.shard(ref.partnerId, ref.index, (shard) => shard.figures(since, limit)),
  );
  const byPeriod = Map.groupBy(tasks, ({ createdAt }) => Math.floor((createdAt - since) / step));
  const bySkill = [...Map.groupBy(tasks, ({ skill }) => skill)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  return {
    ...totalsOf(tasks),
    partial,
    interval: step === HOUR ? "hour" : "day",
    periods: Array.from({ length: count }, (_, period) => ({
      start: formatTime(since + period * step),
      ...totalsOf(byPeriod.get(period) ?? []),
    })),
    skills: bySkill.map(([skill, own]) => ({
      skill,
      ...totalsOf(own),
      spend: Object.fromEntries(sumByName(own.flatMap(({ spend }) => Object.entries(spend)))),
    })),
    failedChecks: bySkill
      .flatMap(([skill, own]) => {
        const failures = own.flatMap((task) => task.failedChecks);
        const counts = sumByName(failures.map((check) => [check, 1]));
        return [...counts].map(([check, count]) => ({ skill, check, count }));
      })
      .sort((a, b) => b.count - a.count),
  };
}

/** Each source gets an equal share. What the quiet ones leave goes to the busy ones. */
export async function readFairly<Source, Item>(
  sources: Source[],
  budget: number,
  read: (source: Source, limit: number) => Promise<Item[]>,
): Promise<{ items: Item[]; partial: boolean }> {
  const share = Math.floor(budget / sources.length);
  const first = await Promise.all(sources.map((source) => read(source, share + 1)));
  const quiet = first.filter(({ length }) => length <= share).flat();
  const busy = sources.filter((_, at) => (first[at]?.length ?? 0) > share);
  const limit = Math.floor((budget - quiet.length) / busy.length);
  const rest =
    limit > share
      ? await Promise.all(busy.map((source) => read(source, limit + 1)))
      : first.filter(({ length }) => length > share);
  return {
    items: quiet.concat(...rest.map((items) => items.slice(0, limit))),
    partial: rest.some(({ length }) => length > limit),
  };
}

function totalsOf(tasks: TaskFigures[]): Totals {
  const outcomes: Outcomes = { completed: 0, failed: 0, rejected: 0, canceled: 0, open: 0 };
  for (const { state } of tasks) outcomes[isTerminal(state) ? OUTCOMES[state] : "open"]++;
  const times = tasks
    .filter(({ state }) => state === "TASK_STATE_COMPLETED")
    .map(({ createdAt, updatedAt }) => updatedAt - createdAt)
    .sort((a, b) => a - b);
  if (times.length === 0) return { outcomes };
  const rank = (share: number): number => times[Math.ceil(share * times.length) - 1] ?? 0;
  return { outcomes, timeToResult: { p50: rank(0.5), p90: rank(0.9), p99: rank(0.99) } };
}

function sumByName(amounts: [string, number][]): Map<string, number> {
  const sums = new Map<string, number>();
  for (const [name, amount] of amounts) sums.set(name, (sums.get(name) ?? 0) + amount);
  return sums;
}
