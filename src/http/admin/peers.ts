import { Hono } from "hono";
import {
  AcceptPeerRequest,
  AddPeerRequest,
  acceptPeer,
  addPeer,
  ChangePeerRequest,
  changePeer,
  getPeer,
  listPeers,
  refreshPeer,
  removePeer,
} from "../../service/admin/peers.ts";
import { type AdminEnv, actor, bodyOf } from "./request.ts";

export const peerRoutes: Hono<AdminEnv> = new Hono<AdminEnv>()
  .post("/peers", async (c) =>
    c.json(await addPeer(...actor(c), await bodyOf(c, AddPeerRequest)), 201),
  )
  .get("/peers", async (c) => c.json(await listPeers(...actor(c))))
  .get("/peers/:id", async (c) => c.json(await getPeer(...actor(c), c.req.param("id"))))
  .patch("/peers/:id", async (c) =>
    c.json(await changePeer(...actor(c), c.req.param("id"), await bodyOf(c, ChangePeerRequest))),
  )
  .delete("/peers/:id", async (c) => c.json(await removePeer(...actor(c), c.req.param("id"))))
  .post("/peers/:id/refresh", async (c) =>
    c.json(await refreshPeer(...actor(c), c.req.param("id"))),
  )
  .post("/peers/:id/accept", async (c) =>
    c.json(await acceptPeer(...actor(c), c.req.param("id"), await bodyOf(c, AcceptPeerRequest))),
  );
