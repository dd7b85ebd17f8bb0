/** Requests as people really send them: each gives the clean request's result, or a clear error. */
import { Buffer } from "node:buffer";
import { deflateSync, gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { beforeAll, describe, expect, test } from "vitest";
import { MiB } from "../../../src/lib/bytes.ts";
import type { JsonObject } from "../../../src/lib/json.ts";
import { EXTENSION, type ListTasksResponse, type Task } from "../../../src/protocol/types.ts";
import { type Partner, resultOf, sendRequest } from "../../support/client.ts";
import { startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/until.ts";
import { BINDINGS, Binding, type HeaderMap, useAgent } from "./bindings.ts";
import { askForRoom, replyTo, upload } from "./uploads.ts";

const runtime = useAgent();
const JSON_TYPE = { "content-type": "application/json" };

/** A send's parameters as JSON text, in which `ID` stands for a fresh message id. */
const fresh = (params: string): string => params.replace(/\bID\b/, `"${crypto.randomUUID()}"`);
const withParts = (parts: string, more = ""): string =>
  fresh(`{"message":{"messageId":ID,"role":"ROLE_USER","parts":${parts}}${more}}`);

function inputDigestOf(task: Task): string {
  const { receipt } = Object(task.artifacts?.[0]?.metadata?.[EXTENSION]);
  return JSON.parse(Buffer.from(receipt.split(".")[1], "base64url").toString()).inputDigest;
}

describe.each(BINDINGS)("on %s", (name) => {
  let a2a: Binding;
  /** Is sent nothing that should be accepted. */
  let refused: Binding;
  const connect = async (settings = {}): Promise<Binding> =>
    new Binding(name, await runtime().admin.addPartner(settings));
  beforeAll(async () => {
    const limits = { requestsPerSecond: 10_000 };
    [a2a, refused] = await Promise.all([connect({ limits }), connect({ limits })]);
  });
  const echoed = async (pending: Promise<Response>): Promise<unknown> =>
    Object(resultOf((await a2a.resultOf(pending)).task)).parts;

  test.each([
    [
      "ProtoJSON's other spellings",
      '{"message":{"message_id":ID,"role":1,"parts":[{"text":"é/<"}]}}',
    ],
    [
      "unknown fields",
      '{"x":1,"tenant":"","message":{"kind":"message","messageId":ID,"role":"ROLE_USER","parts":[{"kind":"text","text":"é/<","y":[]}]}}',
    ],
    [
      "Python's None for every optional field",
      '{"message": {"messageId": ID, "contextId": null, "taskId": null, "role": "ROLE_USER", "parts": [{"text": "\\u00e9/<", "data": null, "metadata": null}], "extensions": null}, "configuration": null, "metadata": null}',
    ],
    [
      "PHP's escapes and empty objects",
      '{"message":{"messageId":ID,"role":"user","parts":[{"text":"\\u00e9\\/<"}],"metadata":[]},"configuration":[],"metadata":[]}',
    ],
    [
      "Go's zero values",
      '{"Message":{"MessageID":ID,"ContextID":"","TaskID":"","Role":1,"Parts":[{"Text":"é/\\u003c","Raw":null,"URL":"","Data":null,"Filename":""}]},"Configuration":{"AcceptedOutputModes":null,"ReturnImmediately":false}}\n',
    ],
    [
      ".NET's capitals",
      '{\r\n "Message": {\r\n  "MessageId": ID,\r\n  "Role": "User",\r\n  "Parts": [{"Text": "\\u00E9/\\u003C"}],\r\n  "ReferenceTaskIds": []\r\n },\r\n "Configuration": {"AcceptedOutputModes": []}\r\n}',
    ],
  ])("a message with %s is the clean message", async (_form, params) => {
    expect(await echoed(a2a.postText(fresh(params)))).toEqual([{ text: "é/<" }]);
  });

  const utf16 = (body: string): Buffer => Buffer.from(body, "utf16le");
  test.each<[string, (body: string) => Uint8Array, HeaderMap]>([
    ["no type", Buffer.from, {}],
    ["curl's default type", Buffer.from, { "content-type": "application/x-www-form-urlencoded" }],
    ["a type in capitals", Buffer.from, { "Content-Type": 'Application/JSON;Charset="UTF-8"' }],
    ["another JSON type", Buffer.from, { "content-type": "application/json-rpc" }],
    ["a byte order mark", (body) => Buffer.from(`\uFEFF${body}`), JSON_TYPE],
    ["UTF-16", (body) => utf16(`\uFEFF${body}`), JSON_TYPE],
    ["big-endian UTF-16", (body) => utf16(`\uFEFF${body}`).swap16(), JSON_TYPE],
    ["declared UTF-16", utf16, { "content-type": "application/json; charset=utf-16" }],
    [
      "declared Latin-1",
      (body) => Buffer.from(body, "latin1"),
      { "content-type": "application/json; charset=ISO-8859-1" },
    ],
    ["gzip", (body) => gzipSync(body), { "content-encoding": "gzip" }],
    ["deflate", (body) => deflateSync(body), { "content-encoding": "deflate" }],
    ["a charset for its Content-Encoding", Buffer.from, { "content-encoding": "UTF-8" }],
    ["a Last-Event-ID of another server's", Buffer.from, { "last-event-id": "banana" }],
    ["A2A-Version 1.0.1", Buffer.from, { "a2a-version": "1.0.1" }],
    ["A2A-Version set twice", Buffer.from, { "A2A-Version": "1.0, 1.0" }],
    ["an empty A2A-Version", Buffer.from, { "A2A-Version": "" }],
    ["an unknown extension", Buffer.from, { "A2A-Extensions": "https://example.com/ext/v1" }],
    ["a broken traceparent", Buffer.from, { traceparent: "banana" }],
  ])("a body with %s is read", async (_form, encode, headers) => {
    const body = encode(a2a.bodyOf(withParts('[{"text":"Größe"}]')));
    expect(await echoed(a2a.post(body, headers))).toEqual([{ text: "Größe" }]);
  });

  test("a chunked body is read", async () => {
    const request = upload(a2a, { "transfer-encoding": "chunked" });
    for (const byte of Buffer.from(a2a.bodyOf(withParts('[{"text":"😀"}]')))) {
      request.write(Buffer.of(byte));
    }
    expect(await echoed(replyTo(request.end()))).toEqual([{ text: "😀" }]);
  });

  test.each<[string, Uint8Array, string]>([
    ["undeclared Latin-1", Buffer.from('{"a":"é"}', "latin1"), "not valid UTF-8"],
    ["undeclared UTF-16", utf16("{}"), "byte order mark"],
    ["the quotes that a Windows shell leaves", Buffer.from("'{message:{}}'"), "not valid JSON"],
    ["Python's NaN", Buffer.from('{"a": NaN}'), "not valid JSON"],
    ["a missing end", Buffer.from('{"a":'), "not valid JSON"],
  ])("a body with %s is a parse error", async (_form, body, cause) => {
    const { message } = await refused.refusal(refused.post(body), "PARSE_ERROR");
    expect(message).toContain(cause);
  });

  test.each<[HeaderMap, string]>([
    [{ "content-type": "text/plain;charset=UTF-8" }, "application/json"],
    [{ "content-type": "application/json; charset=ebcdic" }, "UTF-8"],
    [{ "content-encoding": "br" }, "gzip"],
  ])("a body with %j gets 415, which says what to send", async (headers, advice) => {
    const response = await refused.postText(withParts('[{"text":"x"}]'), headers);
    expect(response.status).toBe(415);
    expect(await response.json()).toMatchObject({
      error: { code: refused.isRpc ? -32005 : 415, message: expect.stringContaining(advice) },
    });
  });

  const part = '[{"text":"x"}]';
  const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
  test.each([
    ["{}", "message"],
    [fresh('{"message":{"messageId":ID,"role":1}}'), "message.parts"],
    [withParts('"hi"'), "message.parts"],
    [withParts("[]"), "message.parts"],
    [withParts("[{}]"), "message.parts[0]"],
    [withParts("[null]"), "message.parts[0]"],
    [withParts('[{"text":{"a":1}}]'), "message.parts[0].text"],
    [withParts('[{"text":"x"},{"text":"x","data":{}}]'), "message.parts[1]"],
    [withParts('[{"data":null}]'), "message.parts[0]"],
    [withParts('[{"text":"\\ud83d"}]'), "message.parts[0].text"],
    [withParts('[{"data":{"id":9007199254740993}}]'), "message.parts[0].data.id"],
    [withParts('[{"data":{"a":1,"a":2}}]'), "message.parts[0].data.a"],
    [withParts(`[{"data":${nested(61)}}]`), "message.parts[0].data"],
    [withParts(JSON.stringify(Array(101).fill({ text: "" }))), "message.parts"],
    [`{"message":{"role":1,"parts":${part}}}`, "message.messageId"],
    [`{"message":{"messageId":"","role":1,"parts":${part}}}`, "message.messageId"],
    [
      `{"message":{"messageId":"${"m".repeat(257)}","role":1,"parts":${part}}}`,
      "message.messageId",
    ],
    [`{"message":{"messageId":"m","parts":${part}}}`, "message.role"],
    [`{"message":{"messageId":"m","role":"banana","parts":${part}}}`, "message.role"],
    [`{"message":{"messageId":"m","role":"ROLE_AGENT","parts":${part}}}`, "message.role"],
    [
      withParts(part, ',"configuration":{"returnImmediately":"false"}'),
      "configuration.returnImmediately",
    ],
    [withParts(part, `,"metadata":{"${EXTENSION}":{"hops":"x"}}`), `metadata["${EXTENSION}"].hops`],
    ...["", "not a url"].map((url) => [
      withParts(part, `,"configuration":{"taskPushNotificationConfig":{"url":"${url}"}}`),
      "configuration.taskPushNotificationConfig.url",
    ]),
    [
      withParts(
        part,
        ',"configuration":{"taskPushNotificationConfig":{"url":"http://127.0.0.1/","token":"a\\r\\nX-Admin: 1"}}',
      ),
      "configuration.taskPushNotificationConfig.token",
    ],
  ])("bad request %# is refused by name, and makes no task", async (params, field) => {
    const { fields, message, id } = await refused.refusal(
      refused.postText(params),
      "INVALID_PARAMS",
    );
    expect(fields).toEqual([field]);
    expect(message).toContain(field);
    expect(id).toBe(refused.isRpc ? 1 : undefined);
    expect(await refused.taskCount()).toBe(0);
  });

  test("PowerShell's cut-off JSON is told how to mend it", async () => {
    const sent = refused.postText(withParts('["System.Collections.Hashtable"]'));
    expect((await refused.refusal(sent, "INVALID_PARAMS")).message).toContain("-Depth");
  });

  test("a request at the limits is taken", async () => {
    const parts = [{ data: JSON.parse(nested(60)) }, ...Array(99).fill({ text: "x" })];
    const ids = { messageId: "m".repeat(256), contextId: "c".repeat(256) };
    const task = await a2a.send({ skill: "ask", parts, ...ids });
    expect(task.history?.[0]).toMatchObject({ parts, ...ids });
  });

  test("data and metadata come back with every key as it was sent", async () => {
    const data =
      '{"message_id":null,"Role":"","__proto__":{"x":1},"toJSON":1,"constructor":[],"":"\\u0000"}';
    const parts = `[{"data":${data},"metadata":${data}}]`;
    const { task } = await a2a.resultOf(a2a.postText(withParts(parts)));
    expect(JSON.stringify(task.history?.[0]?.parts)).toBe(parts);
    expect(JSON.stringify(resultOf(task))).toBe(`{"parts":${parts}}`);
  });

  test("1.0 is an integer, with the digest of 1", async () => {
    const send = async (n: string): Promise<Task> => {
      const params = withParts(`[{"data":{"n":${n}}}]`, ',"metadata":{"skillId":"double"}');
      return (await a2a.resultOf(a2a.postText(params))).task;
    };
    const [float, integer, other] = await Promise.all([send("1.0"), send("1"), send("2")]);
    expect(resultOf(float)).toBe(2);
    expect(inputDigestOf(float)).toBe(inputDigestOf(integer));
    expect(inputDigestOf(float)).not.toBe(inputDigestOf(other));
  });

  test.each(["+/+/+w==", "+/+/+w", "-_-_-w==", "-_-_-w"])("%s is the same file", async (raw) => {
    const file = { filename: "a.png", mediaType: "image/png" };
    const task = await a2a.send({ skill: "copy", parts: [{ raw, ...file }] });
    expect(task.artifacts?.[0]?.parts).toEqual([{ raw: "+/+/+w==", ...file }]);
  });

  test("a caller's conditions hold however they are spelled", async () => {
    const metadataOf = (conditions: JsonObject) => ({ [EXTENSION]: conditions });
    const soon = new Date(Date.now() + 3_600_000).toISOString().slice(0, 19);
    const asked = await a2a.send({
      skill: "ask",
      text: "x",
      metadata: metadataOf({ Deadline: `${soon}+0000`, Hops: "1", Accept: { const: "Sie" } }),
    });
    expect(asked.metadata?.[EXTENSION]).toHaveProperty("deadline", `${soon}.000Z`);
    const answer = { taskId: asked.id, data: { form: "du" } };
    const stale = { ...answer, metadata: metadataOf({ question_id: "old", hops: null }) };
    expect((await a2a.refusedSend(stale, "INVALID_PARAMS")).message).toContain("questionId");
    expect((await a2a.send(answer)).status.state).toBe("TASK_STATE_FAILED");
  });

  test("an empty skillId on the message leaves the choice to the request's", async () => {
    const message = sendRequest({ data: { n: 1 }, metadata: { skillId: "" } });
    const sent = a2a.request("SendMessage", { ...message, metadata: { skillId: "double" } });
    expect(resultOf((await a2a.resultOf(sent)).task)).toBe(2);
  });

  test("historyLength may be quoted", async () => {
    const { id } = await a2a.send({ skill: "ask", text: "Hello" });
    await a2a.send({ taskId: id, data: { form: "du" } });
    const historyOf = async (historyLength: unknown) =>
      (await a2a.call("GetTask", { id, historyLength })).history;
    expect(await historyOf("2")).toEqual((await historyOf(10))?.slice(-2));
    expect(await historyOf("2")).toHaveLength(2);
    expect(await historyOf(0)).toBeUndefined();
  });

  test("the version may be in the query, and an unknown one is refused", async () => {
    expect(await echoed(a2a.postText(withParts(part), {}, "?A2A-Version=1.0"))).toHaveLength(1);
    for (const version of ["2.0", "1.1", "0.2", "banana"]) {
      const inHeader = refused.postText(withParts(part), { "A2A-Version": version });
      await refused.refusal(inHeader, "VERSION_NOT_SUPPORTED");
      const inQuery = refused.postText(withParts(part), {}, `?A2A-Version=${version}`);
      await refused.refusal(inQuery, "VERSION_NOT_SUPPORTED");
    }
  });

  test("ids with any characters in them are kept", async () => {
    await using hook = await startReceiver();
    const odd = "a/b c+d%3Ae?f#g&h:cancel é'\"";
    const { id: taskId, contextId } = await a2a.send({ text: "x", contextId: odd, messageId: odd });
    expect(contextId).toBe(odd);
    const { tasks } = await a2a.call<ListTasksResponse>("ListTasks", { contextId: odd });
    expect(tasks.map(({ id }) => id)).toEqual([taskId]);
    await a2a.call("CreateTaskPushNotificationConfig", { taskId, id: odd, url: hook.url });
    const config = await a2a.call("GetTaskPushNotificationConfig", { taskId, id: odd });
    expect(config).toEqual({ taskId, id: odd, url: hook.url });
    await hook.waitFor(1);
  });

  test("no send gets an internal error", async () => {
    const json = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" });
    const own = fc.dictionary(fc.constantFrom("accept", "deadline", "hops", "questionId"), json);
    const metadata = fc.record(
      { skillId: json, [EXTENSION]: fc.oneof(own, json) },
      { requiredKeys: [] },
    );
    const word = fc.string({ unit: "binary" });
    const parts = fc.array(
      fc.oneof(fc.record({ data: json }), fc.record({ text: word, mediaType: word })),
      { minLength: 1, maxLength: 2 },
    );
    const message = fc.record(
      { messageId: word, role: fc.constant(1), parts, contextId: word, taskId: word, metadata },
      { requiredKeys: ["messageId", "role", "parts"] },
    );
    await fc.assert(
      fc.asyncProperty(message, async (message) => {
        const response = await a2a.request("SendMessage", { message });
        expect(response.status, await response.text()).toBeLessThan(500);
      }),
      { seed: 11, numRuns: 80 },
    );
  });

  describe("a request that is not let in", () => {
    test.each([
      ["", 'Bearer realm="a2a"'],
      ["Bearer wrong", 'Bearer realm="a2a", error="invalid_token"'],
    ])("with the credential %j gets 401 and a challenge", async (authorization, challenge) => {
      const body = refused.bodyOf(withParts(part));
      const headers = { ...JSON_TYPE, ...(authorization && { authorization }) };
      const sent = fetch(refused.sendUrl, { method: "POST", body, headers });
      const refusal = await refused.refusal(sent, "UNAUTHENTICATED");
      expect(refusal.headers.get("www-authenticate")).toBe(challenge);
      expect(refusal.id).toBe(refused.isRpc ? null : undefined);
    });

    test("from a suspended partner gets 403", async () => {
      const suspended = await connect();
      await runtime().admin.call("PATCH", `/admin/api/partners/${suspended.partner.id}`, {
        suspended: true,
      });
      await suspended.refusedSend({ text: "x" }, "FORBIDDEN");
    });

    test("for its size gets 413 before it is sent", async () => {
      const request = upload(refused, { "content-length": String(10 * MiB + 1) });
      const { message, id } = await refused.refusal(replyTo(request), "TOO_LARGE");
      expect(message).toContain("10 MiB");
      expect(id).toBe(refused.isRpc ? null : undefined);
    });

    test("for its rate gets 429 with Retry-After", async () => {
      const slow = await connect({ limits: { requestsPerSecond: 1 } });
      const replies = await Promise.all(
        Array.from({ length: 10 }, () => slow.request("ListTasks")),
      );
      const limited = replies.find(({ status }) => status === 429) ?? Response.json({});
      const { headers } = await slow.refusal(limited, "RATE_LIMITED");
      expect(headers.get("retry-after")).toMatch(/^[1-9]\d*$/);
    });

    test("for the partner's open tasks gets 429 with Retry-After, unless it is a retry", async () => {
      const busy = await connect({ limits: { openTasks: 1 } });
      const draft = { skill: "ask", text: "x", messageId: "first" };
      const { id } = await busy.send(draft);
      const { headers } = await busy.refusedSend({ text: "x" }, "TOO_MANY_OPEN_TASKS");
      expect(headers.get("retry-after")).toMatch(/^[1-9]\d*$/);
      expect((await busy.send(draft)).id).toBe(id);
    });
  });
});

test("a large upload gets 429 while others fill the isolate, and a small one gets through", async () => {
  const a2a = new Binding("JSONRPC", await runtime().admin.addPartner());
  const size = { "content-length": String(10 * MiB) };
  const trickling = [upload(a2a, size), upload(a2a, size)];
  for (const request of trickling) request.write(Buffer.alloc(9 * MiB, " "));

  const refused = await until(async () => {
    for (const request of trickling) request.write(" ");
    const response = await askForRoom(a2a);
    return response.status === 429 && response;
  }, "the isolate to fill");
  const { headers } = await a2a.refusal(refused, "OVERLOADED");
  expect(headers.get("retry-after")).toBe("2");
  expect((await a2a.send({ text: "small" })).status.state).toBe("TASK_STATE_COMPLETED");

  for (const request of trickling) request.destroy();
});

describe("JSON-RPC", () => {
  let a2a: Binding;
  beforeAll(async () => {
    a2a = new Binding("JSONRPC", await runtime().admin.addPartner());
  });
  const post = async (body: string, headers?: HeaderMap): Promise<string> =>
    (await a2a.post(Buffer.from(body), headers)).text();

  test.each(['"a\\"b"', "0", "-1.5", "null", "1766663277000000001"])(
    "echoes the id %s in results and errors",
    async (id) => {
      const start = `{"jsonrpc":"2.0","id":${id},`;
      expect(await post(`${start}"method":"ListTasks"}`)).toContain(`${start}"result":`);
      expect(await post(`${start}"method":"GetTask"}`)).toContain(`${start}"error":`);
    },
  );

  test.each([
    '{"jsonrpc":"2.0","method":"ListTasks"}',
    '{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":[]}',
    '{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":null}',
    '{"JsonRpc":"2.0","Id":1,"Method":"ListTasks","Params":{}}',
  ])("answers %s", async (body) => {
    expect(JSON.parse(await post(body)).result).toMatchObject({ tasks: [] });
  });

  test.each([
    ["", -32700],
    ["null", -32600],
    ['[{"jsonrpc":"2.0","id":1,"method":"ListTasks"}]', -32600],
    ['{"id":1,"method":"ListTasks"}', -32600],
    ['{"jsonrpc":"2.0","id":1}', -32600],
    ['{"jsonrpc":"2.0","id":{},"method":"ListTasks"}', -32600],
    ['{"jsonrpc":"2.0","id":1,"method":"constructor"}', -32601],
    ['{"jsonrpc":"2.0","id":1,"method":"GetTask","params":["id"]}', -32602],
  ])("refuses %j with %i", async (body, code) => {
    expect(JSON.parse(await post(body))).toMatchObject({ jsonrpc: "2.0", error: { code } });
  });

  test("names the right methods when the version asked for has no such method", async () => {
    const reply = await post('{"jsonrpc":"2.0","id":1,"method":"GetTask"}', {
      "A2A-Version": "0.3",
    });
    expect(JSON.parse(reply).error).toMatchObject({
      code: -32601,
      message: expect.stringContaining("tasks/get"),
    });
  });

  test("reads a request in which only some members have capitals", async () => {
    const reply = await post(
      '{"jsonrpc":"2.0","Id":7,"method":"ListTasks","Params":{"PageSize":3}}',
    );
    expect(JSON.parse(reply)).toMatchObject({ id: 7, result: { pageSize: 3 } });
  });

  test("is found with stray slashes, for POST only", async () => {
    const body = { jsonrpc: "2.0", id: 1, method: "ListTasks" };
    for (const path of ["/a2a/", "//a2a", "/a2a//"]) {
      expect(await a2a.partner.call("POST", path, body)).toHaveProperty("result.tasks");
    }
    await expect(a2a.partner.call("POST", "//a2a//v0.3/", body)).rejects.toThrow("0.3 has");
    const response = await a2a.partner.request("GET", "/a2a");
    expect([response.status, response.headers.get("allow")]).toEqual([405, "POST"]);
  });
});

describe("HTTP+JSON", () => {
  let partner: Partner;
  beforeAll(async () => {
    partner = await runtime().admin.addPartner();
  });

  test.each<[HeaderMap, string]>([
    [{}, "application/json"],
    [{ accept: "*/*" }, "application/json"],
    [{ accept: "application/json, application/a2a+json" }, "application/a2a+json"],
    [{ "content-type": "application/A2A+json; charset=utf-8" }, "application/a2a+json"],
  ])("answers %j with %s, errors too", async (headers, type) => {
    for (const body of [sendRequest({ text: "x" }), {}]) {
      const response = await partner.request("POST", "/a2a/message:send", body, headers);
      expect(response.headers.get("content-type")).toBe(type);
    }
  });

  test.each([null, {}, [], undefined])("cancels with the body %j", async (body) => {
    const { id } = await partner.start({ skill: "sleep", text: "x" });
    const task = await partner.call<Task>("POST", `/a2a/tasks/${id}:cancel`, body);
    expect(task.status.state).toBe("TASK_STATE_CANCELED");
  });

  test.each([
    "/a2a/message%3Asend",
    "/a2a/message%3asend",
    "/a2a//message:send/",
    "//a2a/message:send",
  ])("sends at %s", async (path) => {
    expect(await partner.call("POST", path, sendRequest({ text: "x" }))).toHaveProperty("task.id");
  });

  test.each([
    ["includeArtifacts=True&page_size=1", true],
    ["include_artifacts=1&pageToken=&status=&pageSize=1", true],
    ["includeArtifacts=false&pageSize=1&pageSize=1", false],
    ["statusTimestampAfter=2020-01-01T00:00:00+01:00&pageSize=1", false],
  ])("lists with ?%s", async (query, hasArtifacts) => {
    const { id } = await partner.send({ text: "x" });
    const { tasks } = await partner.call<ListTasksResponse>("GET", `/a2a/tasks?${query}`);
    expect(tasks.map((task) => [task.id, "artifacts" in task])).toEqual([[id, hasArtifacts]]);
  });

  test.each<[string, string, unknown, number, string]>([
    ["GET", "/tasks?pageSize=1&pageSize=2", undefined, 400, "pageSize"],
    ["GET", "/tasks?includeArtifacts=maybe", undefined, 400, "includeArtifacts"],
    ["GET", "/tasks?pageToken=banana", undefined, 400, "pageToken"],
    ["GET", "/tasks/100%", undefined, 400, "%25"],
    ["GET", "/tasks?A2A-Version=0.3", undefined, 400, "speaks 1.0"],
    ["POST", "/tasks/a:cancel", { id: "b" }, 400, "differs"],
    ["POST", "/message:send", "{}", 400, "encoded twice"],
    ["GET", "/message:send", undefined, 405, "POST"],
    ["POST", "/v1/message:send", {}, 404, "/a2a/message:send"],
  ])("refuses %s %s", async (verb, path, body, status, words) => {
    await expect(partner.call(verb, `/a2a${path}`, body)).rejects.toMatchObject({
      status,
      message: expect.stringContaining(words),
    });
  });
});
