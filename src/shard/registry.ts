/** Gives passes the directory's registry of peers. */
import { ClientError } from "../client/errors.ts";
import { connectToPeer } from "../client/peer.ts";
import { loadKeyring } from "../keys/keyring.ts";
import { logFault } from "../lib/log.ts";
import { callObject, objectNames, type Platform } from "../lib/platform.ts";
import type { Settings } from "../lib/settings.ts";
import { fromReply, type Reply } from "../protocol/errors.ts";
import type { Registry } from "../run/peers.ts";
import type { RegistryCalls } from "../store/directory/peers.ts";

export function createRegistry(platform: Platform, settings: Settings): Registry {
  async function ask<T>(call: (directory: RegistryCalls) => Promise<Reply<T>>): Promise<T> {
    const reply = await callObject(platform, "WaybillDirectory", objectNames.directory, call).catch(
      (error: unknown) => {
        logFault("asking the registry of peers", error);
        throw new ClientError("unreachable", "The registry of peers did not answer.");
      },
    );
    if (typeof reply === "string" || "value" in reply) return fromReply(reply);
    throw new ClientError("no-peer", reply.refusal.message);
  }

  return {
    list: (tag) => ask((directory) => directory.peerCatalogue(tag)),
    abandon: (task) => ask((directory) => directory.abandon(task)),
    async open(id, { traceparent, refresh }) {
      const peer = await ask((directory) =>
        refresh ? directory.refreshPeer(id) : directory.getPeer(id),
      );
      if (peer.offered) {
        throw new ClientError(
          "unreachable",
          `The peer "${id}" is stopped until an operator accepts its new card.`,
        );
      }
      if (refresh && peer.lastError) throw new ClientError("unreachable", peer.lastError);
      const keyring = await loadKeyring(settings.keys);
      const connection = await connectToPeer(peer, { keyring, dev: settings.dev, traceparent });
      return { card: peer.card, connection };
    },
  };
}
