/** Named operators. The root operator is not stored: its token is one of the Worker's secrets. */
import { ApiError, invalidField, invalidFields } from "../protocol/errors.ts";
import {
  type Operator,
  type OperatorAccount,
  readOperator,
  readOperatorByEmail,
  readOperatorByHash,
  writeOperator,
} from "../store/directory/operators.ts";
import { readPartner } from "../store/directory/partners.ts";
import { audit, auditChange } from "./audit.ts";
import type { Directory } from "./context.ts";
import { removable } from "./partners.ts";

/** What is left out stays as it is, and `null` removes a setting. */
export interface OperatorChange {
  name?: string;
  email?: string | null;
  partners?: string[] | null;
  queues?: string[] | null;
}

export function addOperator(
  directory: Directory,
  operator: Operator,
  hash: string,
  by: string,
): OperatorAccount {
  const existing = readOperator(directory.storage, operator.id);
  if (existing?.hash === hash) return existing.account;
  if (existing) {
    throw new ApiError(
      "CONFLICT",
      `There is already an operator "${operator.id}", and an id is never reused. Choose another id.`,
    );
  }
  admit(directory, operator);
  const account = { ...operator, createdAt: new Date().toISOString() };
  writeOperator(directory.storage, account, hash);
  audit(directory, by, "operator.added", operator.id, { after: operator });
  return account;
}

export function changeOperator(
  directory: Directory,
  id: string,
  change: OperatorChange,
  by: string,
): OperatorAccount {
  const { account, hash } = requireLiveOperator(directory, id);
  const changed = {
    ...account,
    name: change.name ?? account.name,
    email: removable(change.email, account.email),
    partners: removable(change.partners, account.partners),
    queues: removable(change.queues, account.queues),
  };
  admit(directory, changed);
  writeOperator(directory.storage, changed, hash);
  auditChange(directory, by, "operator.changed", id, account, changed);
  return changed;
}

export function findOperator({ storage }: Directory, hash: string): Operator | undefined {
  return unlessRevoked(readOperatorByHash(storage, hash));
}

export function findOperatorByEmail({ storage }: Directory, email: string): Operator | undefined {
  return unlessRevoked(readOperatorByEmail(storage, email));
}

export function replaceOperatorToken(
  directory: Directory,
  id: string,
  hash: string,
  by: string,
): OperatorAccount {
  const { account, hash: old } = requireLiveOperator(directory, id);
  writeOperator(directory.storage, account, hash);
  if (hash !== old) audit(directory, by, "operator.token-replaced", id);
  return account;
}

export function revokeOperator(directory: Directory, id: string, by: string): OperatorAccount {
  const { account, hash } = requireOperator(directory, id);
  if (account.revokedAt) return account;
  const revoked = { ...account, revokedAt: new Date().toISOString() };
  writeOperator(directory.storage, revoked, hash);
  audit(directory, by, "operator.revoked", id, { before: unlessRevoked(account) });
  return revoked;
}

/** Throws unless the settings fit the role, the partners exist and the address is nobody else's. */
function admit({ storage }: Directory, { id, role, queues, partners, email }: Operator): void {
  if (queues && role !== "worker") {
    throw invalidField("queues", "only a worker is limited to queues");
  }
  if (partners && role !== "reviewer") {
    throw invalidField("partners", "only a reviewer is limited to partners");
  }
  const unknown = (partners ?? []).flatMap((partnerId, index) =>
    readPartner(storage, partnerId)
      ? []
      : [{ field: `partners[${index}]`, description: `there is no partner "${partnerId}"` }],
  );
  if (unknown.length > 0) throw invalidFields(unknown);
  const holder = email === undefined ? undefined : readOperatorByEmail(storage, email);
  if (holder && holder.id !== id) {
    throw new ApiError("CONFLICT", `${email} already signs in as the operator "${holder.id}".`);
  }
}

function unlessRevoked(account: OperatorAccount | undefined): Operator | undefined {
  if (!account || account.revokedAt) return undefined;
  const { createdAt: _, ...operator } = account;
  return operator;
}

type Found = { account: OperatorAccount; hash: string };

function requireOperator({ storage }: Directory, id: string): Found {
  const found = readOperator(storage, id);
  if (!found) throw new ApiError("NOT_FOUND", `There is no operator "${id}".`);
  return found;
}

function requireLiveOperator(directory: Directory, id: string): Found {
  const found = requireOperator(directory, id);
  if (!found.account.revokedAt) return found;
  throw new ApiError("CONFLICT", `Operator "${id}" is revoked. Add one under another id.`);
}
