/** Opening a delegation: who gets the work, and exactly what they are sent. */
import { ClientError } from "../../client/errors.ts";
import { firstMessage } from "../../client/message.ts";
import { fromBase64 } from "../../lib/bytes.ts";
import { DURATION_HINT, parseDuration } from "../../lib/duration.ts";
import { isObject } from "../../lib/json.ts";
import type { Peer } from "../../protocol/peer.ts";
import type { Message } from "../../protocol/types.ts";
import type { DelegateOptions } from "../../skill/delegation.ts";
import { listPeers } from "../peers.ts";
import type { Replay } from "../replay.ts";
import { idempotencyKeyOf } from "../step.ts";

/** How many agents may hand one piece of work on, so that a circle of them stops. */
export const MAX_HOPS = 8;

export function mistakeIn(options: DelegateOptions): string | undefined {
  const { to, output, checks = {}, within } = options ?? {};
  if (typeof (isObject(to) ? to.tag : to) !== "string") {
    return "to: expected a peer's id, or { tag }";
  }
  if (typeof output?.["~standard"]?.validate !== "function") {
    return "output: expected a schema for the result, since a peer's word is not to be trusted";
  }
  if (!isObject(checks) || Object.values(checks).some((check) => typeof check !== "function")) {
    return "checks: expected functions by name";
  }
  return within !== undefined && !parseDuration(within) ? `within: ${DURATION_HINT}` : undefined;
}

/** Throws a `ClientError` if the work cannot be handed on, and a `TypeError` if it cannot be sent. */
export async function prepare(
  replay: Replay,
  key: string,
  options: DelegateOptions,
  startedAt: number,
): Promise<{ peer: string; message: Message; deadline: number }> {
  const { job } = replay;
  const hops = (job.hops ?? 0) + 1;
  if (hops > MAX_HOPS) {
    throw new ClientError(
      "too-many-hops",
      `This work has been handed on ${MAX_HOPS} times. It may be going round in a circle.`,
    );
  }
  // The same in every pass, which is what makes a peer give the same task again.
  const messageId = idempotencyKeyOf(job.taskId, key);
  const { to } = options;
  const tag = typeof to === "string" ? undefined : to.tag;
  const listed = (await listPeers(replay, tag)).filter(({ id }) => tag !== undefined || id === to);
  const peer = choose(listed, options.skill, messageId);
  if (!peer) {
    const wanted = tag === undefined ? `"${to}"` : `with the tag "${tag}"`;
    throw new ClientError(
      "no-peer",
      `There is no active peer ${wanted}. See \`waybill peer list\`.`,
    );
  }
  const deadline = Math.min(job.deadline, startedAt + (parseDuration(options.within) ?? Infinity));
  const skill = options.skill ?? skillTagged(peer, tag);
  const message = firstMessage({ ...options, skill }, { messageId, deadline, hops });
  return { peer: peer.id, message, deadline };
}

/** The id is a hash, so it spreads tasks evenly with no counter to share. */
function choose(peers: Peer[], skill: string | undefined, messageId: string): Peer | undefined {
  // If no card lists the skill it may be a private one, so any of the peers may have it.
  const offering = peers.filter(({ skills }) => skills.some(({ id }) => id === skill));
  const able = offering.length > 0 ? offering : peers;
  return able[new DataView(fromBase64(messageId).buffer).getUint32(0) % able.length];
}

function skillTagged({ skills }: Peer, tag: string | undefined): string | undefined {
  const [only, another] = skills.filter(({ tags }) => tag !== undefined && tags.includes(tag));
  return another ? undefined : only?.id;
}
