/**
 * What a task's record is made of. These shapes are stored, and exported to operators: fields may
 * be added, but none changes its meaning without a migration.
 */
import type { ErrorSummary } from "../lib/errors.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import type { Part, ProtocolVersion } from "../protocol/types.ts";
import type { BatchEntry, ItemsWait } from "./batch.ts";
import type { BoardEntry, BoardWait, ClaimEntry } from "./board.ts";
import type { CallbackEntry } from "./callback.ts";
import type { DelegationEntry, PeersEntry } from "./delegation.ts";
import type { FileEntry } from "./files.ts";
import type { Named } from "./named.ts";
import type { CheckEntry, Finding } from "./verdicts.ts";

export { type Finding, problemsIn } from "./verdicts.ts";

export type Limit = "deadline" | "running" | "steps" | "questions" | "delegations" | "spend";

/** Why a task failed. The partner is told the kind, the limit and the checks' names, no more. */
export type Failure =
  | { kind: "checks"; checks: string[] }
  | { kind: "limit"; limit: Limit; detail?: string }
  | { kind: "error"; error: ErrorSummary }
  | { kind: "approval-expired" }
  | { kind: "crashed" }
  /** A file of the request could not be had. The partner is told `detail` too. */
  | { kind: "file"; detail: string }
  | ({ kind: "operator" } & ByOperator);

/** A result on its way to the gate, or kept after it. */
export interface Candidate {
  /** As the output schema parsed it or, if that failed, as it was returned. */
  output?: Json;
  /** What was returned, where parsing changed it. */
  unparsed?: Json;
  attachments: Part[];
  /** By question name. */
  answers: JsonObject;
}

export interface Question {
  text: string;
  data?: Json;
  schema?: JsonObject;
}

/** Who sent a message, and how. */
export interface Sender {
  messageKey: string;
  digest: string;
  via: string;
  credentialId: string;
  protocol: ProtocolVersion;
  /** Set if it came by another protocol than A2A. */
  through?: "mcp" | "rest";
  traceparent?: string;
}

interface StepTry extends Named {
  tries: number;
  milliseconds: number;
  spend?: Record<string, number>;
}

interface ByOperator {
  operator: string;
  note?: string;
  /** The `seq` of the wait that the operator was answering. */
  seen?: number;
}

interface ApprovalRequest {
  digest: string;
  approvers: number;
  expiresAt?: number;
  /** For a candidate: the checks that are unsure of it. */
  doubts?: string[];
  /** For a candidate: how many attempts follow by themselves if it is refused. */
  attemptsLeft?: number;
}

/** The keys of steps that had failed, and that start afresh from this entry on. */
interface Resetting {
  resets: string[];
}

/**
 * The entries that a pass replays. Each has a key, and the last one under a key is its state.
 * Those marked "value" store one beside the entry.
 */
export type JournalEntry =
  /** Value: `{ result, attachments }`. */
  | ({ kind: "step" } & StepTry)
  /** `outage` is set if the task may wait this failure out. `after` is the least wait. */
  | ({
      kind: "step-failed";
      error: ErrorSummary;
      retryAt?: number;
      outage?: { after?: number };
    } & StepTry)
  | ({ kind: "sleep"; until: number } & Named)
  /** Value: the earlier tasks. */
  | { kind: "earlier" }
  /** Value: a `Question`. `refused` says why the last answer would not do. */
  | ({ kind: "question"; refused?: string; expiresAt?: number } & Named)
  /** The answer is the entry's message. */
  | ({ kind: "answer"; name: string } & Sender)
  | ({ kind: "authorization"; text: string } & Named)
  | ({ kind: "authorized"; name: string } & ByOperator)
  /** Value: `{ text, data }` for an action. Without a name it is for the attempt's candidate. */
  | ({ kind: "approval" } & ApprovalRequest & Partial<Named>)
  | { kind: "decision"; digest: string; approved: boolean; approvals: number; note?: string }
  /** The time for a question, an approval or a callback ran out. */
  | ({ kind: "withdrawn" } & Named)
  /** The entry's message is the input that `fromText` made. */
  | { kind: "derived"; reference?: string }
  /** Value: a `Candidate` that has yet to be judged, and waits for memory. */
  | { kind: "draft"; attempt: number }
  /** Value: a `Candidate`. `final` says that no attempt may follow by itself. */
  | { kind: "candidate"; attempt: number; digest: string; findings: Finding[]; final?: true }
  | { kind: "held"; attempt: number; checks: string[] }
  /** The task pauses. `since` is when this outage began, and `count` how often it has paused. */
  | ({
      kind: "outage";
      attempt: number;
      error: ErrorSummary;
      since: number;
      count: number;
      until: number;
      /** Set if the error came from no step, so that only a replay can show what answered it. */
      isOwn?: true;
    } & Resetting)
  /** The task is held for an uncaught error. */
  | ({ kind: "errored"; attempt: number; error: ErrorSummary; retryable: boolean } & Resetting)
  | ({ kind: "retried" } & ByOperator)
  /** Value: `{ output, attachments? }`. */
  | ({ kind: "corrected" } & ByOperator)
  | DelegationEntry
  | PeersEntry
  | BoardEntry
  | CallbackEntry
  | CheckEntry
  | FileEntry
  | BatchEntry;

