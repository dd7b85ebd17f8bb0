/** The engine's limits and times, with their reasons. A test inside workerd may shorten one. */
import { KiB, MiB } from "./bytes.ts";
import { DAY, MINUTE, SECOND } from "./duration.ts";

export const LIMITS = {
  /**
   * While anything is under way an alarm rings this often. That keeps the object in memory, brings
   * it back after a crash with no request coming in, and renews its runners' CPU time.
   */
  heartbeat: 10 * SECOND,

  /** The calls that an object may have waiting for headers. More would queue behind them. */
  lanes: 6,
  /** A call that lasts this long marks its skill as slow, and later passes get lanes ahead. */
  slowCall: 250,
  /**
   * How fast a shard hands passes to runners. That costs more than taking a task in, so thousands
   * at once would hold up every other request to the shard's isolate.
   */
  startsOnRunners: { burst: 64, eachTurn: 6 },
  /** The passes that a shard runs at once for a partner without `limits.runningTasks`. */
  runningTasks: 64,
  /** How long a pass that only waits stays in memory, so that a short wait needs no replay. */
  idle: 3 * SECOND,

  /** A task that was interrupted this often in a row is failed. The last time, it ran alone. */
  interruptions: 5,

  /** Progress reports that are told as they come. After those, the latest is told at this pace. */
  progressBurst: 20,
  progressEvery: SECOND / 2,

  /** A step waits out an outage itself for this long at most. Nor is a task's own pause longer. */
  outagePause: MINUTE,
  /** How long a blocking send waits for people or for an outage. No connection outlasts those. */
  patience: 20 * SECOND,

  callbackBytes: 256 * KiB,
  /** How long the inbox keeps its note of notifications that never arrived. */
  undeliveredNote: 30 * DAY,

  /** An object holds 10 GB. The rest is for open tasks to finish in. */
  databaseBytes: 8e9,
  streamsOfTask: 100,
  /** From this many tasks on, a context is worth an index of its own. */
  crowdedContext: 32,
  /** A busy shard counts its usage after so many endings, so that no reading has many to catch up on. */
  uncountedTasks: 2000,

  memory: {
    /** Nothing up to this size is counted, and so it is let in however busy the isolate is. */
    small: 64 * KiB,
    /** For each use. Content is in memory two to five times over, and an isolate has 128 MB. */
    total: 24 * MiB,
    partner: 22 * MiB,
    /** A partner that holds no more than this may go past the total, as far as the ceiling. */
    modest: 2 * MiB,
    ceiling: 32 * MiB,
    /** What a parsed object or list weighs beyond its text, and what any other value does. */
    container: 32,
    value: 6,
  },
};
