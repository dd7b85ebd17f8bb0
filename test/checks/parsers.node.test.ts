import * as fc from "fast-check";
import { expect, test } from "vitest";
import { noNewLinks, noSecrets } from "waybill/checks";
import { piecesOf } from "../../src/checks/text.ts";
import { textsOf } from "../../src/checks/text-files.ts";
import { judge } from "./judge.ts";

const SEEDED = { seed: 18, numRuns: 200 };

const near = (...pieces) =>
  fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: fc.constantFrom(...pieces) }));

/** All the text of a stored file that comes in chunks of one size. */
async function textOf(bytes, size, mediaType) {
  const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
    bytes.subarray(at * size, (at + 1) * size),
  );
  const file = { mediaType, url: "stored", size: bytes.length, stream: () => chunks };
  return (await Array.fromAsync(textsOf(file))).join("");
}

test("any bytes in a text file are read as text, in chunks of any size", async () => {
  const mark = fc.constantFrom(
    ["utf-8", [0x20]],
    ["utf-8", [0xef, 0xbb, 0xbf]],
    ["utf-16le", [0xff, 0xfe]],
    ["utf-16be", [0xfe, 0xff]],
  );
  const size = fc.integer({ min: 1, max: 6 });
  await fc.assert(
    fc.asyncProperty(mark, fc.uint8Array(), size, async ([encoding, start], rest, size) => {
      const bytes = Uint8Array.of(...start, ...rest);
      expect(await textOf(bytes, size, "text/plain")).toBe(new TextDecoder(encoding).decode(bytes));
    }),
    SEEDED,
  );
});

test("any string in a JSON file is read without its escapes", async () => {
  await fc.assert(
    fc.asyncProperty(near("\\", '"', "\n", "\0", "u0041", "n", "\ud800"), async (text) => {
      const bytes = Buffer.from(JSON.stringify(text));
      expect(await textOf(bytes, 4, "application/json")).toBe(`"${text}"`);
    }),
    SEEDED,
  );
});

test("a long text is cut into pieces that lose nothing and halve no character", async () => {
  const run = fc.string({ unit: fc.constantFrom("a", "😀", " "), minLength: 1, maxLength: 4 });
  await fc.assert(
    fc.property(run, (unit) => {
      const text = unit.repeat(140_000 / unit.length);
      const pieces = [...piecesOf(text)];
      expect(pieces.join("") === text).toBe(true);
      expect(pieces.every((piece) => piece.isWellFormed() && piece.length <= 65_536)).toBe(true);
    }),
    { ...SEEDED, numRuns: 20 },
  );
});

test("whatever another variable holds, a secret is found and honest text passes", async () => {
  const key = "sk-4f9Qz81LmXw27TbV";
  const value = fc.oneof(
    near("{", "}", "[", "]", '"kty"', ":", ",", "db://", "@", "\ud800", "a1b2c3d4e5"),
    fc.json({ maxDepth: 2 }),
    fc.jsonValue({ maxDepth: 2 }),
  );
  await fc.assert(
    fc.asyncProperty(value, async (other) => {
      const env = { API_KEY: key, OTHER_SECRET: other };
      expect(await judge(noSecrets(), "", "Guten Morgen", { env })).toBe(true);
      expect(await judge(noSecrets(), "", `It is ${key}.`, { env })).toContain("API_KEY");
    }),
    SEEDED,
  );
});

test("any allowance is refused with advice, or allows no site that it does not name", async () => {
  const entry = near("shop.nl", "www.", ".", "@", ":", "/", "*", "?", "#", " ");
  await fc.assert(
    fc.asyncProperty(entry, async (allowed) => {
      let check: ReturnType<typeof noNewLinks>;
      try {
        check = noNewLinks({ allow: [allowed] });
      } catch (error) {
        return void expect(error.message).toMatch(/^noNewLinks: allow takes/);
      }
      for (const link of [
        "https://other.example/",
        "https://other.example./",
        "me@other.example",
      ]) {
        expect(await judge(check, "", `See ${link}`)).toContain("other.example");
      }
    }),
    SEEDED,
  );
});

test("no allowance covers a link that has no host", async () => {
  const check = noNewLinks({ allow: ["undefined"] });
  expect(await judge(check, "", "Call tel:0201234567")).toContain("tel:0201234567");
});
