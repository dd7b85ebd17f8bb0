/** The permits of skills that have a `concurrency`, by shard. */
import type { Reply } from "../../protocol/errors.ts";
import { all, run, type Storage } from "../sql.ts";

/** The three counts are totals since that instance of the shard began. */
interface Account {
  skill: string;
  shard: string;
  partnerId: string;
  /** When the shard last started. */
  instance: number;
  granted: number;
  returned: number;
  wanted: number;
}

export interface PermitsRequest extends Account {
  limit: number;
}

export interface PermitCalls {
  /** Gives the total granted. If the shard wants more than it knows of, this waits a while for that. */
  sharePermits(request: PermitsRequest): Promise<Reply<number>>;
}

export interface PermitsRow extends Account {
  /** Rises with each grant of the skill, so the lowest has waited longest. */
  grantedAt: number;
  seenAt: number;
}

export function readPermits(storage: Storage, skill: string): PermitsRow[] {
  return all<PermitsRow>(storage, "SELECT * FROM permits WHERE skill = ?", skill);
}

export function writePermits(storage: Storage, row: PermitsRow): void {
  const { skill, shard, partnerId, instance, granted, returned, wanted, grantedAt, seenAt } = row;
  run(
    storage,
    `INSERT OR REPLACE INTO permits
       (skill, shard, partnerId, instance, granted, returned, wanted, grantedAt, seenAt)
     VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
    ...[skill, shard, partnerId, instance, granted, returned, wanted, grantedAt, seenAt],
  );
}

export function deletePermits(storage: Storage, { skill, shard }: PermitsRow): void {
  run(storage, "DELETE FROM permits WHERE skill = ? AND shard = ?", skill, shard);
}
