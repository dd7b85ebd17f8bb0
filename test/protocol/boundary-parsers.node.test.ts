/** Whatever a partner or a back end sends to these gives a result or a clear refusal. */
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { fileResponse } from "../../src/files/response.ts";
import { generateKeys } from "../../src/keys/generate.ts";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { ApiError } from "../../src/protocol/errors.ts";
import { EXTENSION } from "../../src/protocol/types.ts";
import { admitWebhook } from "../../src/push/webhook.ts";
import { callBackend } from "../../src/run/http-exchange.ts";
import { readConditions } from "../../src/shard/tasks/conditions.ts";
import { eventIn } from "../../src/shard/webhooks/owed.ts";
import { addressIn, callbackUrl } from "../../src/store/callback.ts";
import { newId } from "../../src/store/ids.ts";

const SEEDED = { seed: 18, numRuns: 300 };

const anyText = fc.string({ unit: "binary" });
const madeOf = (...pieces) => fc.string({ unit: fc.constantFrom(...pieces), maxLength: 6 });
const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));
/** An object with some of these members, each of which is one of its likely values, or any JSON. */
const objectLike = (likely: Record<string, unknown[]>) =>
  fc.record(
    Object.fromEntries(
      Object.entries(likely).map(([name, values]) => [
        name,
        fc.oneof({ arbitrary: fc.constantFrom(...values), weight: 5 }, json),
      ]),
    ),
    { requiredKeys: [], noNullPrototype: true },
  );

const CONTENT = "0123456789";
const bucket = {
  get: async (_, { range: { offset = 0, length = Infinity } = {} } = {}) => ({
    body: CONTENT.slice(offset, offset + length),
  }),
};
const download = (filename, headers = {}) =>
  fileResponse(
    bucket,
    { key: "k", sha256: "AAAA", size: CONTENT.length, filename },
    new Request("https://agent.example/", { headers }),
  );

test("any Range gives the bytes that the reply names, or 416", async () => {
  const end = fc.constantFrom("", "0", "3", "9", "10", "1e1", "9".repeat(400));
  const range = fc.oneof(
    fc.tuple(end, end).map((ends) => ends.join("-")),
    madeOf("0", "7", "-", ",", " ", "x", "="),
  );
  await fc.assert(
    fc.asyncProperty(fc.constantFrom("bytes=", "items=", ""), range, async (unit, range) => {
      const response = await download(undefined, { Range: unit + range });
      const told = response.headers.get("Content-Range");
      if (response.status === 416) return void expect(told).toBe("bytes */10");
      expect(response.status).toBe(told ? 206 : 200);
      const [, first, last] = /^bytes (\d)-(\d)\/10$/.exec(told ?? "bytes 0-9/10");
      const body = await response.text();
      expect(body).toBe(CONTENT.slice(Number(first), Number(last) + 1));
      expect(Number(response.headers.get("Content-Length"))).toBe(body.length || Number.NaN);
    }),
    SEEDED,
  );
});

test("any file name gives a Content-Disposition that adds no parameter and names no folder", async () => {
  const name = fc.oneof(anyText, madeOf("a", '"', ";", "\r\n", "../", "\\", "\ud800", "%", "'"));
  await fc.assert(
    fc.asyncProperty(name, async (name) => {
      const disposition = (await download(name)).headers.get("Content-Disposition");
      const shape = /^attachment(; filename="[\w .-]+"; filename\*=UTF-8''([\w.%!~-]+))?$/;
      expect(disposition).toMatch(shape);
      expect(decodeURIComponent(shape.exec(disposition)[2] ?? "")).not.toMatch(/[/\\\p{Cc}]/u);
    }),
    SEEDED,
  );
});

test("any push config is refused, or can be put in headers as it is", async () => {
  const url = fc.oneof(
    anyText,
    madeOf("a", "/", "\n", " ").map((path) => `https://example.com/${path}`),
  );
  const text = fc.oneof(fc.constant("Bearer"), anyText, madeOf("a", " ", "\n", "é", "="));
  await fc.assert(
    fc.property(url, text, text, text, (url, token, scheme, credentials) => {
      try {
        admitWebhook({ url, token, authentication: { scheme, credentials } }, { dev: false }, "");
      } catch (error) {
        return void expect(error).toBeInstanceOf(ApiError);
      }
      const headers = { authorization: `${scheme} ${credentials || "jwt"}`, token };
      expect(Object.fromEntries(new Request(url, { headers }).headers)).toEqual(headers);
    }),
    SEEDED,
  );
});

