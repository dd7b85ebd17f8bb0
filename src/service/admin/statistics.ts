/** The figures behind the console's overview. They are worked out when asked for, not stored. */
import * as z from "zod";
import { fanOut } from "../../directory/fan-out.ts";
import { DAY, HOUR } from "../../lib/duration.ts";
import type { TaskFigures } from "../../shard/api.ts";
import type { RefusalCount } from "../../store/directory/refusals.ts";
import { noOutcomes, type Outcomes, outcomeOf, sumAmounts } from "../../store/usage.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission, scopeOf } from "./access.ts";
import { formatTime, IdFilter } from "./fields.ts";
import { shardsOf } from "./shards.ts";

export const StatisticsQuery = z.strictObject({
  partner: IdFilter.optional(),
  days: z.coerce.number().int().min(1).max(90).default(7),
});
export type StatisticsQuery = z.output<typeof StatisticsQuery>;

export interface Totals {
  outcomes: Outcomes;
  /** Milliseconds from the first message to the release. Absent if nothing was released. */
  timeToResult?: { p50: number; p90: number; p99: number };
}

/** Most often first. */
type CheckCounts = { skill: string; check: string; count: number }[];

export interface Statistics extends Totals {
  /** How many tasks are counted, whatever their outcome. */
  total: number;
  /** Whether a shard had more tasks than were read, so that only its newest are counted. */
  partial: boolean;
  interval: "hour" | "day";
  /** By when the tasks were sent, in UTC, oldest first and with no gaps. */
  periods: (Totals & { start: string })[];
  skills: (Totals & { skill: string; spend: Record<string, number> })[];
  /** How often each check refused a candidate. */
  failedChecks: CheckCounts;
  /** How often each could not run, sent a candidate to a reviewer, or only warned. */
  erroredChecks: CheckCounts;
  doubtedChecks: CheckCounts;
  warnedChecks: CheckCounts;
  /** The partners' requests that were refused, most often first. */
  refusals: (Omit<RefusalCount, "lastAt"> & { lastAt: string })[];
}

/** The most tasks that one call reads, shared among the shards. */
const MAX_TASKS = 20_000;

export async function getStatistics(
  service: Service,
  operator: Operator,
  { partner, days }: StatisticsQuery,
): Promise<Statistics> {
  requirePermission(operator, "review");
  const shards = await shardsOf(service, operator, partner);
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
  const countChecks = (list: `${"failed" | "errored" | "doubted" | "warned"}Checks`): CheckCounts =>
    bySkill
      .flatMap(([skill, own]) => {
        const names = own.flatMap((task) => task[list] ?? []);
        const byName = Map.groupBy(names, (check) => check);
        return [...byName].map(([check, { length }]) => ({ skill, check, count: length }));
      })
      .sort((a, b) => b.count - a.count);
  const refusals = await service.directory((directory) =>
    directory.listRefusals(scopeOf(operator, partner), since),
  );
  return {
    total: tasks.length,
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
      spend: sumAmounts(own.map(({ spend }) => spend)),
    })),
    failedChecks: countChecks("failedChecks"),
    erroredChecks: countChecks("erroredChecks"),
    doubtedChecks: countChecks("doubtedChecks"),
    warnedChecks: countChecks("warnedChecks"),
    refusals: refusals.map((counted) => ({ ...counted, lastAt: formatTime(counted.lastAt) })),
  };
}

/** Each source gets an equal share. What the quiet ones leave goes to the busy ones. */
export async function readFairly<Source, Item>(
  sources: Source[],
  budget: number,
  read: (source: Source, limit: number) => Promise<Item[]>,
): Promise<{ items: Item[]; partial: boolean }> {
  const share = Math.floor(budget / sources.length);
  const first = await fanOut(sources, (source) => read(source, share + 1));
  const quiet = first.filter(({ length }) => length <= share).flat();
  const busy = sources.filter((_, at) => (first[at]?.length ?? 0) > share);
  const limit = Math.floor((budget - quiet.length) / busy.length);
  const rest =
    limit > share
      ? await fanOut(busy, (source) => read(source, limit + 1))
      : first.filter(({ length }) => length > share);
  return {
    items: quiet.concat(...rest.map((items) => items.slice(0, limit))),
    partial: rest.some(({ length }) => length > limit),
  };
}

function totalsOf(tasks: TaskFigures[]): Totals {
  const outcomes = noOutcomes();
  for (const { state } of tasks) outcomes[outcomeOf(state)]++;
  const times = tasks
    .filter(({ state }) => state === "TASK_STATE_COMPLETED")
    .map(({ createdAt, updatedAt }) => updatedAt - createdAt)
    .sort((a, b) => a - b);
  if (times.length === 0) return { outcomes };
  const rank = (share: number): number => times[Math.ceil(share * times.length) - 1] ?? 0;
  return { outcomes, timeToResult: { p50: rank(0.5), p90: rank(0.9), p99: rank(0.99) } };
}
