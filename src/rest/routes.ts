import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import * as z from "zod";
import { optionsOf } from "../http/a2a/call.ts";
import type { HttpEnv } from "../http/env.ts";
import { wrongVerb } from "../http/errors.ts";
import { ApiError } from "../protocol/errors.ts";
import { id, integer, timestamp } from "../protocol/fields.ts";
import { Share } from "../protocol/in-flight.ts";
import type { Task } from "../protocol/types.ts";
import { parseWith } from "../protocol/validate.ts";
import { authenticatePartner } from "../service/authenticate.ts";
import {
  DEFAULT_WAIT_SECONDS,
  MAX_WAIT_SECONDS,
  type PlainTasks,
  plainTasksFor,
  unknownSkill,
} from "../service/plain/tasks.ts";
import { plainTask } from "../service/plain/view.ts";
import { skillsFor } from "../skill/define.ts";
import { readAnswer, readInput } from "./body.ts";
import { openApiDocument } from "./openapi.ts";

interface Call {
  c: Context<HttpEnv>;
  tasks: PlainTasks;
  share: Share;
  /** The skill or the task that the path names. */
  subject: string;
}

const NO_STORE = { "Cache-Control": "no-store" };
const RESPOND_ASYNC = /(^|[,;])\s*respond-async\s*($|[,;])/i;

const StartQuery = z.strictObject({
  contextId: id.optional(),
  deadline: timestamp.optional(),
  skillVersion: integer(0).optional(),
});
const AnswerQuery = z.strictObject({ questionId: id.optional() });

const CALLS: [verb: string, path: string, serve: (call: Call) => Promise<Response>][] = [
  ["POST", "/skills/:subject", start],
  ["GET", "/tasks/:subject", get],
  ["POST", "/tasks/:subject/answer", answer],
  ["POST", "/tasks/:subject/cancel", cancel],
];

export function restRoutes(): Hono<HttpEnv> {
  const routes = new Hono<HttpEnv>().basePath("/rest");
  // Viewers and generators fetch the document from pages of their own.
  routes.use("/openapi.json", cors({ allowMethods: ["GET"] })).get("/openapi.json", serveDocument);
  for (const [verb, path, serve] of CALLS) {
    routes.on(verb, [path, `${path}/`], async (c) => {
      const share = new Share();
      try {
        return await serve({
          c,
          tasks: await tasksOf(c, share),
          share,
          subject: c.req.param("subject") ?? "",
        });
      } finally {
        share.release();
      }
    });
    routes.all(path, (c) => Promise.reject(wrongVerb(c.req.method, [verb])));
  }
  return routes.all("*", () => {
    throw new ApiError("NOT_FOUND", "There is nothing at this address. See /rest/openapi.json.");
  });
}

async function tasksOf(
  { env: service, req }: Context<HttpEnv>,
  share?: Share,
): Promise<PlainTasks> {
  const caller = await authenticatePartner(service, req.raw);
  if (share) share.partner = caller.partnerId;
  const { traceparent } = optionsOf(req.raw, "1.0");
  return plainTasksFor(service, caller, { version: "1.0", through: "rest", traceparent });
}

async function serveDocument(c: Context<HttpEnv>): Promise<Response> {
  const { agent, origin } = c.env;
  const isPartner = c.req.raw.headers.has("Authorization");
  const skills = isPartner ? await (await tasksOf(c)).skills() : skillsFor(agent);
  const headers = { "Cache-Control": "private, no-cache", Vary: "Authorization" };
  return Response.json(openApiDocument(agent, origin, skills), { headers });
}

async function start({ c, tasks, share, subject }: Call): Promise<Response> {
  const skill = await tasks.skill(subject);
  if (!skill) throw new ApiError("NOT_FOUND", unknownSkill(subject, await tasks.skills()));
  const { contextId, ...conditions } = queryOf(c, StartQuery);
  const sending = sendingOf(c);
  const parts = await readInput(c.req.raw, share, skill);
  return outcome(c, await tasks.start(skill, { ...sending, parts, contextId, conditions }));
}

async function answer({ c, tasks, share, subject }: Call): Promise<Response> {
  const sending = { ...sendingOf(c), ...queryOf(c, AnswerQuery) };
  const parts = await readAnswer(c.req.raw, share);
  return outcome(c, await tasks.answer(subject, { ...sending, parts }));
}

async function get({ c, tasks, subject }: Call): Promise<Response> {
  const task = await tasks.get(subject, { waitSeconds: waitOf(c) ?? 0 });
  return Response.json(plainTask(task), { headers: NO_STORE });
}

async function cancel({ tasks, subject }: Call): Promise<Response> {
  return Response.json(plainTask(await tasks.cancel(subject)), { headers: NO_STORE });
}

/** The reply to a send, whose status says how far the task has come. */
function outcome(c: Context<HttpEnv>, task: Task): Response {
  const plain = plainTask(task);
  if (plain.state === "completed") return Response.json(plain, { headers: NO_STORE });
  if (plain.failure) return Response.json(plain, { status: 422, headers: NO_STORE });
  const headers = { ...NO_STORE, Location: `${c.env.origin}/rest/tasks/${plain.id}` };
  return Response.json(plain, { status: 202, headers });
}

/** An empty parameter is an absent one, as generated clients and forms send it. */
function queryOf<T>(c: Context<HttpEnv>, schema: z.ZodType<T>): T {
  const given = Object.entries(c.req.query()).filter(([, value]) => value);
  return parseWith(schema, Object.fromEntries(given), "query");
}

function sendingOf(c: Context<HttpEnv>): { idempotencyKey?: string; waitSeconds: number } {
  // The IETF's draft quotes the key, and most clients do not.
  const key = c.req.header("Idempotency-Key")?.replace(/^"(.*)"$/, "$1");
  return {
    ...(key && { idempotencyKey: parseWith(id, key, "Idempotency-Key") }),
    waitSeconds: waitOf(c) ?? DEFAULT_WAIT_SECONDS,
  };
}

function waitOf({ req }: Context<HttpEnv>): number | undefined {
  const { waitSeconds } = optionsOf(req.raw, "1.0");
  if (waitSeconds !== undefined) return Math.min(waitSeconds, MAX_WAIT_SECONDS);
  return RESPOND_ASYNC.test(req.header("Prefer") ?? "") ? 0 : undefined;
}
