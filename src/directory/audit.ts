/** The audit trail. An entry is committed together with the change that it records. */
import { canonical } from "../lib/digest.ts";
import { log } from "../lib/log.ts";
import { type AuditAction, type Difference, insertAudit } from "../store/directory/audit.ts";
import type { Directory } from "./context.ts";

/** Stands for the operator when there was none, as when a peer's card changes. It is no valid id. */
const THE_AGENT = "(agent)";

/** So that one query of the logs finds all lines about a partner or a peer. */
const LOGGED_AS: Record<string, string> = {
  partner: "partner",
  key: "partner",
  "webhook-secret": "partner",
  peer: "peer",
};

export function audit(
  { storage }: Directory,
  by: string | undefined,
  action: AuditAction,
  subject: string,
  difference: Difference = {},
): void {
  const operator = by ?? THE_AGENT;
  insertAudit(storage, Date.now(), { operator, action, subject, ...difference });
  const [kind = ""] = action.split(".");
  log(action, { operator, [LOGGED_AS[kind] ?? "subject"]: subject });
}

/** Writes down the settings that differ, if any do. */
export function auditChange(
  directory: Directory,
  by: string | undefined,
  action: AuditAction,
  subject: string,
  before: object,
  after: object,
): void {
  const changed = Object.keys({ ...before, ...after }).filter(
    (name) => canonical(Reflect.get(before, name)) !== canonical(Reflect.get(after, name)),
  );
  if (changed.length === 0) return;
  const only = (settings: object): object =>
    Object.fromEntries(Object.entries(settings).filter(([name]) => changed.includes(name)));
  audit(directory, by, action, subject, { before: only(before), after: only(after) });
}
