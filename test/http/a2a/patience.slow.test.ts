/** What happens only after many seconds: keep-alives, cut-offs, and places that come free again. */
import { Buffer } from "node:buffer";
import { once } from "node:events";
import { get, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { describe, test } from "vitest";
import { MiB } from "../../../src/lib/bytes.ts";
import { labelOf, sendRequest } from "../../support/client.ts";
import { startReceiver } from "../../support/receiver.ts";
import { startRuntime } from "../../support/runtime.ts";
import { until } from "../../support/until.ts";
import { Binding, useAgent } from "./bindings.ts";
import { askForRoom, upload } from "./uploads.ts";

const runtime = useAgent();

describe.concurrent("in time", () => {
  test("a send that waits for an operator returns the working task", async ({ expect }) => {
    const partner = await runtime().admin.addPartner();
    const task = await partner.send({ skill: "approve", text: "x" });
    expect(task.status.state).toBe("TASK_STATE_WORKING");
  });

  test("an idle stream gets a comment, with no blank line after it", async ({ expect }) => {
    const partner = await runtime().admin.addPartner();
    const { id } = await partner.send({ skill: "ask", text: "x" });
    const { body } = await partner.rpcRequest("SubscribeToTask", { id });
    let seen = "";
    for await (const chunk of body ?? []) {
      seen += Buffer.from(chunk).toString();
      if (seen.endsWith(": keep-alive\n")) await partner.cancel(id);
    }
    expect(seen).toMatch(/\n\n: keep-alive\nid: \d+\ndata: .*CANCELED.*\n\n$/);
  });

  test("streams whose clients have gone give their places back", async ({ expect }) => {
    const partner = await runtime().admin.addPartner({ limits: { requestsPerSecond: 10_000 } });
    const { id } = await partner.send({ skill: "ask", text: "x" });
    for (let count = 0; count < 100; count++) {
      const stream = await partner.subscribe(id);
      await stream.next();
      await stream.return();
    }
    const stream = await until(() => partner.subscribe(id).catch(() => null), "a place", 120_000);
    expect((await stream.next()).value?.data).toHaveProperty("task.id", id);
    await stream.return();
  });

  test("a reader that stalls delays no other, and is cut off", async ({ expect }) => {
    const partner = await runtime().admin.addPartner({ limits: { requestsPerSecond: 10_000 } });
    const gate = Promise.withResolvers<number>();
    await using work = await startReceiver(() => gate.promise);
    // More than the sockets between here and there will hold.
    const data = { url: work.url, reports: 900, size: 4000 };
    const { id } = await partner.start({ skill: "wait", text: "x".repeat(9 * MiB), data });
    const headers = { authorization: `Bearer ${partner.key}` };
    const request = get(`${runtime().origin}/a2a/tasks/${id}:subscribe`, { headers });
    const stalled: IncomingMessage = (await once(request, "response"))[0];

    const healthy = await partner.subscribe(id);
    gate.resolve(200);
    expect((await Array.fromAsync(healthy)).map(({ data }) => labelOf(data))).toContain(
      "COMPLETED",
    );

    // Reading is what ends a stall, so the cut-off cannot be watched for.
    await new Promise((resolve) => setTimeout(resolve, 40_000));
    const rest = (await text(stalled)).slice(-1000);
    expect(rest).toMatch(/event: error\n.*Last-Event-ID/);
  });

  test("large sends whose clients have gone give their room back", async ({ expect }) => {
    await using own = await startRuntime({ entry: "test/agent/wire.ts" });
    const a2a = new Binding("JSONRPC", await own.admin.addPartner());
    const hasRoom = async (): Promise<boolean> => (await askForRoom(a2a)).status !== 429;
    const waiting = [];
    for (let count = 1; count <= 4; count++) {
      await until(hasRoom, "the earlier sends to settle");
      const params = sendRequest({ skill: "sleep", text: "x".repeat(9.5 * MiB) });
      waiting.push(upload(a2a, {}).end(a2a.bodyOf(JSON.stringify(params))));
      await until(async () => (await a2a.taskCount()) === count, "the send to be stored");
    }
    await expect(until(hasRoom, "room", 8000)).rejects.toThrow("Gave up");

    for (const { socket } of waiting) socket?.resetAndDestroy();
    await until(hasRoom, "room again");
  });
});
