import { setTimeout } from "node:timers/promises";
import { expect, test } from "vitest";
import { resultsOf, script } from "../agent/script.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";

// An object whose work nobody awaits is ended well within that time, unless its alarm rings.
test("a step of 200 seconds completes with no client connected, and is run once", async () => {
  await using runtime = await startRuntime();
  await using model = await startReceiver(() => setTimeout(200_000, { status: 200, body: "done" }));
  await using hook = await startReceiver();
  const shop = await runtime.admin.addPartner();
  const configuration = { taskPushNotificationConfig: { url: hook.url } };
  const { id } = await shop.start(script([{ step: "think", call: model.url }], { configuration }));

  const [, , last] = await hook.waitFor(3, 260_000);
  expect(last.body).toContain("TASK_STATE_COMPLETED");
  expect(model.requests).toHaveLength(1);
  expect(resultsOf(await shop.get(id))).toEqual(["done"]);
});
