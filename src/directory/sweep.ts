/**
 * After a deploy that changes a skill's version, wakes every shard, so that each puts its outdated
 * tasks in the inbox. A shard whose tasks all wait would otherwise sleep for days.
 */
import type { Job } from "../lib/alarm.ts";
import { MINUTE, SECOND } from "../lib/duration.ts";
import { callObject, objectNames } from "../lib/platform.ts";
import { fromReply, type Reply } from "../protocol/errors.ts";
import { versionsIn } from "../rollout/build.ts";
import { readShardCounts } from "../store/directory/partners.ts";
import type { Directory } from "./context.ts";
import { fanOut } from "./fan-out.ts";

/** What the directory needs of a shard. */
interface Examinable {
  health(): Promise<Reply<{ build: string; isCaughtUp: boolean }>>;
}

export interface Sweep extends Job {
  /** Settles once every shard has been asked, or after a few seconds. */
  finished(): Promise<void>;
}

/** The skills' versions that every shard has been swept for. */
const SWEPT_FOR = "waybill:versions";
const LONGEST_WAIT = 5 * SECOND;

export function sweepJob(directory: Directory, kept: SyncKvStorage): Sweep {
  const { storage, platform } = directory;
  const versions = versionsIn(platform.build);
  let due = kept.get(SWEPT_FOR) === versions ? undefined : 0;
  /** The shards that the last round missed. Absent before the first. */
  let left: string[] | undefined;
  let round: Promise<void> | undefined;
  let rounds = 0;

  /** A shard on old code restarts at the first call. */
  async function isSwept(name: string, tries = 2): Promise<boolean> {
    try {
      const { build, isCaughtUp } = fromReply(
        await callObject(platform, "WaybillShard", name, (shard: Examinable) => shard.health()),
      );
      return isCaughtUp && versionsIn(build) === versions;
    } catch {
      return tries > 1 && isSwept(name, tries - 1);
    }
  }

  async function askShards(): Promise<void> {
    due = Date.now() + MINUTE;
    const names =
      left ??
      readShardCounts(storage, {}).flatMap(({ id, shards }) =>
        Array.from({ length: shards }, (_, index) => objectNames.shard(id, index)),
      );
    const swept = await fanOut(names, isSwept);
    left = names.filter((_, at) => !swept[at]);
    due = left.length > 0 ? Date.now() + Math.min(2 ** rounds++ * SECOND, 5 * MINUTE) : undefined;
    if (due === undefined) kept.put(SWEPT_FOR, versions);
    directory.arm();
  }

  function run(): Promise<void> {
    round ??= askShards().finally(() => {
      round = undefined;
    });
    return round;
  }

  if (due !== undefined) queueMicrotask(() => directory.arm());
  return {
    name: "waking shards after a deploy",
    nextDue: () => (round && due !== undefined ? Date.now() + MINUTE : due),
    run,
    async finished() {
      if (due === undefined || left) return;
      const late = Promise.withResolvers<void>();
      const timer = setTimeout(late.resolve, LONGEST_WAIT);
      await Promise.race([run(), late.promise]).finally(() => clearTimeout(timer));
    },
  };
}
