import type { Service } from "../service/service.ts";

/** What every route finds on its context. */
export type HttpEnv = { Variables: { service: Service } };
