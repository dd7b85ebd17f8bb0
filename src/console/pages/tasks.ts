import { TASK_STATES } from "../../protocol/types.ts";
import { listTasks, TasksQuery } from "../../service/admin/tasks.ts";
import { withDone } from "../done.ts";
import { anyOf, listPage, nextPage } from "../list.ts";
import { namesOf } from "../names.ts";
import { actor, queryOf, type Visit } from "../request.ts";
import { stateBadge, waitsOf } from "../task/state.ts";
import { empty, link, small, table } from "../view/elements.ts";
import { label, when } from "../view/format.ts";
import { shortId, taskPath } from "../view/links.ts";

export async function tasksPage(c: Visit): Promise<Response> {
  // A leaked key is likely to be pasted here, and must not be written back into a page.
  if (/wb[ko]_[0-9a-f]{64}/.test(queryOf(c).q ?? "")) {
    return c.redirect(withDone("/admin/partners", "secret"), 303);
  }
  return listPage(c, {
    section: "Tasks",
    lead: "What partners have sent, latest change first.",
    schema: TasksQuery,
    filters: {
      state: anyOf(TASK_STATES),
      skill: anyOf(c.env.agent.skills.keys(), String),
      partner: "partner",
      since: "date",
    },
    async draw(query) {
      const { tasks, nextPageToken } = await listTasks(...actor(c), query);
      const names = await namesOf(c, tasks);
      const rows = tasks.map((task) => [
        [
          link(taskPath({ ...task, taskId: task.id }), task.reference ?? task.skill),
          small([task.reference && `${task.skill} · `, shortId(task.id)]),
        ],
        [stateBadge(task.state), " ", task.erased ? "Erased" : label(task.failure ?? "")],
        waitsOf(task),
        names.partner(task.partnerId),
        task.attempt,
        when(task.updatedAt),
      ]);
      const advice = queryOf(c).q
        ? "Search takes a task id or its start, or a whole reference, message id or context id."
        : ["A task appears as soon as a ", link("/admin/partners", "partner"), " sends one."];
      return [
        rows.length > 0
          ? table(["Task", "State", "Waits for", "Partner", "Attempt", "Updated"], rows)
          : empty("No tasks here", advice),
        nextPage(c, nextPageToken),
      ];
    },
  });
}
