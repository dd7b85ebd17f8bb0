import { beforeAll, describe, expect, test } from "vitest";
import type { StreamResponse, Task } from "../../../src/protocol/types.ts";
import { type Events, labelOf, resultOf, sendRequest } from "../../support/client.ts";
import { startReceiver } from "../../support/receiver.ts";
import type { ServerEvent } from "../../support/sse.ts";
import { readEvents } from "../../support/sse.ts";
import { BINDINGS, Binding, useAgent } from "./bindings.ts";

const runtime = useAgent();

type Event = ServerEvent<StreamResponse>;

/** The states and artifacts in order, with each run of progress reports counted once. */
const storyOf = (events: Event[]): string[] =>
  events.map(({ data }) => labelOf(data)).filter((label, at, all) => label !== all[at - 1]);

async function firstOf(events: Events): Promise<{ id: string; task: Task }> {
  const { value } = await events.next();
  if (value?.id && "task" in value.data) return { id: value.id, task: value.data.task };
  throw new Error(`Expected a task with an event id, got ${JSON.stringify(value)}`);
}

/** Work for the skill `wait` that goes on until it is told to finish. */
async function heldWork(more = {}) {
  const gate = Promise.withResolvers<number>();
  const server = await startReceiver(() => gate.promise);
  return {
    draft: { skill: "wait", data: { url: server.url, ...more } },
    finish: () => gate.resolve(200),
    [Symbol.asyncDispose]: server.stop,
  };
}

