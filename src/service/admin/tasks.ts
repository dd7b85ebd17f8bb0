/** Reading tasks, with what partners never see: drafts, verdicts and the record. */
import * as z from "zod";
import { decode } from "../../lib/json.ts";
import { TASK_STATES } from "../../protocol/types.ts";
import type { Position, TaskDetail, TaskSummary } from "../../shard/api.ts";
import { unpack } from "../../shard/packing.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { formatTime, Id, NOT_A_PAGE_TOKEN, PageQuery, Time } from "./fields.ts";
import { callHolder, compareShards, type ShardRef, shardsOf } from "./shards.ts";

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

/** A task's place among those of every shard. */
type Place = ShardRef & Omit<Position, "shard">;

const PAGE_TOKEN = /^(\d{1,15})~([\w.-]+)~(\d{1,3})~(\d{1,15})$/;

export const TasksQuery = PageQuery.extend({
  partner: Id.optional(),
  /** `TASK_STATE_INPUT_REQUIRED`, or `input-required` for short. */
  state: z
    .string()
    .transform((state) => state.toUpperCase().replaceAll("-", "_"))
    .transform((state) => state.replace(/^(TASK_STATE_)?/, "TASK_STATE_"))
    .pipe(z.enum(TASK_STATES))
    .optional(),
  skill: z.string().max(256).optional(),
  contextId: z.string().max(256).optional(),
  since: Time.optional(),
  pageToken: z.string().regex(PAGE_TOKEN, NOT_A_PAGE_TOKEN).optional(),
});
export type TasksQuery = z.output<typeof TasksQuery>;

/** Newest update first, across all partners unless one is named. */
export async function listTasks(
  service: Service,
  operator: Operator,
  { partner, pageSize, pageToken, ...filter }: TasksQuery,
): Promise<{ tasks: TaskView[]; nextPageToken: string }> {
  requirePermission(operator, "review");
  const last = pageToken === undefined ? undefined : readPlace(pageToken);
  const pages = await Promise.all(
    (await shardsOf(service, partner)).map(async (ref) => {
      const after = last && positionIn(ref, last);
      const { items, more } = await service.shard(ref.partnerId, ref.index, (shard) =>
        shard.summaries({ ...filter, after, limit: pageSize }),
      );
      const found = items.map(({ position, item }) => ({ place: { ...position, ...ref }, item }));
      return { found, more };
    }),
  );
  const found = pages.flatMap((page) => page.found).sort((a, b) => newestFirst(a.place, b.place));
  const shown = found.slice(0, pageSize);
  const more = found.length > pageSize || pages.some((page) => page.more);
  const end = more ? shown.at(-1)?.place : undefined;
  return {
    tasks: shown.map(({ place, item }) => viewOf(place.partnerId, item)),
    nextPageToken: end ? [end.updatedAt, end.partnerId, end.index, end.row].join("~") : "",
  };
}

export async function getTask(
  service: Service,
  operator: Operator,
  { partnerId, taskId }: TaskRef,
): Promise<Omit<TaskDetail, "summary"> & { summary: TaskView }> {
  requirePermission(operator, "review");
  const packed = await callHolder(service, partnerId, taskId, (shard) => shard.inspect(taskId));
  const detail = decode(await unpack(packed));
  return { ...detail, summary: viewOf(partnerId, detail.summary) };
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

function newestFirst(a: Place, b: Place): number {
  return b.updatedAt - a.updatedAt || compareShards(a, b) || b.row - a.row;
}

function readPlace(token: string): Place {
  const [, updatedAt, partnerId = "", index, row] = PAGE_TOKEN.exec(token) ?? [];
  return { updatedAt: Number(updatedAt), partnerId, index: Number(index), row: Number(row) };
}

/**
 * Where a shard goes on from. Of the tasks updated in the same millisecond as the last one shown,
 * earlier shards have shown all of theirs, and later shards none.
 */
function positionIn(ref: ShardRef, last: Place): Position {
  const order = compareShards(ref, last);
  const row = order < 0 ? 0 : order > 0 ? Number.MAX_SAFE_INTEGER : last.row;
  return { updatedAt: last.updatedAt, shard: ref.index, row };
}
