import { readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { discover, handoff } from "waybill/client";
import { newSecrets } from "../../src/cli/project.ts";
import { startReceiver } from "../support/receiver.ts";
import { type Cloudflare, projectOnCloudflare } from "./cloudflare.ts";
import { type Run, waybill } from "./run.ts";

function run({ project }: Cloudflare, line: string): Promise<Run> {
  return waybill(line.split(" "), { cwd: project });
}

async function succeed(cloudflare: Cloudflare, line: string) {
  const { code, stdout, stderr } = await run(cloudflare, `${line} --json`);
  expect(code, stdout + stderr).toBe(0);
  return JSON.parse(stdout);
}

const secretsFile = ({ project }: Cloudflare): string => join(project, ".secrets.json");

async function keptSecrets(cloudflare: Cloudflare): Promise<Record<string, string>> {
  return JSON.parse(await readFile(secretsFile(cloudflare), "utf8"));
}

describe("deploy", () => {
  test("the first one makes the secrets, and no later one replaces them", async () => {
    const cloudflare = await projectOnCloudflare();
    const first = await run(cloudflare, "deploy");
    expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining("Keep a copy") });
    expect(first.stdout).toMatch(/ok +Card +Command test agent, signed by/);
    const secrets = await keptSecrets(cloudflare);
    expect(Object.keys(secrets)).toEqual(["WAYBILL_KEYS", "WAYBILL_ADMIN_TOKEN"]);
    expect(cloudflare.secrets).toEqual(secrets);
    expect((await stat(secretsFile(cloudflare))).mode & 0o077).toBe(0);
    expect(await readFile(join(cloudflare.project, ".gitignore"), "utf8")).toContain(".secrets.*");

    // As in a colleague's clone: first with a file that is out of date, and then with none.
    await writeFile(secretsFile(cloudflare), JSON.stringify(await newSecrets()));
    await succeed(cloudflare, "deploy");
    await rm(secretsFile(cloudflare));
    await succeed(cloudflare, "deploy");
    expect(cloudflare.secrets).toEqual(secrets);
    expect(await readdir(cloudflare.project)).not.toContain(".secrets.json");
  });

  test("after a failure, the next one uploads the secrets that were kept", async () => {
    const cloudflare = await projectOnCloudflare();
    cloudflare.failing = "secret list";
    expect((await run(cloudflare, "deploy")).stderr).toContain("wrangler login");
    expect(cloudflare.calls).toHaveLength(1);
    cloudflare.failing = "deploy";
    expect((await run(cloudflare, "deploy")).code).toBe(1);
    const secrets = await keptSecrets(cloudflare);
    cloudflare.failing = undefined;
    await succeed(cloudflare, "deploy");
    expect(cloudflare.secrets).toEqual(secrets);
  });

  test("WAYBILL_DEV is refused, wherever it is set", async () => {
    const cloudflare = await projectOnCloudflare('[env.test.vars]\nWAYBILL_DEV = "true"');
    const refusal = { code: 1, stderr: expect.stringContaining("WAYBILL_DEV") };
    expect(await run(cloudflare, "deploy --env test --dry-run")).toMatchObject(refusal);
    cloudflare.secrets = { WAYBILL_DEV: "true" };
    expect(await run(cloudflare, "deploy")).toMatchObject(refusal);
    cloudflare.secrets = undefined;
    await writeFile(secretsFile(cloudflare), '{"WAYBILL_DEV":"true"}');
    expect(await run(cloudflare, "deploy")).toMatchObject(refusal);
    expect(cloudflare.calls.filter(({ command }) => command.startsWith("deploy"))).toEqual([]);
  });

  test("it fails if no card is served, and the project's token goes to no other address", async () => {
    const cloudflare = await projectOnCloudflare();
    await using elsewhere = await startReceiver(404);
    const argv = ["deploy", "--url", elsewhere.url, "--wait", "0 seconds"];
    const missed = await waybill(argv, { cwd: cloudflare.project });
    expect(missed).toMatchObject({ code: 1, stdout: expect.stringMatching(/FAULT +Card/) });

    await succeed(cloudflare, "deploy");
    expect(await succeed(cloudflare, "partner list --remote")).toEqual([]);
    expect((await run(cloudflare, `partner list --remote --url ${elsewhere.url}`)).code).toBe(2);
    expect(elsewhere.requests.filter(({ headers }) => headers.authorization)).toEqual([]);

    // A clone that never deployed finds the agent through the configuration.
    await rm(join(cloudflare.project, ".waybill"), { recursive: true });
    const config = `name = "agent"\n[vars]\nWAYBILL_URL = "${cloudflare.runtime.origin}"`;
    await writeFile(join(cloudflare.project, "wrangler.toml"), config);
    expect(await succeed(cloudflare, "partner list --remote")).toEqual([]);
  });
});

describe("keys", () => {
  test("a pin outlives a rotation, and ends when its key retires", async () => {
    const cloudflare = await projectOnCloudflare();
    const { origin: url } = cloudflare.runtime;
    await succeed(cloudflare, "deploy");
    const { key, fingerprint } = await succeed(cloudflare, "partner add acme --remote");
    const before = await succeed(cloudflare, "keys list --remote");
    const retire = `keys retire --remote --yes -- ${fingerprint}`;
    expect((await run(cloudflare, retire)).stderr).toContain("current key");

    cloudflare.failing = "secret bulk";
    expect((await run(cloudflare, "keys rotate --remote --yes")).code).toBe(1);
    cloudflare.failing = undefined;
    const { signing } = await succeed(cloudflare, "keys rotate --remote --yes");
    expect(await succeed(cloudflare, "keys list --remote")).toMatchObject({
      signing: [signing, fingerprint],
      sealing: [expect.any(String), ...before.sealing],
    });
    const input = { note: "Still here" };
    expect((await handoff({ url, token: key, fingerprint, skill: "echo", input })).output).toEqual(
      input,
    );

    expect((await run(cloudflare, retire)).code).toBe(0);
    await expect(discover(url, { fingerprint })).rejects.toThrow("not by a pinned key");
    expect((await discover(url)).jwks.keys).toHaveLength(2);
    expect((await run(cloudflare, retire.replace("--yes", "--yes --leaked"))).code).toBe(0);
    expect((await discover(url)).jwks.keys).toMatchObject([{ kid: signing }]);
    expect(await keptSecrets(cloudflare)).toEqual(cloudflare.secrets);
  });

  test("a file that lacks a live key rotates nothing", async () => {
    const cloudflare = await projectOnCloudflare();
    await succeed(cloudflare, "deploy");
    const secrets = await keptSecrets(cloudflare);
    const [signing, sealing] = JSON.parse(secrets.WAYBILL_KEYS ?? "").keys;
    const stale = JSON.stringify({ keys: [signing, { ...sealing, kid: "older" }] });
    await writeFile(secretsFile(cloudflare), JSON.stringify({ ...secrets, WAYBILL_KEYS: stale }));

    const { code, stderr } = await run(cloudflare, "keys rotate --remote --yes");
    expect([code, stderr]).toEqual([1, expect.stringContaining(sealing.kid)]);
    expect(cloudflare.secrets).toEqual(secrets);
    expect((await keptSecrets(cloudflare)).WAYBILL_KEYS).toBe(stale);
  });
});
