import { Hono } from "hono";
import { namespaceOf, OBJECT_NAMES, type Platform } from "../lib/platform.ts";
import { ApiError } from "../protocol/errors.ts";
import { createService } from "../service/service.ts";
import type { AgentDefinition } from "../skill/types.ts";
import { a2aRoutes } from "./a2a/index.ts";
import { adminRoutes } from "./admin/index.ts";
import { discoveryRoutes } from "./discovery.ts";
import type { HttpEnv } from "./env.ts";
import { errorResponse } from "./errors.ts";
import { oauthRoutes } from "./oauth.ts";

/** Every route of an agent. */
export function createApp(platform: Platform, agent: AgentDefinition): Hono<HttpEnv> {
  const app = new Hono<HttpEnv>();
  let isSetUp = false;

  app.use(async (context, next) => {
    const service = createService(platform, agent, context.env ?? {}, context.req.raw);
    // A missing export or key is told on the first request, not when a task comes to need it.
    if (!isSetUp) {
      for (const name of OBJECT_NAMES) namespaceOf(platform, name);
      await service.keys();
      isSetUp = true;
    }
    context.set("service", service);
    await next();
  });

  for (const routes of [discoveryRoutes, a2aRoutes, oauthRoutes, adminRoutes])
    app.route("/", routes);

  app.onError((error, context) => errorResponse(error, context.req.raw));
  app.notFound((context) => {
    const advice = "There is nothing at this address. Start at /.well-known/agent-card.json.";
    return errorResponse(new ApiError("NOT_FOUND", advice), context.req.raw);
  });
  return app;
}
