/** A task's page, and what its forms do. */
import { Hono } from "hono";
import { invalidField } from "../../protocol/errors.ts";
import { parseJsonText } from "../../protocol/json.ts";
import { isTerminal } from "../../protocol/types.ts";
import { parseWith } from "../../protocol/validate.ts";
import { may } from "../../service/admin/access.ts";

import * as actions from "../../service/admin/task-actions.ts";
import { getTask, type TaskRef } from "../../service/admin/tasks.ts";
import { type Done, page, type Refused, redirect, refusalOf } from "../page.ts";
import { deliveryTable, undelivered } from "../pages/deliveries.ts";
import { actor, type ConsoleEnv, formOf, type Visit } from "../request.ts";
import { card, code, facts } from "../view/elements.ts";
import { when } from "../view/format.ts";
import { button, type Fields, form } from "../view/forms.ts";
import { partnerLink, taskPath } from "../view/links.ts";
import { compare } from "./comparison.ts";
import { decisions, management } from "./decisions.ts";
import { download } from "./download.ts";
import { stateBadge, waitsOf } from "./state.ts";
import type { Subject } from "./subject.ts";
import { timeline } from "./timeline.ts";

const PATH = "/partners/:partnerId/tasks/:taskId";

export const taskRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get(PATH, (c) => taskPage(c, c.req.param()))
  .get(`${PATH}/download/:source/:index?`, async (c) =>
    download(await subjectOf(c, c.req.param()), c.req.param("source"), c.req.param("index")),
  );

/** Each form's action. `given` is the form's fields, and the query of its address. */
function onPost<Request>(
  name: Done,
  action: actions.TaskAction<Request>,
  requestOf: (given: Fields) => Request,
): void {
  taskRoutes.post(`${PATH}/${name}`, async (c) => {
    const task = c.req.param();
    const typed = await formOf(c);
    try {
      await action(...actor(c), task, requestOf({ ...typed, ...c.req.query() }));
      return redirect(c, taskPath(task), name);
    } catch (error) {
      return taskPage(c, task, refusalOf(error), typed);
    }
  });
}

for (const [name, action] of [
  ["retry", actions.retry],
  ["fail", actions.fail],
  ["dismiss", actions.dismiss],
  ["cancel", actions.cancel],
  ["erase", actions.erase],
] as const) {
  onPost(name, action, ({ note }) => parseWith(actions.NoteRequest, { note }));
}
for (const yes of [true, false]) {
  onPost(yes ? "approve" : "refuse", actions.decide, ({ note, digest }) =>
    parseWith(actions.DecisionRequest, { note, digest, approve: yes }),
  );
  onPost(yes ? "grant" : "deny", actions.authorize, ({ note, name }) =>
    parseWith(actions.AuthorizationRequest, { note, name, granted: yes }),
  );
}
onPost("correct", actions.correct, ({ note, as, output: text = "" }) => {
  const output = as === "text" ? text : parseJsonText(text, "output");
  if (output === undefined) throw invalidField("output", "expected JSON: check quotes and commas");
  return parseWith(actions.ResultRequest, { note, output });
});

async function subjectOf(c: Visit, task: TaskRef): Promise<Subject> {
  return { ...(await getTask(...actor(c), task)), path: taskPath(task) };
}

async function taskPage(
  c: Visit,
  task: TaskRef,
  refused?: Refused,
  typed: Fields = {},
): Promise<Response> {
  const operator = c.get("operator");
  const subject = await subjectOf(c, task);
  const { id, partnerId, skill, skillVersion, state, createdAt, deadline } = subject.summary;
  const deliveries = await undelivered(c, task);
  const dead = deliveries.filter(({ state }) => state === "dead").length;
  const shape = c.env.agent.skills.get(skill)?.output;
  const { view, isPartial } = compare(subject);
  return page(
    c,
    { section: "Tasks", title: skill, refused },
    facts({
      State: stateBadge(state),
      "Waits for": waitsOf(subject.summary),
      Partner: partnerLink(partnerId),
      Sent: when(createdAt),
      Deadline: !isTerminal(state) && when(deadline),
      "Skill version": skillVersion,
      Task: code(id),
    }),
    dead > 1 &&
      form(
        `${subject.path}/replay`,
        button(`Replay all ${dead} dead letters, in order`, "primary"),
      ),
    deliveries.length > 0 && deliveryTable(deliveries, `?task=${id}`),
    view,
    decisions(subject, { operator: operator.id, isPartial, shape, typed }),
    card("Timeline", timeline(subject)),
    may(operator, "manage") && management(subject),
  );
}
