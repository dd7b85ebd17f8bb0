/** Gets each change to a partner into every one of its shards, which enforce it. */

import type { Job } from "../lib/alarm.ts";
import { SECOND } from "../lib/duration.ts";
import { logFault } from "../lib/log.ts";
import { callObject, objectNames } from "../lib/platform.ts";
import { ApiError, fromReply, type Reply } from "../protocol/errors.ts";
import {
  markPublished,
  nextPartnerDue,
  readLiveKeys,
  type StoredPartner,
  takeDuePartners,
  writePartner,
} from "../store/directory/partners.ts";
import { sumShardSpend } from "../store/directory/spend.ts";
import type { PartnerProfile } from "../store/profile.ts";
import { monthOf } from "../store/usage.ts";
import type { Directory } from "./context.ts";

/** The one call that the directory makes on a shard. */
interface Configurable {
  configure(profile: PartnerProfile, index: number): Promise<Reply<void>>;
}

/** Short, and with no backoff, because what is waiting may be a revocation. */
const FIRST_RETRY_AFTER = SECOND;
const RETRY_AFTER = 10 * SECOND;

/**
 * Commits what `change` returns as the partner's next revision, and resolves once every shard has
 * it. If one cannot be reached this throws, and the alarm goes on trying.
 */
export async function publishRevision(
  directory: Directory,
  change: (now: number) => StoredPartner,
): Promise<StoredPartner> {
  const revised = directory.storage.transactionSync(() => {
    const now = Date.now();
    const changed = change(now);
    const partner = { ...changed, revision: changed.revision + 1 };
    writePartner(directory.storage, partner, now + FIRST_RETRY_AFTER);
    return partner;
  });
  directory.arm();
  if (await publish(directory, revised)) return revised;
  throw new ApiError(
    "UNAVAILABLE",
    `The change to ${revised.id} is saved, but is not yet in force on every shard. It is being ` +
      "retried. If it made a key or a secret, repeat it with the same requestId, or make another.",
  );
}

/** Has the alarm send the partner's profile again, for a caller that is itself one of its shards. */
export function publishSoon(directory: Directory, partner: StoredPartner): void {
  writePartner(directory.storage, { ...partner, revision: partner.revision + 1 }, Date.now());
  directory.arm();
}

export function publishJob(directory: Directory): Job {
  return {
    name: "publishing profiles",
    nextDue: () => nextPartnerDue(directory.storage),
    async run(now) {
      const partners = takeDuePartners(directory.storage, now, now + RETRY_AFTER);
      await Promise.all(partners.map((partner) => publish(directory, partner)));
    },
  };
}

/** Says whether every shard now has the partner as it is given. */
async function publish(directory: Directory, partner: StoredPartner): Promise<boolean> {
  const profile = profileOf(directory, partner);
  const results = await Promise.allSettled(
    Array.from({ length: partner.shards }, (_, index) =>
      callObject(
        directory.platform,
        "WaybillShard",
        objectNames.shard(partner.id, index),
        (shard: Configurable) => shard.configure(profile, index),
        { locationHint: partner.locationHint },
      ).then(fromReply),
    ),
  );
  const failure = results.find((result) => result.status === "rejected");
  if (failure) logFault(`configuring the shards of ${partner.id}`, failure.reason);
  else markPublished(directory.storage, partner);
  return !failure;
}

function profileOf({ storage }: Directory, partner: StoredPartner): PartnerProfile {
  const { createdAt: _, identity, ...shared } = partner;
  const keys = readLiveKeys(storage, partner.id, Date.now()).map(({ id, expiresAt }) =>
    expiresAt === null ? { id } : { id, expiresAt },
  );
  const signers = identity?.signers.map(({ credentialId }) => ({ id: credentialId })) ?? [];
  const spent = sumShardSpend(storage, partner.id, monthOf(Date.now()));
  return { ...shared, spent, credentials: [...keys, ...signers] };
}
