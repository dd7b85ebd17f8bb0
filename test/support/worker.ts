/** The test agent, for tests that run inside workerd. */
import { env, exports } from "cloudflare:workers";
import { Operator, type Target } from "./client.ts";

export const worker: Target = {
  origin: "https://agent.test",
  fetch: (url, init) => Reflect.get(exports, "default").fetch(url, init),
};

/** The root operator. */
export const admin = new Operator(worker, Reflect.get(env, "WAYBILL_ADMIN_TOKEN"));
