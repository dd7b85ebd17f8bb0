/** Tasks, their deliveries and their record. */
import { type Handler, Hono } from "hono";
import type * as z from "zod";
import {
  DeliveriesQuery,
  dismissDelivery,
  listDeliveries,
  replayDelivery,
} from "../../service/admin/deliveries.ts";
import { ExportQuery, exportRecord } from "../../service/admin/export.ts";
import { getStatistics, StatisticsQuery } from "../../service/admin/statistics.ts";
import {
  AuthorizationRequest,
  authorize,
  cancel,
  correct,
  DecisionRequest,
  decide,
  dismiss,
  erase,
  fail,
  NoteRequest,
  ResultRequest,
  retry,
  type TaskAction,
} from "../../service/admin/task-actions.ts";
import { getTask, listTasks, TasksQuery } from "../../service/admin/tasks.ts";
import { type AdminEnv, actor, bodyOf, queryOf } from "./request.ts";

const TASK = "/partners/:partnerId/tasks/:taskId";
const DELIVERY = "/partners/:partnerId/deliveries/:deliveryId";

function perform<T>(action: TaskAction<T>, schema: z.ZodType<T>): Handler<AdminEnv, typeof TASK> {
  return async (c) => c.json(await action(...actor(c), c.req.param(), await bodyOf(c, schema)));
}

export const taskRoutes: Hono<AdminEnv> = new Hono<AdminEnv>()
  .on("GET", ["/tasks", "/partners/:partner/tasks"], async (c) =>
    c.json(await listTasks(...actor(c), queryOf(c, TasksQuery, c.req.param()))),
  )
  .get(TASK, async (c) => Response.json(await getTask(...actor(c), c.req.param())))
  .delete(TASK, perform(erase, NoteRequest))
  .post(`${TASK}/decision`, perform(decide, DecisionRequest))
  .post(`${TASK}/authorization`, perform(authorize, AuthorizationRequest))
  .post(`${TASK}/result`, perform(correct, ResultRequest))
  .post(`${TASK}/retry`, perform(retry, NoteRequest))
  .post(`${TASK}/fail`, perform(fail, NoteRequest))
  .post(`${TASK}/cancel`, perform(cancel, NoteRequest))
  .post(`${TASK}/dismiss`, perform(dismiss, NoteRequest))

  .on("GET", ["/deliveries", "/partners/:partner/deliveries"], async (c) =>
    c.json(await listDeliveries(...actor(c), queryOf(c, DeliveriesQuery, c.req.param()))),
  )
  .post(`${DELIVERY}/replay`, async (c) =>
    c.json(await replayDelivery(...actor(c), c.req.param(), await bodyOf(c, NoteRequest))),
  )
  .post(`${DELIVERY}/dismiss`, async (c) => {
    await dismissDelivery(...actor(c), c.req.param(), await bodyOf(c, NoteRequest));
    return c.json({});
  })

  .get("/partners/:id/export", async (c) => {
    const lines = await exportRecord(...actor(c), c.req.param("id"), queryOf(c, ExportQuery));
    return c.body(lines, 200, { "content-type": "application/jsonl; charset=utf-8" });
  })
  .get("/statistics", async (c) =>
    c.json(await getStatistics(...actor(c), queryOf(c, StatisticsQuery))),
  );
