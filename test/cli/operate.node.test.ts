import { exec } from "node:child_process";
import { mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Bearer, type Partner, resultOf } from "../support/client.ts";
import { startReceiver } from "../support/receiver.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";
import { CONTROL, HOSTILE, type Run, type Surroundings, scratchFolder, waybill } from "./run.ts";

let runtime: Runtime;
beforeAll(async () => {
  runtime = await startRuntime({ entry: "test/cli/agent.ts" });
});
afterAll(() => runtime.stop());

function asRoot(argv: string[], surroundings: Surroundings = {}): Promise<Run> {
  const env = { WAYBILL_URL: runtime.origin, WAYBILL_TOKEN: runtime.admin.token };
  return waybill(argv, { env, ...surroundings });
}

async function json(...argv: string[]) {
  const { code, stdout, stderr } = await asRoot([...argv, "--json"]);
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

async function statusWith(token: string, path = "/a2a/tasks"): Promise<number> {
  return (await new Bearer(runtime.admin.target, token).request("GET", path)).status;
}

/** Starts a task, and waits until it is in the inbox. */
async function waiting(skill: string, note: string): Promise<[Partner, string]> {
  const partner = await runtime.admin.addPartner();
  const { id } = await partner.start({ skill, data: { note } });
  await until(async () => (await json("inbox", "--partner", partner.id)).length, "an inbox item");
  return [partner, id];
}

describe("partners", () => {
  test("a new partner's note has its secrets, and a curl command that works as pasted", async () => {
    const { stdout } = await asRoot(["partner", "add", "acme", "--name", "Acme's Ltd"]);
    const { keys } = await runtime.admin.call<{ keys: { kid: string }[] }>(
      "GET",
      "/.well-known/jwks.json",
    );
    for (const fact of ["Acme's Ltd", "wbk_", "whsec_", keys[0]?.kid, "agent-card.json"]) {
      expect(stdout).toContain(fact);
    }
    const pasted = await promisify(exec)(stdout.slice(stdout.indexOf("curl ")));
    expect(resultOf(JSON.parse(pasted.stdout).task)).toEqual({ note: `It's "$HOME" & \`date\`` });
  });

  test("settings change one at a time, and go back to their defaults", async () => {
    const flags = ["--skills", "echo,ask", "--rate", "5", "--webhook-hosts", "a.example"];
    await json("partner", "add", "bolt", "--shards", "2", "--max-wait", "3", ...flags);
    await json("partner", "update", "bolt", "--open-tasks", "7", "--metadata", '{"tier":1}');
    expect((await json("partner", "show", "bolt")).partner).toMatchObject({
      shards: 2,
      skills: ["echo", "ask"],
      limits: { requestsPerSecond: 5, openTasks: 7 },
      webhookHosts: ["a.example"],
      maxWaitSeconds: 3,
      metadata: { tier: 1 },
    });
    const reset = ["--skills", "*", "--webhook-hosts", "*", "--max-wait", "none"];
    const { stdout } = await asRoot(["partner", "update", "bolt", ...reset]);
    expect(stdout).toMatch(/Skills +all public ones\n +Webhook hosts +any public host/);
    expect(stdout).not.toContain("Longest wait");
  });

  test("suspending, rotating and revoking decide who gets in", async () => {
    const { id, key, keyId, webhookSecret } = await runtime.admin.addPartner();
    await json("partner", "suspend", id);
    expect(await statusWith(key)).toBe(403);
    await json("partner", "resume", id);
    const next = await json("partner", "rotate-key", id);
    expect([await statusWith(key), await statusWith(next.key)]).toEqual([200, 200]);
    await json("partner", "revoke-key", id, keyId);
    expect([await statusWith(key), await statusWith(next.key)]).toEqual([401, 200]);
    await json("partner", "rotate-key", id, "--overlap", "0 seconds");
    expect(await statusWith(next.key)).toBe(401);
    const rotated = await json("partner", "rotate-secret", id);
    expect(rotated.webhookSecret).toMatch(/^whsec_/);
    expect(rotated.webhookSecret).not.toBe(webhookSecret);
  });
});

test("an operator's token does what its role allows, until it is replaced or revoked", async () => {
  const { token } = await json("operator", "add", "desk", "--role", "reviewer");
  expect((await asRoot(["inbox", "--token", token])).code).toBe(0);
  const refused = await asRoot(["partner", "add", "x", "--token", token]);
  expect(refused).toMatchObject({ code: 4, stderr: expect.stringContaining("role admin") });

  const next = await json("operator", "rotate-token", "desk");
  expect((await asRoot(["inbox", "--token", token])).code).toBe(4);
  expect((await asRoot(["operator", "revoke", "desk"])).code).toBe(2);
  expect(await statusWith(next.token, "/admin/api/me")).toBe(200);
  await json("operator", "revoke", "desk", "--yes");
  expect(await statusWith(next.token, "/admin/api/me")).toBe(401);
  expect((await asRoot(["operator", "list"])).stdout).toMatch(/desk +reviewer +\S+Z +\S+Z/);
});

describe("tasks", () => {
  test("a reviewer is shown the candidate, and only a yes releases it", async () => {
    const [partner, id] = await waiting("reviewed", "First draft");
    expect((await asRoot(["inbox"])).stdout).toMatch(
      new RegExp(`task approve\\|refuse +${partner.id} +${id}`),
    );
    const declined = await asRoot(["task", "approve", partner.id, id], { typed: [""] });
    expect(declined).toMatchObject({ code: 1, stdout: expect.stringContaining("First draft") });
    expect((await json("task", "show", partner.id, id)).summary.waitingFor).toEqual(["approval"]);
    await asRoot(["task", "approve", partner.id, id], { typed: ["y"] });
    expect(resultOf(await partner.waitFor(id, "COMPLETED"))).toEqual({ note: "First draft" });
  });

  test("a refusal's note reaches the next attempt, and the old digest approves nothing", async () => {
    const [partner, id] = await waiting("reviewed", "First draft");
    const digest = async () => (await json("task", "show", partner.id, id)).candidate?.digest;
    const first = await digest();
    await json("task", "refuse", partner.id, id, "--digest", first, "--note", "- too curt");
    await until(async () => ![first, undefined].includes(await digest()), "another candidate");
    expect((await asRoot(["task", "approve", partner.id, id, "--digest", first])).code).toBe(1);
    await json("task", "approve", partner.id, id, "--digest", await digest());
    expect(resultOf(await partner.waitFor(id, "COMPLETED"))).toEqual({
      note: expect.stringContaining("- too curt"),
    });
  });

  test("a held task can be retried and corrected", async () => {
    const [partner, id] = await waiting("strict", "now");
    expect((await asRoot(["task", "show", partner.id, id])).stdout).toMatch(
      /FAILED +polite +No please/,
    );
    await json("task", "retry", partner.id, id);
    await until(async () => (await json("task", "show", partner.id, id)).candidate?.attempt === 2);
    await json("task", "correct", partner.id, id, "--output", '{"note":"please"}');
    expect(resultOf(await partner.waitFor(id, "COMPLETED"))).toEqual({ note: "please" });
  });

  test.each([
    ["fail", "strict", "FAILED"],
    ["cancel", "reviewed", "CANCELED"],
    ["grant", "guarded", "COMPLETED"],
    ["deny", "guarded", "REJECTED"],
  ] as const)("`task %s` ends a waiting %s task as %s", async (verb, skill, state) => {
    const [partner, id] = await waiting(skill, "x");
    const which = skill === "guarded" ? ["--name", "bank"] : [];
    await json("task", verb, partner.id, id, "--note", "Because", ...which);
    await partner.waitFor(id, state);
    expect((await asRoot(["task", "show", partner.id, id])).stdout).toContain("by root; Because");
  });

  test("an authorisation that is not named is shown, and needs a yes", async () => {
    const [partner, id] = await waiting("guarded", "x");
    const grant = ["task", "grant", partner.id, id];
    const unconfirmed = await asRoot(grant);
    expect(unconfirmed).toMatchObject({
      code: 2,
      stdout: expect.stringContaining("Sign in at the bank."),
    });
    expect((await partner.get(id)).status.state).toBe("TASK_STATE_AUTH_REQUIRED");
    await asRoot(grant, { typed: ["y"] });
    await partner.waitFor(id, "COMPLETED");
  });

  test("a list goes past one page, stops at its limit, and filters", async () => {
    const partner = await runtime.admin.addPartner();
    const send = (skill: string) => partner.send({ skill, data: { note: "x" } });
    await Promise.all(Array.from({ length: 102 }, () => send("echo")));
    const rejected = await send("refuse");
    const list = ["task", "list", "--partner", partner.id];
    const all: { id: string }[] = await json(...list, "--limit", "500", "--since", "1 hour");
    expect(new Set(all.map(({ id }) => id)).size).toBe(103);
    expect((await asRoot([...list, "--limit", "101"])).stderr).toContain("more than these 101");
    expect(await json(...list, "--state", "rejected")).toMatchObject([{ id: rejected.id }]);
  });

  test("the export holds a task's content until it is erased, which asks first", async () => {
    const partner = await runtime.admin.addPartner();
    const { id } = await partner.send({ skill: "echo", data: { note: "personal\u2028é" } });
    const cwd = await scratchFolder();
    await asRoot(["task", "export", partner.id, "--out", "record.jsonl"], { cwd });
    expect((await asRoot(["task", "erase", partner.id, id])).code).toBe(2);
    const { stdout } = await asRoot(["task", "export", partner.id]);
    expect(stdout).toContain("personal");
    const parsed = (lines: string) =>
      lines
        .trimEnd()
        .split("\n")
        .map((line) => JSON.parse(line));
    expect(parsed(stdout)).toEqual(parsed(await readFile(join(cwd, "record.jsonl"), "utf8")));

    await json("task", "erase", partner.id, id, "--yes");
    expect((await asRoot(["task", "export", partner.id])).stdout).not.toContain("personal");
    expect((await asRoot(["task", "export", "nobody"])).code).toBe(1);
    expect((await asRoot(["task", "export", "nobody", "--out", "x"], { cwd })).code).toBe(1);
    expect(await readdir(cwd)).toEqual(["record.jsonl"]);
  });

  test("a partner's text cannot steer the operator's terminal", async () => {
    const partner = await runtime.admin.addPartner({ metadata: { note: HOSTILE } });
    const { id } = await partner.send({ skill: "echo", text: HOSTILE, data: { note: HOSTILE } });
    for (const argv of [
      ["task", "show", partner.id, id],
      ["task", "show", partner.id, id, "--json"],
      ["task", "export", partner.id],
      ["partner", "show", partner.id],
    ]) {
      const { stdout } = await asRoot(argv);
      expect(stdout).toContain("\\u009b31m");
      expect(stdout).not.toMatch(CONTROL);
    }
  });
});

test("dead letters are listed, and arrive when they are replayed", async () => {
  await using hook = await startReceiver(410);
  const partner = await runtime.admin.addPartner();
  const dead = (): Promise<{ id: string }[]> =>
    json("delivery", "list", "--partner", partner.id, "--state", "dead");
  for (const note of ["a", "b"]) {
    const { id } = await partner.send({ skill: "echo", data: { note } });
    await partner.rpc("CreateTaskPushNotificationConfig", { taskId: id, url: hook.url });
  }
  await until(async () => (await dead()).length === 2, "two dead letters");
  const [newest] = await dead();
  await json("delivery", "dismiss", partner.id, newest?.id ?? "");
  hook.behave(200);
  expect((await json("delivery", "replay", partner.id, "--all")).replayed).toHaveLength(1);
  const [delivered] = await hook.waitFor(1);
  expect(resultOf(JSON.parse(delivered?.body ?? "").task)).toEqual({ note: "a" });
});

describe("send", () => {
  let partner: Partner;
  beforeAll(async () => {
    partner = await runtime.admin.addPartner();
  });
  const send = (skill: string, note: string, more: string[] = [], surroundings?: Surroundings) =>
    waybill(
      ["send", runtime.origin, "--skill", skill, "--data", JSON.stringify({ note }), ...more],
      {
        env: { WAYBILL_KEY: partner.key },
        ...surroundings,
      },
    );

  test("prints only the verified result on standard output", async () => {
    const { code, stdout, stderr } = await send("echo", "Halfway");
    expect([code, JSON.parse(stdout)]).toEqual([0, { note: "Halfway" }]);
    expect(stderr).toMatch(/completed\nReceipt verified/);
  });

  test("reads its input from a pipe", async () => {
    const { stdout } = await send("echo", "", ["--data", "@-"], { piped: '{"note":"piped"}' });
    expect(JSON.parse(stdout)).toEqual({ note: "piped" });
  });

  test("asks for each field of an answer, and again when the agent refuses it", async () => {
    const typed = ["you", "2", "Sie", "3"];
    const { stdout, stderr } = await send("ask", "Du or Sie?", [], { typed });
    expect(stderr).toMatch(/\? Du or Sie\?\nform \(du, Sie\): .*The answer was refused/s);
    expect(JSON.parse(stdout)).toEqual({ note: "3 x Sie" });
  });

  test("with nobody to ask, it says how to pick the same task up", async () => {
    const first = await send("ask", "Du or Sie?");
    const [, messageId = ""] = /--message-id (\S+)/.exec(first.stderr) ?? [];
    expect(first.code).toBe(5);
    const answer = ["--answer", '{"form":"du","copies":1}'];
    const second = JSON.parse(
      (await send("ask", "Du or Sie?", ["--message-id", messageId, ...answer, "--json"])).stdout,
    );
    expect(second.output).toEqual({ note: "1 x du" });
    expect(first.stderr).toContain(second.taskId);
  });

  test("saves files inside the folder, whatever the agent calls them, and over nothing", async () => {
    const cwd = await scratchFolder();
    const bytes = Buffer.from([0, 255, 13, 10]);
    await writeFile(join(cwd, "a.PNG"), bytes);
    await send("copy", "../a.PNG", ["--file", "a.PNG", "--file", "a.PNG", "--out", "out"], { cwd });
    expect((await readdir(join(cwd, "out"))).sort()).toEqual(["_a-2.PNG", "_a.PNG"]);
    expect(await readFile(join(cwd, "out", "_a.PNG"))).toEqual(bytes);
  });

  test.each(["echo", "ask", "refuse"])(
    "what the skill %s says cannot steer the terminal",
    async (skill) => {
      const { stdout, stderr } = await send(skill, HOSTILE);
      expect(stdout + stderr).toContain("\\u001b[2J");
      expect(stdout + stderr).not.toMatch(CONTROL);
    },
  );

  test("says where the cause of a failure is, but only for the local agent's demo partner", async () => {
    const cwd = await scratchFolder();
    await writeFile(join(cwd, "wrangler.toml"), "");
    await mkdir(join(cwd, ".waybill"));
    const memo = JSON.stringify({ url: runtime.origin, key: partner.key });
    await writeFile(join(cwd, ".waybill", "local.json"), memo);
    const unmet = ["--accept", '{"required":["absent"]}'];
    const [local, other] = await Promise.all([
      send("echo", "x", unmet, { cwd, env: {} }),
      send("echo", "x", unmet),
    ]);
    expect([local.code, other.code]).toEqual([1, 1]);
    expect(local.stderr).toMatch(/withheld.*\n.*record: waybill task show demo 0-\d+-\w+\n/);
    expect(other.stderr).not.toContain("task show");
  });

  test("its exit code tells a rejection, a missing key and a wrong pin from an outage", async () => {
    await using down = await startReceiver(503);
    const runs = await Promise.all([
      send("refuse", "Not today"),
      send("echo", "x", [], { env: {} }),
      send("echo", "x", ["--fingerprint", "-another"]),
      waybill(["send", down.url, "--text", "x"]),
    ]);
    expect(runs).toMatchObject([
      { code: 1, stdout: "", stderr: expect.stringContaining("Not today") },
      { code: 4, stderr: expect.stringContaining("WAYBILL_KEY") },
      { code: 1, stderr: expect.stringContaining("not by a pinned key") },
      { code: 3 },
    ]);
  });
});

describe("doctor", () => {
  const faultsAt = async (url: string): Promise<string[]> => {
    const { code, stdout } = await asRoot(["doctor", url, "--json"]);
    const findings: { check: string; ok: boolean }[] = JSON.parse(stdout).findings;
    const faults = findings.filter(({ ok }) => !ok).map(({ check }) => check);
    expect(code).toBe(faults.length > 0 ? 1 : 0);
    return faults;
  };

  test("finds a sound agent in order", async () => {
    expect(await faultsAt(runtime.origin)).toEqual([]);
    expect((await asRoot(["doctor"])).stdout).toMatch(/ok +Settings +WAYBILL_DEV is on/);
  });

  test("names a secret that is missing", async () => {
    await using bare = await startRuntime({
      entry: "test/cli/agent.ts",
      vars: { WAYBILL_ADMIN_TOKEN: undefined },
    });
    expect((await waybill(["doctor", bare.origin])).stdout).toMatch(
      /FAULT +Operator access .*WAYBILL_ADMIN_TOKEN/,
    );
  });

  test("finds what a proxy breaks, and gives it no token that was meant for another agent", async () => {
    await using proxy = await startReceiver();
    const vars = { WAYBILL_URL: proxy.url };
    await using behind = await startRuntime({ entry: "test/cli/agent.ts", vars });
    const partner = await behind.admin.addPartner();
    const rewrite = (from: string, to: string): void =>
      proxy.behave(async ({ path }) => {
        const reply = await partner.request("GET", path);
        return { status: reply.status, body: (await reply.text()).replace(from, to) };
      });

    rewrite('"accepts":[]', '"accepts":["*/*"]');
    expect(await faultsAt(proxy.url)).toEqual(["Contracts", "Partner access"]);
    rewrite("Command test agent", "Another agent");
    expect(await faultsAt(proxy.url)).toEqual(["Card"]);
    expect(proxy.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  });
});
