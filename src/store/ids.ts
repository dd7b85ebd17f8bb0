/** Ids that say where their subject is stored, so that finding it takes no index. */
import { randomHex } from "../lib/bytes.ts";
import { sha256 } from "../lib/digest.ts";

/** Tasks and deliveries alike: the shard, the row, and a part that cannot be guessed. */
export function newId(shard: number, row: number): string {
  return `${shard}-${row}-${randomHex(12)}`;
}

export function parseId(id: string): { shard: number; row: number } | undefined {
  const match = /^(\d{1,3})-(\d{1,15})-[0-9a-f]{24}$/.exec(id);
  return match ? { shard: Number(match[1]), row: Number(match[2]) } : undefined;
}

/**
 * The shard that holds a task or a delivery. An id that names none goes to the first, which
 * checks the caller and then finds nothing, as it would for any other unknown id.
 */
export function shardOfTask(id: string, shards: number): number {
  const shard = parseId(id)?.shard ?? 0;
  return shard < shards ? shard : 0;
}

/** FNV-1a. Stored tasks depend on it, so it never changes. */
export function shardOfContext(contextId: string, shards: number): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < contextId.length; at++) {
    hash = Math.imul(hash ^ contextId.charCodeAt(at), 0x01000193);
  }
  // The low bits of FNV mix poorly.
  return (hash >>> 8) % shards;
}

/**
 * What a message is de-duplicated by. It is also the context of a first message that names none,
 * which sends a retry to the same shard and saves that task a row in the index of contexts.
 */
export function messageKeyOf(partnerId: string, messageId: string): string {
  return `c${sha256(`${partnerId}\n${messageId}`).slice(0, 27)}`;
}
