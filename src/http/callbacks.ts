/** The URLs that `task.callback` gives out. The URL is the credential, so nothing here logs it. */
import { Hono } from "hono";
import { encode, type Json } from "../lib/json.ts";
import { LIMITS } from "../lib/limits.ts";
import { ApiError } from "../protocol/errors.ts";
import { addressIn } from "../store/callback.ts";
import { parseId } from "../store/ids.ts";
import { readJsonBody } from "./body.ts";
import type { HttpEnv } from "./env.ts";
import { HttpError } from "./errors.ts";

const JSON_TYPE = "application/json";

export const callbackRoutes = new Hono<HttpEnv>().all("/callbacks/:token", async (c) => {
  const service = c.env;
  const address = await addressIn(await service.keys(), c.req.param("token"));
  if (!address) return c.notFound();
  if (c.req.method !== "POST") {
    throw new HttpError(405, "METHOD_NOT_FOUND", "A callback takes a POST of JSON.", {
      Allow: "POST",
    });
  }
  // The sender is a third party, and some label their JSON as text or as a form.
  const request = new Request(c.req.raw);
  request.headers.set(
    "Content-Type",
    c.req.header("Content-Type")?.replace(/^[^;]*/, JSON_TYPE) ?? JSON_TYPE,
  );
  const body = await readJsonBody(request, { maxBytes: LIMITS.callbackBytes });
  if (body === undefined) throw new ApiError("PARSE_ERROR", "The body is empty. Send JSON.");
  const index = parseId(address.taskId)?.shard ?? 0;
  // It came out of `JSON.parse`.
  const sent = encode(body as Json);
  const isTaken = await service.shard(address.partnerId, index, (shard) =>
    shard.callBack(address, sent),
  );
  if (isTaken) return c.json({ received: true });
  throw new HttpError(410, "NOT_FOUND", "This callback is no longer waited for.");
});
