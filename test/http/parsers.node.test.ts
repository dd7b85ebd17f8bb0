/** Headers, paths, queries and envelopes: what the routes hand to the operations, or refuse. */
import { deflateSync, gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { Hono } from "hono";
import { expect, test, vi } from "vitest";
import { fileResponse } from "../../src/files/response.ts";
import { a2aRoutes } from "../../src/http/a2a/index.ts";
import { readJsonBody } from "../../src/http/body.ts";
import { errorResponse } from "../../src/http/errors.ts";
import { skill } from "../../src/index.ts";
import { readSkillArguments } from "../../src/mcp/tools.ts";
import { ApiError } from "../../src/protocol/errors.ts";
import { restRoutes } from "../../src/rest/routes.ts";
import { defineAgent } from "../../src/skill/define.ts";
import { damaged, json, madeOf, near, nearHeader, SEEDED } from "../protocol/generated.ts";

const calls = vi.hoisted(() => []);

vi.mock("../../src/service/authenticate.ts", () => ({
  authenticatePartner: async () => ({ partnerId: "shop", shards: 1 }),
}));
vi.mock("../../src/service/operations.ts", () => ({
  operationsFor(_service, _caller, options) {
    const noted = async (request) => {
      calls.push({ options, request });
      return '{"task":{"id":"t","status":{"state":"TASK_STATE_WORKING"}}}';
    };
    return { sendMessage: noted, getTask: noted, listTasks: noted, cancelTask: noted };
  },
}));

const origin = "https://agent.test";
const echo = skill({ description: "Echoes.", accepts: ["text/*"], run() {}, checks: {} });
const agent = defineAgent({ name: "A", description: "B", version: "1", skills: { echo } });
const app = new Hono()
  .route("/", a2aRoutes)
  .route("/", restRoutes())
  .onError((error, c) => errorResponse(error, c.req.raw));

/** The reply, with the operation's request and options if one was called. Nothing may be a fault. */
async function ask(path, init) {
  const response = await app.fetch(new Request(origin + path, init), { agent, origin });
  const body = await response.json();
  expect(response.status).toBeLessThan(500);
  const call = calls.pop();
  if (!call) expect(body.error.message).toMatch(/\w/);
  const type = response.headers.get("Content-Type");
  return { ...call, body, type, reason: (body.error?.details ?? body.error?.data)?.[0].reason };
}

const get = (headers) => ask("/a2a/tasks/t", { headers });
const post = (headers, query = "") =>
  ask(`/rest/skills/echo${query}`, {
    method: "POST",
    body: "1",
    headers: { "Content-Type": "application/json", ...headers },
  });
/** A header as it arrives. */
const carried = (value) => new Headers({ value }).get("value");

test("Prefer gives its wait, among any other preferences", async () => {
  const others = fc.array(
    fc.constantFrom("return=minimal", "await=7", "wait-for=7", "x-respond-async", "respond-async"),
    { maxLength: 2 },
  );
  const spelling = fc.constantFrom("wait=N", 'Wait="N"', "WAIT = N; a=b");
  const seconds = fc.option(fc.oneof(fc.nat(100), fc.nat(999_999_999)), {
    nil: undefined,
    freq: 3,
  });
  await fc.assert(
    fc.asyncProperty(
      others,
      spelling,
      seconds,
      others,
      async (before, spelling, seconds, after) => {
        const own = seconds === undefined ? [] : [spelling.replace("N", seconds)];
        const preferences = [...before, ...own, ...after];
        const headers = { Prefer: preferences.join(", ") };
        const otherwise = preferences.includes("respond-async") ? 0 : 25;
        expect((await get(headers)).options.waitSeconds).toBe(seconds);
        expect((await post(headers)).options.waitSeconds).toBe(Math.min(seconds ?? otherwise, 90));
      },
    ),
    { ...SEEDED, numRuns: 100 },
  );
});

test("any Prefer, Last-Event-ID, traceparent or Accept is used if well formed, and never refused", async () => {
  const digits = ["0", "12", "-", ".", "e", "9".repeat(400)];
  const trace = `00-${"1".padStart(32, "0")}-${"1".padStart(16, "0")}-01`;
  const headers = fc.record({
    Prefer: nearHeader("wait=", ",", '"', ...digits),
    "Last-Event-ID": nearHeader(...digits),
    traceparent: damaged(trace, fc.constantFrom("", "0", "a", "A", "-", "ff")),
    Accept: nearHeader("application/A2A+json", "*/*", ","),
  });
  const isTrace = (text) => {
    const [version, traceId, parentId] = text.split("-");
    const isShaped = text.replace(/[\da-f]/g, "0") === trace.replaceAll("1", "0");
    return (
      isShaped && version !== "ff" && BigInt(`0x${traceId}`) > 0 && BigInt(`0x${parentId}`) > 0
    );
  };
  await fc.assert(
    fc.asyncProperty(headers, async (headers) => {
      const { options, type } = await get(headers);
      const { waitSeconds = 0, lastEventId = 0, traceparent } = options;
      const eventId = carried(headers["Last-Event-ID"]);
      expect(Number.isSafeInteger(waitSeconds) && waitSeconds >= 0).toBe(true);
      expect(lastEventId).toBe(/\D|.{16}/s.test(eventId) ? 0 : Number(eventId));
      expect(traceparent).toBe(isTrace(headers.traceparent) ? headers.traceparent : undefined);
      expect(type).toBe(`application/${headers.Accept.includes("A2A+json") ? "a2a+" : ""}json`);
    }),
    SEEDED,
  );
});

test("any A2A-Version is 1.0 or is refused, in a header and in a query alike", async () => {
  await fc.assert(
    fc.asyncProperty(madeOf("1", "1.0", "0.3", ".", ".2", "0", ",", "v"), async (version) => {
      const isSpoken = version.split(",").every((one) => /^(1|1\.0|1\.0\.\d+)$/.test(one));
      const reason = isSpoken || !version ? undefined : "VERSION_NOT_SUPPORTED";
      expect((await get({ "A2A-Version": version })).reason).toBe(reason);
      expect((await ask(`/a2a/tasks/t?a2a-version=${version}`)).reason).toBe(reason);
    }),
    SEEDED,
  );
});

test("an id in a path and a value in a query arrive as they were before they were escaped", async () => {
  const text = near("/", "%", "%3A", ":", "?", "&", "+", " ").map((text) => `t${text}`);
  await fc.assert(
    fc.asyncProperty(text, async (text) => {
      const escaped = encodeURIComponent(text);
      const canceled = await ask(`/a2a/tasks/${escaped}%3Acancel`, { method: "POST" });
      expect(canceled.request).toEqual({ id: text });
      expect((await ask(`/a2a/tasks?context_id=${escaped}`)).request).toEqual({ contextId: text });
      expect((await post({}, `?contextId=${escaped}`)).request.message.contextId).toBe(text);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test("any path and query reach an operation or are refused", async () => {
  const path = madeOf("tasks", "tasks/", "/", "t", "%", "%ff", ":cancel", "message:send");
  const name = fc.constantFrom(
    "pageSize",
    "status",
    "includeArtifacts",
    "deadline",
    "skillVersion",
    "__proto__",
  );
  const query = fc
    .array(fc.tuple(name, near("1", "True", "%", "-")), { maxLength: 2 })
    .map((pairs) => `?${pairs.map((pair) => pair.join("=")).join("&")}`);
  await fc.assert(
    fc.asyncProperty(path, fc.constantFrom("GET", "POST"), query, async (path, method, query) => {
      const replies = [await ask(`/a2a/${path}${query}`, { method }), await post({}, query)];
      for (const { reason } of replies) {
        expect([undefined, "INVALID_PARAMS", "METHOD_NOT_FOUND", "PARSE_ERROR"]).toContain(reason);
      }
    }),
    SEEDED,
  );
});

test("any Idempotency-Key is the message's id, quoted or not, unless it is too long", async () => {
  const key = nearHeader('"', " ", "k".repeat(128)).map((text) => `k${text}k`);
  await fc.assert(
    fc.asyncProperty(key, fc.constantFrom("", '"'), async (key, quote) => {
      const { request, body } = await post({ "Idempotency-Key": quote + key + quote });
      if (key.length > 256) expect(body.error.message).toMatch(/^Idempotency-Key: /);
      else expect(request.message.messageId).toBe(key);
    }),
    { ...SEEDED, numRuns: 100 },
  );
});

test("any JSON-RPC envelope is answered, under its id if it has one", async () => {
  const or = (usual) => fc.oneof({ weight: 3, arbitrary: usual }, json);
  const envelope = fc.record({
    jsonrpc: or(fc.constant("2.0")),
    id: or(fc.oneof(fc.integer(), fc.string({ unit: "binary" }))),
    method: or(fc.constantFrom("GetTask", "SendMessage", "constructor")),
    params: or(fc.constant({ id: "t" })),
  });
  await fc.assert(
    fc.asyncProperty(envelope, async (envelope) => {
      const { jsonrpc, id, method, params } = envelope;
      const { body } = await ask("/a2a", {
        method: "POST",
        body: Buffer.from(JSON.stringify(envelope)),
      });
      const isId = ["string", "number"].includes(typeof id);
      const isCall = jsonrpc === "2.0" && method === "GetTask" && params?.id === "t";
      expect(body.id).toBe(isId ? id : null);
      expect("result" in body).toBe(isCall && (isId || id === null));
    }),
    SEEDED,
  );
});

test("a body is read in the character set and compression that it names", async () => {
  const charset = fc.constantFrom(
    ["", (text) => Buffer.from(text)],
    [";charset=US-ASCII", (text) => Buffer.from(text)],
    ['; a=b; Charset="latin1"', (text) => Buffer.from(text, "latin1")],
    ["; charset=latin1", (text) => Buffer.from(`\uFEFF${text}`)],
    ["; charset=utf-8", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
    ["; charset=unknown", (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16()],
  );
  const coding = fc.constantFrom(
    ["identity", (bytes) => bytes],
    ["X-Gzip", gzipSync],
    ["deflate", deflateSync],
  );
  await fc.assert(
    fc.asyncProperty(
      madeOf("a", "é", "ÿþ", '"'),
      charset,
      coding,
      async (text, [label, encode], [name, pack]) => {
        const headers = { "Content-Type": `application/json${label}`, "Content-Encoding": name };
        const body = pack(encode(JSON.stringify(text)));
        expect(await readJsonBody(new Request(origin, { method: "POST", body, headers }))).toBe(
          text,
        );
      },
    ),
    { ...SEEDED, numRuns: 100 },
  );
});

test("any bytes under any Content-Type and Content-Encoding are a request or are refused", async () => {
  const headers = fc.record({
    "Content-Type": fc
      .tuple(
        fc.constantFrom("", "application/json", "text/plain", "multipart/form-data"),
        nearHeader("; charset=", "utf-16", "replacement", '"'),
      )
      .map((pieces) => pieces.join("")),
    "Content-Encoding": fc.oneof(fc.constantFrom("", "gzip"), nearHeader("x-", "deflate", ",")),
  });
  await fc.assert(
    fc.asyncProperty(fc.oneof(fc.uint8Array(), fc.json()), headers, async (body, headers) => {
      const { reason } = await ask("/rest/skills/echo", { method: "POST", body, headers });
      const refusals = ["PARSE_ERROR", "INVALID_PARAMS", "CONTENT_TYPE_NOT_SUPPORTED"];
      expect([undefined, ...refusals]).toContain(reason);
    }),
    SEEDED,
  );
});

test("any arguments of an MCP tool are a message with its input first, or are refused", async () => {
  const file = fc.constant({ filename: "a", mediaType: "text/plain", bytes: "YQ" });
  const values = fc.record(
    {
      input: json,
      idempotencyKey: fc.oneof(fc.string(), json),
      files: fc.oneof(fc.array(file), json),
    },
    { requiredKeys: [] },
  );
  await fc.assert(
    fc.property(values, (values) => {
      const { input, files } = values;
      let parts = [];
      try {
        ({ parts } = readSkillArguments(agent.skills.get("echo"), values));
      } catch (error) {
        return void expect(error).toBeInstanceOf(ApiError);
      }
      const first = input === undefined ? [] : [input];
      const contents = parts.map((part) => part.raw ?? part.text ?? part.data);
      expect(contents).toEqual([...first, ...(files || []).map(() => "YQ==")]);
      expect(contents).not.toEqual([]);
    }),
    SEEDED,
  );
});

test("any Range gives the bytes that the reply says it holds", async () => {
  const content = "0123456789";
  const bucket = {
    get: async (_key, { range: { offset = 0, length = 10 } = {} } = {}) => ({
      body: new Response(content.slice(offset, offset + length)).body,
    }),
  };
  const file = { key: "k", size: content.length, sha256: "AAAA" };
  const download = async (Range, filename) => {
    const request = new Request(origin, { headers: { Range } });
    const response = await fileResponse(bucket, { ...file, filename }, request);
    return [response.status, response.headers.get("Content-Range"), await response.text()];
  };
  const any = nearHeader("0", "4", "-", ",", " ", "9".repeat(400));
  await fc.assert(
    fc.asyncProperty(
      fc.nat(12),
      fc.nat(12),
      any,
      near('"', "\ud800"),
      async (from, more, any, filename) => {
        const to = Math.min(from + more, 9);
        expect(await download(`bytes=${from}-${from + more}`)).toEqual(
          from > 9
            ? [416, "bytes */10", ""]
            : [206, `bytes ${from}-${to}/10`, content.slice(from, to + 1)],
        );
        const [status, range, text] = await download(`bytes=${any}`, filename);
        if (status === 200) expect(text).toBe(content);
        else
          expect(range).toBe(status === 416 ? "bytes */10" : `bytes ${text[0]}-${text.at(-1)}/10`);
      },
    ),
    SEEDED,
  );
});
