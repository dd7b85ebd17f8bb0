/** The server that a partner gets: its skills, and three tools for the rest of a task's life. */
import {
  type CallToolResult,
  inputRequired,
  type McpServer,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { declaresTasksExtension } from "@modelcontextprotocol/server/ext/tasks";
import { type Binding, seal, unseal } from "../keys/seal.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Task } from "../protocol/types.ts";
import { parseWith } from "../protocol/validate.ts";
import { fileParts } from "../service/plain/parts.ts";
import {
  DEFAULT_WAIT_SECONDS,
  type PlainTasks,
  unknownSkill,
  type Waiting,
} from "../service/plain/tasks.ts";
import { type PlainTask, plainTask } from "../service/plain/view.ts";
import { canFillForms, elicitationOf, submitForm } from "./forms.ts";
import { resultOf } from "./results.ts";
import { type Exchange, invalidParams, type ToolOutcome, toolServer } from "./server.ts";
import { handleOf, tasksExtension } from "./tasks-extension.ts";
import {
  AnswerTask,
  CancelTask,
  GetTask,
  readArguments,
  readSkillArguments,
  TASK_TOOLS,
  toolOf,
} from "./tools.ts";

/** One `tools/call`. */
interface Call {
  exchange: Exchange;
  tasks: PlainTasks;
  context: ServerContext;
  name: string;
  /** What ties a `requestState` to this partner and this tool. */
  binding: Binding;
}

const INSTRUCTIONS =
  "Each call of a skill starts a task, whose result is checked before you get it. If a task is " +
  "not finished, follow it with get_task and answer_task. Calling the skill again starts another.";

const REACHES_THE_SHARD = /^(tools\/call|tasks\/(get|update|cancel))$/;

export async function partnerServer(
  exchange: Exchange,
  partnerId: string,
  tasks: PlainTasks,
): Promise<McpServer> {
  // Only the shard knows whether a credential still holds, so every request asks it something.
  if (!REACHES_THE_SHARD.test(String(exchange.message.method))) await tasks.skills();
  const server = toolServer(
    exchange,
    {
      list: async () => [...(await tasks.skills()).map(toolOf), ...TASK_TOOLS],
      async call(name, values, context) {
        const binding = { owner: partnerId, purpose: `MCP request state for ${name}` };
        const outcome = await callTool({ exchange, tasks, context, name, binding }, values);
        if ("resultType" in outcome) return outcome;
        const schema = exchange.service.agent.skills.get(name)?.output?.jsonSchema;
        return server.server.projectCallToolResult(outcome, schema);
      },
    },
    { instructions: INSTRUCTIONS, extensions: [tasksExtension(exchange, tasks)] },
  );
  return server;
}

async function callTool(call: Call, values: Record<string, unknown>): Promise<ToolOutcome> {
  const { exchange, tasks, context, name } = call;
  const state = context.mcpReq.requestState();
  if (state !== undefined) return resume(call, String(state));

  switch (name) {
    case "get_task": {
      const { taskId, waitSeconds } = readArguments(GetTask, values);
      return resultOrForm(call, await tasks.get(taskId, waitingOf(call, waitSeconds)));
    }
    case "answer_task": {
      const { taskId, answer, files = [], waitSeconds, ...ids } = readArguments(AnswerTask, values);
      const parts = [{ data: answer }, ...parseWith(fileParts, files, "files")];
      const sending = { ...ids, ...waitingOf(call, waitSeconds), parts };
      return resultOrForm(call, await tasks.answer(taskId, sending));
    }
    case "cancel_task": {
      const canceled = await tasks.cancel(readArguments(CancelTask, values).taskId);
      return { ...resultOf(plainTask(canceled)), isError: false };
    }
    default:
  }

  const skill = await tasks.skill(name);
  if (!skill) throw invalidParams(unknownSkill(name, await tasks.skills()));
  const sending = readSkillArguments(skill, values);
  if (!declaresTasksExtension(context) || skill.reply === "message") {
    return resultOrForm(call, await tasks.start(skill, { ...sending, ...waitingOf(call) }));
  }
  const task = await tasks.start(skill, { ...sending, waitSeconds: 0 });
  return { resultType: "task", content: [], ...handleOf(exchange, task) };
}

/** A client that asked for progress is told what the task says meanwhile. */
function waitingOf({ context }: Call, waitSeconds: number = DEFAULT_WAIT_SECONDS): Waiting {
  const progressToken = context.mcpReq._meta?.progressToken;
  if (progressToken === undefined) return { waitSeconds };
  let progress = 0;
  const onChange = (task: Task): void => {
    const { message, state } = plainTask(task);
    const params = { progressToken, progress: ++progress, message: message ?? state };
    context.mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
  return { waitSeconds, onChange };
}

/** A form if the task has a question and the client can show one. */
async function resultOrForm(call: Call, task: Task, objection?: string): Promise<ToolOutcome> {
  const plain = plainTask(task);
  const { id, question } = plain;
  if (!question || !canFillForms(call.exchange.message)) return resultFor(call, plain);
  return inputRequired({
    inputRequests: { [question.id]: elicitationOf(question, objection) },
    requestState: await seal(await call.exchange.service.keys(), id, call.binding),
  });
}

function resultFor({ exchange, name }: Call, task: PlainTask): CallToolResult {
  // Clients hold a skill's tool to its output schema, unless the result is marked as an error.
  const lacksOutput = task.state !== "completed" && exchange.service.agent.skills.has(name);
  return { ...resultOf(task), ...(lacksOutput && { isError: true }) };
}

/** The client has come back with the form that `resultOrForm` gave it. */
async function resume(call: Call, state: string): Promise<ToolOutcome> {
  const { exchange, tasks, context, binding } = call;
  const taskId = await unseal(await exchange.service.keys(), state, binding).catch(() => {
    throw invalidParams("requestState: it was not given to you for this tool.");
  });
  const task = await tasks.get(taskId);
  const { question } = plainTask(task);
  const waiting = waitingOf(call);
  if (!question) return resultOrForm(call, await tasks.get(taskId, waiting));
  try {
    const { inputResponses } = context.mcpReq;
    const outcome = await submitForm(tasks, { taskId, question }, inputResponses, waiting);
    if (outcome === "dismissed") return resultFor(call, plainTask(task));
    return await resultOrForm(call, outcome === "missing" ? task : outcome);
  } catch (error) {
    if (!(error instanceof ApiError && error.refusal.reason === "INVALID_PARAMS")) throw error;
    return resultOrForm(call, task, error.message);
  }
}
