/**
 * What a task's record is made of. These shapes are stored, and exported to operators: fields may
 * be added, but none changes its meaning without a migration.
 */
import type { ErrorSummary } from "../lib/errors.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import type { Part, ProtocolVersion } from "../protocol/types.ts";
import type { BoardEntry, BoardWait, ClaimEntry } from "./board.ts";
import type { DelegationEntry, PeersEntry } from "./delegation.ts";

export type Limit = "deadline" | "running" | "steps" | "questions" | "delegations" | "spend";

/** Why a task failed. The partner is told the kind, the limit and the checks' names, no more. */
export type Failure =
  | { kind: "checks"; checks: string[] }
  | { kind: "limit"; limit: Limit; detail?: string }
  | { kind: "error"; error: ErrorSummary }
  | { kind: "approval-expired" }
  | { kind: "crashed" }
  | { kind: "operator"; operator: string; note?: string };

/** One verdict of the gate. `detail` is there when it failed. */
export interface Finding {
  check: string;
  passed: boolean;
  detail?: string;
}

/** The findings that failed, as an author is told of them. */
export function problemsIn(findings: readonly Finding[]): { check: string; detail: string }[] {
  return findings
    .filter(({ passed }) => !passed)
    .map(({ check, detail = "" }) => ({ check, detail }));
}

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

/** The author's name for something, with the attempt it belongs to unless it is the task's. */
export interface Named {
  name: string;
  attempt?: number;
}

/** Who sent a message, and how. */
export interface Sender {
  messageKey: string;
  digest: string;
  via: string;
  credentialId: string;
  protocol: ProtocolVersion;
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
}

/**
 * The entries that a pass replays. Each has a key, and the last one under a key is its state.
 * Those marked "value" store one beside the entry.
 */
export type JournalEntry =
  /** Value: `{ result, attachments }`. */
  | ({ kind: "step" } & StepTry)
  | ({ kind: "step-failed"; error: ErrorSummary; retryAt?: number } & StepTry)
  | ({ kind: "sleep"; until: number } & Named)
  /** Value: the earlier tasks. */
  | { kind: "earlier" }
  /** Value: a `Question`. `refused` says why the last answer would not do. */
  | ({ kind: "question"; refused?: string } & Named)
  /** The answer is the entry's message. */
  | ({ kind: "answer"; name: string } & Sender)
  | ({ kind: "authorization"; text: string } & Named)
  | ({ kind: "authorized"; name: string } & ByOperator)
  /** Value: `{ text, data }` for an action. Without a name it is for the attempt's candidate. */
  | ({ kind: "approval"; digest: string; approvers: number; expiresAt?: number } & Partial<Named>)
  | { kind: "decision"; digest: string; approved: boolean; approvals: number; note?: string }
  /** Value: a `Candidate`. `final` says that no attempt may follow by itself. */
  | { kind: "candidate"; attempt: number; digest: string; findings: Finding[]; final?: true }
  | { kind: "held"; attempt: number; checks: string[] }
  | ({ kind: "retried" } & ByOperator)
  /** Value: `{ output, attachments? }`. */
  | ({ kind: "corrected" } & ByOperator)
  | DelegationEntry
  | PeersEntry
  | BoardEntry;

/** The entries that only tell what happened. */
export type EventEntry =
  | ({ kind: "received"; skill: string; skillVersion: number; deadline: number } & Sender)
  /** A message that came at AUTH_REQUIRED. */
  | ({ kind: "noted" } & Sender)
  /** The task's state changed, or its question was put to the partner. */
  | { kind: "status" }
  | { kind: "progress" }
  | { kind: "interrupted"; count: number }
  | { kind: "outdated"; detail: string }
  | ({ kind: "restarted"; skillVersion: number } & ByOperator)
  | ({ kind: "vote"; digest: string; approve: boolean } & ByOperator)
  | { kind: "released"; attempt: number; digest: string; findings: Finding[]; approvals: number }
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

/** A journal entry in its place in the record. */
export interface Journaled<E extends JournalEntry = JournalEntry> {
  seq: number;
  at: number;
  key: string;
  entry: E;
}

/**
 * Something that a suspended task waits for, other than time. `key` and `seq` are those of the
 * entry that opened it, and an entry under the same key settles it.
 */
export type Wait = { key: string; seq: number; since: number } & (
  | { kind: "question"; name: string; repeated: boolean }
  | { kind: "authorization"; name: string; text: string }
  | {
      kind: "approval";
      /** Absent for a candidate. */
      name?: string;
      digest: string;
      approvers: number;
      approvedBy: string[];
      expiresAt?: number;
    }
  | { kind: "held"; checks: string[] }
  | { kind: "version"; detail: string }
  | BoardWait
);
