import { resolve } from "node:path";
import { hasCode } from "../../client/errors.ts";
import { handoff } from "../../client/handoff.ts";
import type { HandoffOptions, HandoffResult } from "../../client/options.ts";
import { isObject } from "../../lib/json.ts";
import type { Receipt } from "../../protocol/receipt.ts";
import { answerTo } from "../answers.ts";
import { type Context, command, type Flags } from "../command.ts";
import { CONNECTION, locate } from "../connection.ts";
import { Failure, isRefusal } from "../failure.ts";
import { shortState } from "../listing.ts";
import { DEMO } from "../project.ts";
import { commandLine } from "../shell.ts";
import type { Terminal } from "../terminal.ts";
import { credential, jsonValue, secretValue, textOrFile, wholeNumber } from "../values.ts";
import { filesToSend, save, transferReporter } from "./send-files.ts";

const CONTENT = {
  text: { value: "TEXT", help: "The brief, or @FILE, or @- for standard input" },
  data: { value: "JSON", help: "The input, or @FILE, or @-" },
  file: { value: "PATH", multiple: true, help: "A file to send along" },
  "media-type": {
    value: "TYPE",
    multiple: true,
    help: "The type of every --file, or once for each. Default: by its extension",
  },
  skill: { value: "ID", help: "Which skill, if the agent cannot tell" },
  "skill-version": { value: "N", help: "The version of its contract that --data is written for" },
  accept: { value: "JSON", help: "A JSON Schema that the result must also fit, or @FILE" },
} as const;

export const send = command({
  name: "send",
  args: ["[URL]"],
  summary: "Hand a task to any A2A agent, and verify its result",
  details:
    "Progress and questions go to standard error, and the verified result to standard output.\n" +
    "Ctrl-C cancels the task. Without a URL it calls the agent that `dev` serves, as its demo partner.",
  options: {
    ...CONTENT,
    key: { value: "KEY", help: "Your key at that agent, or @FILE, or @-. Default: $WAYBILL_KEY" },
    answer: { value: "ANSWER", multiple: true, help: "For its next question, instead of a prompt" },
    "message-id": {
      value: "ID",
      help: "Give the same one again to pick a task up. Default: random",
    },
    context: { value: "ID", help: "Continue an earlier conversation" },
    out: { value: "FOLDER", help: "Save the result's files here" },
    fingerprint: { value: "KEY", help: "A key that must have signed the card" },
    "allow-unsigned": { help: "Take a card that has no signature" },
    remote: CONNECTION.remote,
    env: CONNECTION.env,
  },
  examples: [
    "waybill send https://agent.example.com --text 'Into German, please' --data @product.json",
    `waybill send --data '{"text":"It rains. Bring a coat.","maxWords":2}'`,
  ],

  async run([url], flags, context) {
    const { terminal } = context;
    const assignment = await assignmentFrom(flags, context);
    const agent = await locate({ ...flags, url }, context);
    const given = await secretValue("key", flags.key, context);
    const key = given || context.env.WAYBILL_KEY || agent.demoKey;
    const answers = [...(flags.answer ?? [])];
    const messageId = flags["message-id"] ?? crypto.randomUUID();

    const interrupt = new AbortController();
    const cancel = (): void => interrupt.abort(new Failure("failed", "Canceled."));
    process.once("SIGINT", cancel);
    await handoff({
      ...assignment,
      url: agent.url.href,
      token: key && credential("key", key),
      messageId,
      contextId: flags.context,
      fingerprint: flags.fingerprint,
      allowUnsigned: flags["allow-unsigned"],
      signal: interrupt.signal,
      onProgress({ taskId, state, text }) {
        const words = state === "TASK_STATE_WORKING" && text ? `: ${text}` : "";
        terminal.remark(`${taskId} ${shortState(state)}${words}`, "dim");
      },
      onTransfer: transferReporter(terminal),
      onAuthorization: ({ text }) => terminal.remark(`It waits for an authorisation: ${text}`),
      async onQuestion(question) {
        const answer = await answerTo(question, answers, terminal);
        if (answer !== undefined) return answer;
        const schema = question.schema ? `\nIts schema: ${JSON.stringify(question.schema)}` : "";
        const again = commandLine("--message-id", messageId, "--answer", "ANSWER");
        throw new Failure(
          "waiting",
          `The task waits for an answer.${schema}\nSend the same again, with only this answer: ${again}`,
        );
      },
    })
      .catch((error: unknown) => {
        if (key && key === agent.demoKey && hasCode(error, "task-failed") && error.task) {
          const show = commandLine("waybill", "task", "show", DEMO.id, error.task.id);
          throw new Failure("failed", `${error.message}\nThe cause is in its record: ${show}`);
        }
        if (key || !isRefusal(error, 401)) throw error;
        throw new Failure("denied", "The agent wants a key.\nSet WAYBILL_KEY, or give --key.");
      })
      .then((result) => showResult(result, flags.out, context))
      .finally(() => process.off("SIGINT", cancel));
  },
});

async function assignmentFrom(
  flags: Flags<typeof CONTENT>,
  context: Context,
): Promise<Partial<HandoffOptions>> {
  const brief = flags.text && (await textOrFile("text", flags.text, context));
  const input = await jsonValue("data", flags.data, context);
  const accept = await jsonValue("accept", flags.accept, context);
  const files = await filesToSend(flags.file ?? [], flags["media-type"] ?? [], context.cwd);
  if (input === null) throw new Failure("usage", "--data: null cannot be sent as data.");
  if (accept !== undefined && !isObject(accept)) {
    throw new Failure("usage", "--accept: expected a JSON Schema, which is an object.");
  }
  if (!brief && input === undefined && files.length === 0) {
    throw new Failure("usage", "There is nothing to send. Give --text, --data or --file.");
  }
  const skillVersion = wholeNumber("skill-version", flags["skill-version"]);
  return { skill: flags.skill, skillVersion, brief, input, files, accept };
}

async function showResult(
  { output, attachments, receipt, task, taskId, contextId }: HandoffResult,
  out: string | undefined,
  { cwd, terminal }: Context,
): Promise<void> {
  const saved: string[] = [];
  for (const file of attachments) {
    if (out !== undefined) saved.push(await save(file, resolve(cwd, out)));
    terminal.remark(
      out === undefined ? `Not saved, without --out: ${file.filename}` : `Saved ${saved.at(-1)}`,
    );
  }
  if (receipt) showReceipt(receipt, terminal);
  else terminal.remark("This agent signs no receipts.", "yellow");

  terminal.result({ taskId, contextId, output, saved, receipt, task }, () => {
    if (typeof output === "string") terminal.lines(output);
    else if (output !== undefined) terminal.json(output);
  });
}

function showReceipt(receipt: Receipt, terminal: Terminal): void {
  const { checks, reviewed = [], warned = [], unread = [], derivedInputDigest } = receipt;
  const passed = checks.join(", ") || "the schema";
  terminal.remark(`Receipt verified. The result passed: ${passed}.`, "green");
  const reservations = [
    reviewed.length > 0 && `Not passed, and accepted by a reviewer: ${reviewed.join(", ")}.`,
    warned.length > 0 && `Not passed, with a warning: ${warned.join(", ")}.`,
    ...unread.map(({ check, filename }) => `The check "${check}" did not read ${filename}.`),
    derivedInputDigest && "The checks saw an input that the agent made of your text.",
  ];
  for (const text of reservations) if (text) terminal.remark(text, "yellow");
}
