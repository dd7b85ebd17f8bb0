import { globalFetch, requestJson } from "../../client/http.ts";
import { Api } from "../api.ts";
import { command } from "../command.ts";
import { Failure, isRefusal } from "../failure.ts";
import { ignoreInGit } from "../files.ts";
import {
  DEMO,
  devVarFile,
  ensureDevVars,
  hiddenDevVars,
  localMemoPath,
  PRIVATE_FILES,
  readMemo,
  requireProject,
  writeMemo,
} from "../project.ts";
import { sampleCurl } from "../sample.ts";
import { serve } from "../serve.ts";
import type { Terminal } from "../terminal.ts";
import { newKeyOf } from "../trial.ts";
import { wholeNumber } from "../values.ts";

export const dev = command({
  name: "dev",
  args: [],
  summary: "Serve the agent on this machine, with a demo partner",
  details:
    "It runs `wrangler dev` on 127.0.0.1 and reloads on each change. Secrets are made once, in\n" +
    ".dev.vars, or in .env.local if the project uses .env. Tasks, partners and files are kept in\n" +
    ".wrangler/state: remove it to start afresh.",
  options: {
    port: { value: "PORT", help: "0 picks any. Default: $PORT, or the first free one from 8787" },
  },
  examples: ["waybill dev", "waybill dev --port 9000"],

  async run(_, flags, { cwd, env, terminal }) {
    const project = requireProject(cwd);
    const port = wholeNumber("port", flags.port ?? (env.PORT || undefined));
    if (port && port > 65_535) throw new Failure("usage", "--port: expected at most 65535.");
    await ignoreInGit(project, PRIVATE_FILES);
    const { WAYBILL_ADMIN_TOKEN = "" } = await ensureDevVars(project);
    const hidden = (await hiddenDevVars(project)).join(", ");
    if (hidden) {
      terminal.remark(
        `Wrangler ignores .env beside .dev.vars, so the Worker lacks ${hidden}.`,
        "yellow",
      );
    }
    const server = await serve({ project, port, env });
    try {
      await welcome(project, new Api(server.origin, WAYBILL_ADMIN_TOKEN), terminal);
      server.follow((line) => terminal.remark(line, "dim"));
      if (!(await server.ended)) throw new Failure("failed", "Wrangler ended unexpectedly.");
    } finally {
      await server.stop();
    }
  },
});

async function welcome(project: string, api: Api, terminal: Terminal): Promise<void> {
  const url = api.origin;
  const memo = await readMemo(localMemoPath(project));
  // Either may be gone: the state and the key are kept apart.
  const key =
    memo.key && (await isKnown(url, memo.key)) ? memo.key : (await newKeyOf(api, DEMO)).key;
  const tokenFile = await devVarFile(project, "WAYBILL_ADMIN_TOKEN");
  await writeMemo(localMemoPath(project), { url, key });
  const curl = await sampleCurl(url, key);
  const card = `${url}/.well-known/agent-card.json`;

  terminal.result({ url, card, partner: DEMO.id, key, curl }, () => {
    terminal.line(`The agent is running at ${url}`, "green");
    terminal.fields({
      Card: card,
      Console: `${url}/admin (sign in with WAYBILL_ADMIN_TOKEN from ${tokenFile})`,
      "Demo key": key,
    });
    if (curl) terminal.lines(`\nSend it a task as the partner "${DEMO.id}":\n\n${curl}`);
    terminal.lines("\nCtrl-C stops it.");
  });
}

function isKnown(origin: string, key: string): Promise<boolean> {
  const headers = { authorization: `Bearer ${key}` };
  return requestJson(globalFetch, `${origin}/a2a/extendedAgentCard`, { headers }).then(
    () => true,
    (error: unknown) => !isRefusal(error, 401),
  );
}
