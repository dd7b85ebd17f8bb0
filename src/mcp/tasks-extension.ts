/** MCP's tasks extension, over Waybill's own tasks. It stores nothing. */

import {
  type DetailedTask,
  type Task as Handle,
  TasksExtension,
} from "@modelcontextprotocol/server/ext/tasks";
import { SECOND } from "../lib/duration.ts";
import { ApiError, type Reason } from "../protocol/errors.ts";
import { notesOn, type Task } from "../protocol/types.ts";
import type { PlainTasks } from "../service/plain/tasks.ts";
import { plainTask } from "../service/plain/view.ts";
import { canFillForms, elicitationOf, submitForm } from "./forms.ts";
import { adviceOn, resultOf } from "./results.ts";
import { type Exchange, guarded, invalidParams } from "./server.ts";

export function tasksExtension(exchange: Exchange, tasks: PlainTasks): TasksExtension {
  return new TasksExtension({
    create: () => Promise.reject(new Error("A task is made by its shard, in tools/call.")),
    get: (id) => guarded(exchange, async () => detailsOf(exchange, await tasks.get(id))),
    update: (taskId, responses) =>
      guarded(exchange, async () => {
        const { question } = plainTask(await tasks.get(taskId));
        // A response to what is no longer asked is to be ignored.
        if (!question || !Object.hasOwn(responses, question.id)) return true;
        const outcome = await submitForm(tasks, { taskId, question }, responses, {
          waitSeconds: 0,
        }).catch(ignoring("CONFLICT"));
        if (outcome !== "missing") return true;
        throw invalidParams(`inputResponses.${question.id}: expected an elicitation's result`);
      }),
    cancel: (id) =>
      guarded(exchange, async () => {
        await tasks.cancel(id).catch(ignoring("TASK_NOT_CANCELABLE"));
        return true;
      }),
  });
}

function ignoring(reason: Reason): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof ApiError && error.refusal.reason === reason)) throw error;
  };
}

/** What `tools/call` answers with. The client gets the rest from `tasks/get`. */
export function handleOf({ service }: Exchange, task: Task): Handle {
  const lastUpdatedAt = task.status.timestamp ?? new Date().toISOString();
  return {
    taskId: task.id,
    status: "working",
    createdAt: String(notesOn(task).createdAt ?? lastUpdatedAt),
    lastUpdatedAt,
    ttlMs: service.agent.retention,
    pollIntervalMs: SECOND,
  };
}

function detailsOf(exchange: Exchange, task: Task): DetailedTask {
  const plain = plainTask(task);
  const { state, question, failure, message } = plain;
  const handle = handleOf(exchange, task);
  if (state === "canceled") {
    return { ...handle, status: "cancelled", statusMessage: failure?.message };
  }
  // MCP keeps "failed" for errors of the protocol. A failed gate is a result with `isError`.
  if (state === "completed" || failure) {
    return { ...handle, status: "completed", result: resultOf(plain) };
  }
  if (question && canFillForms(exchange.message)) {
    const inputRequests = { [question.id]: elicitationOf(question) };
    return { ...handle, status: "input_required", inputRequests };
  }
  return { ...handle, status: "working", statusMessage: question ? adviceOn(plain) : message };
}
