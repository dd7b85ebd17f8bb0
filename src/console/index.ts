/** The pages: one at `/` for partners' engineers, and the operators' console under `/admin`. */
import { Hono } from "hono";
import { ApiError } from "../protocol/errors.ts";
import type { Service } from "../service/service.ts";
import { alertRoutes } from "./pages/alerts.ts";
import { auditPage } from "./pages/audit.ts";
import { boardPage } from "./pages/board.ts";
import { deliveryRoutes } from "./pages/deliveries.ts";
import { inboxRoutes } from "./pages/inbox.ts";
import { operatorRoutes } from "./pages/operators.ts";
import { overviewPage } from "./pages/overview.ts";
import { partnerRoutes } from "./pages/partners.ts";
import { peerRoutes } from "./pages/peers.ts";
import { tasksPage } from "./pages/tasks.ts";
import { usageRoutes } from "./pages/usage.ts";
import { publicPage } from "./public/page.ts";
import { errorPage, refusalOf } from "./refusal.ts";
import { addressOf, type ConsoleEnv, readForm, refuseCrossSite, type Visit } from "./request.ts";
import { requireOperator, sessionRoutes } from "./session.ts";
import { taskRoutes } from "./task/routes.ts";

/** Pages only read requests and draw replies. The service checks the role and does the work. */
const admin: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .basePath("/admin")
  .use((c, next) => {
    refuseCrossSite(c);
    c.set("sheet", { here: addressOf(c), refused: c.env.refused, drawn: new Set() });
    return next();
  })
  .route("/", sessionRoutes)
  .use(requireOperator)
  .post("*", readForm)
  .get("/overview", overviewPage)
  .get("/tasks", tasksPage)
  .get("/board", boardPage)
  .get("/audit", auditPage)
  .route("/", inboxRoutes)
  .route("/", alertRoutes)
  .route("/", usageRoutes)
  .route("/", operatorRoutes)
  .route("/", taskRoutes)
  .route("/", deliveryRoutes)
  .route("/", partnerRoutes)
  .route("/", peerRoutes)
  .all("*", (c) => {
    if (c.req.path === "/admin/") return c.redirect("/admin");
    throw new ApiError("NOT_FOUND", "The console has no such page.");
  })
  .onError(answerRefusal);

/** Mount these after the operator API, since they answer every other path under `/admin`. */
export const consoleRoutes: Hono<{ Bindings: Service }> = new Hono<{ Bindings: Service }>()
  .get("/", (c) => publicPage(c.env))
  .route("/", admin);

/** A form that is refused gets the page that it was on, drawn afresh, with the reason at the form. */
async function answerRefusal(error: unknown, c: Visit): Promise<Response> {
  const refused = c.env.refused ?? refusalOf(error, c.var.typed);
  if (c.req.method !== "POST" || !c.var.operator) return errorPage(refused);
  const again = new Request(new URL(addressOf(c), c.req.url), { headers: c.req.raw.headers });
  return admin.fetch(again, { ...c.env, refused });
}
