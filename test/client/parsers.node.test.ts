/** Whatever another agent serves gives a result or a `ClientError`. The agent is only a `fetch`. */
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { ClientError, discover, handoff } from "waybill/client";
import { generateKeys } from "../../src/keys/generate.ts";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { signDetached } from "../../src/keys/sign.ts";
import { canonical } from "../../src/lib/digest.ts";
import { remoteTask } from "./scripted-agent.ts";

const SEEDED = { seed: 18, numRuns: 200 };
const ORIGIN = "https://agent.example";

/** Any JSON, and often one that cannot be made a string, put in a URL, or looked up in an object. */
const anyValue = fc.oneof(
  fc.constantFrom({ toString: 0 }, "\ud800", "constructor", "", null),
  fc.jsonValue({ maxDepth: 1 }),
);

function pathsIn(value) {
  const members = typeof value === "object" && value ? Object.entries(value) : [];
  return [[], ...members.flatMap(([key, member]) => pathsIn(member).map((path) => [key, ...path]))];
}

const put = (into, [key, ...rest], value) =>
  key === undefined
    ? value
    : Object.assign(structuredClone(into), { [key]: put(into[key], rest, value) });

/** A sound document, with any value in one of its places. */
const damaged = (document) =>
  fc
    .tuple(fc.constantFrom(...pathsIn(document)), anyValue)
    .map(([path, value]) => put(document, path, value));

async function expectResultOrRefusal(values, call, options = SEEDED) {
  const seen = new Set();
  const property = fc.asyncProperty(values, async (value) => {
    try {
      await call(value);
      seen.add("result");
    } catch (error) {
      if (!(error instanceof ClientError)) throw error;
      expect(error.reason ?? "").toBeTypeOf("string");
      seen.add("refusal");
    }
  });
  await fc.assert(property, options);
  expect(seen).toEqual(new Set(["result", "refusal"]));
}

const cardOf = (protocolBinding, protocolVersion) => ({
  name: "Agent",
  supportedInterfaces: [{ url: ORIGIN, protocolBinding, protocolVersion, tenant: "t" }],
  capabilities: { streaming: true },
});

/** Its first reply is the given one, and each later one is a completed task. */
function send(card, first, options) {
  const replies = [first];
  const task = { ...remoteTask("COMPLETED", { text: "3" }), kind: "task" };
  const fetch = async (url) =>
    url.includes("/.well-known/")
      ? Response.json(card)
      : (replies.shift() ?? Response.json({ ...task, task, result: { ...task, task } }));
  const settings = { brief: "Go.", allowUnsigned: true, retryFor: "1 millisecond", fetch };
  return handoff({ url: ORIGIN, onQuestion: () => "Yes", ...settings, ...options });
}

test("any card", async () => {
  const files = { url: `${ORIGIN}/files`, maxFileSize: 1 };
  const card = {
    ...cardOf("HTTP+JSON", "1.0"),
    skills: [{ id: "a", tags: ["b"] }],
    capabilities: { extensions: [{ uri: "urn:other", params: { keys: ["k"], files } }] },
    securitySchemes: { oauth: { flows: { clientCredentials: { tokenUrl: ORIGIN } } } },
  };
  const examples = [[put(card, ["supportedInterfaces", 0, "tenant"], "\ud800")]];
  await expectResultOrRefusal(damaged(card), (served) => send(served), { ...SEEDED, examples });
});

test("any signature and key set", async () => {
  const keyring = await loadKeyring(await generateKeys());
  const content = cardOf("JSONRPC", "1.0");
  const signatures = await signDetached(keyring, canonical(content), { jku: `${ORIGIN}/keys` });
  // With two signatures, damage to one leaves a card that can be trusted.
  const sound = { signatures: [...signatures, ...signatures], keys: keyring.jwks.keys };
  await expectResultOrRefusal(damaged(sound), (served) =>
    discover(ORIGIN, {
      fetch: async (url) =>
        Response.json(
          url.endsWith("/keys") ? served : { ...content, signatures: served?.signatures },
        ),
    }),
  );
});

test("any bytes in a stream of events", async () => {
  const event = JSON.stringify({ task: remoteTask("COMPLETED", { text: "3" }) });
  const lines = [`data: ${event}\n\n`, "data:", "event: error\n", ":", "\n", "\r\n", "{}", "null"];
  const piece = fc.oneof(
    fc.constantFrom(...lines).map((text) => Buffer.from(text)),
    fc.uint8Array({ maxLength: 2 }),
  );
  const headers = { "content-type": "text/event-stream" };
  await expectResultOrRefusal(fc.array(piece), (pieces) =>
    send(cardOf("HTTP+JSON", "1.0"), new Response(ReadableStream.from(pieces), { headers })),
  );
});

test.each(["1.0", "0.3"])("any question over %s", async (version) => {
  const call = { id: "c", name: "ask", args: { message: "Which?", response_schema: {} } };
  const parts = [{ data: call, metadata: { adk_type: "function_call" } }, { text: "Which?" }];
  const metadata = { "urn:waybill:v1": { questionId: "q", schema: { type: "string" } } };
  const message = { messageId: "m", role: "ROLE_AGENT", parts, metadata };
  const task = { id: "task", status: { state: "TASK_STATE_INPUT_REQUIRED", message } };
  await expectResultOrRefusal(damaged({ task }), (reply) =>
    send(cardOf("HTTP+JSON", version), Response.json(reply)),
  );
});

test("a task whose id no URL can hold is refused", async () => {
  const task = { ...remoteTask("WORKING"), id: "\ud800" };
  await expect(send(cardOf("HTTP+JSON", "1.0"), Response.json({ task }))).rejects.toMatchObject({
    code: "invalid-reply",
  });
});

test("any error is a refusal, and its reason is text", async () => {
  const errors = damaged({ code: 3, message: "No.", details: [{ reason: "CLOSED" }] });
  const property = fc.asyncProperty(errors, async (error) => {
    const reply = Response.json({ error }, { status: 400 });
    const { code, reason = "" } = await send(cardOf("JSONRPC", "1.0"), reply).catch((it) => it);
    expect([code, typeof reason]).toEqual(["refused", "string"]);
  });
  await fc.assert(property, SEEDED);
});

test("any reply to an upload that does not confirm it is refused, also where there is no navigator", async () => {
  vi.stubGlobal("navigator", undefined);
  onTestFinished(() => vi.unstubAllGlobals());
  const params = { files: { url: `${ORIGIN}/files`, maxFileSize: 9 } };
  const capabilities = { extensions: [{ uri: "urn:waybill:v1", params }] };
  const card = { ...cardOf("JSONRPC", "1.0"), capabilities };
  const stream = () => new Blob(["a"]).stream();
  const files = [{ filename: "a.txt", mediaType: "text/plain", stream }];
  const replies = damaged({ url: `${ORIGIN}/files/a`, sha256: "a" });
  const property = fc.asyncProperty(replies, async (reply) => {
    await expect(send(card, Response.json(reply), { files })).rejects.toThrow("did not confirm");
  });
  await fc.assert(property, { ...SEEDED, numRuns: 50 });
});
