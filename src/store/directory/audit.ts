import { decode, type Encoded, encode } from "../../lib/json.ts";
import { run, type Storage } from "../sql.ts";
import { type Page, type PageRequest, readPage } from "./page.ts";

export type AuditAction =
  | `partner.${"added" | "changed"}`
  | `key.${"added" | "revoked"}`
  | `webhook-secret.${"rotated" | "stopped"}`
  | `operator.${"added" | "changed" | "token-replaced" | "revoked"}`
  | `peer.${"added" | "changed" | "accepted" | "refreshed" | "stopped" | "removed"}`
  | `webhook.${"set" | "deleted"}`;

/** The settings that differ, as they were and as they are. They never hold a secret. */
export interface Difference {
  before?: object | undefined;
  after?: object | undefined;
}

export interface AuditEntry extends Difference {
  at: string;
  operator: string;
  action: AuditAction;
  /** The id of the partner, operator or peer. */
  subject: string;
}

export interface AuditFilter extends PageRequest {
  subject?: string;
  operator?: string;
}

type Row = Pick<AuditEntry, "operator" | "action" | "subject"> & {
  position: number;
  at: number;
  change: Encoded<Difference>;
};

export function insertAudit(storage: Storage, now: number, entry: Omit<AuditEntry, "at">): void {
  const { operator, action, subject, ...change } = entry;
  const statement =
    "INSERT INTO audit (at, operator, action, subject, change) VALUES (?, ?, ?, ?, ?)";
  run(storage, statement, now, operator, action, subject, encode(change));
}

/** Newest first. */
export function readAudit(storage: Storage, filter: AuditFilter): Page<AuditEntry> {
  return readPage(storage, filter, {
    select: "SELECT * FROM audit",
    conditions: [
      ["subject = ?", filter.subject],
      ["operator = ?", filter.operator],
    ],
    by: "position",
    isDescending: true,
    item: ({ position: _, at, change, ...who }: Row) => ({
      at: new Date(at).toISOString(),
      ...who,
      ...decode(change),
    }),
  });
}
