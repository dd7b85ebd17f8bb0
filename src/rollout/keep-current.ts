/**
 * The platform may leave a busy object on its old code and keys for minutes after a deploy. One
 * that hears from a newer caller therefore restarts itself, which brings it up to date. If that
 * does not help, as in a gradual deployment, it begins no new work for that caller.
 */
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../lib/duration.ts";
import { log } from "../lib/log.ts";
import { buildIn, type ObjectClass } from "../lib/platform.ts";
import type { Reply } from "../protocol/errors.ts";
import type { AgentDefinition } from "../skill/types.ts";
import { buildOf, skewOf } from "./build.ts";

/** Answers a call that an object of another build must not take, or gives nothing to let it pass. */
export type Refuse = (method: string) => Reply<never> | undefined;

const UPDATING = "The agent is being updated. Send the same request again.";

/** A shard still shows, cancels and finishes the tasks that it has. */
export const refuseMessages: Refuse = (method) =>
  method === "sendMessage" || method === "streamMessage"
    ? { refusal: { reason: "UNAVAILABLE", message: UPDATING, retryAfterSeconds: 1 } }
    : undefined;

/** Whoever calls a runner tries again later. */
export const refuseAll: Refuse = () => {
  throw new Error(UPDATING);
};

export const refuseNone: Refuse = () => undefined;

/** What an object remembers of having been behind. */
interface Lag {
  /** Its own build at the time. Under any other, this means nothing. */
  own: string;
  /** The callers' builds that it has restarted for: once each, so that it never loops. */
  restartedFor: string[];
  /** Until when it signs nothing. */
  withdrawnUntil: number;
}

const LAG = "waybill:lag";
/** As long as the platform defers an update by default. */
const WITHDRAWN_FOR = 5 * MINUTE;

/** What is in storage, by the object's storage, so that a call between equals reads nothing. */
const lags = new WeakMap<object, Lag>();

function lagOf(storage: DurableObjectStorage, own: string): Lag {
  const kept = lags.get(storage) ?? storage.kv.get<Lag>(LAG);
  const lag = kept?.own === own ? kept : { own, restartedFor: [], withdrawnUntil: 0 };
  lags.set(storage, lag);
  return lag;
}

function remember(storage: DurableObjectStorage, lag: Lag): void {
  storage.kv.put(LAG, lag);
  lags.set(storage, lag);
}

/** Waits for as long as a receipt that this object signed would not verify. */
export async function untilKeyIsPublished(
  storage: DurableObjectStorage,
  own: string,
): Promise<void> {
  while (lagOf(storage, own).withdrawnUntil > Date.now()) await sleep(SECOND);
}

interface Instance {
  ctx: DurableObjectState;
  env: unknown;
}

/** Has each RPC method of a class take the caller's build off its arguments, and heed it. */
export function keepCurrent<Class extends ObjectClass<object>>(
  objectClass: Class,
  agent: AgentDefinition,
  refuse: Refuse,
): Class {
  const { prototype } = objectClass;
  for (const name of Object.getOwnPropertyNames(prototype)) {
    const method = Object.getOwnPropertyDescriptor(prototype, name)?.value;
    if (name === "constructor" || typeof method !== "function") continue;
    prototype[name] = function (this: Instance, ...values: unknown[]): unknown {
      const theirs = buildIn(values.at(-1));
      if (theirs === undefined) return method.apply(this, values);
      // A profile may hold a revocation, which an object on any build must take at once.
      const standing =
        name === "configure"
          ? "in step"
          : compareBuilds(this.ctx.storage, buildOf(agent, this.env), theirs);
      if (standing === "restart") return restart(this.ctx);
      return (
        (standing === "out of step" && refuse(name)) || method.apply(this, values.slice(0, -1))
      );
    };
  }
  return objectClass;
}

/** Notes the caller's build, and says whether to serve it, treat it as out of step, or restart. */
function compareBuilds(
  storage: DurableObjectStorage,
  own: string,
  theirs: string,
): "in step" | "out of step" | "restart" {
  const lag = lagOf(storage, own);
  if (own === theirs) {
    // It was the caller that was behind.
    if (lag.withdrawnUntil) remember(storage, { ...lag, withdrawnUntil: 0 });
    return "in step";
  }
  const { isBehind, signsOtherwise, isKeyWithdrawn } = skewOf(own, theirs);
  if (!isBehind) return signsOtherwise ? "out of step" : "in step";

  const withdrawnUntil = isKeyWithdrawn ? Date.now() + WITHDRAWN_FOR : lag.withdrawnUntil;
  if (!lag.restartedFor.includes(theirs)) {
    remember(storage, {
      own,
      restartedFor: [...lag.restartedFor, theirs].slice(-4),
      withdrawnUntil,
    });
    return "restart";
  }
  if (withdrawnUntil > lag.withdrawnUntil + MINUTE) remember(storage, { ...lag, withdrawnUntil });
  return "out of step";
}

function restart(ctx: DurableObjectState): Promise<void> {
  log("restarting", { object: ctx.id.name, why: "a caller has newer code or keys" });
  return ctx.blockConcurrencyWhile(async () => {
    await ctx.storage.sync();
    ctx.abort(UPDATING);
  });
}
