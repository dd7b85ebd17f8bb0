/** Who an operator is, what each role may do, and which partners they may see. */
import { Buffer } from "node:buffer";
import { timingSafeEqual } from "node:crypto";
import { noSuchPartner } from "../../directory/partners.ts";
import { sha256 } from "../../lib/digest.ts";
import { SetupError } from "../../lib/errors.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { Scope } from "../../store/directory/filter.ts";
import type { Operator, Role } from "../../store/directory/operators.ts";
import { emailVouchedFor, isAccessOn } from "../credentials/cloudflare-access.ts";
import { OPERATOR_TOKEN } from "../credentials/secrets.ts";
import type { Service } from "../service.ts";

export type { Operator };

export const ROOT: Operator = { id: "root", name: "Root", role: "admin" };

const MIN_ROOT_TOKEN_LENGTH = 32;

export const PERMISSIONS = {
  /** Ask who one is, and what the API offers. */
  any: ["admin", "reviewer", "worker"],
  /** Read tasks, drafts included, and settle whatever is in the inbox. */
  review: ["admin", "reviewer"],
  /** Claim items from the board. */
  work: ["admin", "worker"],
  /** Change partners, operators and settings; cancel, erase and export tasks. */
  manage: ["admin"],
} satisfies Record<string, Role[]>;
export type Permission = keyof typeof PERMISSIONS;

/** Asks the directory every time, so that a revocation holds at once. */
export async function authenticateOperator(
  service: Service,
  token: string | undefined,
): Promise<Operator> {
  const rootToken = readRootToken(service);
  if (!token) {
    throw new ApiError(
      "UNAUTHENTICATED",
      'Send an operator token in the header "Authorization: Bearer ...".',
    );
  }
  // Digests have one length, so the comparison gives away nothing about the token's.
  const hash = sha256(token);
  if (timingSafeEqual(Buffer.from(hash), Buffer.from(sha256(rootToken)))) return ROOT;
  const operator =
    OPERATOR_TOKEN.test(token) &&
    (await service.directory((directory) => directory.findOperator(hash)));
  if (operator) return operator;
  throw new ApiError("UNAUTHENTICATED", "The token is not that of any operator of this agent.");
}

/** The operator that Cloudflare Access has signed in, or nothing if it has signed no person in. */
export async function authenticateAccess(
  service: Service,
  request: Request,
): Promise<Operator | undefined> {
  const email = await emailVouchedFor(service.settings, request);
  if (email === undefined) return undefined;
  const operator = await service.directory((directory) => directory.findOperatorByEmail(email));
  if (operator) return operator;
  throw new ApiError(
    "FORBIDDEN",
    `No operator of this agent has the address ${email}. Ask an admin to add one, or use a token.`,
  );
}

export function usesAccess({ settings }: Service): boolean {
  return isAccessOn(settings);
}

export function maySee({ partners }: Operator, partnerId: string): boolean {
  return partners?.includes(partnerId) ?? true;
}

/** To a reviewer who is limited to others, a partner looks like one that does not exist. */
export function requireInScope(operator: Operator, partnerId: string): void {
  if (!maySee(operator, partnerId)) throw noSuchPartner(partnerId);
}

/** The partners that a list is of: the one that is named, or else all that the operator may see. */
export function scopeOf(operator: Operator, partnerId?: string): Scope {
  if (partnerId === undefined) return { partners: operator.partners };
  requireInScope(operator, partnerId);
  return { partners: [partnerId] };
}

export function may(operator: Operator, permission: Permission): boolean {
  return PERMISSIONS[permission].some((role) => role === operator.role);
}

export function requirePermission(operator: Operator, permission: Permission): void {
  if (may(operator, permission)) return;
  throw new ApiError(
    "FORBIDDEN",
    `This needs the role ${PERMISSIONS[permission].join(" or ")}, ` +
      `and ${operator.id} is a ${operator.role}.`,
  );
}

function readRootToken({ settings: { adminToken } }: Service): string {
  // A line break at the end is what `echo ... | wrangler secret put` may leave.
  const token = typeof adminToken === "string" ? adminToken.trim() : "";
  if (token.length >= MIN_ROOT_TOKEN_LENGTH && /^[\x21-\x7e]+$/.test(token)) return token;
  throw new SetupError(
    `Set the secret WAYBILL_ADMIN_TOKEN to ${MIN_ROOT_TOKEN_LENGTH} or more random ASCII ` +
      "characters with no spaces: openssl rand -hex 32 | npx wrangler secret put WAYBILL_ADMIN_TOKEN",
  );
}
