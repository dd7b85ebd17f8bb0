/** Working on the board: claim an item, then send a result or give it back. */
import * as z from "zod";
import type { BoardItem } from "../../directory/board.ts";
import { randomHex } from "../../lib/bytes.ts";
import { DAY, SECOND } from "../../lib/duration.ts";
import { ApiError, type Reply } from "../../protocol/errors.ts";
import type { BoardClaim, ClaimedItem, ShardApi } from "../../shard/api.ts";
import { QUEUE_HINT, QUEUE_NAME } from "../../store/board.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission, scopeOf } from "./access.ts";
import { AnyJson, formatTime, IdFilter, NumberedPageQuery } from "./fields.ts";
import { callShardOf } from "./shards.ts";

export const Queue = z.string().regex(QUEUE_NAME, QUEUE_HINT);

export const BoardQuery = NumberedPageQuery.extend({
  partner: IdFilter.optional(),
  queue: z.string().trim().pipe(Queue).optional(),
});

export const ExtendRequest = z.strictObject({
  leaseSeconds: z
    .number()
    .positive()
    .max(DAY / SECOND)
    .default(300),
});

export const ClaimRequest = ExtendRequest.extend({
  queue: Queue,
  waitSeconds: z.number().min(0).max(60).default(20),
});

export const SubmitRequest = z.strictObject({ output: AnyJson });

export const ReturnRequest = z.strictObject({ reason: z.string().min(1).max(4000) });

export interface Claim extends Omit<ClaimedItem, "expiresAt"> {
  id: string;
  expiresAt: string;
  queue: string;
  partnerId: string;
  taskId: string;
}

const CLAIM_ID = /^([\w.-]+)~([\w-]+)~(\d{1,9})~([0-9a-f]+)$/;

/** How many items that turn out to be gone one request tries. The next goes on from there. */
const MAX_MISSES = 100;

export async function listBoard(
  service: Service,
  operator: Operator,
  { partner, ...query }: z.output<typeof BoardQuery>,
): Promise<{ items: BoardItem[]; nextPageToken: string; totalSize: number }> {
  requirePermission(operator, "review");
  const scope = scopeOf(operator, partner);
  return service.directory((directory) => directory.listBoard({ ...query, ...scope }));
}

/** The queue's oldest free item, or nothing if none comes in time. */
export async function claimNext(
  service: Service,
  operator: Operator,
  { queue, waitSeconds, leaseSeconds }: z.output<typeof ClaimRequest>,
): Promise<Claim | undefined> {
  requirePermission(operator, "work");
  if (operator.queues && !operator.queues.includes(queue)) {
    throw new ApiError("FORBIDDEN", `You may claim only from ${operator.queues.join(", ")}.`);
  }
  const worker = operator.id;
  const deadline = Date.now() + waitSeconds * SECOND;
  for (let misses = 0; misses < MAX_MISSES; misses++) {
    const offered = await service.directory((directory) =>
      directory.offerItem({ queue, worker, patience: deadline - Date.now() }),
    );
    if (!offered) break;
    const { partnerId, listing } = offered;
    const { taskId, seq } = listing;
    const lease = randomHex(12);
    const item = await service.shard(partnerId, offered.shard, (shard) =>
      shard.claimItem({ taskId, seq, lease, worker }, Math.ceil(leaseSeconds * SECOND)),
    );
    if (!item) continue;
    const id = [partnerId, taskId, seq, lease].join("~");
    return { id, queue, partnerId, taskId, ...item, expiresAt: formatTime(item.expiresAt) };
  }
  return undefined;
}

export async function extendClaim(
  service: Service,
  operator: Operator,
  claimId: string,
  { leaseSeconds }: z.output<typeof ExtendRequest>,
): Promise<{ expiresAt: string }> {
  const expiresAt = await onClaim(service, operator, claimId, (shard, claim) =>
    shard.extendClaim(claim, Math.ceil(leaseSeconds * SECOND)),
  );
  return { expiresAt: formatTime(expiresAt) };
}

export function submitResult(
  service: Service,
  operator: Operator,
  claimId: string,
  { output }: z.output<typeof SubmitRequest>,
): Promise<void> {
  return onClaim(service, operator, claimId, (shard, claim) => shard.submitResult(claim, output));
}

/** Frees the item. Whoever claims it next is shown the reason. */
export function returnItem(
  service: Service,
  operator: Operator,
  claimId: string,
  { reason }: z.output<typeof ReturnRequest>,
): Promise<void> {
  return onClaim(service, operator, claimId, (shard, claim) => shard.returnItem(claim, reason));
}

async function onClaim<T>(
  service: Service,
  operator: Operator,
  claimId: string,
  call: (shard: ShardApi, claim: BoardClaim) => Promise<Reply<T>>,
): Promise<T> {
  requirePermission(operator, "work");
  const [, partnerId, taskId, seq, lease] = CLAIM_ID.exec(claimId) ?? [];
  if (!partnerId || !taskId || !lease) {
    throw new ApiError("NOT_FOUND", "That is not the id of a claim.");
  }
  const claim = { taskId, seq: Number(seq), lease, worker: operator.id };
  return callShardOf(service, operator, partnerId, taskId, (shard) => call(shard, claim));
}
