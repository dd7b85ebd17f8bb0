/** The registry of peers, as a pass sees it. */
import type { Connection } from "../client/connection.ts";
import { SECOND } from "../lib/duration.ts";
import { encode } from "../lib/json.ts";
import type { Peer } from "../protocol/peer.ts";
import type { Abandoned } from "../store/delegation.ts";
import type { PeerCard } from "../store/directory/peers.ts";
import type { Replay } from "./replay.ts";

/** A peer that is ready to be called. */
export interface PeerLink {
  card: Pick<PeerCard, "endpoint" | "signsReceipts" | "jwks">;
  connection: Pick<Connection, "send" | "get">;
}

/** Each call fails with the code `"unreachable"` for what may pass. */
export interface Registry {
  /** The peers that may be given work. */
  list(tag: string | undefined): Promise<Peer[]>;
  /** With `refresh`, its card is fetched again first. A peer that is gone is `"no-peer"`. */
  open(
    id: string,
    options: { traceparent: string | undefined; refresh?: boolean },
  ): Promise<PeerLink>;
  /** Sees to it that the peer is told to cancel, however long that takes. */
  abandon(task: Abandoned): Promise<void>;
}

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

async function recordPeers(replay: Replay, tag: string | undefined): Promise<Peer[]> {
  const { journal } = replay;
  const key = `task#peers${tag === undefined ? "" : JSON.stringify(tag)}`;
  const found = journal.get(key);
  if (found) return journal.read(found);
  const peers = await listPeers(replay, tag);
  await journal.append(key, { kind: "peers", tag }, encode(peers));
  return peers;
}

/** A registry that is down for a moment is waited for: that is no news for the author's code. */
export async function listPeers({ host, pass }: Replay, tag: string | undefined): Promise<Peer[]> {
  for (;;) {
    const peers = await pass.busy(() => host.registry.list(tag)).catch(() => undefined);
    if (peers) return peers;
    await pass.until(host.now() + 5 * SECOND);
  }
}
