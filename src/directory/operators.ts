/** Named operators. The root operator is not stored: its token is one of the Worker's secrets. */
import { ApiError } from "../protocol/errors.ts";
import {
  type Operator,
  type OperatorAccount,
  readOperator,
  readOperatorByHash,
  writeOperator,
} from "../store/directory/operators.ts";
import type { Directory } from "./context.ts";

export function addOperator(
  { storage }: Directory,
  operator: Operator,
  hash: string,
): OperatorAccount {
  const existing = readOperator(storage, operator.id);
  if (existing?.hash === hash) return existing.account;
  if (existing) {
    throw new ApiError(
      "CONFLICT",
      `There is already an operator "${operator.id}", and an id is never reused. Choose another id.`,
    );
  }
  const account = { ...operator, createdAt: new Date().toISOString() };
  writeOperator(storage, account, hash);
  return account;
}

export function findOperator({ storage }: Directory, hash: string): Operator | undefined {
  const account = readOperatorByHash(storage, hash);
  if (!account || account.revokedAt) return undefined;
  const { createdAt: _, ...operator } = account;
  return operator;
}

export function replaceOperatorToken(
  directory: Directory,
  id: string,
  hash: string,
): OperatorAccount {
  const { account } = requireOperator(directory, id);
  if (account.revokedAt) {
    throw new ApiError("CONFLICT", `Operator "${id}" is revoked. Add one under another id.`);
  }
  writeOperator(directory.storage, account, hash);
  return account;
}

export function revokeOperator(directory: Directory, id: string): OperatorAccount {
  const { account, hash } = requireOperator(directory, id);
  const revoked = { ...account, revokedAt: account.revokedAt ?? new Date().toISOString() };
  writeOperator(directory.storage, revoked, hash);
  return revoked;
}

function requireOperator(
  { storage }: Directory,
  id: string,
): { account: OperatorAccount; hash: string } {
  const found = readOperator(storage, id);
  if (!found) throw new ApiError("NOT_FOUND", `There is no operator "${id}".`);
  return found;
}
