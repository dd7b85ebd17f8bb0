/** What the operations promise, seen from outside, on each binding. */
import { Buffer } from "node:buffer";
import { beforeAll, describe, expect, test } from "vitest";
import {
  EXTENSION,
  type ListPushConfigsResponse,
  type ListTasksResponse,
  type Message,
  type Task,
} from "../../../src/protocol/types.ts";
import { type Draft, resultOf, sendRequest } from "../../support/client.ts";
import { startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/until.ts";
import { BINDINGS, Binding, type MethodName, useAgent } from "./bindings.ts";

const runtime = useAgent();

describe.each(BINDINGS)("on %s", (name) => {
  let a2a: Binding;
  const connect = async (settings = {}): Promise<Binding> =>
    new Binding(name, await runtime().admin.addPartner(settings));
  beforeAll(async () => {
    a2a = await connect({ limits: { requestsPerSecond: 10_000 } });
  });
  const asking = (): Promise<Task> => a2a.send({ skill: "ask", text: "Hello" });

  describe("the same message again", () => {
    test("is the same task, run once with one webhook, even when both arrive together", async () => {
      await using work = await startReceiver();
      await using hook = await startReceiver();
      const configuration = { taskPushNotificationConfig: { url: hook.url } };
      const draft = { skill: "wait", data: { url: work.url }, messageId: "twice", configuration };
      const tasks = [
        ...(await Promise.all([a2a.send(draft), a2a.send(draft)])),
        await a2a.send(draft),
      ];
      expect(new Set(tasks.map(({ id }) => id)).size).toBe(1);
      expect(tasks.map(resultOf)).toEqual(["done", "done", "done"]);
      expect(work.requests).toHaveLength(1);
      const { configs } = await a2a.call<ListPushConfigsResponse>(
        "ListTaskPushNotificationConfigs",
        {
          taskId: tasks[0]?.id,
        },
      );
      expect(configs).toHaveLength(1);
      await until(() => hook.accepted.some(({ body }) => body.includes("COMPLETED")));
    });

    test("is the same task when it is an answer", async () => {
      const { id } = await asking();
      const answer = { taskId: id, data: { form: "du" }, messageId: crypto.randomUUID() };
      const first = await a2a.send(answer);
      expect(await a2a.send(answer)).toEqual(first);
    });

    test.each<[string, Draft]>([
      ["parts", { text: "other" }],
      ["context", { contextId: "other" }],
      ["skill", { skill: "ask" }],
      ["accept", { metadata: { [EXTENSION]: { accept: { type: "object" } } } }],
    ])("with other %s is refused, naming the clash", async (clash, change) => {
      const draft = { skill: "echo", text: "x", contextId: "c", messageId: crypto.randomUUID() };
      await a2a.send(draft);
      const { message } = await a2a.refusedSend({ ...draft, ...change }, "INVALID_PARAMS");
      expect(message).toContain("messageId");
      expect(message).toMatch(new RegExp(clash === "accept" ? "accept|condition" : clash));
    });

    test("for another task is refused", async () => {
      const [one, other] = await Promise.all([asking(), asking()]);
      const answer = { data: { form: "du" }, messageId: crypto.randomUUID() };
      await a2a.send({ ...answer, taskId: one.id });
      const { message } = await a2a.refusedSend({ ...answer, taskId: other.id }, "INVALID_PARAMS");
      expect(message).toContain("task");
    });
  });

  describe("a send", () => {
    const slow = { skill: "sleep", text: "x" };

    test("returns a working task when asked not to wait, or not for long", async () => {
      const impatient = await connect({ maxWaitSeconds: 1 });
      const tasks = await Promise.all([
        a2a.start(slow),
        a2a.send(slow, { Prefer: "respond-async, wait=1" }),
        impatient.send(slow),
      ]);
      expect(tasks.map(({ status }) => status.state)).toEqual(Array(3).fill("TASK_STATE_WORKING"));
    });

    test("goes on when the caller hangs up", async () => {
      const gate = Promise.withResolvers<number>();
      await using work = await startReceiver(() => gate.promise);
      const contextId = crypto.randomUUID();
      const params = sendRequest({ skill: "wait", data: { url: work.url }, contextId });
      const hangUp = new AbortController();
      const sent = fetch(a2a.sendUrl, {
        method: "POST",
        headers: { authorization: `Bearer ${a2a.partner.key}`, "content-type": "application/json" },
        body: a2a.bodyOf(JSON.stringify(params)),
        signal: hangUp.signal,
      });
      await until(() => work.requests.length);
      hangUp.abort();
      await expect(sent).rejects.toThrow("abort");
      gate.resolve(200);
      const { tasks } = await a2a.call<ListTasksResponse>("ListTasks", { contextId });
      expect(resultOf(await a2a.partner.waitFor(tasks[0]?.id ?? "", "COMPLETED"))).toBe("done");
    });

    test("to a running or a finished task is refused", async () => {
      for (const { id } of [await a2a.start(slow), await a2a.send({ text: "x" })]) {
        await a2a.refusedSend({ taskId: id, text: "more" }, "UNSUPPORTED_OPERATION");
      }
    });

    test("at AUTH_REQUIRED is recorded, and grants nothing", async () => {
      const { id } = await a2a.send({ skill: "authorize", text: "x" });
      const task = await a2a.send({ taskId: id, text: "I allow it" });
      expect(task.status.state).toBe("TASK_STATE_AUTH_REQUIRED");
      expect(task.history?.at(-1)?.parts).toEqual([{ text: "I allow it" }]);
    });

    test("that waits for approval is WORKING, with no result", async () => {
      const { id } = await a2a.start({ skill: "approve", text: "x" });
      const path = `/admin/api/partners/${a2a.partner.id}/tasks/${id}`;
      await until(async () => (await runtime().admin.call("GET", path)).candidate);
      const task = await a2a.call("GetTask", { id });
      expect(task.status.state).toBe("TASK_STATE_WORKING");
      expect(task.artifacts ?? []).toEqual([]);
    });

    test("whose work throws is FAILED, and what was thrown is nowhere", async () => {
      await using hook = await startReceiver();
      const configuration = { taskPushNotificationConfig: { url: hook.url } };
      const request = sendRequest({ skill: "crash", text: "x", configuration });
      const events = await Array.fromAsync(await a2a.open("SendStreamingMessage", request));
      const { task } = await a2a.call<{ task: Task }>("SendMessage", request);
      expect(task.status.state).toBe("TASK_STATE_FAILED");
      await until(() => hook.accepted.some(({ body }) => body.includes("FAILED")));
      const list = await a2a.call("ListTasks", { includeArtifacts: true });
      expect(JSON.stringify([events, task, list, hook.requests])).not.toContain("hunter2");
    });
  });

  describe("a question", () => {
    test("carries its id and schema, and stays open through bad answers", async () => {
      const { id: taskId, status } = await asking();
      expect(status.state).toBe("TASK_STATE_INPUT_REQUIRED");
      const own = Object(status.message?.metadata?.[EXTENSION]);
      expect(JSON.stringify(own)).toContain('"enum":["du","Sie"]');
      const answer = (questionId: string, form: string): Draft => ({
        taskId,
        data: { form },
        metadata: { [EXTENSION]: { questionId } },
      });

      const invalid = await a2a.refusedSend(answer(own.questionId, "vous"), "INVALID_PARAMS");
      expect(invalid.message).toContain("form");
      const stale = await a2a.refusedSend(answer("stale", "du"), "INVALID_PARAMS");
      expect(stale.message).toContain("questionId");
      const elsewhere = { ...answer(own.questionId, "du"), contextId: "another" };
      expect((await a2a.refusedSend(elsewhere, "INVALID_PARAMS")).message).toContain("contextId");
      expect(resultOf(await a2a.send(answer(own.questionId, "Sie")))).toBe("Sie");
    });

    test("takes one of two answers that overlap", async () => {
      const { id } = await asking();
      const forms = ["du", "Sie"];
      const replies = await Promise.all(
        forms.map((form) =>
          a2a.request("SendMessage", sendRequest({ taskId: id, data: { form } })),
        ),
      );
      const taken = forms.indexOf(String(resultOf(await a2a.partner.waitFor(id, "COMPLETED"))));
      await a2a.resultOf(replies[taken] ?? Response.error());
      await a2a.refusal(replies[1 - taken] ?? Response.error(), "UNSUPPORTED_OPERATION");
    });
  });

  test("a cancel is final and may be repeated, but not of a task that ended otherwise", async () => {
    const { id } = await asking();
    const canceled = await a2a.call("CancelTask", { id });
    expect(canceled.status.state).toBe("TASK_STATE_CANCELED");
    await a2a.refusedSend({ taskId: id, data: { form: "du" } }, "UNSUPPORTED_OPERATION");
    expect(await a2a.call("CancelTask", { id })).toEqual(canceled);
    const done = await a2a.send({ text: "x" });
    await a2a.refusal(a2a.request("CancelTask", { id: done.id }), "TASK_NOT_CANCELABLE");
  });

  test.each([1, 3])("a list of %i shards is paged, newest update first", async (shards) => {
    const own = await connect({ shards });
    const list = (params = {}): Promise<ListTasksResponse> => own.call("ListTasks", params);
    expect(await list()).toEqual({ tasks: [], nextPageToken: "", pageSize: 50, totalSize: 0 });

    const oldest = await own.send({ skill: "ask", text: "x" });
    const others = await Promise.all([1, 2, 3, 4].map((n) => own.send({ text: `${n}` })));
    const times = others.map(({ status }) => Date.parse(status.timestamp ?? ""));
    await until(() => Date.now() > Math.max(...times) + 1);
    await own.call("CancelTask", { id: oldest.id });

    const first = await list({ pageSize: 3 });
    const second = await list({ pageSize: 3, pageToken: first.nextPageToken });
    const tasks = [...first.tasks, ...second.tasks];
    expect([first.totalSize, second.nextPageToken]).toEqual([5, ""]);
    expect(tasks.map(({ id }) => id).sort()).toEqual(
      [oldest, ...others].map(({ id }) => id).sort(),
    );
    expect(tasks[0]?.id).toBe(oldest.id);
    const stamps = tasks.map(({ status }) => status.timestamp);
    expect(stamps).toEqual(stamps.toSorted().reverse());
    expect(tasks.filter((task) => "artifacts" in task)).toEqual([]);

    const done = await list({ status: "TASK_STATE_COMPLETED", includeArtifacts: true });
    expect(done.tasks.map(({ artifacts }) => artifacts?.length)).toEqual([1, 1, 1, 1]);
    expect((await list({ statusTimestampAfter: stamps[0] })).tasks).toEqual([tasks[0]]);
  });

  describe("a push config", () => {
    test("is read back without its credentials, and deleted for good", async () => {
      await using hook = await startReceiver();
      const { id: taskId } = await asking();
      const authentication = { scheme: "Bearer", credentials: "s3cret" };
      const created = await a2a.call<{ id: string }>("CreateTaskPushNotificationConfig", {
        taskId,
        url: hook.url,
        authentication,
      });
      const ref = { taskId, id: created.id };
      const shown = { ...ref, url: hook.url, authentication: { scheme: "Bearer" } };
      expect(created).toEqual(shown);
      expect(await a2a.call("GetTaskPushNotificationConfig", ref)).toEqual(shown);
      expect(await a2a.call("ListTaskPushNotificationConfigs", { taskId })).toEqual({
        configs: [shown],
        nextPageToken: "",
      });
      expect(await a2a.call("DeleteTaskPushNotificationConfig", ref)).toEqual({});
      expect(await a2a.call("DeleteTaskPushNotificationConfig", ref)).toEqual({});
      await a2a.refusal(a2a.request("GetTaskPushNotificationConfig", ref), "TASK_NOT_FOUND");
    });

    test.each(["", "not a url"])("with the URL %j is refused", async (url) => {
      const { id: taskId } = await asking();
      const sent = a2a.request("CreateTaskPushNotificationConfig", { taskId, url });
      expect((await a2a.refusal(sent, "INVALID_PARAMS")).fields).toEqual(["url"]);
    });

    test("past the tenth is refused", async () => {
      await using hook = await startReceiver();
      const { id: taskId } = await asking();
      const create = (n: number): Promise<Response> =>
        a2a.request("CreateTaskPushNotificationConfig", { taskId, url: `${hook.url}/${n}` });
      for (let n = 0; n < 10; n++) await a2a.resultOf(create(n));
      expect((await a2a.refusal(create(10), "INVALID_PARAMS")).message).toContain("10");
    });
  });

  describe("to another partner", () => {
    test("a task, live or finished, is exactly a task that does not exist", async () => {
      await using hook = await startReceiver();
      const stranger = await connect();
      const configuration = { taskPushNotificationConfig: { id: "hook", url: hook.url } };
      const live = await a2a.send({ skill: "ask", text: "x", configuration });
      const finished = await a2a.send({ text: "x", configuration });
      const callsOn = (id: string): [MethodName, object][] => [
        ["GetTask", { id }],
        ["CancelTask", { id }],
        ["SubscribeToTask", { id }],
        ["SendMessage", sendRequest({ taskId: id, data: { form: "du" } })],
        ["SendStreamingMessage", sendRequest({ taskId: id, data: { form: "du" } })],
        ["CreateTaskPushNotificationConfig", { taskId: id, url: hook.url }],
        ["GetTaskPushNotificationConfig", { taskId: id, id: "hook" }],
        ["ListTaskPushNotificationConfigs", { taskId: id }],
        ["DeleteTaskPushNotificationConfig", { taskId: id, id: "hook" }],
      ];
      const answersOn = (id: string): Promise<string[]> =>
        Promise.all(
          callsOn(id).map(async ([method, params]) => {
            const refusal = await stranger.refusal(
              stranger.request(method, params),
              "TASK_NOT_FOUND",
            );
            return refusal.message.replaceAll(id, "ID");
          }),
        );

      const missing = await answersOn("no-such-task");
      expect(await answersOn(live.id)).toEqual(missing);
      expect(await answersOn(finished.id)).toEqual(missing);
      expect(await stranger.taskCount()).toBe(0);
      expect(await a2a.call("GetTask", { id: live.id })).toEqual(live);
      await a2a.call("GetTaskPushNotificationConfig", { taskId: live.id, id: "hook" });
    });

    test("a context id and a message id are free to use", async () => {
      const stranger = await connect();
      const ids = { contextId: crypto.randomUUID(), messageId: crypto.randomUUID() };
      const mine = await a2a.send({ text: "mine", ...ids });
      const theirs = await stranger.send({ text: "theirs", ...ids });
      expect(theirs.id).not.toBe(mine.id);
      expect(resultOf(theirs)).toEqual({ parts: [{ text: "theirs" }] });
      const { contextId } = ids;
      const { tasks } = await stranger.call<ListTasksResponse>("ListTasks", { contextId });
      expect(tasks.map(({ id }) => id)).toEqual([theirs.id]);
    });
  });

  describe("the skill", () => {
    test("is the one named, and else the one that `route` picks", async () => {
      expect((await a2a.send({ text: "/ask" })).status.state).toBe("TASK_STATE_INPUT_REQUIRED");
      expect(resultOf(await a2a.send({ text: "/ask", skill: "echo" }))).toHaveProperty("parts");
    });

    test("if private works for those granted it, and is to others like one that is not there", async () => {
      const granted = await connect({ skills: ["wholesale"] });
      expect(resultOf(await granted.send({ skill: "wholesale", text: "x" }))).toBe("half price");
      const answerTo = async (skill: string): Promise<string> =>
        (await a2a.refusedSend({ skill, text: "x" }, "INVALID_PARAMS")).message.replace(skill, "");
      expect(await answerTo("wholesale")).toBe(await answerTo("retail"));
      const routed = await a2a.request("SendMessage", sendRequest({ text: "/wholesale" }));
      expect(await routed.text()).not.toMatch(/wholesale|half price/);
    });

    test("may reply with a message, which has a receipt and is gated", async () => {
      const request = sendRequest({ skill: "greet", text: "Ada" });
      const reply = await a2a.call<{ message: Message }>("SendMessage", request);
      expect(reply).toEqual({
        message: expect.objectContaining({
          role: "ROLE_AGENT",
          contextId: expect.any(String),
          parts: [expect.objectContaining({ text: "Hello, Ada" })],
          metadata: { [EXTENSION]: expect.objectContaining({ receipt: expect.any(String) }) },
        }),
      });
      expect(await a2a.call("SendMessage", request)).toEqual(reply);
      const streamed = await a2a.open(
        "SendStreamingMessage",
        sendRequest({ skill: "greet", text: "Bo" }),
      );
      expect((await Array.fromAsync(streamed)).map(({ data }) => Object.keys(data))).toEqual([
        ["message"],
      ]);

      const failed = await a2a.send({ skill: "greet", text: "fool" });
      expect(failed.status.state).toBe("TASK_STATE_FAILED");
      expect(JSON.stringify(failed)).not.toContain("Hello");
    });

    test("reads JSON that was sent as text or as a file, as strictly", async () => {
      const file = (json: string) => ({
        raw: Buffer.from(json).toString("base64"),
        mediaType: "application/json",
      });
      expect(resultOf(await a2a.send({ skill: "double", text: '{"n": 2}' }))).toBe(4);
      expect(resultOf(await a2a.send({ skill: "double", parts: [file('\uFEFF{"n": 3}')] }))).toBe(
        6,
      );
      const twice = await a2a.refusedSend(
        { skill: "double", text: '{"n":1,"n":2}' },
        "INVALID_PARAMS",
      );
      expect(twice.message).toContain("twice");
    });
  });

  describe("a file", () => {
    const pdf = { raw: "JVBERg==", filename: "a.pdf", mediaType: "application/pdf" };

    test("of a type that the skill does not take is refused", async () => {
      const zip = { ...pdf, mediaType: "application/zip" };
      const refusal = await a2a.refusedSend(
        { skill: "copy", parts: [zip] },
        "CONTENT_TYPE_NOT_SUPPORTED",
      );
      expect(refusal.message).toContain("application/pdf");
      await a2a.refusedSend(
        { skill: "ask", text: "x", parts: [pdf] },
        "CONTENT_TYPE_NOT_SUPPORTED",
      );
    });

    test("is matched without regard to capitals or parameters", async () => {
      const parts = [{ ...pdf, mediaType: "Image/SVG+xml; charset=utf-8" }];
      expect((await a2a.send({ skill: "copy", parts })).artifacts?.[0]?.parts).toEqual(parts);
    });

    test("leaves only in a type that the caller accepts", async () => {
      const copyFor = (...acceptedOutputModes: string[]): Promise<Task> =>
        a2a.send({ skill: "copy", parts: [pdf], configuration: { acceptedOutputModes } });
      expect((await copyFor("application/*")).artifacts?.[0]?.parts).toEqual([pdf]);
      const withheld = await copyFor("image/png");
      expect([withheld.status.state, withheld.artifacts]).toEqual(["TASK_STATE_FAILED", undefined]);
      const configuration = { acceptedOutputModes: ["image/png"] };
      await a2a.refusedSend(
        { skill: "double", data: { n: 1 }, configuration },
        "CONTENT_TYPE_NOT_SUPPORTED",
      );
    });
  });
});
