/** Runs every snippet of the partners' page, as it stands there, against the example agent. */
import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { calculateJwkThumbprint } from "jose";
import { expect, test } from "vitest";
import { resultOf } from "../support/client.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";

const root = join(import.meta.dirname, "../..");

test("each snippet does what the page says", async () => {
  const page = await readFile(join(root, "docs/for-partners.md"), "utf8");
  const snippets = [...page.matchAll(/^```(sh|js)\n(.*?)^```$/gms)];
  await using runtime = await startRuntime({ entry: "examples/translation-agency/index.ts" });
  await using hook = await startReceiver();
  const partner = await runtime.admin.addPartner();
  const env = {
    PATH: process.env.PATH,
    AGENT: runtime.origin,
    PARTNER: partner.id,
    KEY: partner.key,
    WEBHOOK_SECRET: partner.webhookSecret,
    FINGERPRINT: await calculateJwkThumbprint(JSON.parse(runtime.vars.WAYBILL_KEYS ?? "").keys[0]),
    WEBHOOK: hook.url,
    TASK: "",
  };
  const unused = new Set(snippets);
  /** Starts the snippet that holds these words, with some code after it. */
  const start = (words: string, more = "", changes = {}) => {
    const snippet = snippets.find(([text]) => text.includes(words));
    if (!snippet) throw new Error(`No snippet holds ${words}`);
    unused.delete(snippet);
    const [command, ...flags] =
      snippet[1] === "sh"
        ? (["sh", "-ec"] as const)
        : ([process.execPath, "--input-type=module", "-e"] as const);
    return promisify(execFile)(command, [...flags, snippet[2] + more], {
      cwd: root,
      env: { ...env, ...changes },
    });
  };
  const run = async (...args: Parameters<typeof start>): Promise<string> =>
    (await start(...args)).stdout;
  const json = async (words: string) => JSON.parse(await run(words));

  expect(await run("/contracts/")).toMatch(/"supportedInterfaces".*"checks"/);
  const { task } = await json('"listing-1"');
  expect(resultOf(task)).toMatchObject({ title: expect.stringContaining("Fahrradtasche") });
  expect(resultOf(await json("ClientFactory"))).toEqual(resultOf(task));

  env.TASK = (await json("returnImmediately")).task.id;
  await partner.waitFor(env.TASK, "INPUT_REQUIRED");
  expect(await json('tasks/$TASK"')).toHaveProperty("status.state", "TASK_STATE_INPUT_REQUIRED");
  expect(await json("pushNotificationConfigs")).toMatchObject({ url: hook.url });
  const stream = start(":subscribe");
  await new Promise((resolve) => stream.child.stdout?.once("data", resolve));
  expect(JSON.stringify(resultOf((await json("listing-2-answer")).task))).toContain("Gepolstertes");
  expect((await stream).stdout).toMatch(/INPUT_REQUIRED.*artifactUpdate.*COMPLETED/s);

  const { access_token } = await json("/oauth/token");
  expect(await run("jwtVerify", "", { KEY: access_token })).toMatch(/^Passed: \w/);
  await expect(run("jwtVerify", "", { PARTNER: "another" })).rejects.toThrow('"aud"');

  expect(await run("generalVerify")).toContain("is genuine");
  await expect(run("generalVerify", "", { FINGERPRINT: "another" })).rejects.toThrow("pinned");

  const { headers, body } = await until(() =>
    hook.accepted.find(({ body }) => body.includes("COMPLETED")),
  );
  const deliver = (body: string): Promise<string> => {
    const init = JSON.stringify({ method: "POST", headers, body });
    return run("standardwebhooks", `await receive(new Request("${hook.url}", ${init}));`);
  };
  expect(await deliver(body)).toContain("TASK_STATE_COMPLETED");
  await expect(deliver(body.replace("COMPLETED", "FAILED"))).rejects.toThrow(
    "No matching signature",
  );

  expect([...unused].map(([text]) => text)).toEqual([]);
});
