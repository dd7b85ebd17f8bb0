import { expect, test } from "vitest";
import { startOfficialAgent } from "../client/official-agent.ts";
import { resultOf } from "../support/client.ts";
import { startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";

test("a delegation leaves a slow peer's stream, and comes back for the result by itself", async () => {
  await using shop = await startRuntime({ entry: "test/agent/outbound.ts" });
  const methods = (): string[] => peer.calls.map(({ method }) => method);
  await using peer = await startOfficialAgent({
    version: "1.0",
    streaming: true,
    async work(turn) {
      turn.status("working");
      await until(() => methods().includes("GetTask"), "the shop to look again");
      turn.artifact({ data: { result: "done" } });
      turn.status("completed");
    },
  });
  await shop.admin.call("POST", "/admin/api/peers", { id: "slow", url: peer.url });
  const caller = await shop.admin.addPartner();
  const task = await caller.send({ skill: "forward", data: { to: "slow" } });
  expect(resultOf(task)).toMatchObject({ output: { result: "done" } });
  expect(methods()).toEqual(["SendStreamingMessage", "GetTask", "GetTask"]);
});
