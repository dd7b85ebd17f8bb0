import { gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { decodeJwt } from "jose";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import * as z from "zod";
import { readSavedTask } from "../../src/cli/saved-task.ts";
import { skill } from "../../src/index.ts";
import type { JsonObject } from "../../src/lib/json.ts";
import { validateJson } from "../../src/lib/schema.ts";
import { ApiError } from "../../src/protocol/errors.ts";
import { Share } from "../../src/protocol/in-flight.ts";
import { digestParts } from "../../src/protocol/parts.ts";
import { readAnswer } from "../../src/rest/body.ts";
import { openApiDocument } from "../../src/rest/openapi.ts";
import { defineAgent } from "../../src/skill/define.ts";
import type { Partner } from "../support/client.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";

let runtime: Runtime;
let partner: Partner;
let document: JsonObject;
beforeAll(async () => {
  runtime = await startRuntime({ entry: "test/protocols/agent.ts" });
  partner = await runtime.admin.addPartner();
  document = await partner.call("GET", "/rest/openapi.json");
});
afterAll(() => runtime.stop());

const SHIPMENT = { to: "DE", parcels: [{ kg: 2, inside: [{ kg: 1 }] }] };

function faultsBy({ components }, schema, value) {
  // The validator finds schemas only under keywords that it knows.
  const moved = JSON.stringify({ ...schema, $defs: components.schemas });
  return validateJson(JSON.parse(moved.replaceAll("#/components/schemas/", "#/$defs/")), value, "");
}

/** Every reply is also held to what the document says of its path and status. */
async function call(method, path, { json, body = JSON.stringify(json), headers } = {}) {
  const response = await fetch(`${runtime.origin}/rest${path}`, {
    method,
    body,
    headers: {
      authorization: `Bearer ${partner.key}`,
      ...(json !== undefined && { "content-type": "application/json" }),
      ...headers,
    },
  });
  const reply = { status: response.status, body: await response.json(), response };
  const template = `/rest${path}`.split("?")[0].replace(/tasks\/[^/]+/, "tasks/{id}");
  const promised = document.paths[template]?.[method.toLowerCase()]?.responses;
  if (promised) {
    const { schema } = promised[reply.status].content["application/json"];
    expect(faultsBy(document, schema, reply.body)).toEqual([]);
  }
  return reply;
}

const send = (id, json, headers) => call("POST", `/skills/${id}`, { json, headers });
const refusal = (status, words) => ({
  status,
  body: { error: { message: expect.stringMatching(words) } },
});

function form(...fields) {
  const body = new FormData();
  for (const field of fields) body.append(...field);
  return { body };
}

test("a finished task is a 200, with a receipt that covers input and output", async () => {
  const { status, body } = await send("quote", SHIPMENT);
  expect([status, body]).toEqual([
    200,
    { id: expect.any(String), state: "completed", output: { euros: 6 }, receipt: body.receipt },
  ]);
  expect(decodeJwt(body.receipt)).toMatchObject({
    sub: body.id,
    inputDigest: await digestParts([{ data: SHIPMENT }]),
    outputDigest: await digestParts([{ data: { euros: 6 } }]),
  });
  expect((await call("GET", `/tasks/${body.id}`)).body).toEqual(body);
  expect((await partner.get(body.id)).status.state).toBe("TASK_STATE_COMPLETED");
});

test.each([
  ["text alone", ["text/plain"]],
  ["data and text", undefined],
])("a result that left over A2A as %s is data, with its parts", async (_, acceptedOutputModes) => {
  const parts = [{ text: JSON.stringify(SHIPMENT) }];
  const task = await partner.send({
    skill: "quote",
    parts,
    configuration: { acceptedOutputModes },
  });
  const { body } = await call("GET", `/tasks/${task.id}`);
  expect(body.output).toEqual({ euros: 6 });
  const saved = readSavedTask(body, "task.json");
  expect(await digestParts(saved.result.parts)).toBe(decodeJwt(body.receipt).outputDigest);
  expect(() => readSavedTask({ ...body, output: { euros: 1 } }, "task.json")).toThrow("differs");
});

test("a string result that looks like JSON stays a string", async () => {
  const configuration = { acceptedOutputModes: ["text/plain"] };
  const task = await partner.send({ skill: "shout", parts: [{ text: "[1]" }], configuration });
  expect((await call("GET", `/tasks/${task.id}`)).body.output).toBe("[1]");
});

test.each([
  ["a JSON string", "shout", { json: "hé" }, "HÉ"],
  ["plain text", "shout", { body: "\uFEFFhé" }, "HÉ"],
  [
    "text in another character set",
    "shout",
    {
      body: Buffer.from("hé", "latin1"),
      headers: { "content-type": "text/plain; charset=latin1" },
    },
    "HÉ",
  ],
  [
    "compressed text",
    "shout",
    { body: gzipSync("hé"), headers: { "content-type": "text/plain", "content-encoding": "gzip" } },
    "HÉ",
  ],
  ["a list", "weigh", { json: SHIPMENT.parcels }, [3]],
  ["anything, to a skill without a schema", "echo", { json: "hé" }, "hé"],
  ["text, to a skill that replies with a message", "direct", { json: "hé" }, "hé"],
])("the input may be %s", async (_, id, request, output) => {
  const reply = await call("POST", `/skills/${id}`, request);
  expect(reply).toMatchObject({ status: 200, body: { output, receipt: expect.any(String) } });
});

test("a task that ends without a result is a 422 that says why", async () => {
  expect(await send("wrong", "")).toMatchObject({
    status: 422,
    body: { state: "failed", failure: { kind: "checks", checks: ["no draft"] } },
  });
  expect(await send("declines", "")).toMatchObject({
    status: 422,
    body: { state: "rejected", failure: { kind: "rejected", message: "No pets." } },
  });
});

test("a question is a 202, and is answered once however often the answer is sent", async () => {
  const asked = await send("ask", { kinds: ["choice", "text"] });
  const { id, question } = asked.body;
  expect(asked).toMatchObject({ status: 202, body: { state: "input-required" } });
  expect(asked.response.headers.get("location")).toBe(`${runtime.origin}/rest/tasks/${id}`);
  expect(question).toMatchObject({ text: "Which choice?", schema: { enum: ["du", "Sie"] } });

  const answer = (json, query = "") => call("POST", `/tasks/${id}/answer${query}`, { json });
  const pinned = `?questionId=${question.id}`;
  expect(await answer("jij")).toMatchObject(refusal(400, /^answer: /));
  expect(await answer(5)).toMatchObject(refusal(400, /^answer: expected a string/));
  const second = await answer("du", pinned);
  expect(second.body.question.text).toBe("Which text?");
  expect((await answer("du", pinned)).body).toEqual(second.body);
  expect(await answer("Sie", pinned)).toMatchObject(refusal(400, /^questionId: /));
  expect((await answer("42")).body.output).toEqual({ answers: ["du", "42"] });
  expect(await answer("more")).toMatchObject(refusal(409, /no open question/));
});

test("null is null, and text is a string whatever it holds", async () => {
  const { id } = (await send("ask", { kinds: ["text", "choice", "nullable", "nested"] })).body;
  const answer = (request) => call("POST", `/tasks/${id}/answer`, request);
  for (const text of ["null", "du"]) {
    expect(await answer({ json: null })).toMatchObject(refusal(400, /^answer: expected a string/));
    await answer({ body: text });
  }
  await answer({ json: null });
  const json = '{"parcel": {"kg": 1}}';
  for (const body of [json, `\`\`\`json\n${json}\n\`\`\``]) {
    expect(await answer({ body })).toMatchObject(refusal(400, /^answer: /));
  }
  expect((await answer(form(["answer", json]))).body.output).toEqual({
    answers: ["null", "du", null, { parcel: { kg: 1 } }],
  });
  const legacy = { jsonrpc: "2.0", id: 1, method: "tasks/get", params: { id } };
  expect((await partner.call("POST", "/a2a/v0.3", legacy)).result.status.state).toBe("completed");
  for (const skillId of ["shout", "either"]) expect((await send(skillId, null)).status).toBe(400);
});

test.each([
  ["shout", { json: "A" }, { text: "A" }, { text: "A" }],
  ["echo", { body: "a" }, { text: "a" }, { text: "a" }],
  ["either", { json: "a" }, { data: "a" }, { text: "a" }],
  ["either", { body: '{"kg":1}' }, { data: '{"kg":1}' }, { text: '{"kg":1}' }],
  ["either", { json: { kg: 1 } }, { data: { kg: 1 } }, { data: { kg: 1 } }],
])("the receipt of %s for %j has the parts that the manual gives", async (id, sent, ...parts) => {
  const receipt = decodeJwt((await call("POST", `/skills/${id}`, sent)).body.receipt);
  expect([receipt.inputDigest, receipt.outputDigest]).toEqual(
    await Promise.all(parts.map((part) => digestParts([part]))),
  );
});

test("a caller says how long to wait, and can cancel", async () => {
  const { status, body } = await send("slow", { milliseconds: 1500 }, { prefer: "respond-async" });
  expect([status, body.state]).toEqual([202, "working"]);
  const get = async (prefer) =>
    (await call("GET", `/tasks/${body.id}`, { headers: { prefer } })).body;
  expect(await get("wait=1")).toEqual({ ...body, message: "Loading the truck." });
  const ended = await get("wait=30");
  expect(ended).toMatchObject({ output: { done: true }, receipt: expect.any(String) });
  expect(await get("wait=30")).toEqual(ended);
  expect(await call("POST", `/tasks/${body.id}/cancel`)).toMatchObject({ status: 400 });

  const open = await send("slow", { milliseconds: 60_000 }, { prefer: "wait=0" });
  expect(await call("POST", `/tasks/${open.body.id}/cancel`)).toMatchObject({
    status: 200,
    body: { state: "canceled" },
  });
});

test("the query names a context and a deadline", async () => {
  await send("earlier?contextId=order-7", "");
  expect((await send("earlier?contextId=order-7&deadline=", "")).body.output).toBe("1");
  expect(await send("shout?deadline=2020-01-01T00:00:00Z", "")).toMatchObject(
    refusal(400, /^deadline: has already passed/),
  );
  expect(await send("shout?wait=5", "")).toMatchObject(refusal(400, /"wait"/));
});

test("an older version's input is upgraded, unless the query pins another version", async () => {
  expect((await send("quote", { kg: 4 })).body.output).toEqual({ euros: 8 });
  expect((await send("quote?skillVersion=1", { kg: 4 })).status).toBe(200);
  expect(await send("quote?skillVersion=2", { kg: 4 })).toMatchObject(refusal(400, /^input\.to/));
  expect(await send("quote?skillVersion=7", SHIPMENT)).toMatchObject(refusal(400, /^skillVersion/));
});

test("a form carries files, whole or by URL", async () => {
  const link = { url: `${runtime.origin}/b.csv`, filename: "b.csv", mediaType: "text/csv" };
  const { body } = await call(
    "POST",
    "/skills/stamp",
    form(
      ["input", new File(['{"mark": "OK"}'], "blob", { type: "application/json" })],
      ["files", new File([new Uint8Array([0, 255])], "één.png", { type: "image/png" })],
      ["links", JSON.stringify(link)],
    ),
  );
  expect(body.output).toEqual(["OK één.png", "OK b.csv"]);
  expect(body.files).toEqual([
    { filename: "één.png", mediaType: "image/png", size: 2, bytes: "AP8=" },
    link,
  ]);
});

test.each([
  ["no body", "quote", {}, 400, /^input: required/],
  ["a misfit", "quote", { json: { to: 5, parcels: [] } }, 400, /^input\.to: /],
  ["JSON in a string", "quote", { json: JSON.stringify(SHIPMENT) }, 400, /expected object/],
  ["JSON sent as text", "quote", { body: JSON.stringify(SHIPMENT) }, 415, /Send JSON/],
  ["an object for a text", "shout", { json: {} }, 400, /^input: expected a string/],
  ["an unsafe number", "weigh", { json: [{ kg: JSON.rawJSON("1e999") }] }, 400, /^input\[0\]\.kg/],
  [
    "a long key",
    "shout",
    { json: "", headers: { "idempotency-key": "k".repeat(257) } },
    400,
    /Key/,
  ],
  ["a form without the input", "stamp", form(["links", "[]"]), 400, /^input: required/],
  ["a stray field", "stamp", form(["input", "{}"], ["file", "x"]), 400, /^file: is not a field/],
  [
    "a file of another type",
    "stamp",
    form(
      ["input", '{"mark": ""}'],
      ["files", new File([""], "a.zip", { type: "application/zip" })],
    ),
    400,
    /^files: .*takes text/,
  ],
  [
    "a form without its boundary",
    "stamp",
    { body: "input=1", headers: { "content-type": "multipart/form-data" } },
    400,
    /boundary/,
  ],
  [
    "a form with very many links",
    "stamp",
    form(["input", '{"mark": ""}'], ["links", JSON.stringify(Array(500_000).fill(0))]),
    400,
    /at most 100 files/,
  ],
  [
    "a form whose text is not UTF-8",
    "shout",
    {
      body: Buffer.from(
        '--b\r\nContent-Disposition: form-data; name="input"\r\n\r\ngröße\r\n--b--',
        "latin1",
      ),
      headers: { "content-type": "multipart/form-data; boundary=b" },
    },
    400,
    /^input: is not valid UTF-8/,
  ],
  [
    "the same beside a file that happens to hold the bytes of U+FFFD",
    "stamp",
    {
      body: Buffer.from(
        '--b\r\nContent-Disposition: form-data; name="input"\r\n\r\n{"mark":"größe"}\r\n' +
          '--b\r\nContent-Disposition: form-data; name="files"; filename="a.png"\r\n' +
          "Content-Type: image/png\r\n\r\n\xef\xbf\xbd\r\n--b--",
        "latin1",
      ),
      headers: { "content-type": "multipart/form-data; boundary=b" },
    },
    400,
    /^input: is not valid UTF-8/,
  ],
  [
    "text that is not compressed as it says",
    "shout",
    { body: "plain", headers: { "content-type": "text/plain", "content-encoding": "gzip" } },
    400,
    /does not match its Content-Encoding/,
  ],
  [
    "text that unpacks to too much",
    "shout",
    {
      body: gzipSync("a".repeat(11 << 20)),
      headers: { "content-type": "text/plain", "content-encoding": "gzip" },
    },
    413,
    /10 MiB/,
  ],
  ["an unknown skill", "nothing", { json: "" }, 404, /Yours are: shout, quote/],
])("%s is refused, with the cause", async (_, id, request, status, words) => {
  expect(await call("POST", `/skills/${id}`, request)).toMatchObject(refusal(status, words));
});

test("a wrong verb or path is told the right one", async () => {
  expect(await call("GET", "/skills/shout")).toMatchObject(refusal(405, /takes POST/));
  expect(await call("GET", "/skills")).toMatchObject(refusal(404, /openapi\.json/));
});

test("any bytes of any type give parts or a refusal", async () => {
  const field = (name, value) =>
    `--b\r\nContent-Disposition: form-data; name="${name}"\r\n\r\n${value}\r\n`;
  const fields = fc.array(
    fc.tuple(fc.constantFrom("answer", "files", "links", "x"), fc.oneof(fc.json(), fc.string())),
  );
  const bodies = fc.oneof(
    fc.uint8Array(),
    fc.json(),
    fields.map((pairs) => `${pairs.map((pair) => field(...pair)).join("")}--b--`),
  );
  const types = fc.constantFrom(
    "application/json",
    "text/plain",
    "multipart/form-data; boundary=b",
  );
  const property = fc.asyncProperty(bodies, types, async (body, type) => {
    const init = { method: "POST", body, headers: { "content-type": type } };
    const read = await readAnswer(new Request("http://localhost", init), new Share()).catch(
      (e) => e,
    );
    expect(read instanceof ApiError || read.length > 0).toBe(true);
  });
  await fc.assert(property, { seed: 15, numRuns: 300 });
});

describe("the OpenAPI document", () => {
  test("shows the public skills to anyone, and a partner its own", async () => {
    const read = async (headers) =>
      (await fetch(`${runtime.origin}/rest/openapi.json`, { headers })).text();
    const anyones = await read();
    expect(anyones).toContain("/rest/skills/quote");
    expect(anyones).not.toMatch(/secret|discount/);
    const favoured = await runtime.admin.addPartner({ skills: ["secret"] });
    const own = await read({ authorization: `Bearer ${favoured.key}` });
    expect(own).toContain("/rest/skills/secret");
    expect(own).not.toMatch(/quote|Parcel/);
    expect(await read({ authorization: "Bearer wrong" })).toContain("UNAUTHENTICATED");
  });

  test("keeps each schema's references, and leaves its values alone", () => {
    const Tree = z.object({
      const: z.string().meta({ id: "a/b c" }),
      link: z.object({ $ref: z.string() }).default({ $ref: "#/mine" }),
      get enum() {
        return z.array(Tree);
      },
    });
    const tree = skill({ description: "Grows.", input: Tree, run() {}, checks: {} });
    const agent = defineAgent({ name: "A", description: "B", version: "1", skills: { tree } });
    const made = openApiDocument(agent, "https://a.example", [...agent.skills.values()]);
    const { schemas } = made.components;
    expect(Object.keys(schemas).join("")).toMatch(/^[\w.-]+$/);
    expect(schemas["tree.Input"].properties.link.default).toEqual({ $ref: "#/mine" });
    const faults = (leaf) =>
      faultsBy(made, schemas["tree.Input"], { const: "", enum: [{ const: leaf, enum: [] }] });
    expect(faults("")).toEqual([]);
    expect(faults(5)).toMatchObject([{ field: "enum[0].const" }]);
  });
});
