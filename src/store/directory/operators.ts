import { decode, type Encoded, encode } from "../../lib/json.ts";
import { all, first, run, type Storage } from "../sql.ts";
import { type Page, type PageRequest, readPage } from "./page.ts";

export const ROLES = ["admin", "reviewer", "worker"] as const;
export type Role = (typeof ROLES)[number];

/** A person or a program of the company that runs the agent. */
export interface Operator {
  id: string;
  name: string;
  role: Role;
  /** For a worker: the only queues it may claim from. Absent: all. */
  queues?: string[];
  /** For a reviewer: the only partners that exist for them. Absent: all. */
  partners?: string[];
  /** The address, in lower case, by which Cloudflare Access signs them in. */
  email?: string;
}

export interface OperatorAccount extends Operator {
  createdAt: string;
  revokedAt?: string;
}

type Row = { id: string; hash: string; operator: Encoded<OperatorAccount> };

export function readOperator(
  storage: Storage,
  id: string,
): { account: OperatorAccount; hash: string } | undefined {
  const row = first<Row>(storage, "SELECT * FROM operators WHERE id = ?", id);
  return row && { account: decode(row.operator), hash: row.hash };
}

export function readOperatorByHash(storage: Storage, hash: string): OperatorAccount | undefined {
  const row = first<Row>(storage, "SELECT * FROM operators WHERE hash = ?", hash);
  return row && decode(row.operator);
}

/** Only one who is not revoked. */
export function readOperatorByEmail(storage: Storage, email: string): OperatorAccount | undefined {
  const row = first<Row>(storage, "SELECT * FROM operators WHERE email = ?", email);
  return row && decode(row.operator);
}

export function readRevokedIds(storage: Storage): string[] {
  const query = "SELECT id FROM operators WHERE operator ->> 'revokedAt' IS NOT NULL";
  return all<{ id: string }>(storage, query).map(({ id }) => id);
}

export function readOperators(storage: Storage, page: PageRequest): Page<OperatorAccount> {
  return readPage(storage, page, {
    select: "SELECT * FROM operators",
    by: "id",
    item: (row: Row) => decode(row.operator),
  });
}

export function writeOperator(storage: Storage, account: OperatorAccount, hash: string): void {
  run(
    storage,
    "INSERT OR REPLACE INTO operators (id, hash, operator, email) VALUES (?, ?, ?, ?)",
    account.id,
    hash,
    encode(account),
    (!account.revokedAt && account.email) || null,
  );
}
