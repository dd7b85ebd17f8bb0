import { TASK_STATES } from "../../protocol/types.ts";
import { listTasks, TasksQuery } from "../../service/admin/tasks.ts";
import { page } from "../page.ts";
import { actor, parseQuery, partnerFilter, queryOf, type Visit } from "../request.ts";
import { stateBadge, waitsOf } from "../task/state.ts";
import { empty, link, small, table } from "../view/elements.ts";
import { label, when } from "../view/format.ts";
import { anyOf, filters, nextPage } from "../view/forms.ts";
import { shortId, taskPath } from "../view/links.ts";

export async function tasksPage(c: Visit): Promise<Response> {
  const query = queryOf(c);
  const { tasks, nextPageToken } = await listTasks(...actor(c), parseQuery(c, TasksQuery));
  const rows = tasks.map((task) => [
    [link(taskPath({ ...task, taskId: task.id }), task.skill), small(shortId(task.id))],
    [stateBadge(task.state), " ", task.erased ? "Erased" : label(task.failure ?? "")],
    waitsOf(task),
    task.partnerId,
    task.attempt,
    when(task.updatedAt),
  ]);
  return page(
    c,
    { section: "Tasks", lead: "What partners have sent, latest change first." },
    filters(query, {
      state: anyOf(TASK_STATES),
      skill: anyOf(c.env.agent.skills.keys(), String),
      partner: await partnerFilter(c),
      since: "date",
    }),
    rows.length > 0
      ? table(["Task", "State", "Waits for", "Partner", "Attempt", "Updated"], rows)
      : empty("No tasks here", [
          "A task appears as soon as a ",
          link("/admin/partners", "partner"),
          " sends one.",
        ]),
    nextPage(query, nextPageToken),
  );
}
