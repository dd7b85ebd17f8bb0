/** The one seam between a pass and whatever keeps its task: a shard, near or far, or a test. */
import type { TaskFileCall } from "../files/calls.ts";
import type { Verified } from "../gate/gate.ts";
import type { Encoded, Json } from "../lib/json.ts";
import type { Message } from "../protocol/types.ts";
import type { ItemOutcome } from "../skill/batch-plan.ts";
import type { EarlierTask, Partner } from "../skill/context.ts";
import type { SkillDefinition } from "../skill/types.ts";
import type { Failure, JournalEntry, Journaled, Wait } from "../store/entries.ts";
import type { Terms } from "../store/shard/tasks.ts";

/** One pass's worth of a task, as it can be sent to a runner. */
export interface JobData extends Terms {
  taskId: string;
  contextId: string;
  partner: Partner;
  /** The first message. */
  message: Message;
  attempt: number;
  /** Where `attempts` is counted from: 1, unless an operator restarted the task. */
  firstAttempt: number;
  deadline: number;
  /** The calls that it may make at once without reserving more. */
  lanes: number;
  /** The memory that it was admitted with. */
  weight: number;
  /** The progress reports that the pass which handed it over has made. */
  told: number;
}

export interface Job extends JobData {
  skill: SkillDefinition;
  env: Cloudflare.Env;
  /** Whether it runs in its shard, and so could leave for a runner. */
  isInShard?: boolean;
  /** Ends the pass after each new step, as if the runtime had restarted there. */
  replayAfterSteps?: boolean;
}

export interface Append<E extends JournalEntry = JournalEntry> {
  key: string;
  entry: E;
  value?: Encoded<unknown> | undefined;
  /** For the partner's history. */
  message?: Message | undefined;
}

export type Write = Append | { progress: string };

/** The record as of one moment. Any later entry has a higher `seq`, and an `at` of `now` or later. */
export interface Update {
  /** Every journal entry after the one that the pass had seen, in order. All are on disk. */
  lines: Journaled[];
  /** The record's last entry, of any kind. */
  seq: number;
  now: number;
}

/** What a pass turned out to need, so that the next one is given it from the start. */
export interface Footprint {
  weight: number;
  /** The most calls that it had under way while one of them was slow. */
  lanes: number;
}

/** Only waits are left. */
export interface Rest {
  waits: Wait[];
  wakeAt?: number | undefined;
  /**
   * Set if the code was last given a result, at this time, and has asked for nothing since. It may
   * have left these waits behind in a race, and be awaiting something of its own.
   */
  mayGoOnSince?: number | undefined;
}

/** How a pass ended, and so what is done next. */
export type Outcome =
  /** Release this. */
  | { kind: "verified"; result: Verified; approvals: number; derivedInput?: Json | undefined }
  /** Start another pass once a wait is settled, or at `wakeAt`. `keepsOpen` adds to the task's waits. */
  | { kind: "waiting"; waits: Wait[]; wakeAt?: number | undefined; keepsOpen?: true }
  /** Start a pass for the next attempt. */
  | { kind: "retry" }
  /** Start another pass of this attempt, when there is room for its footprint. */
  | { kind: "again" }
  /** Go on at once, on a runner with so many lanes free. */
  | { kind: "moved"; lanes: number; told: number }
  /** Today's code cannot read the task. `detail` is for operators. */
  | { kind: "outdated"; detail: string }
  | { kind: "rejected"; text: string }
  | { kind: "failed"; failure: Failure }
  /** It was told to stop, or lost its port. */
  | { kind: "stopped" };

/**
 * A pass makes one call of `exchange`, `rest` or `finish` at a time. Each rejects, and writes
 * nothing, once another pass has taken this one's place. Whatever a rejection's cause, the pass
 * stops, and it is the port's part to run the task again.
 */
export interface Port {
  /**
   * Commits the writes together, and gives all that the pass has not seen. Its own appends are the
   * last of the lines. After `rest`, it waits until the task may run again.
   */
  exchange(seen: number, writes: Write[]): Promise<Update>;
  /** The value beside an entry, or else its message. */
  read(seq: number): Promise<Encoded<unknown> | undefined>;
  earlier(): Promise<EarlierTask[]>;
  /** The books of the task's stored files. A rejection fails the file, and not the pass. */
  files: TaskFileCall;
  /** For a batch: how its next few items from a position on have ended. None, past the last that has. */
  items(from: number, form: "whole" | "brief"): Promise<ItemOutcome[]>;
  /**
   * Says how many calls the pass is about to have under way. If that would make another task's call
   * wait, and the pass may move, the answer is no.
   */
  reserveLanes(count: number, mayMove: boolean): Promise<boolean>;
  /**
   * Publishes the waits, unless there are journal entries that the pass has not seen. The pass is
   * nudged if the task wakes soon. After that it may be dropped without a word.
   */
  rest(rest: Rest, seen: number, footprint: Footprint): Promise<"committed" | "behind">;
  /**
   * Commits the last writes with the outcome. Of a task that has ended under the pass it still
   * records what steps and checks have spent.
   */
  finish(outcome: Outcome, seen: number, writes: Write[], footprint: Footprint): Promise<void>;
}

export interface RunningPass {
  /** Resolves once the pass has ended and its port has been told. It never rejects. */
  done: Promise<void>;
  /** Says that the record has news, or that a resting pass may go on. */
  nudge(): void;
  /** Aborts the work. */
  stop(): void;
}
