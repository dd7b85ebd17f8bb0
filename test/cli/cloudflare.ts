/**
 * A project whose Wrangler talks to a stand-in for Cloudflare: it keeps the secrets that it is
 * given, and serves the test agent with them on local workerd.
 */
import { mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { startReceiver } from "../support/receiver.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";
import { scratchFolder } from "./run.ts";

export interface Cloudflare {
  project: string;
  runtime: Runtime;
  /** Absent until the Worker exists. */
  secrets?: Record<string, string>;
  /** Each command that Wrangler was given. */
  calls: { command: string; secrets?: Record<string, string> }[];
  /** Commands that start like this fail. */
  failing?: string;
}

interface Outcome {
  code?: number;
  stdout?: string;
  stderr?: string;
  report?: object;
}

const scriptFor = (url: string): string => `
const fs = require("node:fs");
const args = process.argv.slice(2);
const file = args.find((arg) => arg.endsWith(".json"));
const secrets = file && JSON.parse(fs.readFileSync(file, "utf8"));
const body = JSON.stringify({ command: args.join(" "), secrets });
fetch(${JSON.stringify(url)}, { method: "POST", body }).then(async (reply) => {
  const { code, stdout = "", stderr = "", report } = await reply.json();
  if (report) fs.writeFileSync(process.env.WRANGLER_OUTPUT_FILE_PATH, JSON.stringify(report) + "\\n");
  process.stdout.write(stdout);
  process.stderr.write(stderr);
  process.exit(code);
});`;

export async function projectOnCloudflare(config = ""): Promise<Cloudflare> {
  const vars = { WAYBILL_KEYS: undefined, WAYBILL_ADMIN_TOKEN: undefined, WAYBILL_DEV: undefined };
  const runtime = await startRuntime({ entry: "test/cli/agent.ts", vars });
  const cloudflare: Cloudflare = { project: await scratchFolder(), runtime, calls: [] };
  const api = await startReceiver(async ({ body }) => ({
    status: 200,
    body: JSON.stringify(await answer(cloudflare, JSON.parse(body))),
  }));
  onTestFinished(async () => void (await Promise.all([runtime.stop(), api.stop()])));

  const wrangler = join(cloudflare.project, "node_modules", "wrangler");
  const real = createRequire(import.meta.url).resolve("wrangler");
  await mkdir(join(wrangler, "bin"), { recursive: true });
  await writeFile(join(wrangler, "package.json"), "{}");
  await writeFile(join(wrangler, "index.js"), `module.exports = require(${JSON.stringify(real)});`);
  await writeFile(join(wrangler, "bin", "wrangler.js"), scriptFor(api.url));
  await writeFile(join(cloudflare.project, "wrangler.toml"), `name = "agent"\n${config}`);
  return cloudflare;
}

async function answer(cloudflare: Cloudflare, call: Cloudflare["calls"][number]): Promise<Outcome> {
  const { command } = call;
  const { runtime, secrets, failing } = cloudflare;
  cloudflare.calls.push(call);
  if (failing && command.startsWith(failing)) return { code: 1 };
  if (command.includes("--dry-run")) return {};
  if (command.startsWith("secret list")) {
    if (!secrets) return { code: 1, stderr: '✘ [ERROR] Worker "agent" not found.\n' };
    const list = Object.keys(secrets).map((name) => ({ name, type: "secret_text" }));
    return { stdout: `A notice [1]\n${JSON.stringify(list, null, 2)}\n` };
  }
  cloudflare.secrets = { ...secrets, ...call.secrets };
  await runtime.restart({ vars: cloudflare.secrets });
  const report = { type: "deploy", targets: [runtime.origin] };
  return command.startsWith("deploy") ? { report } : {};
}
