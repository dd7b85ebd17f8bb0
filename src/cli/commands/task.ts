import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Command, command } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { LISTING, shortTime, showList } from "../listing.ts";
import { describeState, showTask } from "../task-view.ts";
import { moment } from "../values.ts";
import { taskActions } from "./task-actions.ts";

const list = command({
  name: "task list",
  args: [],
  summary: "List tasks, newest update first",
  options: {
    search: { value: "TEXT", help: "A task's id, a messageId, a contextId or a reference" },
    partner: { value: "ID", help: "Only this partner's" },
    state: { value: "STATE", help: "Only those that are working, input-required, failed, ..." },
    skill: { value: "ID", help: "Only this skill's" },
    context: { value: "ID", help: "Only those in this context" },
    since: { value: "WHEN", help: 'Only those updated since a date, or in the last "2 hours"' },
    ...LISTING,
  },
  examples: [
    "waybill task list --partner acme --state failed --since '1 day'",
    "waybill task list --search SHP-2041",
  ],
  async run(_, flags, context) {
    const { search: q, partner, state, skill, context: contextId } = flags;
    await showList(
      {
        route: "GET /tasks",
        field: "tasks",
        query: { q, partner, state, skill, contextId, since: moment("since", flags.since) },
        whenEmpty: "No tasks match.",
        columns: {
          PARTNER: (task) => task.partnerId,
          TASK: (task) => task.id,
          SKILL: (task) => task.skill,
          STATE: describeState,
          UPDATED: (task) => shortTime(task.updatedAt),
          REFERENCE: (task) => task.reference,
        },
      },
      flags,
      context,
    );
  },
});

const show = command({
  name: "task show",
  args: ["PARTNER", "TASK"],
  summary: "Show a task with its record",
  options: CONNECTION,
  examples: ["waybill task show acme TASK", "waybill task show acme TASK --json"],
  async run([partnerId, taskId], flags, context) {
    const api = await connect(flags, context);
    const detail = await api.send("GET /partners/:partnerId/tasks/:taskId", { partnerId, taskId });
    context.terminal.result(detail, () => showTask(detail, context.terminal));
  },
});

const exportRecord = command({
  name: "task export",
  args: ["PARTNER"],
  summary: "Print the record of a partner's tasks as JSON Lines",
  options: {
    from: { value: "WHEN", help: 'Tasks sent at or after a date, or in the last "30 days"' },
    to: { value: "WHEN", help: "Tasks sent before it" },
    skill: { value: "ID", help: "Only this skill's" },
    out: { value: "FILE", help: "Write it here. The file appears only once it is complete" },
    ...CONNECTION,
  },
  examples: ["waybill task export acme --from 2027-01-01 --to 2027-02-01 --out january.jsonl"],
  async run([partnerId], flags, context) {
    const range = { from: moment("from", flags.from), to: moment("to", flags.to) };
    const api = await connect(flags, context);
    const query = { partnerId, skill: flags.skill, ...range };
    const record = api.stream("GET /partners/:partnerId/export", query);
    const input = Readable.from(record, { objectMode: false });
    if (flags.out === undefined) {
      // Not `readline`, which also ends a line at a U+2028 inside a string.
      let unfinished = "";
      for await (const text of input.setEncoding("utf8")) {
        const lines = (unfinished + text).split("\n");
        unfinished = lines.pop() ?? "";
        for (const line of lines) context.terminal.line(line);
      }
      return;
    }
    const file = resolve(context.cwd, flags.out);
    const draft = `${file}.partial`;
    try {
      await pipeline(input, createWriteStream(draft, { mode: 0o600 }));
      await rename(draft, file);
    } finally {
      await rm(draft, { force: true });
    }
    context.terminal.result({ file }, () => context.terminal.line(`Wrote ${file}.`));
  },
});

export const taskCommands: Command[] = [list, show, ...taskActions, exportRecord];
