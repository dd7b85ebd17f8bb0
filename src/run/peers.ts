/** The catalogue of peers, as a pass sees it. */
import { SECOND } from "../lib/duration.ts";
import { encode } from "../lib/json.ts";
import type { Peer } from "../protocol/peer.ts";
import { type Replay, recordOnce } from "./replay.ts";

/** `task.peers`: recorded at its first read for each tag, so that every pass plans alike. */
export function peerCatalogue(replay: Replay): (filter?: { tag?: string }) => Promise<Peer[]> {
  const reads = new Map<string | undefined, Promise<Peer[]>>();
  return async ({ tag } = {}) => {
    if (tag !== undefined && typeof tag !== "string") {
      return replay.pass.misuse('task.peers takes a tag as text, such as { tag: "translation" }.');
    }
    const read = reads.get(tag) ?? recordPeers(replay, tag);
    reads.set(tag, read);
    return structuredClone(await read);
  };
}

function recordPeers(replay: Replay, tag: string | undefined): Promise<Peer[]> {
  const key = `task#peers${tag === undefined ? "" : encode(tag)}`;
  return recordOnce(replay, key, { kind: "peers", tag }, () => listPeers(replay, tag));
}

/** A registry that is down for a moment is waited for, and the author's code sees no error. */
export async function listPeers({ host, pass }: Replay, tag: string | undefined): Promise<Peer[]> {
  for (;;) {
    const peers = await pass.busy(() => host.registry.list(tag)).catch(() => undefined);
    if (peers) return peers;
    await pass.until(host.now() + 5 * SECOND);
  }
}
