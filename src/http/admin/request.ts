/** Reading an operator's request. */
import type { Context } from "hono";
import type * as z from "zod";
import { parseWith } from "../../protocol/validate.ts";
import type { Operator } from "../../service/admin/access.ts";
import type { Service } from "../../service/service.ts";
import { readJsonBody } from "../body.ts";

export type AdminEnv = { Bindings: Service; Variables: { operator: Operator } };

/** The two arguments that every operator action begins with. */
export function actor(c: Context<AdminEnv>): [Service, Operator] {
  return [c.env, c.get("operator")];
}

/** No body reads as `{}`. */
export async function bodyOf<T>(c: Context<AdminEnv>, schema: z.ZodType<T>): Promise<T> {
  return parseWith(schema, (await readJsonBody(c.req.raw)) ?? {});
}

/** An empty parameter is an absent one, as a form or a first `pageToken=` sends it. */
export function queryOf<T>(
  c: Context<AdminEnv>,
  schema: z.ZodType<T>,
  fromPath: Record<string, string | undefined> = {},
): T {
  const given = [...Object.entries(c.req.query()), ...Object.entries(fromPath)];
  return parseWith(schema, Object.fromEntries(given.filter(([, value]) => value)));
}
