/** The `task` commands that change a task. Each goes in its record, under the operator's id. */
import type { TaskView } from "../../service/admin/tasks.ts";
import type { Api } from "../api.ts";
import { type Command, type Context, command, type Flags, type Options } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { Failure } from "../failure.ts";
import { showCandidate, showParts, standing, type TaskDetail } from "../task-view.ts";
import { confirm, jsonValue, NOTE, YES } from "../values.ts";

const SHARED = { ...NOTE, ...CONNECTION } as const;

interface Action<O extends Options> {
  verb: string;
  summary: string;
  /** The route under the task. Without one, the task itself is deleted. */
  route?: string;
  options?: O;
  example?: string;
  body?(flags: Flags<O>, task: { api: Api; path: string[] }, context: Context): Promise<object>;
}

function action<const O extends Options>(action: Action<O>): Command {
  const { verb, summary, route, options, example, body } = action;
  return command({
    name: `task ${verb}`,
    args: ["PARTNER", "TASK"],
    summary,
    options: { ...options, ...SHARED },
    examples: [`waybill task ${verb} acme TASK ${example ?? ""}`.trim()],
    async run([partner, task], flags: Flags<typeof SHARED>, context) {
      const api = await connect(flags, context);
      const path = ["partners", partner, "tasks", task];
      // The flags were read with the action's own options beside the shared ones.
      const own = flags as Flags<typeof SHARED> & Flags<O>;
      const request = { note: flags.note, ...(await body?.(own, { api, path }, context)) };
      const reply = await api.call<{ summary: TaskView }>(
        route ? "POST" : "DELETE",
        route ? [...path, route] : path,
        request,
      );
      const { terminal } = context;
      terminal.result(reply, () => terminal.line(`Done. ${task} is ${standing(reply.summary)}.`));
    },
  });
}

/** A decision holds only for what the operator saw: the digest they give, or what is shown here. */
function decision(verb: string, approve: boolean, summary: string, example: string): Command {
  return action({
    verb,
    summary,
    example,
    route: "decision",
    options: {
      digest: { value: "DIGEST", help: "From `task show`. Without it, you are shown and asked" },
      ...YES,
    },
    async body({ digest, yes }, { api, path }, context) {
      if (digest !== undefined) return { digest, approve };
      const { candidate, task, summary } = await api.get<TaskDetail>(path);
      if (!candidate || !summary.waitingFor.includes("approval")) {
        throw new Failure("failed", `Nothing waits for approval: it is ${standing(summary)}.`);
      }
      if (!context.terminal.wantsJson) {
        showParts("Request", task.history?.[0]?.parts, context.terminal);
        showCandidate(candidate, context.terminal);
      }
      await confirm(approve ? "Approve this?" : "Refuse this?", yes, context);
      return { digest: candidate.digest, approve };
    },
  });
}

/** Likewise by name, so that repeating the command cannot settle the task's next request unseen. */
function authorization(verb: string, granted: boolean, summary: string): Command {
  return action({
    verb,
    summary,
    example: "--name NAME",
    route: "authorization",
    options: {
      name: { value: "NAME", help: "From `task show`. Without it, you are shown and asked" },
      ...YES,
    },
    async body({ name, yes }, { api, path }, context) {
      if (name !== undefined) return { name, granted };
      const { waits, summary } = await api.get<TaskDetail>(path);
      const open = waits.find((wait) => wait.kind === "authorization");
      if (!open) {
        throw new Failure("failed", `Nothing waits for authorisation: it is ${standing(summary)}.`);
      }
      if (!context.terminal.wantsJson) {
        showParts(`Authorisation "${open.name}"`, [{ text: open.text }], context.terminal);
      }
      await confirm(`${granted ? "Grant" : "Deny"} "${open.name}"?`, yes, context);
      return { name: open.name, granted };
    },
  });
}

export const taskActions: Command[] = [
  decision("approve", true, "Approve the result or action that waits", "--digest DIGEST"),
  decision(
    "refuse",
    false,
    "Refuse it. The note is the next attempt's feedback",
    "--note 'Too formal'",
  ),
  authorization("grant", true, "Grant the authorisation that a task waits for"),
  authorization("deny", false, "Deny it, which rejects the task"),
  action({
    verb: "retry",
    summary: "Give a held task another attempt, or restart an outdated one",
    route: "retry",
    example: "--note 'Keep the product codes'",
  }),
  action({
    verb: "correct",
    summary: "Supply a held task's result. It must pass the checks",
    route: "result",
    options: { output: { value: "JSON", help: "The result, or @FILE" } },
    example: "--output @result.json",
    async body({ output }, _, context) {
      if (output === undefined) throw new Failure("usage", "Give the result, with --output.");
      return { output: await jsonValue("output", output, context) };
    },
  }),
  action({ verb: "fail", summary: "End an open task as failed", route: "fail" }),
  action({ verb: "cancel", summary: "Cancel a task", route: "cancel" }),
  action({ verb: "dismiss", summary: "Take a crashed task out of the inbox", route: "dismiss" }),
  action({
    verb: "erase",
    summary: "Remove a finished task's content, for good",
    options: YES,
    example: "--yes --note 'At the request of the partner'",
    async body({ yes }, _, context) {
      await confirm("Erase its messages, drafts and result for good?", yes, context);
      return {};
    },
  }),
];
