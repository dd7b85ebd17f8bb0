import type { Service } from "../service/service.ts";

/** Every route finds the request's `Service` as `c.env`, which takes no middleware. */
export type HttpEnv = { Bindings: Service };
