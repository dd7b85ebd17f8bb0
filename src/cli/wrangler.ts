/** The project's own Wrangler, run as a child process. */
import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { causeOf, Failure } from "./failure.ts";
import { CONFIG_FILES } from "./project.ts";

function requireFrom(project: string): NodeJS.Require {
  return createRequire(join(project, "package.json"));
}

export function isTooOldForWrangler(nodeVersion: string): boolean {
  const [major = 0, minor = 0] = nodeVersion.split(".").map(Number);
  return major < 22 || (major === 22 && minor < 19);
}

function wranglerFolder(project: string): string {
  if (isTooOldForWrangler(process.versions.node)) {
    throw new Failure(
      "failed",
      `Wrangler needs Node 22.19 or later, and this is ${process.versions.node}.\n` +
        "Install a newer Node, or run this through `npm run` after `npm install --save-dev node@24`.",
    );
  }
  try {
    return dirname(requireFrom(project).resolve("wrangler/package.json"));
  } catch {
    throw new Failure(
      "failed",
      "Wrangler is not installed in this project.\nRun `npm install --save-dev wrangler`.",
    );
  }
}

export function spawnWrangler(
  project: string,
  args: string[],
  options: SpawnOptions,
): ChildProcess {
  const script = join(wranglerFolder(project), "bin", "wrangler.js");
  return spawn(process.execPath, [script, ...args], { cwd: project, ...options });
}

export interface Outcome {
  ok: boolean;
  /** Empty unless it was piped. */
  stdout: string;
  stderr: string;
}

/** Waits for a child process to end. */
export async function outcomeOf(child: ChildProcess): Promise<Outcome> {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name]?.setEncoding("utf8").on("data", (text: string) => {
      output[name] += text;
    });
  }
  const [code] = await once(child, "close");
  return { ok: code === 0, ...output };
}

export function environmentArgs(environment: string | undefined): string[] {
  return environment === undefined ? [] : ["--env", environment];
}

/** What the command uses of Wrangler's configuration. */
export interface Config {
  /** An absolute path. */
  main?: string | undefined;
  vars: Record<string, unknown>;
  alias: Record<string, string> | undefined;
  define: Record<string, string>;
  compatibility_date: string | undefined;
  compatibility_flags: string[];
  durable_objects: { code_update_strategy?: { mode: string } };
  r2_buckets: { binding: string; jurisdiction?: string }[];
  routes?: (string | { pattern: string; custom_domain?: boolean })[];
}

/** The project's configuration, as Wrangler itself reads it. */
export function configOf(project: string, environment: string | undefined): Config {
  const wrangler: typeof import("wrangler") = requireFrom(project)(wranglerFolder(project));
  try {
    // In Wrangler's own order of preference.
    const config = CONFIG_FILES.map((name) => join(project, name)).findLast(existsSync);
    return wrangler.unstable_readConfig({ config, env: environment }, { hideWarnings: true });
  } catch (error) {
    throw new Failure("failed", `Wrangler cannot read its configuration.\n${causeOf(error)}`);
  }
}
