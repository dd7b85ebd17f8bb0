import { describe, expect, test } from "vitest";
import { skill } from "waybill";
import { runSkill } from "waybill/testing";
import * as z from "zod";
import { admitAcceptance, meetsAcceptance } from "../../src/gate/acceptance.ts";

const List = z.object({ items: z.array(z.string()) });
const gated = (options) =>
  runSkill(
    skill({
      description: "Lists.",
      input: List,
      output: List,
      attempts: 1,
      run: (task) => task.input,
      ...options,
    }),
    { input: { items: ["a", "b"] } },
  );

test.each([false, undefined, 1, "", "true", {}])(
  "a check that returns %o fails",
  async (answer) => {
    expect((await gated({ checks: { lax: () => answer } })).state).toBe("failed");
  },
);

test("a check that throws is tried three times, and then fails", async () => {
  const throwing = (times) => {
    let calls = 0;
    return async () => (++calls <= times ? Promise.reject(new Error("Down.")) : true);
  };
  expect((await gated({ checks: { shaky: throwing(2) } })).state).toBe("completed");
  const { attempts } = await gated({ checks: { shaky: throwing(3) } });
  expect(attempts[0].problems).toEqual([
    { check: "shaky", detail: "The check could not run: Down." },
  ]);
});

test("run cannot edit the input that checks see", async () => {
  const run = (task) => {
    task.input.items.pop();
    return task.input;
  };
  const checks = { whole: ({ input, output }) => input.items.length === output.items.length };
  expect((await gated({ input: z.object({ items: z.any() }), run, checks })).state).toBe("failed");
});

test("neither run nor a check can change the result once it is judged", async () => {
  let result: { items: string[] };
  const run = () => {
    result = { items: ["a"] };
    return result;
  };
  const checks = {
    meddles: async ({ output }) => {
      result.items.push("late");
      return !Reflect.set(output.items, 0, "changed");
    },
  };
  expect((await gated({ output: z.any(), run, checks })).output).toEqual({
    items: ["a"],
  });
});

test("what is checked and released is what the schema parsed", async () => {
  const run = () => ({ items: [], reasoning: "Private." });
  const checks = { bare: ({ output }) => !("reasoning" in output) };
  expect((await gated({ run, checks })).output).toEqual({ items: [] });
});

test.each([
  ["throws", () => Promise.reject(new Error("Down."))],
  ["gives nothing", () => undefined],
])("a result needs approval if the rule for that %s", async (_, when) => {
  expect((await gated({ checks: {}, approval: { when } })).state).toBe("waiting");
});

describe("a caller's condition", () => {
  const nested = (depth) => (depth === 0 ? {} : { not: nested(depth - 1) });

  test.each([
    [{ properties: { a: { $ref: "#" } } }, /accept\.properties\.a\.\$ref: \$ref is refused/],
    [{ anyOf: [{ pattern: "^a" }] }, /accept\.anyOf\[0\]\.pattern: pattern is refused/],
    [{ patternProperties: {} }, /patternProperties is refused/],
    [{ propertyNames: { format: "email" } }, /format is refused/],
    [{ maxlength: 80 }, /accept\.maxlength: is not a keyword/],
    [{ maxLength: "80" }, /accept\.maxLength: expected a whole number/],
    [{ type: "text" }, /accept\.type: expected a JSON type/],
    [{ items: [{}] }, /accept\.items: expected a JSON Schema/],
    [{ description: "x".repeat(9000) }, /larger than 8 KiB/],
    [{ allOf: Array(100).fill({}) }, /more than 100 subschemas/],
    [nested(11), /nested more than 10 deep/],
    ["string", /expected a JSON Schema object/],
  ])("is refused by name: %#", (condition, reason) => {
    expect(() => admitAcceptance(condition, "accept")).toThrow(reason);
  });

  test("may have properties that are named like keywords", () => {
    const condition = { properties: { pattern: { const: { $ref: 1 } } } };
    expect(meetsAcceptance(admitAcceptance(condition, "accept"), { pattern: { $ref: 1 } })).toBe(
      true,
    );
  });

  test("is not met by what every object inherits", () => {
    expect(meetsAcceptance({ required: ["constructor"] }, {})).toMatch(/constructor/);
    expect(meetsAcceptance({ properties: { toString: { type: "string" } } }, {})).toBe(true);
  });

  test("that would cost too much on a result fails it unrun", () => {
    const numbers = (length) => Array.from({ length }, (_, index) => index);
    const rows = numbers(500).map((a) => ({ a, b: "text" }));
    expect(meetsAcceptance({ uniqueItems: true, items: { required: ["a"] } }, rows)).toBe(true);
    expect(meetsAcceptance({ uniqueItems: true }, numbers(100_000))).toMatch(/too large/);
  });
});
