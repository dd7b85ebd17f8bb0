/** The counts of ended tasks by month and skill, which outlive those tasks. */
import { decode, type Encoded, encode } from "../../lib/json.ts";
import { TERMINAL_STATES } from "../../protocol/types.ts";
import { all, first, run, type Storage } from "../sql.ts";
import { type Amounts, type SkillUsage, sumUsage, type Usage } from "../usage.ts";
import type { TaskRow } from "./tasks.ts";

type Row = { skill: string; totals: Encoded<Usage> };

/** What usage counts of an ended task. */
export type Ended = Pick<TaskRow, "skill" | "state" | "createdAt"> & { spend: Amounts };

const PAGE = 500;

export function readUsage(storage: Storage, month: string): SkillUsage[] {
  const rows = all<Row>(storage, "SELECT skill, totals FROM usage WHERE month = ?", month);
  return rows.map(({ skill, totals }) => ({ skill, ...decode(totals) }));
}

export function addUsage(storage: Storage, month: string, { skill, ...added }: SkillUsage): void {
  const query = "SELECT totals FROM usage WHERE month = ? AND skill = ?";
  const row = first<Row>(storage, query, month, skill);
  const totals = row ? sumUsage([decode(row.totals), added]) : added;
  run(
    storage,
    "INSERT OR REPLACE INTO usage (month, skill, totals) VALUES (?, ?, ?)",
    month,
    skill,
    encode(totals),
  );
}

/**
 * The tasks that ended after one time and no later than another, some hundreds at a time. A batch is
 * left out, since its items count.
 */
export function* endedBetween(storage: Storage, after: number, upTo: number): Generator<Ended[]> {
  type Found = Pick<TaskRow, "n" | "updatedAt" | "skill" | "createdAt"> & {
    spend: Encoded<Amounts>;
  };
  const query = `SELECT n, updatedAt, skill, createdAt, ending -> 'spend' AS spend FROM tasks
    WHERE activity = 'ended' AND state = ? AND (updatedAt, n) > (?, ?) AND updatedAt <= ?
      AND terms ->> 'isBatch' IS NULL
    ORDER BY updatedAt, n LIMIT ${PAGE}`;
  for (const state of TERMINAL_STATES) {
    let last: Pick<TaskRow, "updatedAt" | "n"> | undefined = {
      updatedAt: after,
      n: Number.MAX_SAFE_INTEGER,
    };
    while (last) {
      const page: Found[] = all(storage, query, state, last.updatedAt, last.n, upTo);
      yield page.map(({ skill, createdAt, spend }) => ({
        skill,
        state,
        createdAt,
        spend: decode(spend),
      }));
      last = page[PAGE - 1];
    }
  }
}

/** The open tasks that were sent within a span of time. A batch is left out, since its items count. */
export function openTasksWithin(
  storage: Storage,
  { from, to }: { from: number; to: number },
): Pick<TaskRow, "n" | "skill">[] {
  const query = `SELECT n, skill FROM tasks WHERE activity IN ('queued', 'running', 'waiting')
    AND createdAt >= ? AND createdAt < ? AND terms ->> 'isBatch' IS NULL`;
  return all(storage, query, from, to);
}
