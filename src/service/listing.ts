/** ListTasks: the one operation that asks all of a partner's shards, and merges their pages. */
import { decode, type Encoded, encode, splice, spliceList } from "../lib/json.ts";
import { invalidField } from "../protocol/errors.ts";
import type { ListTasksRequest, ListTasksResponse } from "../protocol/types.ts";
import type { Page, Position, TaskQuery } from "../shard/api.ts";
import { unpack } from "../shard/packing.ts";
import { shardOfContext } from "../store/ids.ts";
import type { Caller } from "../store/profile.ts";
import type { Service } from "./service.ts";

const DEFAULT_PAGE_SIZE = 50;

export async function listTasks(
  service: Service,
  caller: Caller,
  request: ListTasksRequest,
): Promise<Encoded<ListTasksResponse>> {
  const { contextId, status: state, pageToken, historyLength, statusTimestampAfter } = request;
  const pageSize = request.pageSize || DEFAULT_PAGE_SIZE;
  const query: TaskQuery = {
    contextId,
    state,
    historyLength,
    since: statusTimestampAfter === undefined ? undefined : Date.parse(statusTimestampAfter),
    after: pageToken ? readToken(pageToken) : undefined,
    limit: pageSize,
    includeArtifacts: request.includeArtifacts ?? false,
  };
  const indexes =
    contextId === undefined
      ? Array.from({ length: caller.shards }, (_, index) => index)
      : [shardOfContext(contextId, caller.shards)];
  const pages = await Promise.all(
    indexes.map((index) =>
      service
        .shard(caller.partnerId, index, (shard) => shard.listTasks(caller, query))
        .then((packed) => unpack(packed, caller.partnerId))
        .then(decode),
    ),
  );

  const { items, more } = merge(pages, pageSize);
  const last = more ? items.at(-1) : undefined;
  return splice<ListTasksResponse>({
    tasks: spliceList(items.map(({ item }) => item)),
    nextPageToken: encode(last ? tokenOf(last.position) : ""),
    pageSize: encode(pageSize),
    totalSize: encode(pages.reduce((sum, { total }) => sum + total, 0)),
  });
}

function newestFirst(a: Position, b: Position): number {
  return b.updatedAt - a.updatedAt || b.shard - a.shard || b.row - a.row;
}

/**
 * The page ends no later than the last item of any shard that has more, since that shard's next
 * item may be newer than what the others gave.
 */
function merge<Item>(pages: Page<Item>[], limit: number): Page<Item> {
  const edges = new Set(pages.filter(({ more }) => more).map(({ items }) => items.at(-1)));
  const all = pages
    .flatMap(({ items }) => items)
    .sort((a, b) => newestFirst(a.position, b.position));
  const known = all.findIndex((found) => edges.has(found)) + 1 || all.length;
  const items = all.slice(0, Math.min(limit, known));
  return { items, more: edges.size > 0 || items.length < all.length };
}

function tokenOf({ updatedAt, shard, row }: Position): string {
  return `t${updatedAt}-${shard}-${row}`;
}

function readToken(token: string): Position {
  const match = /^t(\d{1,15})-(\d{1,3})-(\d{1,15})$/.exec(token);
  if (!match) throw invalidField("pageToken", "is not one that this list gave");
  return { updatedAt: Number(match[1]), shard: Number(match[2]), row: Number(match[3]) };
}
