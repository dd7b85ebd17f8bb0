/** The `task` commands that change a task. Each goes in its record, under the operator's id. */
import type { TaskRef, TaskView } from "../../service/admin/tasks.ts";
import type { Api, Reply } from "../api.ts";
import { type Command, type Context, command, type Flags, type Options } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { Failure } from "../failure.ts";
import { describeState, showCandidate, showParts } from "../task-view.ts";
import { confirm, jsonValue, NOTE, wholeNumber, YES } from "../values.ts";

const TASK = "/partners/:partnerId/tasks/:taskId";

const SHARED = { ...NOTE, ...CONNECTION } as const;
const SEEN = {
  seen: {
    value: "N",
    help: "From `task show`. Settles that wait or nothing, so it is safe to repeat",
  },
} as const;

/** What every action's request begins with. */
type Target = TaskRef & { note: string | undefined; seen: number | undefined };

interface Action<O extends Options> {
  verb: string;
  summary: string;
  options?: O;
  example?: string;
  perform(
    api: Api,
    target: Target,
    flags: Flags<O>,
    context: Context,
  ): Promise<{ summary: TaskView }>;
}

function action<const O extends Options>(action: Action<O>): Command {
  const { verb, summary, options, example, perform } = action;
  return command({
    name: `task ${verb}`,
    args: ["PARTNER", "TASK"],
    summary,
    options: { ...options, ...SHARED },
    examples: [`waybill task ${verb} acme TASK ${example ?? ""}`.trim()],
    async run([partnerId, taskId], flags: Flags<typeof SHARED>, context) {
      // The flags were read with the action's own options beside the shared ones.
      const own = flags as Flags<typeof SHARED & typeof SEEN> & Flags<O>;
      const target = { partnerId, taskId, note: flags.note, seen: wholeNumber("seen", own.seen) };
      const reply = await perform(await connect(flags, context), target, own, context);
      const { terminal } = context;
      terminal.result(reply, () =>
        terminal.line(`Done. ${taskId} is ${describeState(reply.summary)}.`),
      );
    },
  });
}

/** A decision holds only for what the operator saw: the digest they give, or what is shown here. */
function decision(verb: string, approve: boolean, summary: string, example: string): Command {
  return action({
    verb,
    summary,
    example,
    options: {
      digest: { value: "DIGEST", help: "From `task show`. Without it, you are shown and asked" },
      ...SEEN,
      ...YES,
    },
    async perform(api, target, { digest, yes }, context) {
      const route = `POST ${TASK}/decision` as const;
      if (digest !== undefined) return api.send(route, { ...target, digest, approve });
      const { partnerId, taskId } = target;
      const { candidate, task, summary, waits } = await api.send(`GET ${TASK}`, {
        partnerId,
        taskId,
      });
      const open = waits.find((wait) => wait.kind === "approval");
      if (!candidate || !open) {
        throw new Failure("failed", `Nothing waits for approval: it is ${describeState(summary)}.`);
      }
      if (!context.terminal.wantsJson) {
        showParts("Request", task.history?.[0]?.parts, context.terminal);
        showCandidate(candidate, context.terminal);
      }
      await confirm(approve ? "Approve this?" : "Refuse this?", yes, context);
      const seen = target.seen ?? open.seq;
      return api.send(route, { ...target, seen, digest: candidate.digest, approve });
    },
  });
}

