/** Tells peers about the tasks that nobody waits for any more, until they have heard. */
import { ClientError, hasCode } from "../client/errors.ts";
import { READ_TIMEOUT } from "../client/http.ts";
import { connectToPeer } from "../client/peer.ts";
import { loadKeyring } from "../keys/keyring.ts";
import type { Job } from "../lib/alarm.ts";
import { logFault } from "../lib/log.ts";
import { nextTry } from "../push/retry.ts";
import type { Abandoned } from "../store/delegation.ts";
import {
  type Cancellation,
  deleteCancellation,
  readCancellations,
  readPeer,
  writeCancellation,
} from "../store/directory/peers.ts";
import type { Directory } from "./context.ts";

/** Leaves some of the directory's six calls for other work. */
const AT_ONCE = 4;

export function abandon(directory: Directory, task: Abandoned): void {
  if (!readPeer(directory.storage, task.peer)) return;
  const now = Date.now();
  writeCancellation(directory.storage, { ...task, since: now, tries: 0, due: now });
  directory.arm();
}

export function cancelJob(directory: Directory): Job {
  const { storage } = directory;
  let calling = 0;
  return {
    name: "canceling a peer's task",
    nextDue() {
      const due = readCancellations(storage, 1)[0]?.due;
      // The end of a call arms the alarm again, so the later time matters only after a crash.
      return due === undefined || calling < AT_ONCE
        ? due
        : Math.max(due, Date.now() + READ_TIMEOUT);
    },
    async run(now) {
      const due = readCancellations(storage, AT_ONCE - calling).filter(({ due }) => due <= now);
      const calls = due.map(async (cancellation) => {
        // Written down as failed beforehand, so that a crash is just another failure.
        const tries = cancellation.tries + 1;
        const next = nextTry({ ...cancellation, tries, now });
        if (next === undefined) return deleteCancellation(storage, cancellation);
        writeCancellation(storage, { ...cancellation, tries, due: next });
        calling++;
        if (await cancelAtPeer(directory, cancellation)) deleteCancellation(storage, cancellation);
        calling--;
        directory.arm();
      });
      await Promise.all(calls);
    },
  };
}

/** Whether there is no more to do, as after a refusal: the task has ended, or is not ours. */
async function cancelAtPeer(
  { storage, settings }: Directory,
  { peer: id, remoteTaskId }: Cancellation,
): Promise<boolean> {
  const peer = readPeer(storage, id);
  if (!peer || peer.offered) return !peer;
  try {
    const keyring = await loadKeyring(settings.keys);
    await (await connectToPeer(peer, { keyring, dev: settings.dev })).cancel(remoteTaskId);
    return true;
  } catch (error) {
    if (!(error instanceof ClientError)) logFault("canceling a peer's task", error);
    return hasCode(error, "invalid-reply") || (hasCode(error, "refused") && error.status !== 401);
  }
}
