/** Shares out each skill's `concurrency` among the shards. Partners take turns. */
import { LIMITS } from "../lib/limits.ts";
import {
  deletePermits,
  type PermitsRequest,
  type PermitsRow,
  readPermits,
  writePermits,
} from "../store/directory/permits.ts";
import type { Directory } from "./context.ts";

/** A shard that holds or wants permits calls at every heartbeat. One that misses these is gone. */
const MISSED_HEARTBEATS = 6;

/** The calls that wait for a permit, by skill and shard. */
const waiting = new WeakMap<Directory, Map<string, (granted: number) => void>>();

export function sharePermits(
  directory: Directory,
  { limit, ...account }: PermitsRequest,
): number | Promise<number> {
  const { storage } = directory;
  const now = Date.now();
  const calls = waiting.get(directory) ?? new Map<string, (granted: number) => void>();
  waiting.set(directory, calls);
  const keyOf = ({ skill, shard }: Pick<PermitsRow, "skill" | "shard">): string =>
    `${skill} ${shard}`;

  const stored = readPermits(storage, account.skill);
  const former = stored.find(({ shard }) => shard === account.shard);
  if (former && former.instance > account.instance) return account.granted;
  const same = former?.instance === account.instance ? former : undefined;
  const own: PermitsRow = {
    ...account,
    granted: Math.max(account.granted, same?.granted ?? 0),
    returned: Math.max(account.returned, same?.returned ?? 0),
    grantedAt: former?.grantedAt ?? 0,
    seenAt: now,
  };
  const rows = [own];
  for (const row of stored.filter((one) => one !== former)) {
    if (now - row.seenAt > MISSED_HEARTBEATS * LIMITS.heartbeat) deletePermits(storage, row);
    else rows.push(row);
  }

  for (const row of new Set([own, ...grant(rows, limit)])) {
    writePermits(storage, row);
    calls.get(keyOf(row))?.(row.granted);
  }
  if (own.granted > account.granted || own.granted >= own.wanted) return own.granted;
  return new Promise((resolve) => {
    const answer = (granted: number): void => {
      clearTimeout(timer);
      calls.delete(keyOf(own));
      resolve(granted);
    };
    const timer = setTimeout(answer, LIMITS.heartbeat, own.granted);
    calls.set(keyOf(own), answer);
  });
}

/** Gives each free permit to the partner that has gone longest without one. */
function* grant(rows: PermitsRow[], limit: number): Generator<PermitsRow> {
  const lastTurn = new Map<string, number>();
  for (const { partnerId, grantedAt } of rows) {
    lastTurn.set(partnerId, Math.max(lastTurn.get(partnerId) ?? 0, grantedAt));
  }
  const turnOf = ({ partnerId }: PermitsRow): number => lastTurn.get(partnerId) ?? 0;
  let turn = Math.max(...lastTurn.values());
  const held = rows.reduce((sum, { granted, returned }) => sum + granted - returned, 0);
  for (let free = limit - held; free > 0; free--) {
    const [next] = rows
      .filter(({ granted, wanted }) => granted < wanted)
      .sort((a, b) => turnOf(a) - turnOf(b) || a.grantedAt - b.grantedAt);
    if (!next) return;
    next.granted++;
    next.grantedAt = ++turn;
    lastTurn.set(next.partnerId, turn);
    yield next;
  }
}
