/**
 * A project as `init` makes it, whose real Wrangler talks to a mock of Cloudflare's API on
 * loopback. What is uploaded there is served on local workerd.
 */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { stripVTControlCharacters } from "node:util";
import { expect, onTestFinished } from "vitest";
import { ROOT } from "../support/bundle.ts";
import { startRuntime } from "../support/runtime.ts";
import { OFFLINE } from "../support/settings.ts";
import { scratchFolder, waybill } from "./run.ts";

/** With this checkout's source as its `waybill`, so that nothing is packed or installed. */
async function newProject(...flags: string[]): Promise<string> {
  const project = await scratchFolder();
  await writeFile(join(project, "package.json"), '{"dependencies":{"waybill":"*"}}');
  const made = await waybill(["init", "--no-install", "--name", "agent", ...flags], {
    cwd: project,
  });
  expect(made.code, made.stderr).toBe(0);
  const own = join(project, "node_modules", "waybill");
  await mkdir(own, { recursive: true });
  for (const [name, source] of Object.entries({
    index: "workerd",
    checks: "checks/index",
    ai: "ai/index",
  })) {
    const path = JSON.stringify(join(ROOT, "src", `${source}.ts`));
    await writeFile(join(own, `${name}.js`), `export * from ${path};`);
  }
  for (const name of ["wrangler", "zod", "ai", "@ai-sdk"]) {
    await symlink(join(ROOT, "node_modules", name), join(project, "node_modules", name));
  }
  return project;
}

export async function edit(project: string, file: string, from: string | RegExp, to: string) {
  const before = await readFile(join(project, file), "utf8");
  expect(before).toMatch(from);
  await writeFile(join(project, file), before.replace(from, to));
}

export async function projectWithAccount(...flags: string[]) {
  const project = await newProject(...flags);
  const vars = { WAYBILL_KEYS: undefined, WAYBILL_ADMIN_TOKEN: undefined, WAYBILL_DEV: undefined };
  const runtime = await startRuntime({ entry: "test/cli/agent.ts", vars, buckets: ["FILES"] });
  const account = {
    project,
    runtime,
    accounts: ["first"],
    /** Absent until the Worker exists. */
    secrets: undefined as Record<string, string> | undefined,
    lastDeployedFrom: "wrangler",
    /** The metadata of each upload. */
    uploads: [],
    buckets: [],
    run,
  };

  async function upload(form: FormData) {
    const metadata = JSON.parse(String(form.get("metadata")));
    const entry = join(project, `uploaded-${account.uploads.push(metadata)}.js`);
    await writeFile(entry, await (form.get(metadata.main_module) as File).text());
    const secrets = metadata.bindings.filter(({ type }) => type === "secret_text");
    const added = Object.fromEntries(secrets.map(({ name, text }) => [name, text]));
    account.secrets = { ...account.secrets, ...added };
    await runtime.restart({ entry, vars: account.secrets });
    return { id: "agent", deployment_id: crypto.randomUUID().replaceAll("-", "") };
  }

  /** The result of a call, or the code of its error. */
  async function answer(call: string, body: Response, headers): Promise<unknown> {
    const accounts = account.accounts.map((id) => ({ id, name: `The ${id} account` }));
    if (call === "GET /accounts") return accounts;
    if (call === "GET /memberships") return accounts.map((one) => ({ account: one }));
    if (call === "GET /workers/subdomain") return { subdomain: "mock" };
    if (call === "PUT /workers/scripts/agent") return upload(await body.formData());
    if (call === "POST /r2/buckets") {
      const jurisdiction = headers["cf-r2-jurisdiction"];
      return { count: account.buckets.push({ ...(await body.json()), jurisdiction }) };
    }
    if (call === "GET /r2/buckets") return { buckets: account.buckets };
    if (call.startsWith("GET /r2/buckets/")) return account.buckets[0] ?? 10006;
    if (!account.secrets) return 10007;
    if (call.endsWith("/secrets")) return Object.keys(account.secrets).map((name) => ({ name }));
    if (call.endsWith("/deployments")) return { deployments: [] };
    if (call.endsWith("/settings")) return { bindings: account.uploads.at(-1)?.bindings ?? [] };
    if (call === "GET /workers/services/agent") {
      const script = { tag: "tag", last_deployed_from: account.lastDeployedFrom };
      return { default_environment: { environment: "production", script } };
    }
    const subdomain = { enabled: true, previews_enabled: false };
    if (call === "GET /workers/workers/agent") return { subdomain };
    return call.endsWith("/subdomain") ? subdomain : {};
  }

  const api = createServer(async (request, response) => {
    const path = String(request.url).replace(/^\/accounts\/\w+|\?.*/g, "");
    const headers = { "content-type": String(request.headers["content-type"]) };
    const body = new Response(await buffer(request), { headers });
    const result = await answer(`${request.method} ${path}`, body, request.headers);
    const errors = typeof result === "number" ? [{ code: result, message: "Not found." }] : [];
    response.writeHead(errors.length > 0 ? 404 : 200, { "content-type": "application/json" });
    response.end(JSON.stringify({ success: errors.length === 0, errors, messages: [], result }));
  }).listen(0, "127.0.0.1");
  await once(api, "listening");
  onTestFinished(async () => {
    api.close();
    await runtime.stop();
  });

  /** Runs the command in a process of its own. With `typed`, it has a terminal that types that at each question. */
  async function run(line: string, { typed = "", env = {} } = {}) {
    const argv = [process.execPath, join(ROOT, "src/cli/bin.ts"), ...line.split(" ")];
    // Wrangler names an address on workers.dev, which no test may call.
    if (line.startsWith("deploy")) argv.push("--url", runtime.origin);
    const inTerminal =
      "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
    const [program, ...args] = typed ? ["python3", "-c", inTerminal, ...argv] : argv;
    const child = spawn(program, args, {
      cwd: project,
      env: {
        ...OFFLINE,
        PATH: process.env.PATH,
        HOME: project,
        CLOUDFLARE_API_TOKEN: "mock",
        CLOUDFLARE_API_BASE_URL: `http://127.0.0.1:${api.address().port}`,
        ...env,
      },
    });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        output += text;
        if (typed && String(text).includes("(Y/n)")) child.stdin.write(typed);
      });
    }
    const [code] = await once(child, "close");
    return { code, output: stripVTControlCharacters(output) };
  }

  return account;
}
