import * as fc from "fast-check";
import { expect, test } from "vitest";
import { asRecorded, fromJson, toJson } from "../../src/ai/values.ts";
import { whyNotJson } from "../../src/lib/json.ts";

const SEEDED = { seed: 18, numRuns: 200 };
const json = fc.jsonValue({ maxDepth: 2 }).map((value) => JSON.parse(JSON.stringify(value)));

test("a tool's JSON and bytes come back from the record as they were", async () => {
  await fc.assert(
    fc.property(json, fc.uint8Array(), (value, bytes) => {
      expect(fromJson(toJson({ value, files: [bytes] }))).toEqual({ value, files: [bytes] });
    }),
    SEEDED,
  );
});

test("whatever a tool gives can be recorded", async () => {
  const text = fc.string({ unit: fc.constantFrom("a", "\ud83d", "\ude00"), maxLength: 2 });
  const anything = fc.anything({
    maxDepth: 2,
    key: text,
    values: [text, fc.double(), fc.bigInt(), fc.date(), fc.uint8Array(), fc.constant(undefined)],
    withMap: true,
    withSet: true,
  });
  await fc.assert(
    fc.property(anything, (value) => {
      expect(whyNotJson(toJson([value]), "result")).toBeUndefined();
    }),
    SEEDED,
  );
});

test("whatever a schema makes of an input on a replay, the tool gets what was approved", async () => {
  const value = fc.oneof(json, fc.date({ noInvalidDate: true }), fc.bigInt(), fc.uint8Array());
  await fc.assert(
    fc.property(value, value, (first, again) => {
      const approved = toJson({ value: first });
      expect(toJson(asRecorded({ value: again }, approved))).toEqual(approved);
    }),
    SEEDED,
  );
});
