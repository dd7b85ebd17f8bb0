/** Partners, operators and the agent's own keys. */
import { Hono } from "hono";
import { PageQuery } from "../../service/admin/fields.ts";
import { listLiveKeys } from "../../service/admin/keys.ts";
import {
  AddOperatorRequest,
  addOperator,
  listOperators,
  replaceOperatorToken,
  revokeOperator,
} from "../../service/admin/operators.ts";
import {
  AddPartnerRequest,
  addKey,
  addPartner,
  ChangePartnerRequest,
  changePartner,
  getPartner,
  listPartners,
  RotateRequest,
  revokeKey,
  rotateWebhookSecret,
} from "../../service/admin/partners.ts";
import { type AdminEnv, actor, bodyOf, queryOf } from "./request.ts";

export const accountRoutes: Hono<AdminEnv> = new Hono<AdminEnv>()
  .get("/me", (c) => c.json({ operator: c.get("operator") }))
  .get("/keys", async (c) => c.json(await listLiveKeys(...actor(c))))

  .get("/partners", async (c) => c.json(await listPartners(...actor(c), queryOf(c, PageQuery))))
  .post("/partners", async (c) =>
    c.json(await addPartner(...actor(c), await bodyOf(c, AddPartnerRequest)), 201),
  )
  .get("/partners/:id", async (c) => c.json(await getPartner(...actor(c), c.req.param("id"))))
  .patch("/partners/:id", async (c) => {
    const request = await bodyOf(c, ChangePartnerRequest);
    return c.json(await changePartner(...actor(c), c.req.param("id"), request));
  })
  .post("/partners/:id/keys", async (c) =>
    c.json(await addKey(...actor(c), c.req.param("id"), await bodyOf(c, RotateRequest)), 201),
  )
  .delete("/partners/:id/keys/:keyId", async (c) =>
    c.json(await revokeKey(...actor(c), c.req.param("id"), c.req.param("keyId"))),
  )
  .post("/partners/:id/webhook-secret", async (c) => {
    const request = await bodyOf(c, RotateRequest);
    return c.json(await rotateWebhookSecret(...actor(c), c.req.param("id"), request), 201);
  })

  .get("/operators", async (c) => c.json(await listOperators(...actor(c), queryOf(c, PageQuery))))
  .post("/operators", async (c) =>
    c.json(await addOperator(...actor(c), await bodyOf(c, AddOperatorRequest)), 201),
  )
  .post("/operators/:id/token", async (c) =>
    c.json(await replaceOperatorToken(...actor(c), c.req.param("id")), 201),
  )
  .delete("/operators/:id", async (c) =>
    c.json(await revokeOperator(...actor(c), c.req.param("id"))),
  );
