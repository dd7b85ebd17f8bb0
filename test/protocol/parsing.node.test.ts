import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import type * as z from "zod";
import type { Json, JsonObject } from "../../src/lib/json.ts";
import { ApiError } from "../../src/protocol/errors.ts";
import { parseJsonText } from "../../src/protocol/json.ts";
import * as legacy from "../../src/protocol/legacy/index.ts";
import * as requests from "../../src/protocol/requests.ts";
import type { Message, Part } from "../../src/protocol/types.ts";
import { parseWith } from "../../src/protocol/validate.ts";

const SEEDED = { seed: 20_260_131, numRuns: 300 };

/** The fields that a refusal names, or nothing if there is no refusal. Any other error is thrown. */
function faultsOf(work: () => unknown): string[] {
  try {
    work();
    return [];
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    return error.refusal.violations?.map(({ field }) => field) ?? [error.refusal.reason];
  }
}

const overTheWire = (value: unknown): Json => JSON.parse(JSON.stringify(value));

describe("JSON text", () => {
  test.each([
    ["1.0", 1],
    ["1E2", 100],
    ["9007199254740992", 2 ** 53],
    ["-9007199254740991", -Number.MAX_SAFE_INTEGER],
    ["1152921504606847000", 2 ** 60],
    ["10000000000000000.0", 1e16],
    ["1e23", 1e23],
    ["9.9999999999999992e+22", 1e23],
    ["0.10000000000000001", 0.1],
    ["0.10000000000000000555", 0.1],
    ["19.990000000000000000000000", 19.99],
    ["1.7976931348623157E+308", Number.MAX_VALUE],
    ["4.9E-324", Number.MIN_VALUE],
    ["0e-999", 0],
  ])("%s is a number that survives", (literal, value) => {
    expect(parseJsonText(`{"n":${literal}}`, "input")).toEqual({ n: value });
  });

  test.each([
    "9007199254740993",
    "-9007199254740993",
    "9007199254740993.0",
    "9.007199254740993e15",
    "1152921504606846976",
    "100000000000000000000000",
    "12345678901234567.89",
    "0.1234567890123456789012345",
    "1e999",
    "1e-999",
  ])("%s would come back as another number, and is refused", (literal) => {
    const text = `{"a":[0,{},"],",{"n":${literal}}]}`;
    expect(faultsOf(() => parseJsonText(text, "input"))).toEqual(["input.a[3].n"]);
  });

  test.each([
    [String.raw`{"a":["\ud83d"]}`, "input.a[0]"],
    [String.raw`{"a":"\ude00\ud83d"}`, "input.a"],
    [String.raw`{"\uD83D":1}`, "input.\uFFFD"],
    ['{"a":{"b":1,"c":[],"b":2}}', "input.a.b"],
    [String.raw`{"a":1,"\u0061":2}`, "input.a"],
  ])("%s is refused at %s", (text, field) => {
    expect(faultsOf(() => parseJsonText(text, "input"))).toEqual([field]);
  });

  test("what only looks like a fault is left alone", () => {
    const text = String.raw`{"a":"\ud83d\ude00 \\ud83d","b":{"a":"a"},"c\\":"9007199254740993\"","d":[{},"d","d"]}`;
    expect(parseJsonText(`\uFEFF${text}`, "input")).toEqual(JSON.parse(text));
  });

  test("it may be nested 64 deep and no more", () => {
    const nested = (depth: number): string => "[".repeat(depth) + "]".repeat(depth);
    expect(faultsOf(() => parseJsonText(nested(64), "input"))).toEqual([]);
    expect(() => parseJsonText(nested(65), "input")).toThrow("at most 64 deep");
    expect(() => parseJsonText(nested(100_000), "input")).toThrow("at most 64 deep");
  });

  test("text that is not JSON gives nothing", () => {
    expect(parseJsonText("Please translate {this}", "input")).toBeUndefined();
  });

  test("whatever JSON.stringify writes is read back", async () => {
    await fc.assert(
      fc.property(fc.json({ stringUnit: "binary", maxDepth: 6 }), (text) => {
        expect(parseJsonText(text, "input")).toEqual(JSON.parse(text));
      }),
      SEEDED,
    );
  });

  test("an integer comes back as itself or is refused", async () => {
    await fc.assert(
      fc.property(fc.bigInt(-(2n ** 64n), 2n ** 64n), (integer) => {
        const survives = JSON.stringify(Number(integer)) === String(integer);
        const faults = faultsOf(() => parseJsonText(String(integer), "n"));
        expect(faults).toEqual(survives ? [] : ["n"]);
      }),
      SEEDED,
    );
  });
});

