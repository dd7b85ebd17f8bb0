/** The files of a new project. Its code is examples/starter; the configuration is made here. */
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { isObject } from "../lib/json.ts";
import { OBJECT_NAMES } from "../lib/platform.ts";
import { formatJson } from "./files.ts";
import { ownManifest, PACKAGE_ROOT } from "./package.ts";

const STARTER_FILES = ["src/index.ts", "src/summarize.ts", "test/summarize.test.ts"];
const TOOLS = ["@cloudflare/workers-types", "typescript", "vitest", "wrangler"];

const TSCONFIG = {
  compilerOptions: {
    target: "es2024",
    lib: ["esnext"],
    module: "preserve",
    types: ["@cloudflare/workers-types"],
    strict: true,
    allowImportingTsExtensions: true,
    skipLibCheck: true,
    noEmit: true,
  },
  include: ["src", "test"],
};

const SCRIPTS = {
  dev: "waybill dev",
  test: "vitest run",
  typecheck: "tsc",
  deploy: "waybill deploy",
  waybill: "waybill",
};

/** Each file's content, by its path in the project. */
export async function projectFiles(name: string): Promise<Map<string, string>> {
  const files = new Map([
    ["wrangler.toml", wranglerConfig(name)],
    ["tsconfig.json", formatJson(TSCONFIG)],
  ]);
  for (const path of STARTER_FILES) {
    files.set(path, await readFile(join(PACKAGE_ROOT, "examples", "starter", path), "utf8"));
  }
  return files;
}

function wranglerConfig(name: string): string {
  const objects = OBJECT_NAMES.map(
    (object) => `\n[exports.${object}]\ntype = "durable-object"\nstorage = "sqlite"\n`,
  );
  return `name = "${name}"
main = "src/index.ts"
compatibility_date = "2026-12-01"
# Without this flag, a webhook on your own zone would bypass Cloudflare and reach its origin server.
compatibility_flags = ["global_fetch_strictly_public"]
minify = true
keep_names = false

[observability]
enabled = true
${objects.join("")}`;
}

export interface ManifestOptions {
  name: string;
  /** Waybill's path in the project. Absent if it is a dependency already. */
  tarball: string | undefined;
  /** Whether its scripts need a newer Node than the machine has. */
  ownNode: boolean;
}

/** The project's package.json. Whatever an existing one says stays. */
export async function projectManifest(
  { name, tarball, ownNode }: ManifestOptions,
  existing: Record<string, unknown> = {},
): Promise<string> {
  const own = await ownManifest();
  const section = (key: string): object => (isObject(existing[key]) ? existing[key] : {});
  const declared = { ...section("dependencies"), ...section("devDependencies") };
  const lacking = (wanted: [string, unknown][]): object =>
    Object.fromEntries(wanted.filter(([dependency]) => !(dependency in declared)));
  // `npm init` leaves a test script that only fails.
  const scripts = Object.entries(section("scripts")).filter(
    ([, script]) => !String(script).includes("no test specified"),
  );

  return formatJson({
    name,
    private: true,
    type: "module",
    ...existing,
    scripts: { ...SCRIPTS, ...Object.fromEntries(scripts) },
    allowScripts: {
      esbuild: true,
      workerd: true,
      ...(ownNode && { node: true }),
      ...section("allowScripts"),
    },
    dependencies: {
      ...section("dependencies"),
      ...(tarball && { waybill: `file:${tarball}` }),
      ...lacking([["zod", own.dependencies.zod]]),
    },
    devDependencies: {
      ...section("devDependencies"),
      ...lacking(TOOLS.map((tool) => [tool, own.devDependencies[tool]])),
      ...lacking(ownNode ? [["node", "24"]] : []),
    },
  });
}
