import { SetupError } from "./errors.ts";

export const OBJECT_NAMES = ["WaybillShard", "WaybillDirectory", "WaybillRunner"] as const;
export type ObjectName = (typeof OBJECT_NAMES)[number];

/** A Durable Object class whose instances answer `Api` over RPC. */
export type ObjectClass<Api> = new (ctx: DurableObjectState, env: unknown) => Api;

/** What Waybill takes from `cloudflare:workers`, a module that plain Node cannot load. */
export interface Platform {
  DurableObject: ObjectClass<object>;
  exports: object;
}

/** The names of the objects. A partner's id is part of them, which is what keeps partners apart. */
export const objectNames = {
  directory: "directory",
  shard: (partnerId: string, index: number): string => `${partnerId}/${index}`,
  runner: (owner: string, host: string): string => `${owner}/${host}`,
};

const TRIES = 3;

/**
 * Calls one of the Worker's own objects. A deploy restarts them all, so a call that the platform
 * marks as retryable is made again: every RPC method must be safe to repeat.
 */
export async function callObject<Api, T>(
  platform: Platform,
  className: ObjectName,
  name: string,
  call: (object: Api) => Promise<T>,
): Promise<T> {
  const namespace = namespaceOf<Api>(platform, className);
  for (let tries = 1; ; tries++) {
    try {
      return await call(namespace.getByName(name));
    } catch (error) {
      if (tries === TRIES || !flagged(error, "retryable") || flagged(error, "overloaded")) {
        throw error;
      }
      await scheduler.wait(50 * 2 ** tries * Math.random());
    }
  }
}

/** Whether the platform has marked an error in this way. */
export function flagged(
  error: unknown,
  flag: "retryable" | "overloaded" | "durableObjectReset",
): boolean {
  return error instanceof Error && Reflect.get(error, flag) === true;
}

/** Throws, saying what to add, unless the class is exported and declared as a Durable Object. */
export function namespaceOf<Api>(
  platform: Platform,
  className: ObjectName,
): { getByName(name: string): Api } {
  const namespace = Reflect.get(platform.exports, className);
  if (typeof namespace?.getByName === "function") return namespace;
  throw new SetupError(
    namespace === undefined
      ? `The Worker does not export ${className}. Add to its main module: ` +
          "export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;"
      : `${className} is not declared as a Durable Object. Add to wrangler.toml: ` +
          `[exports.${className}] with type = "durable-object" and storage = "sqlite".`,
  );
}
