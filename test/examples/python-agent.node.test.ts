import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Partner, resultOf } from "../support/client.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";

const BACKEND_TOKEN = "token-of-the-python-agent";
const [first, second] = ["Herring boats leave early.", "Herring boats return with herring."];
const article = `${first} The harbour café opens around seven. ${second} Gulls wait on every roof.`;

// CI has Python. Elsewhere, `npm test` needs nothing but Node.
const hasPython = spawnSync("python3", ["-c", "match 0:\n case _: pass"]).status === 0;

describe.runIf(hasPython || process.env.CI)("the Python agent", () => {
  const children: ChildProcess[] = [];
  let backendUrl: string;
  let runtime: Runtime;
  let partner: Partner;

  /** Starts it, and gives its first line. */
  async function start(args: string[], env: Record<string, string>): Promise<string> {
    const child = spawn("python3", ["examples/python-agent/agent.py", ...args], {
      env: { PATH: process.env.PATH, ...env },
      stdio: ["ignore", "pipe", "ignore"],
    });
    children.push(child);
    return String(await once(child.stdout, "data"));
  }

  beforeAll(async () => {
    backendUrl = /http\S+/.exec(await start(["serve", "0"], { BACKEND_TOKEN }))?.[0] ?? "";
    const vars = { BACKEND_URL: backendUrl, BACKEND_TOKEN };
    runtime = await startRuntime({ entry: "examples/python-agent/index.ts", vars });
    partner = await runtime.admin.addPartner();
  });
  afterAll(async () => {
    for (const child of children) child.kill();
    await runtime.stop();
  });

  test("as a back end, asks its question and mends a refused result", async () => {
    const { id: taskId, status } = await partner.send({ skill: "summarize", data: { article } });
    expect(status.message?.parts).toContainEqual({ text: "How many sentences?" });
    await expect(partner.send({ taskId, data: 0 })).rejects.toThrow("answer");
    // Three sentences are more than half of the article.
    const task = await partner.send({ taskId, text: "3" });
    expect(resultOf(task)).toEqual({ sentences: [first, second] });
  });

  test("as a back end, rejects what it cannot do and serves nobody else", async () => {
    const task = await partner.send({ skill: "summarize", data: { article: "no full stop" } });
    expect(task.status.state).toBe("TASK_STATE_REJECTED");
    const headers = { authorization: `Bearer ${partner.key}` };
    expect((await fetch(backendUrl, { method: "POST", headers })).status).toBe(401);
  });

  test("as a worker, claims the item and then the one that comes with feedback", async () => {
    const data = { article, sentences: 3 };
    const { id } = await partner.start({ skill: "summarize-later", data });
    const { token } = await runtime.admin.addOperator("worker");
    await start(["work", runtime.origin], { WORKER_TOKEN: token });
    const task = await partner.waitFor(id, "COMPLETED");
    expect(resultOf(task)).toEqual({ sentences: [first, second] });
  });
});
