/** The project as a new user gets it: a clone, a tarball or a git URL, outside this checkout. */
import { exec, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { commandLine } from "../../src/cli/shell.ts";
import { ROOT } from "../support/bundle.ts";
import { resultOf } from "../support/client.ts";

const UNTRACKED =
  /^(\.git|\.node|\.wrangler|\.waybill|\.dev\.vars.*|\.secrets\..*|node_modules|dist)$/;

const TEN_LINES = `import { agent, skill } from "waybill";
import * as z from "zod";
const shout = skill({
  description: "Says it louder.", input: z.string(), output: z.string(),
  run: (task) => task.input.toUpperCase(),
  checks: { "same length": ({ input, output }) => input.length === output.length },
});
const app = agent({ name: "Shouter", description: "Shouts.", version: "1.0.0", skills: { shout } });
export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default app;
`;

const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(VITEST|WAYBILL|NODE_ENV)/.test(name)),
  ),
  NO_COLOR: "1",
  PORT: "0",
  npm_config_audit: "false",
  npm_config_prefer_offline: "true",
  // npm 12 wants to be told that git URLs are welcome.
  npm_config_allow_git: "all",
};

async function sh(cwd: string, command: string): Promise<string> {
  try {
    return (await promisify(exec)(command, { cwd, env })).stdout;
  } catch (error) {
    throw new Error(`${error}\n${Reflect.get(Object(error), "stdout")}`);
  }
}

interface Serving {
  /** What it printed on starting. */
  greeting: string;
  curl: string;
  /** Sends SIGTERM to the process that was started, and gives its exit code. */
  stop(): Promise<number | null>;
}

async function serve(cwd: string, ...args: string[]): Promise<Serving> {
  const child = spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "pipe", "pipe"] });
  const closed = once(child, "close");
  const stop = async (): Promise<number | null> => {
    child.kill("SIGTERM");
    return (await closed)[0];
  };
  onTestFinished(async () => void (await stop()));
  let complaints = "";
  child.stderr.on("data", (text) => {
    complaints += text;
  });

  let greeting = "";
  for await (const line of createInterface({ input: child.stdout })) {
    if (line.startsWith("Ctrl-C")) {
      child.stdout.resume();
      return { greeting, curl: greeting.slice(greeting.indexOf("curl ")), stop };
    }
    greeting += `${line}\n`;
  }
  throw new Error(`It did not start:\n${greeting}${complaints}`);
}

const DEV = ["node_modules/.bin/waybill", "dev"];

let home: string;
let repository: string;

beforeAll(async () => {
  home = await mkdtemp(join(tmpdir(), "waybill-user-"));
  repository = join(home, "origin");
  await cp(ROOT, repository, {
    recursive: true,
    filter: (path) => !UNTRACKED.test(basename(path)),
  });
  const identity = "-c user.name=test -c user.email=test@example.com -c commit.gpgsign=false";
  await sh(repository, `git init -q && git add -A && git ${identity} commit -qm snapshot`);
  await sh(home, "git clone -q origin clone");
});
afterAll(() => rm(home, { recursive: true, force: true }));

async function emptyProject(name: string, source: string): Promise<string> {
  const folder = join(home, name);
  await mkdir(folder);
  await writeFile(join(folder, "package.json"), '{ "private": true }');
  await sh(folder, commandLine("npm", "install", source));
  return folder;
}

/** What the author of a new project does next. */
async function expectWorkingProject(project: string): Promise<void> {
  expect(await sh(project, "npm test")).toMatch(/Tests +2 passed/);
  await sh(project, "npm run typecheck");
  const { curl, stop } = await serve(project, ...DEV);
  const { task } = JSON.parse(await sh(project, curl));
  expect(resultOf(task)).toEqual({ summary: "Order 1042 has shipped." });
  const data = JSON.stringify({ text: "It rains. Bring a coat.", maxWords: 3 });
  const sent = await sh(
    project,
    commandLine("node_modules/.bin/waybill", "send", "--json", "--data", data),
  );
  expect(JSON.parse(sent)).toMatchObject({
    output: { summary: "It rains." },
    receipt: { aud: "demo", checks: ["short enough", "no new links"] },
  });
  await stop();

  expect(await sh(project, "npm run deploy -- --dry-run")).toMatch(
    /Total Upload.*Ready to deploy/s,
  );
  const tracked = await sh(project, "git init -q && git add -A && git ls-files");
  expect(tracked).toContain("src/summarize.ts");
  expect(tracked).not.toMatch(/\.dev\.vars|\.secrets|\.waybill|\.wrangler\/|node_modules/);
}