describe("a part", () => {
  const partOf = (part: unknown): Part | undefined =>
    parseWith(requests.sendMessageRequest, { message: { messageId: "m", role: 1, parts: [part] } })
      .message.parts[0];

  test.each([
    [{ text: "" }, { text: "" }],
    [{ text: "x", raw: null, url: "", data: null, filename: "", mediaType: "" }, { text: "x" }],
    [{ text: "", raw: "", url: "", data: { a: 1 } }, { data: { a: 1 } }],
    [
      { text: "", raw: "", filename: "empty.txt" },
      { raw: "", filename: "empty.txt" },
    ],
    [{ data: false }, { data: false }],
    [{ data: 0 }, { data: 0 }],
    [{ data: "" }, { data: "" }],
    [
      { data: [], metadata: [] },
      { data: [], metadata: {} },
    ],
    [
      { Raw: "-_8", MediaType: "image/png", file_name: "a.png" },
      { raw: "+/8=", mediaType: "image/png", filename: "a.png" },
    ],
    [{ raw: "AAAA\r\nAAAA\n" }, { raw: "AAAAAAAA" }],
  ])("%j is read as %j", (sent, read) => {
    expect(partOf(sent)).toStrictEqual(read);
  });

  test.each([
    [{ raw: "not base64!" }, "raw"],
    [{ raw: "AAAAA" }, "raw"],
    [{ raw: "AA==AA==" }, "raw"],
    [{ raw: "data:image/png;base64,AAAA" }, "raw"],
    [{ raw: [1, 2, 3] }, "raw"],
    [{ url: "report.pdf" }, "url"],
    [{ raw: "AAAA", filename: "a\r\nSet-Cookie: b" }, "filename"],
    [{ raw: "AAAA", mediaType: "a/b\nX: y" }, "mediaType"],
    [{ raw: "AAAA", mediaType: "a/b", media_type: "c/d" }, "mediaType"],
    [{ text: "x", metadata: "y" }, "metadata"],
  ])("%j is refused at %s", (sent, field) => {
    expect(faultsOf(() => partOf(sent))).toEqual([`message.parts[0].${field}`]);
  });

  test.each([
    [{ Kind: "Text", Text: "x" }, { text: "x" }],
    [{ kind: "data", data: [] }, { data: {} }],
  ])("%j of 0.3 is %j", (sent, part) => {
    const message = { messageId: "m", role: "user", parts: [sent] };
    expect(parseWith(legacy.sendMessageRequest, { message }).message.parts).toEqual([part]);
  });

  test("bytes are the same in every spelling of base64", async () => {
    const spelling = fc.record({ urlSafe: fc.boolean(), padded: fc.boolean() });
    await fc.assert(
      fc.property(fc.uint8Array({ minLength: 1 }), spelling, (bytes, { urlSafe, padded }) => {
        const standard = Buffer.from(bytes).toString("base64");
        const digits = Buffer.from(bytes).toString(urlSafe ? "base64url" : "base64");
        const raw = digits.replace(/=/g, "").padEnd(padded ? standard.length : 0, "=");
        expect(partOf({ raw })).toEqual({ raw: standard });
      }),
      SEEDED,
    );
  });
});

describe("a list's filters", () => {
  const read = (params: JsonObject): Json =>
    overTheWire(parseWith(requests.listTasksRequest, params));

  test.each([6, "6", "TASK_STATE_INPUT_REQUIRED", "input-required", "InputRequired"])(
    "the state %j is INPUT_REQUIRED",
    (status) => expect(read({ status })).toEqual({ status: "TASK_STATE_INPUT_REQUIRED" }),
  );

  test.each([0, "", null, "TASK_STATE_UNSPECIFIED"])("the state %j is no filter", (status) => {
    expect(read({ status })).toEqual({});
  });

  test.each([
    ["2026-01-31T09:30:00Z", "2026-01-31T09:30:00.000Z"],
    ["2026-01-31T10:30:00.5+01:00", "2026-01-31T09:30:00.500Z"],
    ["2026-01-31 10:30:00 01:00", "2026-01-31T09:30:00.000Z"],
    ["2026-01-31T04:30:00-0500", "2026-01-31T09:30:00.000Z"],
    ["2026-01-31T09:30:00.1230001Z", "2026-01-31T09:30:00.124Z"],
    ["0001-01-01T00:00:00Z", "0001-01-01T00:00:00.000Z"],
  ])("the time %s is %s", (sent, time) => {
    expect(read({ statusTimestampAfter: sent })).toEqual({ statusTimestampAfter: time });
  });

  test.each<[string, Json]>([
    ["status", "banana"],
    ["status", 9],
    ["pageSize", 0],
    ["pageSize", 101],
    ["pageSize", 1.5],
    ["pageSize", "0x10"],
    ["pageSize", true],
    ["historyLength", -1],
    ["statusTimestampAfter", "2026-01-31T09:30:00"],
    ["statusTimestampAfter", "2026-02-30T09:30:00Z"],
    ["statusTimestampAfter", "01/02/2026"],
    ["statusTimestampAfter", 1_769_851_800],
  ])("%s: %j is refused", (field, value) => {
    expect(faultsOf(() => read({ [field]: value }))).toEqual([field]);
  });
});

