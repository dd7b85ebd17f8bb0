import * as fc from "fast-check";
import { expect, test } from "vitest";
import { Failure } from "../../src/cli/failure.ts";
import { moment } from "../../src/cli/values.ts";
import { ClientError, verifyWebhook } from "../../src/client/index.ts";
import { admitAcceptance } from "../../src/gate/acceptance.ts";
import { formatDuration, parseDuration } from "../../src/lib/duration.ts";
import { covers, essence, isJsonType } from "../../src/lib/media-type.ts";
import { parseRetryAfter } from "../../src/lib/outage.ts";
import { validateJson } from "../../src/lib/schema.ts";
import { isLoopback, whyNotAllowed } from "../../src/net/address.ts";
import { ApiError } from "../../src/protocol/errors.ts";
import { bytes, integer, timestamp, url } from "../../src/protocol/fields.ts";
import { findLosses } from "../../src/protocol/losses.ts";
import { newId, parseId, shardOfTask } from "../../src/store/ids.ts";
import { damaged, json, near, SEEDED } from "./generated.ts";

const NUMBERS = ["0", "7", "1.5", "-", "1e9", "9".repeat(400)];

test("a duration is read as it was written, and any text is one or nothing", async () => {
  await fc.assert(
    fc.property(fc.nat(), near(...NUMBERS, " days", " week", "s"), (length, text) => {
      expect(parseDuration(formatDuration(length))).toBe(length);
      expect(new Date(parseDuration(text) ?? 0).getTime()).toBeGreaterThanOrEqual(0);
    }),
    SEEDED,
  );
});

test("any Retry-After is a whole number of milliseconds, or nothing", async () => {
  await fc.assert(
    fc.property(near(...NUMBERS, "Sun, 31 Jan 2027", " 09:30:00", " GMT"), (text) => {
      const pause = parseRetryAfter(text, Date.UTC(2027, 0)) ?? 0;
      expect(Number.isSafeInteger(pause) && pause >= 0).toBe(true);
    }),
    SEEDED,
  );
});

test("any flag for a time is a time, or a mistake of usage", async () => {
  await fc.assert(
    fc.property(near(...NUMBERS, "2027-01-31", "2027-13-", "T09:30Z", " days"), (text) => {
      let time = "";
      try {
        time = moment("from", text);
      } catch (error) {
        return void expect(error).toBeInstanceOf(Failure);
      }
      expect(Date.parse(time)).not.toBeNaN();
    }),
    SEEDED,
  );
});

test("an id gives its shard and row back, and any text leads to a shard that exists", async () => {
  await fc.assert(
    fc.property(fc.nat(63), fc.nat(), fc.string({ unit: "binary" }), (shard, row, text) => {
      const id = newId(shard, row);
      expect(parseId(id)).toEqual({ shard, row });
      for (const any of [id, text, text + id]) expect([0, 1, 2]).toContain(shardOfTask(any, 3));
    }),
    SEEDED,
  );
});

test("any URL is allowed or has a reason, and only HTTPS to a listed host is allowed", async () => {
  const scheme = fc.constantFrom("https://", "http://", "");
  const rest = near("example.com", "other.org", ".", "@", "/", "\\", "#", ":1", "[", "%2e");
  await fc.assert(
    fc.property(scheme, rest, (scheme, rest) => {
      const reason = whyNotAllowed(scheme + rest, { dev: false, hosts: ["example.com"] });
      if (reason) return;
      expect(new URL(scheme + rest).origin).toMatch(/^https:\/\/example\.com\.*(:\d+)?$/);
    }),
    SEEDED,
  );
});

test("an impossibly long host is refused, and any text is loopback or not", async () => {
  const run = fc.constantFrom(".", "a.", "0", "-", "%2e", "語").map((piece) => piece.repeat(1000));
  await fc.assert(
    fc.property(run, near("localhost", "http://", "[", "."), (run, text) => {
      const [inHost, inPath] = [`https://a${run}a.example`, `https://a.example/${run}`];
      expect(whyNotAllowed(inHost, { dev: false })).toBe("expected an absolute https:// URL");
      expect(whyNotAllowed(inPath, { dev: false })).toBeUndefined();
      expect([inHost, inPath].map((one) => url.safeParse(one).success)).toEqual([false, true]);
      expect(isLoopback(text)).toBe(/^http:\/\/([a-z.]*\.)?localhost\.*$/.test(text));
    }),
    SEEDED,
  );
});

test("a media type is matched by its type and subtype, however it is written", async () => {
  const types = ["text", "tex", "application"];
  const subtypes = ["json", "ld+json", "jsonl", "geojson", "plain"];
  const written = (types, subtypes) =>
    fc
      .tuple(fc.constantFrom(...types), fc.constantFrom(...subtypes), fc.option(near("/*", ";")))
      .chain(([type, subtype, parameters]) =>
        fc.mixedCase(fc.constant(`${type}/${subtype}`)).map((name) => ({
          type,
          subtype,
          text: parameters === null ? name : ` ${name} ;${parameters}`,
        })),
      );
  const range = fc.oneof(written(types, subtypes), written([...types, "*"], ["*"]));
  await fc.assert(
    fc.property(fc.array(range, { maxLength: 3 }), written(types, subtypes), (ranges, given) => {
      const { type, subtype, text } = given;
      const isCovered = ranges.some(
        (range) => [type, "*"].includes(range.type) && [subtype, "*"].includes(range.subtype),
      );
      expect(essence(text)).toBe(`${type}/${subtype}`);
      expect(
        covers(
          ranges.map((range) => range.text),
          text,
        ),
      ).toBe(isCovered);
      expect(isJsonType(text)).toBe(type !== "tex" && ["json", "ld+json"].includes(subtype));
    }),
    SEEDED,
  );
});