describe("a fresh clone", () => {
  test("`npm run demo` works as the first command", async () => {
    const told = await sh(join(home, "clone"), "npm run demo");
    expect(told).toMatch(
      /Signature +verified.*Webhook.*completed.*Question.*keeps product codes.*not done twice/s,
    );
  });

  test("`npm start` prints a curl command that works, and keeps its state and its partner", async () => {
    const clone = join(home, "clone");
    const { scripts } = JSON.parse(await readFile(join(clone, "package.json"), "utf8"));
    const start = (): Promise<Serving> => serve(clone, ...scripts.start.split(" ").slice(1));
    const keyOf = ({ curl }: Serving): string | undefined => /wbk_\w+/.exec(curl)?.[0];

    const first = await start();
    const { task } = JSON.parse(await sh(clone, first.curl));
    expect(task.status.state).toBe("TASK_STATE_COMPLETED");
    expect(await first.stop()).toBe(0);
    await expect(sh(clone, first.curl)).rejects.toThrow(/connect/i);

    const second = await start();
    expect(keyOf(second)).toBe(keyOf(first));
    expect(await sh(clone, "npm run waybill -- task list")).toContain(task.id);
    await second.stop();

    for (const lost of [".waybill", ".wrangler"]) {
      await rm(join(clone, lost), { recursive: true });
      const next = await start();
      expect(JSON.parse(await sh(clone, next.curl)).task.status.state).toBe("TASK_STATE_COMPLETED");
      await next.stop();
    }
    expect(await sh(clone, "git status --porcelain")).toBe("");
  });

  test("the launcher passes on an exit code", async () => {
    expect(await sh(join(home, "clone"), "npm run -s waybill -- nonsense; echo $?")).toBe("2\n");
  });

  test("`init` makes a working project from the checkout", async () => {
    await sh(join(home, "clone"), "npm run waybill -- init ../from-checkout");
    await expectWorkingProject(join(home, "from-checkout"));
  });
});

describe("the package", () => {
  test("from a tarball, it serves a ten-line agent and makes a working project", async () => {
    // Any script installs the dependencies, which the build needs.
    const packed = await sh(
      join(home, "clone"),
      "npm run waybill -- --version && npm pack --silent",
    );
    const tarball = join(home, "clone", packed.trim().split("\n").at(-1) ?? "");
    const folder = await emptyProject("tarball", tarball);
    await sh(folder, "node_modules/.bin/waybill init");
    await expectWorkingProject(folder);

    await sh(folder, "node_modules/.bin/waybill init ../elsewhere --no-install");
    const contents = (path: string): Promise<string> => sh(home, `tar tzf ${path} | sort`);
    expect(await contents("elsewhere/vendor/*.tgz")).toBe(await contents("clone/*.tgz"));

    const config = await readFile(join(ROOT, "wrangler.toml"), "utf8");
    const expectShouting = async (main: string, toml: string): Promise<void> => {
      await writeFile(
        join(folder, "wrangler.toml"),
        toml.replace(/^main = .*/m, `main = "${main}"`),
      );
      const { greeting, curl, stop } = await serve(folder, ...DEV);
      expect(resultOf(JSON.parse(await sh(folder, curl)).task)).toBe("HELLO");
      const card = /http\S+agent-card\.json/.exec(greeting)?.[0] ?? "";
      expect(await (await fetch(card)).text()).toContain(`"url":"${new URL(card).origin}/a2a"`);
      await stop();
    };
    await writeFile(join(folder, "agent.ts"), TEN_LINES);
    await sh(folder, "node agent.ts");
    await expectShouting("agent.ts", config);

    // As the manual has it: inside a Hono app, with migrations and a domain of its own.
    const manual = await readFile(join(ROOT, "docs", "deploying.md"), "utf8");
    const block = (holding: string): string =>
      manual.split(/```\w*\n/).find((text) => text.includes(holding)) ?? "";
    await writeFile(join(folder, "main.ts"), block("new Hono()"));
    const settings = config.slice(0, config.indexOf("[exports."));
    await expectShouting("main.ts", settings + block("custom_domain") + block("[[migrations]]"));
  });

  test("from a git URL, it makes a working project where it is installed", async () => {
    const project = await emptyProject("git", `git+${pathToFileURL(repository)}`);
    await sh(project, "node_modules/.bin/waybill init");
    await expectWorkingProject(project);
  });
});
