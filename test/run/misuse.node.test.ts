import { expect, test } from "vitest";
import { skill } from "waybill";
import { runSkill } from "waybill/testing";
import * as z from "zod";

const file = (size) => ({ filename: "a.bin", mediaType: "x/y", bytes: new Uint8Array(size) });
const circular = {};
circular.self = circular;

test.each([
  [
    "a name used twice",
    async (task) => [await task.step("a", () => 1), await task.sleep("a", "1 day")],
    /task\.sleep\("a"\) uses a name twice/,
  ],
  [
    "ask inside a step",
    (task) =>
      task.step("outer", async () => {
        await null;
        return task.ask("q", { text: "?" });
      }),
    /task\.ask\("q"\) was called inside the step "outer"/,
  ],
  [
    "a step inside a step",
    (task, attempt) => task.step("outer", () => attempt.step("inner", () => 1)),
    /Steps do not nest/,
  ],
  [
    "a promise for a step's work",
    (task) => task.step("a", Promise.resolve()),
    /pass the work as a function/,
  ],
  [
    "a step's result with a Date",
    (task) => task.step("a", () => ({ at: [new Date()] })),
    /result\.at\[0\] is an instance of Date/,
  ],
  ["a step's result with NaN", (task) => task.step("a", () => Number.NaN), /result is NaN/],
  ["a circular result", (task) => task.step("a", () => circular), /result\.self is circular/],
  ["a step's result over 1 MiB", (task) => task.step("a", () => "é".repeat(600_000)), /over 1 MiB/],
  ["a result that is not JSON", () => ({ total: 1n }), /result\.total is a bigint/],
  ["a result with half a character", () => "😀".slice(1), /result holds a lone surrogate/],
  [
    "a result and files over 10 MiB",
    (_, attempt) => {
      attempt.attach(file(6 << 20));
      return "x".repeat(5 << 20);
    },
    /over 10 MiB/,
  ],
  [
    "a file without content",
    (_, attempt) => attempt.attach({ filename: "a", mediaType: "x/y" }),
    /either bytes .* or a url/,
  ],
  ["a sleep without a unit", (task) => task.sleep("a", 5000), /such as "30 seconds"/],
  [
    "negative spend",
    (task) => task.step("a", ({ spend }) => spend({ tokens: -1 })),
    /amounts of 0 or more/,
  ],
  ["a question that is only a string", (task) => task.ask("a", "Du or Sie?"), /as \{ text \}/],
])("%s is told how to mend it, past any catch", async (_, misuse, advice) => {
  const run = async (task, attempt) => {
    try {
      return await misuse(task, attempt);
    } catch {
      return "swallowed";
    }
  };
  const misused = skill({ description: "Errs.", output: z.any(), run, checks: {} });
  await expect(runSkill(misused, { text: "go" })).rejects.toThrow(advice);
});

test("a skill that replies with a message cannot wait", async () => {
  const run = (task) => task.ask("q", { text: "?" });
  const direct = skill({
    description: "Errs.",
    output: z.string(),
    reply: "message",
    run,
    checks: {},
  });
  await expect(runSkill(direct, { text: "go" })).rejects.toThrow(/reply: "message" cannot/);
});
