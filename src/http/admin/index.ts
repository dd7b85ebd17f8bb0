/** The operator API. Routes only parse: the service checks the role and does the work. */
import { Hono } from "hono";
import { ApiError } from "../../protocol/errors.ts";
import { authenticateOperator } from "../../service/admin/access.ts";
import { bearerToken } from "../../service/credentials/secrets.ts";
import type { HttpEnv } from "../env.ts";
import { errorResponse } from "../errors.ts";
import { accountRoutes } from "./accounts.ts";
import { boardRoutes } from "./board.ts";
import { inboxRoutes } from "./inbox.ts";
import { peerRoutes } from "./peers.ts";
import type { AdminEnv } from "./request.ts";
import { taskRoutes } from "./tasks.ts";

const api = new Hono<AdminEnv>()
  .use(async (c, next) => {
    c.set("operator", await authenticateOperator(c.env, bearerToken(c.req.raw)));
    await next();
    // Replies hold secrets, drafts and partners' text.
    c.header("cache-control", "no-store");
    c.header("x-content-type-options", "nosniff");
  })
  .route("/", accountRoutes)
  .route("/", inboxRoutes)
  .route("/", taskRoutes)
  .route("/", boardRoutes)
  .route("/", peerRoutes)
  .all("*", (c) => {
    throw new ApiError("NOT_FOUND", `The operator API has no ${c.req.method} at this path.`);
  })
  .onError((error, c) => errorResponse(error, c.req.raw));

export const adminRoutes: Hono<HttpEnv> = new Hono<HttpEnv>().route("/admin/api", api);
