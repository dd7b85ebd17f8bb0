import * as z from "zod";
import { ApiError } from "../../protocol/errors.ts";
import { type OperatorAccount, ROLES } from "../../store/directory/operators.ts";
import { newSecret } from "../credentials/secrets.ts";
import type { Service } from "../service.ts";
import { type Operator, ROOT, requirePermission } from "./access.ts";
import { Queue } from "./board.ts";
import { Id, Name, type PageQuery, Repeatable } from "./fields.ts";
import { once } from "./once.ts";

const Email = z
  .string()
  .trim()
  .max(254)
  .regex(z.regexes.html5Email, "expected an e-mail address")
  .toLowerCase();
const Queues = z.array(Queue).min(1).max(50);
const Partners = z.array(Id).min(1, "expected at least one partner").max(1000);

export const AddOperatorRequest = Repeatable.extend({
  id: Id,
  name: Name.optional(),
  role: z.enum(ROLES),
  email: Email.optional(),
  partners: Partners.optional(),
  queues: Queues.optional(),
});
export type AddOperatorRequest = z.output<typeof AddOperatorRequest>;

export const ChangeOperatorRequest = z.strictObject({
  name: Name.optional(),
  email: Email.nullish(),
  partners: Partners.nullish(),
  queues: Queues.nullish(),
});
export type ChangeOperatorRequest = z.output<typeof ChangeOperatorRequest>;

type WithOperator<Secrets = object> = Promise<{ operator: OperatorAccount } & Secrets>;

export async function addOperator(
  service: Service,
  operator: Operator,
  request: AddOperatorRequest,
): WithOperator<{ token: string }> {
  requirePermission(operator, "manage");
  const { requestId: _, id, name = id, ...settings } = request;
  refuseRoot(id);
  return once(service, operator, {
    call: ["addOperator"],
    request,
    make: () => newSecret("wbo"),
    run: async ({ secret, hash }) => ({
      operator: await service.directory((directory) =>
        directory.addOperator({ id, name, ...settings }, hash, operator.id),
      ),
      token: secret,
    }),
  });
}

export async function changeOperator(
  service: Service,
  operator: Operator,
  id: string,
  change: ChangeOperatorRequest,
): WithOperator {
  requirePermission(operator, "manage");
  refuseRoot(id);
  return {
    operator: await service.directory((directory) =>
      directory.changeOperator(id, change, operator.id),
    ),
  };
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
  request: Repeatable,
): WithOperator<{ token: string }> {
  requirePermission(operator, "manage");
  refuseRoot(id);
  return once(service, operator, {
    call: ["replaceOperatorToken", id],
    request,
    make: () => newSecret("wbo"),
    run: async ({ secret, hash }) => ({
      operator: await service.directory((directory) =>
        directory.replaceOperatorToken(id, hash, operator.id),
      ),
      token: secret,
    }),
  });
}

/** Their votes on what still waits for approval no longer count. */
export async function revokeOperator(
  service: Service,
  operator: Operator,
  id: string,
): WithOperator {
  requirePermission(operator, "manage");
  refuseRoot(id);
  return {
    operator: await service.directory((directory) => directory.revokeOperator(id, operator.id)),
  };
}

function refuseRoot(id: string): void {
  if (id.toLowerCase() !== ROOT.id) return;
  throw new ApiError(
    "CONFLICT",
    '"root" is whoever holds the secret WAYBILL_ADMIN_TOKEN. Change that secret to replace it.',
  );
}
