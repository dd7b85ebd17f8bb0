import { execFileSync } from "node:child_process";
import { readFile, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as z from "zod";
import { COMMANDS } from "../../src/cli/main.ts";
import { ensureDevVars } from "../../src/cli/project.ts";
import { samplePart } from "../../src/cli/sample.ts";
import { commandLine } from "../../src/cli/shell.ts";
import { printable } from "../../src/cli/terminal.ts";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { CONTROL, HOSTILE, scratchFolder, waybill } from "./run.ts";

const anyText = fc.string({
  unit: fc.oneof(
    fc.constantFrom(..."'\"\\$`!*~ \n;=#"),
    fc.string({ unit: "binary", maxLength: 1 }),
  ),
});

describe("what is printed", () => {
  test("holds no control character, and JSON keeps its meaning", async () => {
    const text = fc.oneof(anyText, fc.constant(HOSTILE));
    await fc.assert(
      fc.property(text, (value) => {
        expect(printable(value)).not.toMatch(CONTROL);
        expect(JSON.parse(printable(JSON.stringify(value)))).toBe(value);
      }),
      { seed: 1 },
    );
  });

  test("a printed command gives a shell exactly its words", async () => {
    const samples = await fc.sample(anyText, { seed: 1, numRuns: 200 });
    const words = ["", "~", "a=b", "$(echo x)", ...samples.filter((word) => !word.includes("\0"))];
    const printed = execFileSync("sh", ["-c", commandLine("printf", "%s\\0", ...words)]);
    expect(String(printed).split("\0").slice(0, -1)).toEqual(words);
  });

  test("a skill without an example gets a first request that fits its schema", () => {
    const Input = z.object({
      name: z.string(),
      size: z.enum(["S", "M"]),
      count: z.int().min(5),
      lines: z.array(z.object({ paid: z.boolean(), note: z.string().nullable() })).min(1),
    });
    const part = samplePart(JSON.parse(JSON.stringify(z.toJSONSchema(Input))), ["Some prose"]);
    expect(Input.safeParse("data" in part && part.data).error).toBeUndefined();
    expect(samplePart({ type: "string" }, ['{"a":1}'])).toEqual({ text: '{"a":1}' });
  });
});

describe("help", () => {
  test("every command has examples that use only its own flags, and is in the manual", async () => {
    const manual = await readFile(new URL("../../docs/command.md", import.meta.url), "utf8");
    for (const { name, examples } of COMMANDS) {
      const { code, stdout } = await waybill([...name.split(" "), "--help"]);
      expect([code, examples.length > 0], name).toEqual([0, true]);
      const [options = ""] = stdout.split("\nExamples\n");
      for (const flag of examples.join(" ").match(/--[a-z-]+/g) ?? []) {
        expect(options, name).toContain(`  ${flag} `);
      }
      expect(manual).toContain(`\`${name}`);
    }
  });

  test("under `npm run`, a hint is a command that works there", async () => {
    const env = { npm_package_json: join(import.meta.dirname, "../../package.json") };
    expect((await waybill(["nonsense"], { env })).stderr).toContain("`npm run waybill -- --help`");
  });

  test("a group lists its own commands", async () => {
    const { stdout } = await waybill(["delivery"]);
    expect(stdout).toContain("delivery replay");
    expect(stdout).not.toContain("partner add");
  });
});

test.each([
  ["frobnicate", 'no command "frobnicate"'],
  ["partner delete x", "one of: add, list"],
  ["partner add", "ID is missing"],
  ["partner add a b", 'Unexpected argument "b"'],
  ["partner add a --rat 5", "Unknown option '--rat'"],
  ["partner add a --name --json", "--name"],
  ["partner add a --rate fast", "--rate: expected a whole number"],
  ["partner add a --metadata {", "--metadata: expected JSON"],
  ['partner add a --metadata {"id":12345678901234567890}', "--metadata.id"],
  ["partner add a --metadata @missing.json", "cannot read missing.json"],
  ["partner update a", "Nothing to change"],
  ["partner rotate-key a --overlap soon", "--overlap: expected a duration"],
  ["partner list", "Which agent?"],
  ["partner list --remote", "address is not known here"],
  ["partner list --url agent", "Expected the agent's URL"],
  ["partner list --url http://agent.invalid --token t", "Use https"],
  ["partner list --url http://127.0.0.1:1", "Set WAYBILL_TOKEN"],
  ["partner list --url http://127.0.0.1:1 --token é", "--token: expected printable ASCII"],
  ["partner show .. --url http://127.0.0.1:1 --token t", '".." is not an id'],
  ["task list --since yesterday", "--since: expected a date"],
  ["operator add a", "Give --role"],
  ["delivery replay acme", "--all"],
  ["send", "nothing to send"],
  ["dev", "no wrangler.toml"],
  ["init --name My_Agent", "--name: expected"],
])("`waybill %s` ends with 2 and says: %s", async (line, advice) => {
  const run = await waybill(line.split(" "), { cwd: await scratchFolder() });
  expect(run).toEqual({ code: 2, stdout: "", stderr: expect.stringContaining(advice) });
});

describe("a project's files", () => {
  test("local secrets are made once, beside the user's own, and kept out of git", async () => {
    const project = await scratchFolder();
    await writeFile(join(project, ".dev.vars"), "MODEL_KEY=mine\nWAYBILL_DEV=false");
    await writeFile(join(project, ".gitignore"), "build");
    const vars = await ensureDevVars(project);
    expect(vars).toMatchObject({ MODEL_KEY: "mine", WAYBILL_DEV: "false" });
    expect((await loadKeyring(vars.WAYBILL_KEYS)).signing).toHaveLength(1);
    expect(await ensureDevVars(project)).toEqual(vars);
    expect((await stat(join(project, ".dev.vars"))).mode & 0o077).toBe(0);
    expect(await readFile(join(project, ".gitignore"), "utf8")).toMatch(/^build\n\.dev\.vars\*\n/);
  });

  test("the manual's way to make secrets by hand makes ones that work", async () => {
    const cwd = await scratchFolder();
    const manual = await readFile(new URL("../../docs/deploying.md", import.meta.url), "utf8");
    const [, script = ""] = /^node -e '(.*?)^'/ms.exec(manual) ?? [];
    execFileSync(process.execPath, ["-e", script], { cwd });
    const { WAYBILL_KEYS } = JSON.parse(await readFile(join(cwd, ".secrets.json"), "utf8"));
    expect((await loadKeyring(WAYBILL_KEYS)).sealing).toHaveLength(1);
  });

  test("init writes over nothing", async () => {
    const cwd = await scratchFolder();
    await writeFile(join(cwd, "wrangler.jsonc"), "{}");
    const { code, stderr } = await waybill(["init"], { cwd });
    expect([code, stderr]).toEqual([2, expect.stringContaining("wrangler.jsonc exists")]);
    await expect(stat(join(cwd, "package.json"))).rejects.toThrow("ENOENT");
  });

  test.each([
    ["20.20.2", "24"],
    ["22.19.0", undefined],
  ])("under Node %s, init gives the project node@%s", async (version, own) => {
    const cwd = await scratchFolder();
    await writeFile(join(cwd, "package.json"), '{"dependencies":{"waybill":"file:w.tgz"}}');
    const env = { npm_config_user_agent: `npm/11.0.0 node/v${version} linux x64` };
    await waybill(["init", "--no-install"], { cwd, env });
    const { devDependencies } = JSON.parse(await readFile(join(cwd, "package.json"), "utf8"));
    expect(devDependencies.node).toBe(own);
  });

  test("init keeps what a package.json already says", async () => {
    const cwd = await scratchFolder();
    const mine = { name: "mine", scripts: { dev: "own" }, dependencies: { waybill: "file:w.tgz" } };
    await writeFile(join(cwd, "package.json"), JSON.stringify(mine));
    expect((await waybill(["init", "--no-install"], { cwd })).code).toBe(0);
    expect(JSON.parse(await readFile(join(cwd, "package.json"), "utf8"))).toMatchObject({
      ...mine,
      scripts: { dev: "own", test: "vitest run" },
      devDependencies: { wrangler: expect.any(String) },
    });
  });
});
