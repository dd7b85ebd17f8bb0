/** What a shard tells the directory, through its outbox. */

import type { BoardListing } from "./board.ts";
import type { Abandoned } from "./delegation.ts";

export type InboxKind =
  /** A candidate, or a step that cannot be undone, waits for approval. */
  | "approval"
  /** A task has used its attempts. */
  | "held"
  | "authorization"
  /** The task's skill has another version now, or is gone. */
  | "version"
  /** A task was failed because it kept killing the runtime. */
  | "crashed"
  | "dead-letter";

/** Something that waits for a person. It holds no draft and none of the partner's data. */
export interface InboxEntry {
  kind: InboxKind;
  taskId: string;
  skill: string;
  /** One line for a person. */
  summary: string;
  since: number;
  expiresAt?: number;
  /** For an approval: what a decision must quote. */
  digest?: string;
  /** For an authorisation: which of the task's it is. */
  name?: string;
  /** For a dead letter. */
  deliveryId?: string;
}

export type NoticeBody =
  /** Puts an entry in the inbox or on the board, or with `null` takes it away. */
  | { entry: InboxEntry | BoardListing | null }
  /** Asks for a task at a peer to be canceled. */
  | { abandoned: Abandoned };

/**
 * Its key is unique to the partner. Each shard's serial numbers only rise, so the directory
 * ignores any that it has passed.
 */
export type Notice = { serial: number; key: string } & NoticeBody;
