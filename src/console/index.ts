/** The pages: one at `/` for partners' engineers, and the operators' console under `/admin`. */
import { Hono } from "hono";
import { ApiError } from "../protocol/errors.ts";
import type { Service } from "../service/service.ts";
import { errorPage } from "./page.ts";
import { boardPage } from "./pages/board.ts";
import { deliveryRoutes } from "./pages/deliveries.ts";
import { inboxPage } from "./pages/inbox.ts";
import { overviewPage } from "./pages/overview.ts";
import { partnerRoutes } from "./pages/partners.ts";
import { peerRoutes } from "./pages/peers.ts";
import { publicPage } from "./pages/public.ts";
import { tasksPage } from "./pages/tasks.ts";
import { type ConsoleEnv, refuseCrossSite } from "./request.ts";
import { askToSignIn, operatorOf, sessionRoutes } from "./session.ts";
import { taskRoutes } from "./task/routes.ts";

/** Pages only read requests and draw replies. The service checks the role and does the work. */
const admin = new Hono<ConsoleEnv>()
  .use((c, next) => {
    refuseCrossSite(c);
    return next();
  })
  .route("/", sessionRoutes)
  .use(async (c, next) => {
    const operator = await operatorOf(c);
    if (!operator) return askToSignIn(c);
    c.set("operator", operator);
    return next();
  })
  .get("/", inboxPage)
  .get("/overview", overviewPage)
  .get("/tasks", tasksPage)
  .get("/board", boardPage)
  .route("/", taskRoutes)
  .route("/", deliveryRoutes)
  .route("/", partnerRoutes)
  .route("/", peerRoutes)
  .all("*", (c) => {
    if (c.req.path === "/admin/") return c.redirect("/admin");
    throw new ApiError("NOT_FOUND", "The console has no such page.");
  })
  .onError(errorPage);

/** Mount these after the operator API, since they answer every other path under `/admin`. */
export const consoleRoutes: Hono<{ Bindings: Service }> = new Hono<{ Bindings: Service }>()
  .get("/", (c) => publicPage(c.env))
  .route("/admin", admin);
