/** How `delegate` fits in with replay, attempts and limits. The peers are scripted. */
import { expect, test, vi } from "vitest";
import { type DelegateOptions, skill } from "waybill";
import { runSkill } from "waybill/testing";
import * as z from "zod";

const base = { description: "Delegates.", output: z.string(), checks: {} };
const job = { to: "peer", input: "Go.", output: z.string() };

test("delegations run side by side, and neither they nor their checks run again on replay", async () => {
  const reply = vi.fn(({ text }: { text: string }) => text.toUpperCase());
  const check = vi.fn(() => true);
  const both = skill({
    ...base,
    async run(task) {
      const results = await Promise.all(
        ["a", "b"].map((input) => task.delegate(input, { ...job, input, checks: { check } })),
      );
      await task.sleep("rest", "1 hour");
      return results.join("");
    },
  });
  expect((await runSkill(both, { text: "Go.", peers: { peer: { reply } } })).output).toBe("AB");
  expect([reply.mock.calls.length, check.mock.calls.length]).toEqual([2, 2]);
});

test("a failure is recorded, so that the author's fallback is taken in every pass", async () => {
  const reply = vi.fn((): string => {
    throw new Error("Out of order.");
  });
  const careful = skill({
    ...base,
    async run(task) {
      const result = await task
        .delegate("first", job)
        .catch(() => task.delegate("second", { ...job, to: "spare" }));
      await task.sleep("rest", "1 hour");
      return result;
    },
  });
  const peers = { peer: { reply }, spare: { reply: () => "Spare" } };
  expect((await runSkill(careful, { text: "Go.", peers })).output).toBe("Spare");
  expect(reply).toHaveBeenCalledOnce();
});

test("each attempt delegates afresh, until the limit on delegations", async () => {
  let replies = 0;
  const picky = skill({
    ...base,
    run: (_, attempt) => attempt.delegate("draft", job),
    checks: { never: () => false },
    limits: { delegations: 2 },
  });
  const run = await runSkill(picky, {
    text: "Go.",
    peers: { peer: { reply: () => `Draft ${++replies}` } },
  });
  expect(run).toMatchObject({ state: "failed", reason: expect.stringContaining("delegations") });
  expect(replies).toBe(2);
});

test("a peer that never stops asking is given up", async () => {
  const patient = skill({
    ...base,
    run: (task) => task.delegate("job", { ...job, onQuestion: () => "Yes." }),
  });
  const peer = { questions: Array.from({ length: 21 }, () => "Sure?"), reply: () => "Done." };
  expect((await runSkill(patient, { text: "Go.", peers: { peer } })).reason).toContain(
    "asked 20 times",
  );
});

test.each<[object, string]>([
  [{ to: undefined }, 'task.delegate("job"), to: expected'],
  [{ output: undefined }, "output: expected a schema"],
  [{ within: "soon" }, "within: expected a duration"],
  [{ input: { at: new Date(0) } }, "input.at is an instance of Date"],
  [{ onQuestion: () => {} }, "onQuestion: The answer is undefined"],
])("the mistake %o is named, past any catch", async (mistake, message) => {
  const options: DelegateOptions<string, string> = { ...job, ...mistake };
  const wrong = skill({
    ...base,
    run: (task) => task.delegate("job", options).catch(() => "Swallowed"),
  });
  const peers = { peer: { questions: ["Sure?"], reply: () => "Done." } };
  await expect(runSkill(wrong, { text: "Go.", peers })).rejects.toThrow(message);
});
