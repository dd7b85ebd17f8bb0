import { expect, test } from "vitest";
import { proveChecks, runSkill } from "waybill/testing";
import { summarize } from "../src/summarize.ts";

test("a summary keeps the sentences that fit", async () => {
  const input = { text: "It rains. Bring a coat. The train leaves at nine.", maxWords: 6 };
  const result = await runSkill(summarize, { input });
  expect(result).toMatchObject({
    state: "completed",
    output: { summary: "It rains. Bring a coat." },
  });
});

test("the checks pass the good samples and refuse the bad ones", async () => {
  await expect(proveChecks(summarize)).resolves.toBeDefined();
});
