import * as fc from "fast-check";
import { expect, test } from "vitest";
import { changesBetween, type Run } from "../../src/console/view/diff.ts";

function without(kind: Run["kind"], runs: Run[]): string {
  return runs.flatMap((run) => (run.kind === kind ? [] : [run.text])).join("");
}

test("the runs of a change spell both the old text and the new", async () => {
  const text = fc.string({
    unit: fc.constantFrom("a", "b", " ", "\n", "é", "😀", "1"),
    minLength: 1,
  });
  await fc.assert(
    fc.property(text, text, (before, after) => {
      fc.pre(before !== after);
      const runs = changesBetween(before, after).changes[0]?.runs ?? [];
      expect([without("added", runs), without("removed", runs)]).toEqual([before, after]);
    }),
    { seed: 1 },
  );
});

test("any two different values have a change that can be seen, and equal ones have none", async () => {
  const value = fc.jsonValue({ maxDepth: 2 }).map((json) => JSON.parse(JSON.stringify(json)));
  await fc.assert(
    fc.property(value, value, (before, after) => {
      const { changes } = changesBetween(before, after);
      if (changes.length === 0) expect(before).toEqual(after);
      for (const { runs } of changes) expect(runs.some(({ kind }) => kind !== "same")).toBe(true);
      expect(changesBetween(before, structuredClone(before)).changes).toEqual([]);
    }),
    { seed: 2 },
  );
});

test("fields are named by their path, and a number differs from its text", () => {
  const { changes } = changesBetween(
    { lines: [{ n: 1 }], gone: "" },
    { lines: [{ n: "1" }, "new"] },
  );
  expect(
    changes.map(({ path, runs }) => [path, without("added", runs), without("removed", runs)]),
  ).toEqual([
    ["lines[0].n", "1", '"1"'],
    ["lines[1]", "", "new"],
    ["gone", '""', ""],
  ]);
});

test("texts that are too long to compare count as replaced, and too many changes are owned up to", () => {
  const long = "word ".repeat(5000);
  expect(changesBetween(long, `${long}!`).changes[0]?.runs).toEqual([
    { kind: "removed", text: long },
    { kind: "added", text: `${long}!` },
  ]);
  expect(changesBetween(Array(500).fill(1), Array(500).fill(2)).more).toBe(true);
});