describe.each(BINDINGS)("on %s", (name) => {
  let a2a: Binding;
  beforeAll(async () => {
    const limits = { requestsPerSecond: 10_000 };
    a2a = new Binding(name, await runtime().admin.addPartner({ limits }));
  });
  const subscribe = (id: string, lastEventId?: string): Promise<Events> =>
    a2a.open("SubscribeToTask", { id }, lastEventId ? { "Last-Event-ID": lastEventId } : {});

  test("a send streams the task, its updates, the whole artifact and the end", async () => {
    await using work = await heldWork();
    const stream = await a2a.open("SendStreamingMessage", sendRequest(work.draft));
    const { id, task } = await firstOf(stream);
    work.finish();
    const events = await Array.fromAsync(stream);

    expect(storyOf(events)).toEqual(["WORKING", "artifact", "COMPLETED"]);
    const updates = events.flatMap(({ data }) => Object.values(data));
    expect(task.contextId).not.toBe("");
    for (const update of updates) {
      expect(update).toMatchObject({ taskId: task.id, contextId: task.contextId });
    }
    expect(updates.at(-2).artifact).toEqual((await a2a.call("GetTask", task)).artifacts?.[0]);
    const ids = [id, ...events.map((event) => event.id)].map(Number);
    expect(ids).toEqual([...new Set(ids)].sort((a, b) => a - b));
  });

  test("a send's stream closes at a question, and a subscription stays open through it", async () => {
    const stream = await a2a.open("SendStreamingMessage", sendRequest({ skill: "ask", text: "x" }));
    const { task } = await firstOf(stream);
    expect(storyOf(await Array.fromAsync(stream)).at(-1)).toBe("INPUT_REQUIRED");

    const subscription = await subscribe(task.id);
    expect((await firstOf(subscription)).task.status.state).toBe("TASK_STATE_INPUT_REQUIRED");
    const answer = sendRequest({ taskId: task.id, data: { form: "du" } });
    const answered = await Array.fromAsync(await a2a.open("SendStreamingMessage", answer));
    expect(answered[0]?.data).toHaveProperty("task.id", task.id);
    expect(storyOf(answered).slice(-2)).toEqual(["artifact", "COMPLETED"]);
    expect(storyOf(await Array.fromAsync(subscription))).toEqual([
      "WORKING",
      "artifact",
      "COMPLETED",
    ]);
  });

  test("a task whose stream is dropped goes on, and get and subscribe see it finish", async () => {
    await using work = await heldWork();
    const stream = await a2a.open("SendStreamingMessage", sendRequest(work.draft));
    const { task } = await firstOf(stream);
    await stream.return();

    const subscription = await subscribe(task.id);
    work.finish();
    expect(storyOf(await Array.fromAsync(subscription))).toEqual([
      "WORKING",
      "artifact",
      "COMPLETED",
    ]);
    expect(resultOf(await a2a.call("GetTask", task))).toBe("done");
  });

  test("a finished task is refused before any stream opens", async () => {
    const { id } = await a2a.send({ text: "x" });
    await a2a.refusal(a2a.request("SubscribeToTask", { id }), "UNSUPPORTED_OPERATION");
  });

  test("from any event, across a restart, a stream resumes without gap or repeat", async () => {
    const stream = await a2a.open("SendStreamingMessage", sendRequest({ skill: "ask", text: "x" }));
    const { id, task } = await firstOf(stream);
    await Array.fromAsync(stream);
    const subscription = await subscribe(task.id, id);
    await a2a.send({ taskId: task.id, data: { form: "du" } });
    const whole = await Array.fromAsync(subscription);
    expect(storyOf(whole)).toEqual([
      "WORKING",
      "INPUT_REQUIRED",
      "WORKING",
      "artifact",
      "COMPLETED",
    ]);

    await runtime().restart();
    for (const [at, event] of whole.entries()) {
      const [snapshot, ...missed] = await Array.fromAsync(await subscribe(task.id, event.id));
      expect(missed).toEqual(whole.slice(at + 1));
      const stood = whole.slice(0, at + 1).map(({ data }) => labelOf(data));
      const { status, artifacts }: Task = Object(snapshot?.data).task;
      expect(status.state).toBe(`TASK_STATE_${stood.findLast((label) => label !== "artifact")}`);
      expect(Boolean(artifacts?.length)).toBe(stood.includes("artifact"));
    }
  });

  test("a stream that a crash cuts off is picked up where it stopped", async () => {
    await using work = await heldWork();
    const stream = await a2a.open("SendStreamingMessage", sendRequest(work.draft));
    const { id, task } = await firstOf(stream);
    await runtime().restart();
    await expect(Array.fromAsync(stream)).rejects.toThrow("terminated");

    const resumed = await subscribe(task.id, id);
    work.finish();
    expect(storyOf(await Array.fromAsync(resumed))).toEqual(["WORKING", "artifact", "COMPLETED"]);
  });

  test.each(["banana", "999999"])("the event id %s is refused by name", async (lastEventId) => {
    const { id } = await a2a.send({ skill: "ask", text: "x" });
    const sent = a2a.request("SubscribeToTask", { id }, { "Last-Event-ID": lastEventId });
    expect((await a2a.refusal(sent, "INVALID_PARAMS")).message).toContain("Last-Event-ID");
  });

  test("a stream ends with an error when its key is revoked", async () => {
    const doomed = new Binding(name, await runtime().admin.addPartner());
    const { id } = await doomed.send({ skill: "ask", text: "x" });
    const subscription = await doomed.open("SubscribeToTask", { id });
    await firstOf(subscription);
    const { partner } = doomed;
    await runtime().admin.call("DELETE", `/admin/api/partners/${partner.id}/keys/${partner.keyId}`);
    await expect(subscription.next()).rejects.toThrow();
  });
});

test("HTTP+JSON subscribes with GET too", async () => {
  const partner = await runtime().admin.addPartner();
  const { id } = await partner.send({ skill: "ask", text: "x" });
  const response = await partner.request("GET", `/a2a/tasks/${id}:subscribe`);
  await partner.cancel(id);
  const events = await Array.fromAsync(readEvents<StreamResponse>(response));
  expect(storyOf(events)).toEqual(["INPUT_REQUIRED", "CANCELED"]);
});

test("a task has at most 100 streams", async () => {
  const partner = await runtime().admin.addPartner();
  const { id } = await partner.send({ skill: "ask", text: "x" });
  const streams = await Promise.all(Array.from({ length: 100 }, () => partner.subscribe(id)));
  await expect(partner.subscribe(id)).rejects.toMatchObject({
    status: 429,
    message: expect.stringContaining("100"),
  });
  await partner.cancel(id);
  const stories = await Promise.all(streams.map(async (s) => storyOf(await Array.fromAsync(s))));
  expect(stories).toEqual(Array(100).fill(["INPUT_REQUIRED", "CANCELED"]));
});
