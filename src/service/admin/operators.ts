import * as z from "zod";
import { log } from "../../lib/log.ts";
import { ApiError } from "../../protocol/errors.ts";
import { type OperatorAccount, ROLES } from "../../store/directory/operators.ts";
import { newSecret } from "../credentials/secrets.ts";
import type { Service } from "../service.ts";
import { type Operator, ROOT, requirePermission } from "./access.ts";
import { Queue } from "./board.ts";
import { Id, Name, type PageQuery } from "./fields.ts";

export const AddOperatorRequest = z
  .strictObject({
    id: Id,
    name: Name.optional(),
    role: z.enum(ROLES),
    queues: z.array(Queue).min(1).max(50).optional(),
  })
  .refine(({ role, queues }) => !queues || role === "worker", {
    path: ["queues"],
    error: "only a worker is limited to queues",
  });
export type AddOperatorRequest = z.output<typeof AddOperatorRequest>;

export async function addOperator(
  service: Service,
  operator: Operator,
  request: AddOperatorRequest,
): Promise<{ operator: OperatorAccount; token: string }> {
  requirePermission(operator, "manage");
  const { id, name = id, role } = request;
  refuseRoot(id);
  const { secret, hash } = await newSecret("wbo");
  const added = await service.directory((directory) =>
    directory.addOperator({ ...request, name }, hash),
  );
  log("operator.added", { operator: operator.id, subject: id, role });
  return { operator: added, token: secret };
}

export async function listOperators(
  service: Service,
  operator: Operator,
  query: PageQuery,
): Promise<{ operators: OperatorAccount[]; nextPageToken: string }> {
  requirePermission(operator, "manage");
  const page = await service.directory((directory) => directory.listOperators(query));
  return { operators: page.items, nextPageToken: page.nextPageToken };
}

/** The old token stops working at once. */
export async function replaceOperatorToken(
  service: Service,
  operator: Operator,
  id: string,
): Promise<{ operator: OperatorAccount; token: string }> {
  requirePermission(operator, "manage");
  refuseRoot(id);
  const { secret, hash } = await newSecret("wbo");
  const changed = await service.directory((directory) => directory.replaceOperatorToken(id, hash));
  log("operator.token-replaced", { operator: operator.id, subject: id });
  return { operator: changed, token: secret };
}

export async function revokeOperator(
  service: Service,
  operator: Operator,
  id: string,
): Promise<{ operator: OperatorAccount }> {
  requirePermission(operator, "manage");
  refuseRoot(id);
  const revoked = await service.directory((directory) => directory.revokeOperator(id));
  log("operator.revoked", { operator: operator.id, subject: id });
  return { operator: revoked };
}

function refuseRoot(id: string): void {
  if (id.toLowerCase() !== ROOT.id) return;
  throw new ApiError(
    "CONFLICT",
    '"root" is whoever holds the secret WAYBILL_ADMIN_TOKEN. Change that secret to replace it.',
  );
}
