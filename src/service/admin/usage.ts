/** What each partner used in a month, to bill from. */
import { stringify } from "csv-stringify/sync";
import * as z from "zod";
import { fanOut } from "../../directory/fan-out.ts";
import { monthOf, noOutcomes, type SkillUsage, sumUsage } from "../../store/usage.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { IdFilter } from "./fields.ts";
import { shardsOf } from "./shards.ts";

export const UsageQuery = z.strictObject({
  month: z
    .string()
    .trim()
    .regex(/^\d{4}-(0[1-9]|1[0-2])$/, "expected a year and a month, such as 2027-01")
    .optional(),
  partner: IdFilter.optional(),
});
export type UsageQuery = z.output<typeof UsageQuery>;

export const UsageDownloadQuery = UsageQuery.extend({ format: z.enum(["json", "csv"]).optional() });

export interface UsageRow extends SkillUsage {
  partnerId: string;
  tasks: number;
}

export interface UsageReport {
  month: string;
  /** By partner, and then by skill. */
  usage: UsageRow[];
}

/** Of the tasks that were sent in a calendar month in UTC: by default, this one. */
export async function getUsage(
  service: Service,
  operator: Operator,
  { month = monthOf(Date.now()), partner }: UsageQuery,
): Promise<UsageReport> {
  requirePermission(operator, "review");
  const found = await fanOut(await shardsOf(service, operator, partner), async (ref) => {
    const skills = await service.shard(ref.partnerId, ref.index, (shard) => shard.usage(month));
    return skills.map((used) => ({ ...used, partnerId: ref.partnerId }));
  });
  const byPartner = Map.groupBy(found.flat(), ({ partnerId }) => partnerId);
  const usage = [...byPartner].flatMap(([partnerId, own]) =>
    [...Map.groupBy(own, ({ skill }) => skill)]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .map(([skill, parts]) => {
        const { outcomes, spend } = sumUsage(parts);
        const tasks = Object.values(outcomes).reduce((sum, count) => sum + count, 0);
        return { partnerId, skill, tasks, outcomes, spend };
      }),
  );
  return { month, usage };
}

/** The report, or a CSV file of it if `format` or else the request's `Accept` asks for one. */
export async function downloadUsage(
  service: Service,
  operator: Operator,
  { format, ...query }: z.output<typeof UsageDownloadQuery>,
  request: Request,
): Promise<UsageReport | Response> {
  const report = await getUsage(service, operator, query);
  const isCsv = format ? format === "csv" : request.headers.get("accept")?.startsWith("text/csv");
  if (!isCsv) return report;
  const headers = {
    "content-type": "text/csv; charset=utf-8",
    "content-disposition": `attachment; filename="usage-${report.month}.csv"`,
  };
  return new Response(usageCsv(report), { headers });
}

const MONTH =
  "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?";

/** Text that a spreadsheet would take for a number, a truth value or a date: 007, 1e5, true, mar-1. */
const NOT_READ_AS_TEXT = new RegExp(
  `^(\\d[\\d.-]*(e-?\\d+)?|true|false|(?=.*\\d)[\\d.-]*(${MONTH})[\\d.-]*)$`,
  "i",
);

/** One row for each partner and skill, and one column for each unit of spend. */
export function usageCsv({ month, usage }: UsageReport): string {
  const units = [...new Set(usage.flatMap(({ spend }) => Object.keys(spend)))].sort();
  const asText = (text: string): string => (NOT_READ_AS_TEXT.test(text) ? `'${text}` : text);
  const outcomes = Object.keys(noOutcomes());
  const head = ["month", "partnerId", "skill", "tasks", ...outcomes];
  const rows = usage.map((row) => {
    const spend = new Map(Object.entries(row.spend));
    const counts = [row.tasks, ...Object.values(row.outcomes)];
    const amounts = units.map((unit) => spend.get(unit) ?? 0);
    return [month, asText(row.partnerId), asText(row.skill), ...counts, ...amounts];
  });
  return stringify([[...head, ...units.map((unit) => `spend.${unit}`)], ...rows], {
    // Without the mark, Excel reads the file in the computer's own code page.
    bom: true,
    escape_formulas: true,
    record_delimiter: "windows",
    // A separator of any locale, or a lone line break, must not start a cell of its own.
    quoted_match: /[;\t\r\n]/,
  });
}
