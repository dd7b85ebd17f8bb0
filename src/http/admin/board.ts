import { Hono } from "hono";
import {
  BoardQuery,
  ClaimRequest,
  claimNext,
  ExtendRequest,
  extendClaim,
  listBoard,
  ReturnRequest,
  returnItem,
  SubmitRequest,
  submitResult,
} from "../../service/admin/board.ts";
import { type AdminEnv, actor, bodyOf, queryOf } from "./request.ts";

export const boardRoutes: Hono<AdminEnv> = new Hono<AdminEnv>()
  .get("/board", async (c) => c.json(await listBoard(...actor(c), queryOf(c, BoardQuery))))
  .post("/board/claims", async (c) => {
    const claim = await claimNext(...actor(c), await bodyOf(c, ClaimRequest));
    return claim ? Response.json({ claim }) : c.body(null, 204);
  })
  .post("/board/claims/:id/extend", async (c) =>
    c.json(await extendClaim(...actor(c), c.req.param("id"), await bodyOf(c, ExtendRequest))),
  )
  .post("/board/claims/:id/result", async (c) => {
    await submitResult(...actor(c), c.req.param("id"), await bodyOf(c, SubmitRequest));
    return c.json({});
  })
  .post("/board/claims/:id/return", async (c) => {
    await returnItem(...actor(c), c.req.param("id"), await bodyOf(c, ReturnRequest));
    return c.json({});
  });
