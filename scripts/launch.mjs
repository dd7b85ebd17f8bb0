// Runs a script or a development tool in a fresh clone, whatever Node the machine has:
//   node scripts/launch.mjs scripts/demo.ts
//   node scripts/launch.mjs vitest run
// It is plain JavaScript with no dependencies, since it runs before either can be counted on.
import { spawn, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { constants } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const windows = process.platform === "win32";
const TOOLS = {
  biome: "@biomejs/biome",
  tsc: "typescript",
  vitest: "vitest",
  wrangler: "wrangler",
};

const say = (text) => console.error(`[launch] ${text}`);
const readJson = (...path) => JSON.parse(readFileSync(join(root, ...path), "utf8"));

/** Runs a program to its end, passing signals on, and gives its exit code as a shell would. */
function run(command, args, options) {
  return new Promise((done) => {
    const child = spawn(command, args, { cwd: root, stdio: "inherit", ...options });
    const signals = ["SIGINT", "SIGTERM", "SIGHUP"];
    const forward = (signal) => child.kill(signal);
    const finish = (code) => {
      for (const signal of signals) process.off(signal, forward);
      done(code);
    };
    for (const signal of signals) process.on(signal, forward);
    child.on("error", () => finish(127));
    child.on("exit", (code, signal) => finish(code ?? 128 + constants.signals[signal]));
  });
}

/** Runs a step of the set-up, which leaves standard output to the program that was asked for. */
async function prepare(command, args, options) {
  const code = await run(command, args, { stdio: ["ignore", 2, 2], shell: windows, ...options });
  if (code > 128) process.exit(code);
  return code === 0;
}

/** Wrangler needs 22.19, and the scripts need a Node that strips types. */
function isNewEnough(node) {
  const probe = "process.features.typescript && process.versions.node";
  const version = spawnSync(node, ["-p", probe], { encoding: "utf8" }).stdout ?? "";
  const [major, minor] = version.split(".").map(Number);
  return major > 22 || (major === 22 && minor >= 19);
}

async function findNode() {
  const prefix = join(root, ".node");
  const own = join(prefix, windows ? "node.exe" : "bin/node");
  const found = [process.execPath, own].find(isNewEnough);
  if (found) return found;

  const tooOld = `Node ${process.versions.node} is too old for Wrangler`;
  if (spawnSync("micromamba", ["--version"]).status === 0) {
    say(`${tooOld}. Installing Node 24 from conda-forge into .node/, once.`);
    const channel = ["--override-channels", "-c", "conda-forge"];
    const args = ["create", "-qy", "-p", prefix, ...channel, "nodejs=24"];
    if ((await prepare("micromamba", args, { shell: false })) && isNewEnough(own)) return own;
  }

  say(`${tooOld}. Using Node 24 from npm, through \`npx node@24\`.`);
  const { stdout } = spawnSync("npx", ["--yes", "node@24", "-p", "process.execPath"], {
    encoding: "utf8",
    stdio: ["ignore", "pipe", "inherit"],
    shell: windows,
  });
  const fetched = stdout?.trim();
  if (fetched && isNewEnough(fetched)) return fetched;
  say("Could not get Node 24. Install Node 22.19 or later, and run this again.");
  process.exit(1);
}

/** Whether npm's note of what it installed has all that the lockfile asks for. */
function isInstalled() {
  if (!existsSync(join(root, "node_modules", ".package-lock.json"))) return false;
  const installed = readJson("node_modules", ".package-lock.json").packages;
  return Object.entries(readJson("package-lock.json").packages).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  );
}

function scriptOf(name) {
  if (!Object.hasOwn(TOOLS, name)) return resolve(root, name);
  const { bin } = readJson("node_modules", TOOLS[name], "package.json");
  return join(root, "node_modules", TOOLS[name], bin[name]);
}

/** npm moves to the root, but the command is for the example in whose folder it was typed. */
function workingFolder() {
  const { npm_lifecycle_event: script, INIT_CWD: typedIn = "" } = process.env;
  return script === "waybill" && typedIn.startsWith(root) ? typedIn : root;
}

const [name, ...args] = process.argv.slice(2);
const node = await findNode();
process.env.PATH = dirname(node) + delimiter + process.env.PATH;

if (!isInstalled()) {
  say("Installing dependencies with `npm ci`.");
  // Everything runs from source here, so the package's own build is not needed.
  const flags = [
    "--include=dev",
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--loglevel=error",
  ];
  if (!(await prepare("npm", ["ci", ...flags]))) process.exit(1);
}
process.exit(await run(node, [scriptOf(name), ...args], { cwd: workingFolder() }));
