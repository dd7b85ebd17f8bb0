/** What the forms of a task's page do. */
import { Hono } from "hono";
import type * as z from "zod";
import { parseWith } from "../../protocol/validate.ts";
import * as actions from "../../service/admin/task-actions.ts";
import type { TaskRef, TaskView } from "../../service/admin/tasks.ts";
import { type Done, redirect } from "../done.ts";
import { actor, type ConsoleEnv, formOf, type Visit } from "../request.ts";
import type { Fields } from "../view/forms.ts";
import { readCorrection } from "./correction.ts";
import { download } from "./download.ts";
import { taskPage } from "./page.ts";
import { isRunning } from "./state.ts";
import { subjectOf } from "./subject.ts";

const PATH = "/partners/:partnerId/tasks/:taskId";

/** Between looks at a task that an action has woken, in milliseconds. */
const PAUSES = [25, 100, 250, 500, 1000];

export const taskRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get(PATH, (c) => taskPage(c, c.req.param()))
  .get(`${PATH}/download/:source/:index?`, (c) => download(c, c.req.param()));

/** A form's address says what its page showed, and its fields what was typed. */
function onPost<Request>(
  name: Done,
  action: actions.TaskAction<Request>,
  schema: z.ZodType<Request>,
  more?: (given: Fields, c: Visit, task: TaskRef) => object | Promise<object>,
): void {
  taskRoutes.post(`${PATH}/${name}`, async (c) => {
    const task = c.req.param();
    const given: Fields = { ...formOf(c), ...c.req.query() };
    const request = parseWith(schema, {
      note: given.note,
      ...(given.seen && { seen: Number(given.seen) }),
      ...(await more?.(given, c, task)),
    });
    await waitWhileRunning(c, task, (await action(...actor(c), task, request)).summary);
    return redirect(c, name);
  });
}

onPost("retry", actions.retry, actions.NoteRequest);
onPost("fail", actions.fail, actions.NoteRequest);
onPost("dismiss", actions.dismiss, actions.NoteRequest);
onPost("cancel", actions.cancel, actions.NoteRequest);
onPost("erase", actions.erase, actions.NoteRequest);
onPost("correct", actions.correct, actions.ResultRequest, async (given, c, task) => {
  const { skill } = (await subjectOf(c, task)).summary;
  return { output: await readCorrection(given, c.env.agent.skills.get(skill)?.output) };
});
for (const yes of [true, false]) {
  onPost(yes ? "approve" : "refuse", actions.decide, actions.DecisionRequest, ({ digest }) => ({
    digest,
    approve: yes,
  }));
  onPost(yes ? "grant" : "deny", actions.authorize, actions.AuthorizationRequest, ({ name }) => ({
    name,
    granted: yes,
  }));
}

/** Most outcomes take a moment. The page of one that takes longer refreshes itself. */
async function waitWhileRunning(c: Visit, task: TaskRef, first: TaskView): Promise<void> {
  let summary = first;
  for (const pause of PAUSES) {
    if (!isRunning(summary)) return;
    await scheduler.wait(pause);
    // The action has been taken, so a read that fails must not be shown as its refusal.
    summary = (await subjectOf(c, task).catch(() => ({ summary }))).summary;
  }
}