/** It names what it grants or denies, so that repeating it cannot answer the task's next request. */
function authorization(verb: string, granted: boolean, summary: string): Command {
  return action({
    verb,
    summary,
    example: "--name NAME",
    options: {
      name: { value: "NAME", help: "From `task show`. Without it, you are shown and asked" },
      ...SEEN,
      ...YES,
    },
    async perform(api, target, { name, yes }, context) {
      const route = `POST ${TASK}/authorization` as const;
      if (name !== undefined) return api.send(route, { ...target, name, granted });
      const { partnerId, taskId } = target;
      const { waits, summary } = await api.send(`GET ${TASK}`, { partnerId, taskId });
      const open = waits.find((wait) => wait.kind === "authorization");
      if (!open) {
        throw new Failure(
          "failed",
          `Nothing waits for authorisation: it is ${describeState(summary)}.`,
        );
      }
      if (!context.terminal.wantsJson) {
        showParts(`Authorisation "${open.name}"`, [{ text: open.text }], context.terminal);
      }
      const question = granted
        ? `Grant "${open.name}"?`
        : `Deny "${open.name}", which ends the task?`;
      await confirm(question, yes, context);
      const seen = target.seen ?? open.seq;
      return api.send(route, { ...target, seen, name: open.name, granted });
    },
  });
}

const retryAll = command({
  name: "task retry-all",
  args: ["SKILL"],
  summary: "Retry all of a skill's held tasks, as after a fix is deployed",
  options: {
    partner: { value: "ID", help: "Only this partner's" },
    kind: { value: "KIND", help: "held, error or version. Default: the first two" },
    ...SHARED,
  },
  examples: ["waybill task retry-all translate --kind error --note 'Fixed in 1.4.1'"],
  async run([skill], flags, context) {
    const { partner, kind, note } = flags;
    const api = await connect(flags, context);
    const total = { retried: 0, skipped: 0, remaining: 0 };
    for (let until: string | undefined, more = true; more; ) {
      const round: Reply<"POST /inbox/retry"> = await api.send("POST /inbox/retry", {
        skill,
        partner,
        kind,
        note,
        until,
      });
      total.retried += round.retried;
      // The inbox follows the tasks by a moment, so a later round meets those of the one before.
      if (until === undefined) total.skipped = round.skipped;
      total.remaining = round.remaining;
      until = round.until;
      more = round.remaining > 0 && round.retried > 0;
    }
    const { terminal } = context;
    terminal.result(total, () => {
      terminal.line(
        total.retried > 0 ? `Retried ${total.retried}.` : `No task of "${skill}" is held.`,
      );
      if (total.skipped > 0) terminal.line(`${total.skipped} had been settled meanwhile.`);
      if (total.remaining > 0)
        terminal.line(`${total.remaining} more may still be held. Run this again.`);
    });
  },
});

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
    summary:
      "Give a held task another attempt, resume it after an error, or restart an outdated one",
    options: SEEN,
    example: "--note 'Keep the product codes'",
    perform: (api, target) => api.send(`POST ${TASK}/retry`, target),
  }),
  retryAll,
  action({
    verb: "correct",
    summary: "Supply a held task's result. It must pass the checks",
    options: { output: { value: "JSON", help: "The result, or @FILE" }, ...SEEN },
    example: "--output @result.json",
    async perform(api, target, flags, context) {
      if (flags.output === undefined) throw new Failure("usage", "Give the result, with --output.");
      const output = await jsonValue("output", flags.output, context);
      const reply = await api.send(`POST ${TASK}/result`, { ...target, output });
      if (reply.dropped) {
        context.terminal.remark(
          `The skill's schema leaves out ${reply.dropped.join(", ")}.`,
          "yellow",
        );
      }
      return reply;
    },
  }),
  action({
    verb: "fail",
    summary: "End an open task as failed",
    options: SEEN,
    perform: (api, target) => api.send(`POST ${TASK}/fail`, target),
  }),
  action({
    verb: "cancel",
    summary: "Cancel a task",
    options: SEEN,
    perform: (api, target) => api.send(`POST ${TASK}/cancel`, target),
  }),
  action({
    verb: "dismiss",
    summary: "Take a crashed task out of the inbox",
    perform: (api, target) => api.send(`POST ${TASK}/dismiss`, target),
  }),
  action({
    verb: "erase",
    summary: "Remove a finished task's content, for good",
    options: YES,
    example: "--yes --note 'At the request of the partner'",
    async perform(api, target, { yes }, context) {
      await confirm("Erase its messages, drafts and result for good?", yes, context);
      return api.send(`DELETE ${TASK}`, target);
    },
  }),
];