test("a callback's token gives its address back, and any other text gives none", async () => {
  const keyring = await loadKeyring(await generateKeys());
  const address = { partnerId: "shop", taskId: newId(0, 1), id: "0123456789abcdef" };
  const token = decodeURIComponent((await callbackUrl(keyring, "", address)).split("/").at(-1));
  expect(await addressIn(keyring, token)).toEqual(address);
  await fc.assert(
    fc.asyncProperty(fc.nat(token.length - 8), anyText, async (length, text) => {
      expect(await addressIn(keyring, token.slice(0, length) + text)).toBeUndefined();
    }),
    SEEDED,
  );
});

test("any delivery id names an event that its task has had, or none", async () => {
  const task = { id: newId(0, 1), n: 1, statusSeq: 5 };
  const webhook = { nonce: "ab" };
  const ending = fc.oneof(anyText, madeOf("0", "7", "f", "-", "x", "NaN"));
  expect(eventIn("0-1-ab00000007", task, webhook)).toBe(7);
  await fc.assert(
    fc.property(ending, (ending) => {
      const event = eventIn(`0-1-ab${ending.padStart(8, "0")}`, task, webhook) ?? 0;
      expect(Number.isInteger(event) && event >= 0 && event <= 10).toBe(true);
    }),
    SEEDED,
  );
});

test("any metadata is refused, or gives conditions whose numbers can be stored", async () => {
  const ours = objectLike({
    skillVersion: [1, "2", -1],
    accept: [{ type: "string" }, { $ref: "#" }],
    deadline: ["2027-01-31T09:30:00Z", "2027-02-30T09:30:00Z", "9999-12-31T23:59:59.9999-23:59"],
    hops: [0, 8, 9],
    questionId: ["q2"],
  });
  const metadata = fc.record({ [EXTENSION]: fc.oneof(ours, json) }, { requiredKeys: [] });
  await fc.assert(
    fc.property(metadata, metadata, (outer, inner) => {
      let conditions = {};
      try {
        conditions = readConditions({ metadata: outer, message: { metadata: inner } });
      } catch (error) {
        return void expect(error).toBeInstanceOf(ApiError);
      }
      const { deadline = 0, skillVersion = 0, hops = 0 } = conditions;
      expect([deadline, skillVersion, hops].every(Number.isSafeInteger) && hops <= 8).toBe(true);
    }),
    SEEDED,
  );
});

/** Gives a function that has a back end answer with a body, and reads that reply. */
function playBackend() {
  const fetch = vi.spyOn(globalThis, "fetch");
  onTestFinished(() => fetch.mockRestore());
  const step = { signal: new AbortController().signal, idempotencyKey: "k", spend() {} };
  const backend = { url: "http://127.0.0.1/", token: "t" };
  return (body) => {
    fetch.mockImplementation(async () => new Response(body));
    return callBackend(backend, { files: [] }, { attach() {} }, {}, step);
  };
}
const FILE = { filename: "a.txt", mediaType: "text/plain" };

test("any reply of a back end is a fault, or at most one of a result, a question and a rejection", async () => {
  const read = playBackend();
  const reply = objectLike({
    result: ["Dear Ann", null],
    files: [[{ ...FILE, bytes: "aGk=" }], [{ ...FILE, url: "file:///a" }], null],
    question: [{ name: "size", text: "Which?" }, null],
    rejection: ["No.", " ", null],
    spend: [{ tokens: 1 }, { tokens: -1 }],
  });
  const body = fc.oneof(fc.uint8Array(), fc.json(), reply.map(JSON.stringify));
  await fc.assert(
    fc.asyncProperty(body, async (body) => {
      const { fault, ...outcomes } = await read(body);
      if (fault) expect(fault).toMatch(/^The back end's reply/);
      else expect(Object.values(outcomes).filter((one) => one != null).length).toBeLessThan(2);
    }),
    SEEDED,
  );
});

test("a back end's file that is a long run of blanks and then no base64 is refused", async () => {
  const files = [{ ...FILE, bytes: `${" ".repeat(1 << 20)}!` }];
  const { fault } = await playBackend()(JSON.stringify({ files }));
  expect(fault).toContain("expected base64");
});