/** The entries that only tell what happened. */
export type EventEntry =
  | ({
      kind: "received";
      skill: string;
      skillVersion: number;
      agentVersion?: string;
      deadline: number;
    } & Sender)
  /** A message that came at AUTH_REQUIRED. */
  | ({ kind: "noted" } & Sender)
  /** The task's state changed, or its question was put to the partner. */
  | { kind: "status" }
  | { kind: "progress" }
  | { kind: "interrupted"; count: number }
  | { kind: "outdated"; detail: string }
  | ({ kind: "restarted"; skillVersion: number } & ByOperator)
  | ({ kind: "vote"; digest: string; approve: boolean } & ByOperator)
  | { kind: "vote-withdrawn"; digest: string; operator: string }
  /** Value: `{ answers }` as the checks saw them, if there were any. */
  | {
      kind: "released";
      attempt: number;
      digest: string;
      findings: Finding[];
      approvals: number;
      agentVersion?: string;
    }
  | { kind: "failed"; failure: Failure }
  | ({ kind: "rejected" } & Partial<ByOperator>)
  | ({ kind: "canceled" } & Partial<ByOperator>)
  | {
      kind: "delivery";
      deliveryId: string;
      host: string;
      outcome: "delivered" | "dead" | "dropped";
      tries: number;
      httpStatus?: number;
      reason?: string;
    }
  | ({ kind: "replayed"; deliveryId: string } & ByOperator)
  | ({ kind: "dismissed"; deliveryId?: string } & ByOperator)
  | ({ kind: "erased"; messageKeys: string[] } & ByOperator)
  | ClaimEntry;

export type Entry = JournalEntry | EventEntry;

/** An entry's number and time. No entry's time is earlier than that of the one before it. */
export interface EntryPosition {
  seq: number;
  at: number;
}

/** A journal entry at its position in the record. */
export interface Journaled<E extends JournalEntry = JournalEntry> extends EntryPosition {
  key: string;
  entry: E;
}

/**
 * Something that a task waits for, other than a sleep. `key` and `seq` are those of the
 * entry that opened it, and an entry under the same key settles it.
 */
export type Wait = { key: string; seq: number; since: number } & (
  | {
      kind: "question";
      name: string;
      repeated: boolean;
      expiresAt?: number;
      item?: number;
      itemTaskId?: string;
    }
  | { kind: "authorization"; name: string; text: string }
  /** Without a name it is for a candidate. */
  | ({ kind: "approval"; name?: string; approvedBy: string[] } & ApprovalRequest)
  /** It has its `id` while no body has come for it. */
  | { kind: "callback"; name: string; id?: string; expiresAt?: number }
  /** Only time ends it. */
  | { kind: "outage"; until: number }
  | { kind: "error"; error: Pick<ErrorSummary, "name" | "message">; retryable: boolean }
  | { kind: "held"; checks: string[] }
  | { kind: "version"; detail: string }
  | BoardWait
  | ItemsWait
);
