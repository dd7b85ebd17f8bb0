/** The narrow seam between a pass and whatever keeps its task: a shard, or a test's memory. */
import type { Verified } from "../gate/gate.ts";
import type { Encoded, JsonObject } from "../lib/json.ts";
import type { Message } from "../protocol/types.ts";
import type { EarlierTask, Partner } from "../skill/context.ts";
import type { SkillDefinition } from "../skill/types.ts";
import type { Failure, JournalEntry, Journaled, Wait } from "../store/entries.ts";
import type { Registry } from "./peers.ts";

/** One pass's worth of a task. */
export interface Job {
  skill: SkillDefinition;
  taskId: string;
  contextId: string;
  partner: Partner;
  env: Cloudflare.Env;
  /** The first message. */
  message: Message;
  attempt: number;
  /** Where `attempts` is counted from: 1, unless an operator restarted the task. */
  firstAttempt: number;
  deadline: number;
  accept?: JsonObject | undefined;
  outputModes?: string[] | undefined;
  traceparent?: string | undefined;
  /** How many agents handed this work on before it came here. */
  hops?: number | undefined;
  /** Ends the pass after each new step, as if the runtime had restarted there. */
  replayAfterSteps?: boolean;
}

export interface Host {
  now(): number;
  /** Every journal entry of the task, oldest first. */
  journal(): Promise<Journaled[]>;
  /** The value stored beside an entry. For an answer, that is its message. */
  read(seq: number): Promise<Encoded<unknown> | undefined>;
  /** Rejects if the pass has been canceled or superseded. */
  append(
    key: string,
    entry: JournalEntry,
    value?: Encoded<unknown>,
  ): Promise<{ seq: number; at: number }>;
  progress(text: string): void;
  earlier(): Promise<EarlierTask[]>;
  /** A file given by URL. */
  download(url: string, signal: AbortSignal): Promise<Uint8Array>;
  registry: Registry;
}

/** How a pass ended, and so what its host does next. */
export type Outcome =
  /** Release this. */
  | { kind: "verified"; result: Verified; approvals: number; answerDigests: string[] }
  /** Start another pass once one of the waits is settled, or at `wakeAt`. */
  | { kind: "waiting"; waits: Wait[]; wakeAt?: number | undefined }
  /** Start a pass for the next attempt. */
  | { kind: "retry" }
  | { kind: "rejected"; text: string }
  | { kind: "failed"; failure: Failure }
  /** The host itself stopped the pass. */
  | { kind: "stopped" };
