import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Failure } from "../../src/cli/failure.ts";
import { readSavedTask } from "../../src/cli/saved-task.ts";
import { generateKeys } from "../../src/keys/generate.ts";
import { ENTRY, taskPath } from "../service/operated.ts";
import { startRuntime } from "../support/runtime.ts";
import { scratchFolder, waybill } from "./run.ts";

/** A task that was answered, in each form that people save. The agent is gone when it is checked. */
async function save() {
  await using runtime = await startRuntime({ entry: ENTRY });
  const partner = await runtime.admin.addPartner({ id: "acme" });
  const { id } = await partner.send({ skill: "ask", text: "Größe" });
  const task = await partner.send({ taskId: id, text: "blue" });
  const legacy = { jsonrpc: "2.0", id: 1, method: "tasks/get", params: { id } };
  const line = "--skill ask --text Größe --answer blue --json".split(" ");
  return {
    task,
    printed: (await waybill(["send", runtime.origin, "--key", partner.token, ...line])).stdout,
    origin: runtime.origin,
    jwks: await partner.call("GET", "/.well-known/jwks.json"),
    reply: await (await partner.rpcRequest("GetTask", { id })).json(),
    legacy: await partner.call("POST", "/a2a", legacy),
    shown: await runtime.admin.call("GET", taskPath(partner, task)),
  };
}
const { task, origin, jwks, reply, legacy, shown, printed } = await save();
const text = JSON.stringify(task);

async function verify(content, flags = [], keys = jwks) {
  const cwd = await scratchFolder();
  await writeFile(join(cwd, "task.json"), content);
  await writeFile(join(cwd, "jwks.json"), JSON.stringify(keys));
  return waybill(["receipt", "verify", "task.json", "--jwks", "jwks.json", ...flags], { cwd });
}

test.each([
  ["a task", text],
  ["a JSON-RPC reply", JSON.stringify(reply, null, 2).replaceAll("\n", "\r\n")],
  ["a reply of A2A 0.3", JSON.stringify(legacy)],
  ["what `task show` printed", JSON.stringify(shown)],
  ["what PowerShell saved", Buffer.from(`\ufeff${text}`, "utf16le")],
])("%s verifies offline, with its request and answers", async (_, content) => {
  const run = await verify(content, ["--partner", "acme", "--issuer", origin]);
  expect(run).toMatchObject({ code: 0, stderr: "" });
  expect(run.stdout).toMatch(
    /covers this file's result, request, answers.*Agent version +1\.0\.0.*\| blue/s,
  );
});

test("a file may be larger and deeper than the agent lets a request be", async () => {
  const deep = JSON.parse("[".repeat(63) + "]".repeat(63));
  const saved = { result: { ...task, metadata: { deep, long: "x".repeat(24_000_000) } } };
  expect(await verify(JSON.stringify(saved))).toMatchObject({ code: 0, stderr: "" });
});

test("what `send --json` printed verifies, unless its output was changed", async () => {
  expect(await verify(printed)).toMatchObject({ code: 0, stderr: "" });
  expect(await verify(JSON.stringify({ ...JSON.parse(printed), output: "red" }))).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("differs"),
  });
});

test("a webhook's artifact verifies, and claims no more than the result", async () => {
  const artifactUpdate = { taskId: task.id, artifact: task.artifacts[0] };
  const { stdout } = await verify(JSON.stringify({ artifactUpdate }), ["--json"]);
  expect(JSON.parse(stdout)).toMatchObject({ covers: ["result"], receipt: { sub: task.id } });
});

const edited = (change) => {
  const copy = structuredClone(task);
  change(copy);
  return JSON.stringify(copy);
};

test.each([
  ["another result", edited((it) => it.artifacts[0].parts.push({ text: "!" })), [], "not the one"],
  ["another request", text.replace("Größe", "Farbe"), [], "does not hold the request"],
  [
    "another answer",
    edited((it) => it.history.at(-1).parts.push({ text: "!" })),
    [],
    "the answers",
  ],
  ["another task's id", edited((it) => Object.assign(it, { id: "x" })), [], "for another task"],
  ["another partner", text, ["--partner", "globex"], '"aud"'],
  ["another agent", text, ["--issuer", "https://other.example"], '"iss"'],
  ["another key", text, ["--fingerprint", "x"], "does not hold the key x"],
  ["no receipt", edited((it) => delete it.artifacts[0].metadata), [], "no receipt"],
  ["no result", edited((it) => delete it.artifacts), [], "holds no released result"],
  ["a decoy result", JSON.stringify({ artifacts: [], task }), [], "holds no released result"],
])("%s is refused", async (_, content, flags, message) => {
  expect(await verify(content, flags)).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining(message),
  });
});

test("another agent's keys verify nothing", async () => {
  const keys = (await generateKeys()).keys.map(({ d: _, ...key }) => ({
    ...key,
    kid: jwks.keys[0].kid,
  }));
  expect(await verify(text, [], { keys })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("does not verify"),
  });
});

test("a history that was cut short is checked only if that is waived", async () => {
  const cut = edited((it) => it.history.shift());
  expect((await verify(cut)).stderr).toContain("--result-only");
  expect((await verify(cut, ["--result-only"])).stdout).toContain("covers this file's result.");
});

test.each([
  [Buffer.from(text, "latin1"), "task.json is not valid UTF-8"],
  [text.slice(0, -5), "task.json does not hold JSON (line 1, column"],
  [text.replace("{", '{"id":"x",'), "task.json.id: is given twice"],
])("a file that cannot be read is named (%#)", async (content, message) => {
  expect(await verify(content)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining(message),
  });
});

test("any JSON gives a saved task or a clear refusal", async () => {
  const key = fc.constantFrom(
    ..."result task artifact artifacts parts history kind role message status file id receipt output files content _meta toString".split(
      " ",
    ),
  );
  const values = [
    fc.jsonValue({ maxDepth: 1 }),
    fc.constantFrom("task", "message", "file", "user"),
  ];
  await fc.assert(
    fc.property(fc.anything({ key, values, maxDepth: 5 }), (document) => {
      try {
        expect(readSavedTask(document, "it").result.parts).toBeInstanceOf(Array);
      } catch (error) {
        expect(error).toBeInstanceOf(Failure);
      }
    }),
    { seed: 1, numRuns: 1000, examples: [[{ kind: "message", role: { toString: 0 } }]] },
  );
});
