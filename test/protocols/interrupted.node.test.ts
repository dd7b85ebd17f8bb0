/** A send that its shard has taken must not look, to its caller, as if nothing had happened. */
import { expect, test, vi } from "vitest";
import { ApiError } from "../../src/protocol/errors.ts";
import { plainTasksFor } from "../../src/service/plain/tasks.ts";

function tasksOn(shard) {
  const service = { origin: "https://a.example", shard: (_id, _index, call) => call(shard) };
  return plainTasksFor(service, { partnerId: "shop", shards: 1 }, { through: "rest" });
}

function start(shard, waiting) {
  const sending = { parts: [{ text: "a" }], waitSeconds: 5, ...waiting };
  return tasksOn(shard).start({ id: "quote" }, sending);
}

test("a restart names the key under which a request without one may have been taken", async () => {
  const sendMessage = vi.fn(() => Promise.reject(new ApiError("UNAVAILABLE", "Restarting.")));
  const { message } = await start({ sendMessage }).catch((error) => error);
  const { messageId } = JSON.parse(sendMessage.mock.calls[0][0]).request.message;
  expect(message).toContain(`with the Idempotency-Key "${messageId}"`);
});

test("a shard that is unavailable for another reason is not said to be restarting", async () => {
  const sendMessage = () => Promise.reject(new ApiError("UNAVAILABLE", "Your storage is full."));
  await expect(start({ sendMessage })).rejects.toThrow(/^Your storage is full\. /);
});

test("a task whose progress cannot be followed is given as it stands", async () => {
  const task = { id: "t", status: { state: "TASK_STATE_WORKING" } };
  const shard = {
    sendMessage: async () => JSON.stringify({ task }),
    subscribe: () => Promise.reject(new ApiError("RATE_LIMITED", "Too many streams.")),
  };
  expect(await start(shard, { onChange() {} })).toEqual(task);
});

test("a task whose shard restarts during a wait is given as it stands", async () => {
  const task = { id: "t", status: { state: "TASK_STATE_WORKING" } };
  const shard = {
    subscribe: async () =>
      new ReadableStream({ pull: (lines) => lines.error(new Error("Connection lost.")) }),
    getTask: async () => JSON.stringify(task),
  };
  expect(await tasksOn(shard).get("t", { waitSeconds: 5 })).toEqual(task);
});
