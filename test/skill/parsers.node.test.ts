import * as fc from "fast-check";
import { expect, test } from "vitest";
import { ApiError } from "../../src/protocol/errors.ts";
import { readData } from "../../src/skill/content.ts";
import { fileUrl, ownFileAt, storedFileAt } from "../../src/skill/files.ts";
import { chunksOf } from "../../src/skill/streamed.ts";

const SEEDED = { seed: 18, numRuns: 200 };

test("any bytes in a JSON file are the value that they spell, or are refused", async () => {
  const bytes = fc.oneof(fc.uint8Array(), fc.json({ maxDepth: 2 })).map((one) => Buffer.from(one));
  await fc.assert(
    fc.property(bytes, (content) => {
      const part = { raw: content.toString("base64"), mediaType: "application/json" };
      let read: unknown;
      try {
        read = readData([part], "input").content;
      } catch (error) {
        return void expect(error).toBeInstanceOf(ApiError);
      }
      expect(JSON.stringify(read)).toBe(JSON.stringify(JSON.parse(content.toString())));
    }),
    SEEDED,
  );
});

test("a URL names an agent's stored file only if the agent would write it just so", async () => {
  const origin = "https://agent.example";
  const name = { id: `0-12-${"a".repeat(24)}`, sha256: "A".repeat(43) };
  const url = fileUrl(origin, name);
  expect(storedFileAt(url)).toEqual(name);
  const inserted = fc.oneof(fc.constantFrom(..."/?#@.-0\n"), fc.string({ unit: "binary" }));
  await fc.assert(
    fc.property(fc.nat(url.length), inserted, (at, text) => {
      const changed = url.slice(0, at) + text + url.slice(at);
      const found = ownFileAt(origin, changed);
      if (found) expect(fileUrl(origin, found)).toBe(changed);
    }),
    SEEDED,
  );
});

test("streamed text gives the same bytes wherever it is cut", async () => {
  const piece = fc.string({ unit: fc.constantFrom("a", "é", "\ud83d", "\ude00"), maxLength: 3 });
  await fc.assert(
    fc.asyncProperty(fc.array(piece), async (pieces) => {
      const chunks = await Array.fromAsync(chunksOf({ stream: ReadableStream.from(pieces) }));
      expect(Buffer.concat(chunks)).toEqual(Buffer.from(pieces.join("")));
    }),
    SEEDED,
  );
});
