import { globSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { cloudflareTest } from "@cloudflare/vitest-plugin";
import { defineConfig } from "vitest/config";
import { freshSettings, OFFLINE } from "./test/support/settings.ts";

Object.assign(process.env, OFFLINE);

/** The package's entry points, as source, so that tests need no build. */
function entryPoints(main: string): { find: RegExp; replacement: string }[] {
  const src = fileURLToPath(new URL("src/", import.meta.url));
  return [
    { find: /^waybill$/, replacement: `${src}${main}` },
    { find: /^waybill\/(\w+)$/, replacement: `${src}$1/index.ts` },
  ];
}

const NODE_TESTS = "{test,examples}/**/*.node.test.ts";
const root = import.meta.dirname;

/** These change globals, modules or the governor's count, so each gets a process of its own. */
const meddling = globSync(NODE_TESTS, { cwd: root })
  .map((path) => path.replaceAll("\\", "/"))
  .filter((path) => /\bvi\.|in-flight\.ts/.test(readFileSync(`${root}/${path}`, "utf8")));

export default defineConfig({
  test: {
    // The Worker's log lines are shown for failing tests only.
    silent: "passed-only",
    // Tests spend much of their time waiting on a runtime, so even two cores have room for four.
    maxWorkers: Math.max(4, availableParallelism() - 1),
    projects: [
      {
        plugins: [
          cloudflareTest({
            wrangler: { configPath: "test/support/wrangler.toml" },
            remoteBindings: false,
            miniflare: {
              bindings: await freshSettings(),
            },
          }),
        ],
        resolve: { alias: entryPoints("workerd.ts") },
        test: {
          name: "workerd",
          include: ["test/**/*.test.ts"],
          exclude: ["**/*.node.test.ts", "**/*.slow.test.ts"],
          testTimeout: 30_000,
          hookTimeout: 30_000,
        },
      },
      {
        resolve: { alias: entryPoints("index.ts") },
        test: {
          name: "node",
          include: [NODE_TESTS],
          exclude: meddling,
          // The source is then loaded, and each agent bundled, once a process and not once a file.
          isolate: false,
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        resolve: { alias: entryPoints("index.ts") },
        test: {
          name: "node-isolated",
          include: meddling,
          testTimeout: 60_000,
          hookTimeout: 60_000,
        },
      },
      {
        resolve: { alias: entryPoints("index.ts") },
        test: {
          name: "slow",
          include: ["test/**/*.slow.test.ts"],
          testTimeout: 600_000,
          hookTimeout: 360_000,
        },
      },
    ],
  },
});