describe("any request", () => {
  const word = fc.string({ minLength: 1, unit: "grapheme" });
  const json = fc.jsonValue({ maxDepth: 3 }).map(overTheWire);
  const metadata = fc.dictionary(word, json, { minKeys: 1, noNullPrototype: true });
  const fileFields = { filename: word, mediaType: word, metadata };
  const raw = fc.uint8Array().map((bytes) => Buffer.from(bytes).toString("base64"));
  const part: fc.Arbitrary<Part> = fc.oneof(
    fc.record({ text: fc.string(), metadata }, { requiredKeys: ["text"] }),
    fc.record({ data: json.filter((data) => data !== null), metadata }, { requiredKeys: ["data"] }),
    fc.record({ raw, ...fileFields }, { requiredKeys: ["raw"] }),
    fc.record({ url: fc.webUrl(), ...fileFields }, { requiredKeys: ["url"] }),
  );
  const message: fc.Arbitrary<Message> = fc.record(
    {
      messageId: word,
      role: fc.constant("ROLE_USER"),
      parts: fc.array(part, { minLength: 1, maxLength: 4 }),
      contextId: word,
      taskId: word,
      metadata,
      extensions: fc.array(word),
      referenceTaskIds: fc.array(word),
    },
    { requiredKeys: ["messageId", "role", "parts"] },
  );

  test("in the canonical form is read unchanged", async () => {
    await fc.assert(
      fc.property(message, (message) => {
        const sent = overTheWire({ message });
        expect(parseWith(requests.sendMessageRequest, sent)).toEqual({ message });
      }),
      SEEDED,
    );
  });

  test("comes back the same from a trip through 0.3", async () => {
    await fc.assert(
      fc.property(message, (message) => {
        const sent = overTheWire({ message: legacy.toLegacyMessage(message) });
        expect(parseWith(legacy.sendMessageRequest, sent)).toEqual({ message });
      }),
      SEEDED,
    );
  });

  test("with any one value replaced is read or refused, and never crashes a parser", async () => {
    const parsers: z.ZodType[] = [
      requests.sendMessageRequest,
      requests.getTaskRequest,
      requests.listTasksRequest,
      requests.createPushConfigRequest,
      requests.listPushConfigsRequest,
      legacy.sendMessageRequest,
      legacy.setPushConfigRequest,
      legacy.deletePushConfigRequest,
    ];
    const authentication = { scheme: "Bearer", schemes: ["Bearer"], credentials: "c" };
    const webhook = { id: "w", url: "https://example.com", token: "t", authentication };
    const others = {
      ...webhook,
      taskId: "t",
      status: 1,
      pageSize: 1,
      historyLength: 1,
      statusTimestampAfter: "2026-01-31T09:30:00Z",
      pushNotificationConfig: webhook,
      configuration: { acceptedOutputModes: ["a/b"], taskPushNotificationConfig: webhook },
    };
    let refusals = 0;
    await fc.assert(
      fc.property(message, fc.boolean(), fc.nat(60), json, (message, isLegacy, place, junk) => {
        const request = {
          ...others,
          message: isLegacy ? legacy.toLegacyMessage(message) : message,
        };
        let seen = 0;
        const text = JSON.stringify(request, (_key, value) => (seen++ === place ? junk : value));
        for (const parser of parsers) {
          const faults = faultsOf(() => parseWith(parser, JSON.parse(text)));
          expect(faults).not.toContain("");
          refusals += faults.length;
        }
      }),
      SEEDED,
    );
    expect(refusals).toBeGreaterThan(SEEDED.numRuns);
  });
});
