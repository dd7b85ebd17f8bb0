import { readFile } from "node:fs/promises";
import { MockLanguageModelV4 } from "ai/test";
import { expect, test, vi } from "vitest";
import { proveChecks, runSkill } from "waybill/testing";
import { lookUp } from "../../examples/recipes/evidence.ts";
import { orderDesk } from "../../examples/recipes/tool-loop.ts";

type Generated = Awaited<ReturnType<MockLanguageModelV4["doGenerate"]>>;

function turn(...content: Generated["content"]): Generated {
  const calls = content.some(({ type }) => type === "tool-call");
  return {
    content,
    finishReason: { unified: calls ? "tool-calls" : "stop", raw: undefined },
    usage: {
      inputTokens: { total: 10, noCache: 10, cacheRead: undefined, cacheWrite: undefined },
      outputTokens: { total: 5, text: 5, reasoning: undefined },
    },
    warnings: [],
  };
}

function call(toolName: string, input: object): Generated["content"][number] {
  return {
    type: "tool-call",
    toolCallId: `${toolName}-id`,
    toolName,
    input: JSON.stringify(input),
  };
}

test("the tool loop asks the partner, and repeats no turn and no tool call", async () => {
  const model = new MockLanguageModelV4({
    doGenerate: [
      turn(call("stock", { sku: "FT-200" }), call("ask", { text: "How many?" })),
      turn(call("stock", { wrong: true })),
      turn({ type: "text", text: "Order at other.example." }),
      turn({ type: "text", text: "We have your 3." }),
    ],
  });
  const stockOf = vi.fn(async () => 12);
  const run = await runSkill(orderDesk(model, stockOf), {
    input: "Can I order the FT-200?",
    answers: () => "Three",
  });
  expect(run).toMatchObject({
    output: "We have your 3.",
    questions: [{ text: "How many?" }],
    steps: ["model 1", "stock 1.1", "model 2", "model 3", "model 1"],
    spend: { tokens: 60 },
  });
  expect(stockOf.mock.calls).toEqual([["FT-200"]]);
  const [, second, third, fourth] = model.doGenerateCalls.map(({ prompt }) => prompt.at(-1));
  expect(second?.content).toMatchObject([
    { output: { value: 12 } },
    { output: { value: "Three" } },
  ]);
  expect(third?.content).toMatchObject([{ output: { type: "error-text" } }]);
  expect(JSON.stringify(fourth)).toContain("no new links");
});

test("a model that never stops calling tools meets the limit", async () => {
  const model = new MockLanguageModelV4({ doGenerate: turn(call("stock", { sku: "a" })) });
  const run = await runSkill(
    orderDesk(model, async () => 0),
    { input: "Well?" },
  );
  expect(run.reason).toContain("limits.steps");
});

test("an answer needs evidence, and finding none goes to a person", async () => {
  const read = vi
    .fn()
    .mockResolvedValueOnce({ found: true, answer: "€10", quote: "The fee is €10 a month, always." })
    .mockResolvedValueOnce({ found: false });
  const input = { contract: "The term is 24 months.", question: "What is the fee?" };
  const run = await runSkill(lookUp(read), { input });
  expect(run).toMatchObject({
    state: "waiting",
    attempts: [{ problems: [{ check: "quotes the contract" }] }, { output: { found: false } }],
  });
  await proveChecks(lookUp(read), { quiet: true });
});

test.each([
  ["docs/skills.md", "examples/recipes/tool-loop.ts"],
  ["docs/verification.md", "examples/recipes/evidence.ts"],
])("%s shows %s as it is", async (page, file) => {
  expect(await readFile(page, "utf8")).toContain(await readFile(file, "utf8"));
});
