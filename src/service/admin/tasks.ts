/** Reading tasks, with what partners never see: drafts, verdicts and the record. */
import * as z from "zod";
import { fanOut } from "../../directory/fan-out.ts";
import { decode } from "../../lib/json.ts";
import { TASK_STATES } from "../../protocol/types.ts";
import type { Position, RecordLine, TaskDetail, TaskSummary } from "../../shard/api.ts";
import { unpack } from "../../shard/packing.ts";
import { messageKeyOf } from "../../store/ids.ts";
import { operatorFile } from "../files.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { formatTime, IdFilter, Line, NOT_A_PAGE_TOKEN, PageQuery, Term, Time } from "./fields.ts";
import { type Names, namesOf } from "./names.ts";
import { findPartner } from "./partners.ts";
import { callShardOf, compareShards, type ShardRef, shardsOf } from "./shards.ts";

export interface TaskRef {
  partnerId: string;
  taskId: string;
}

export interface TaskView extends Omit<TaskSummary, "createdAt" | "updatedAt" | "deadline"> {
  partnerId: string;
  createdAt: string;
  updatedAt: string;
  deadline: string;
}

/** Where a task stands in the list of every shard's tasks. */
type Cursor = ShardRef & Omit<Position, "shard">;

const PAGE_TOKEN = /^(\d{1,15})~([\w.-]+)~(\d{1,3})~(\d{1,15})$/;

export const TasksQuery = PageQuery.extend({
  partner: IdFilter.optional(),
  /** A task's id, a `messageId`, a `contextId` or a reference. */
  q: Term.optional(),
  /** `TASK_STATE_INPUT_REQUIRED`, or `input-required` for short. */
  state: z
    .string()
    .trim()
    .transform((state) => state.toUpperCase().replaceAll("-", "_"))
    .transform((state) => state.replace(/^(TASK_STATE_)?/, "TASK_STATE_"))
    .pipe(z.enum(TASK_STATES))
    .optional(),
  skill: Term.optional(),
  contextId: z.string().max(256).optional(),
  since: Time.optional(),
  pageToken: z.string().regex(PAGE_TOKEN, NOT_A_PAGE_TOKEN).optional(),
});
export type TasksQuery = z.output<typeof TasksQuery>;

export const FileQuery = z.strictObject({ filename: Line.optional() });

/** Newest update first, across all partners unless one is named. */
export async function listTasks(
  service: Service,
  operator: Operator,
  { partner, q, pageSize, pageToken, ...filter }: TasksQuery,
): Promise<{ tasks: TaskView[]; nextPageToken: string }> {
  requirePermission(operator, "review");
  const last = pageToken === undefined ? undefined : readPageToken(pageToken);
  let shown: { cursor: Cursor; item: TaskSummary }[] = [];
  let more = false;
  await fanOut(await shardsOf(service, operator, partner), async (ref) => {
    const search = q ? { text: q, messageKey: messageKeyOf(ref.partnerId, q) } : undefined;
    // Once there is a page and more, nothing older than its last task is of any use.
    const since = more && shown.length === pageSize ? shown.at(-1)?.cursor.updatedAt : filter.since;
    const asked = {
      ...filter,
      search,
      since,
      after: last && positionIn(ref, last),
      limit: pageSize,
    };
    const page = await service.shard(ref.partnerId, ref.index, (shard) => shard.summaries(asked));
    const found = page.items.map(({ position, item }) => ({
      cursor: { ...position, ...ref },
      item,
    }));
    const merged = [...shown, ...found].sort((a, b) => newestFirst(a.cursor, b.cursor));
    more ||= page.more || merged.length > pageSize;
    shown = merged.slice(0, pageSize);
  });
  const end = more ? shown.at(-1)?.cursor : undefined;
  return {
    tasks: shown.map(({ cursor, item }) => viewOf(cursor.partnerId, item)),
    nextPageToken: end ? [end.updatedAt, end.partnerId, end.index, end.row].join("~") : "",
  };
}

export async function getTask(
  service: Service,
  operator: Operator,
  { partnerId, taskId }: TaskRef,
): Promise<Omit<TaskDetail, "summary"> & { summary: TaskView; names: Names }> {
  requirePermission(operator, "review");
  const packed = await callShardOf(service, operator, partnerId, taskId, (shard) =>
    shard.inspect(taskId),
  );
  const detail = decode(await unpack(packed));
  const operators = [...new Set(detail.record.flatMap(operatorsIn))];
  const [names, revoked] = await Promise.all([
    namesOf(service, operator, { partners: [partnerId], operators }),
    service.directory((directory) => directory.revokedOperators()),
  ]);
  // The shard learns that an operator is revoked only with the next vote.
  const waits = detail.waits.map((wait) =>
    wait.kind === "approval"
      ? { ...wait, approvedBy: wait.approvedBy.filter((id) => !revoked.includes(id)) }
      : wait,
  );
  return { ...detail, waits, summary: viewOf(partnerId, detail.summary), names };
}

/** `request` is read for its `Range`. */
export async function getFile(
  service: Service,
  operator: Operator,
  file: TaskRef & { sha256: string; filename?: string | undefined },
  request: Request,
): Promise<Response> {
  requirePermission(operator, "review");
  await findPartner(service, operator, file.partnerId);
  return operatorFile(service, file, request);
}

function operatorsIn(line: RecordLine): string[] {
  const cause = line.kind === "failed" ? line.failure : line;
  const id = ("operator" in cause && cause.operator) || ("worker" in cause && cause.worker);
  return id ? [id] : [];
}

export function viewOf(partnerId: string, summary: TaskSummary): TaskView {
  return {
    partnerId,
    ...summary,
    createdAt: formatTime(summary.createdAt),
    updatedAt: formatTime(summary.updatedAt),
    deadline: formatTime(summary.deadline),
  };
}

function newestFirst(a: Cursor, b: Cursor): number {
  return b.updatedAt - a.updatedAt || compareShards(a, b) || b.row - a.row;
}

function readPageToken(token: string): Cursor {
  const [, updatedAt, partnerId = "", index, row] = PAGE_TOKEN.exec(token) ?? [];
  return { updatedAt: Number(updatedAt), partnerId, index: Number(index), row: Number(row) };
}

/**
 * Where a shard goes on from. Of the tasks updated in the same millisecond as the last one shown,
 * earlier shards have shown all of theirs, and later shards none.
 */
function positionIn(ref: ShardRef, last: Cursor): Position {
  const order = compareShards(ref, last);
  const row = order < 0 ? 0 : order > 0 ? Number.MAX_SAFE_INTEGER : last.row;
  return { updatedAt: last.updatedAt, shard: ref.index, row };
}