test("any text as a media type is covered by itself and by */*, but not by an empty list", async () => {
  await fc.assert(
    fc.property(near("text", "/", "*", ";", " "), (text) => {
      const answers = [[text], ["*/*"], []].map((ranges) => covers(ranges, text));
      expect(answers).toEqual([true, true, false]);
    }),
    SEEDED,
  );
});

test("a time is the same in every zone, and a damaged one is a time or refused", async () => {
  const date = fc.date({
    min: new Date("0001-01-02"),
    max: new Date("9999-12-30"),
    noInvalidDate: true,
  });
  const broken = damaged("2028-02-29T23:59:59.5+01:00", fc.constantFrom(..."01369-:Z ", "00"));
  await fc.assert(
    fc.property(date, fc.integer({ min: -1439, max: 1439 }), broken, (date, minutes, text) => {
      const local = new Date(date.getTime() + minutes * 60_000).toISOString();
      const offset = new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
      const zoned = local.replace("Z", (minutes < 0 ? "-" : "+") + offset);
      expect(timestamp.parse(zoned)).toBe(date.toISOString());
      const { data, error } = timestamp.safeParse(text);
      if (error) expect(error.message).toContain("expected a time");
      else expect(Date.parse(data)).not.toBeNaN();
    }),
    SEEDED,
  );
});

test("any text is refused as a number or as base64, or is read for what it says", async () => {
  await fc.assert(
    fc.property(near(...NUMBERS, "0x", " "), near("QQ", "A", "-_", "=", "\n"), (number, base64) => {
      const { data: whole } = integer(1, 100).safeParse(number);
      const isPlain = /^[1-9]\d?$/.test(number);
      if (whole !== undefined || isPlain) expect(whole).toBe(Number.parseFloat(number));
      const { data: raw } = bytes.safeParse(base64);
      if (raw === undefined) return;
      expect(raw.length % 4).toBe(0);
      expect(Buffer.from(atob(raw), "latin1")).toEqual(Buffer.from(base64, "base64"));
    }),
    SEEDED,
  );
});

test("what JSON would lose is found at its path, whatever lies around it", async () => {
  const loss = fc.constantFrom(
    ["1e999", []],
    ["9007199254740993", []],
    ['"\\ud800"', []],
    ['{"a":1,"\\u0061":2}', ["a"]],
  );
  const level = fc.tuple(fc.option(near('"', "\\", ",", "{")), fc.array(json, { maxLength: 2 }));
  await fc.assert(
    fc.property(loss, fc.array(level, { maxLength: 4 }), ([text, path], levels) => {
      for (const [key, before] of levels) {
        const siblings = before.map((value) => `${JSON.stringify(value)}, `).join("");
        text =
          key === null
            ? `[${siblings}${text}]`
            : `{${JSON.stringify(`${key}.`)}: [${siblings}0], ${JSON.stringify(key)}: ${text}}`;
        path = [key ?? before.length, ...path];
      }
      expect(findLosses(text).map((found) => found.path)).toEqual([path]);
    }),
    SEEDED,
  );
});

test("any condition is refused, or can be applied to any result", async () => {
  const keyword = fc.constantFrom(
    ..."type enum required const items properties anyOf not minimum maxLength $ref".split(" "),
  );
  const { schema } = fc.letrec((tie) => ({
    schema: fc.dictionary(keyword, tie("value"), { maxKeys: 2, noNullPrototype: true }),
    value: fc.oneof(
      { maxDepth: 3 },
      json,
      tie("schema"),
      fc.array(tie("schema"), { maxLength: 2 }),
    ),
  }));
  await fc.assert(
    fc.property(schema, json, (condition, result) => {
      try {
        admitAcceptance(condition, "accept");
      } catch (error) {
        return void expect(error).toBeInstanceOf(ApiError);
      }
      expect(validateJson(condition, result, "output")).toBeInstanceOf(Array);
    }),
    SEEDED,
  );
});

test("a notification with any signature but the right one is refused as invalid", async () => {
  const secret = `whsec_${"A".repeat(32)}`;
  const signature = near("v1,", "v2,", " ", ",", "=", `${"A".repeat(43)}=`);
  await fc.assert(
    fc.asyncProperty(signature, fc.string({ unit: "binary" }), async (signature, body) => {
      const headers = {
        "webhook-id": "1",
        "webhook-timestamp": String(Math.floor(Date.now() / 1000)),
        "webhook-signature": signature,
      };
      await expect(verifyWebhook({ headers, body }, { secret })).rejects.toThrow(ClientError);
    }),
    SEEDED,
  );
});
