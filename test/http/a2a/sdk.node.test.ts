/** Both generations of the official JavaScript SDK as clients, on every interface that they speak. */
import * as sdk from "@a2a-js/sdk";
import * as client from "@a2a-js/sdk/client";
import type * as old from "a2a-sdk-0.3";
import * as oldClient from "a2a-sdk-0.3/client";
import type { JWK } from "jose";
import { beforeAll, describe, expect, test } from "vitest";
import { type Draft, type Partner, resultOf, sendRequest } from "../../support/client.ts";
import { startReceiver } from "../../support/receiver.ts";
import { until } from "../../support/until.ts";
import { useAgent } from "./bindings.ts";

const runtime = useAgent();

function fetchAs(partner: Partner): typeof fetch {
  return (input, init) => {
    const request = new Request(input, init);
    request.headers.set("Authorization", `Bearer ${partner.key}`);
    return fetch(request);
  };
}

test("the 1.x SDK verifies the card as it is served, and no changed one", async () => {
  const verify = sdk.verifyAgentCardSignature(async (kid, jku = "") => {
    const { keys }: { keys: JWK[] } = await (await fetch(jku)).json();
    return keys.find((key) => key.kid === kid) ?? {};
  });
  const card: sdk.AgentCard = await (
    await fetch(`${runtime().origin}/${sdk.AGENT_CARD_PATH}`)
  ).json();
  await expect(verify(card)).resolves.toBeUndefined();
  await expect(verify({ ...card, name: "Another" })).rejects.toThrow();
});

describe.each([
  ["JSONRPC", "1.0"],
  ["HTTP+JSON", "1.0"],
  ["JSONRPC", "0.3"],
])("the 1.x SDK on %s %s", (binding, version) => {
  const { TaskState } = sdk;
  let a2a: client.Client;
  beforeAll(async () => {
    const fetchImpl = fetchAs(await runtime().admin.addPartner());
    const options = { fetchImpl, legacyCompat: { enabled: true } };
    const transports = [
      new client.JsonRpcTransportFactory(options),
      new client.RestTransportFactory(options),
    ];
    const card = await new client.DefaultAgentCardResolver().resolve(runtime().origin);
    const supportedInterfaces = card.supportedInterfaces.filter(
      (each) => each.protocolBinding === binding && each.protocolVersion === version,
    );
    const factory = new client.ClientFactory({ transports });
    a2a = await factory.createFromAgentCard({ ...card, supportedInterfaces });
  });
  const requestOf = (draft: Draft) => sdk.SendMessageRequest.fromJSON(sendRequest(draft));
  const send = async (draft: Draft): Promise<sdk.Task> => {
    const result = await a2a.sendMessage(requestOf(draft));
    if ("status" in result) return result;
    throw new Error("Expected a task.");
  };

  test("sends, gets, and reads the extended card", async () => {
    const task = await send({ skill: "double", data: { n: 21 } });
    expect(task.status?.state).toBe(TaskState.TASK_STATE_COMPLETED);
    expect(task.artifacts[0]?.parts[0]?.content).toEqual({ $case: "data", value: 42 });
    expect(await a2a.getTask({ tenant: "", id: task.id })).toEqual(task);
    expect((await a2a.getAgentCard()).name).toBe("Wire");
    await expect(a2a.getTask({ tenant: "", id: "missing" })).rejects.toMatchObject({
      name: expect.stringContaining("TaskNotFound"),
    });
  });

  // 0.3 has no method for this.
  if (version === "1.0") {
    test("lists", async () => {
      const { id, contextId } = await send({ text: "x" });
      const { tasks } = await a2a.listTasks(sdk.ListTasksRequest.fromJSON({ contextId }));
      expect(tasks.map((task) => task.id)).toEqual([id]);
    });
  }

  test("streams, subscribes and cancels", async () => {
    const events = await Array.fromAsync(a2a.sendMessageStream(requestOf({ text: "x" })));
    expect(events.map(({ payload }) => payload?.$case)).toEqual([
      "task",
      "artifactUpdate",
      "statusUpdate",
    ]);

    const { id } = await send({ skill: "ask", text: "x" });
    const subscription = a2a.resubscribeTask({ tenant: "", id });
    expect((await subscription.next()).value?.payload?.$case).toBe("task");
    const status = { state: TaskState.TASK_STATE_CANCELED };
    expect(await a2a.cancelTask(sdk.CancelTaskRequest.fromJSON({ id }))).toMatchObject({ status });
    expect(await Array.fromAsync(subscription)).toMatchObject([{ payload: { value: { status } } }]);
  });

  test("manages push configs", async () => {
    await using hook = await startReceiver();
    const { id: taskId } = await send({ skill: "ask", text: "x" });
    const config = sdk.TaskPushNotificationConfig.fromJSON({ taskId, id: "hook", url: hook.url });
    const list = () =>
      a2a.listTaskPushNotificationConfig(
        sdk.ListTaskPushNotificationConfigsRequest.fromJSON({ taskId }),
      );
    expect(await a2a.createTaskPushNotificationConfig(config)).toEqual(config);
    expect(await a2a.getTaskPushNotificationConfig(config)).toEqual(config);
    expect((await list()).configs).toEqual([config]);
    await a2a.deleteTaskPushNotificationConfig(config);
    expect((await list()).configs).toEqual([]);
  });
});

describe("the 0.3 SDK", () => {
  let partner: Partner;
  let a2a: oldClient.Client;
  beforeAll(async () => {
    partner = await runtime().admin.addPartner();
    const transports = [new oldClient.JsonRpcTransportFactory({ fetchImpl: fetchAs(partner) })];
    a2a = await new oldClient.ClientFactory({ transports }).createFromUrl(
      `${runtime().origin}/a2a/v0.3/`,
    );
  });
  const messageTo = (skillId: string, ...parts: old.Part[]): old.Message => ({
    kind: "message",
    messageId: crypto.randomUUID(),
    role: "user",
    parts: parts.length > 0 ? parts : [{ kind: "text", text: "x" }],
    metadata: { skillId },
  });
  const send = async (message: old.Message, configuration = {}): Promise<old.Task> => {
    const result = await a2a.sendMessage({ message, configuration });
    if (result.kind === "task") return result;
    throw new Error("Expected a task.");
  };

  test("works on the same tasks as 1.0, with data that is no object wrapped", async () => {
    const task = await send(messageTo("double", { kind: "data", data: { n: 21 } }));
    expect(task.status.state).toBe("completed");
    expect(task.artifacts?.[0]?.parts).toEqual([
      { kind: "data", data: { value: 42 }, metadata: { data_part_compat: true } },
    ]);
    expect(await a2a.getTask({ id: task.id })).toEqual(task);
    expect(resultOf(await partner.get(task.id))).toBe(42);
    await expect(a2a.cancelTask({ id: task.id })).rejects.toThrow(oldClient.TaskNotCancelableError);
  });

  test("sends files, gets a direct message, and reads the extended card", async () => {
    const file = { bytes: "JVBERg==", name: "a.pdf", mimeType: "application/pdf" };
    const task = await send(messageTo("copy", { kind: "file", file }));
    expect(task.artifacts?.[0]?.parts).toEqual([{ kind: "file", file }]);
    expect(await a2a.sendMessage({ message: messageTo("greet") })).toMatchObject({
      kind: "message",
      role: "agent",
      parts: [{ kind: "text", text: "Hello, x" }],
    });
    expect(await a2a.getAgentCard()).toMatchObject({ name: "Wire", protocolVersion: "0.3.0" });
  });

  test("returns at once with blocking: false, and cancels", async () => {
    const { id, status } = await send(messageTo("sleep"), { blocking: false });
    expect(status.state).toBe("working");
    expect((await a2a.cancelTask({ id })).status.state).toBe("canceled");
  });

  test("streams, and only the last event is final", async () => {
    const storyOf = async (events: ReturnType<typeof a2a.sendMessageStream>): Promise<string[]> =>
      (await Array.fromAsync(events)).map((event) =>
        event.kind === "status-update"
          ? `${event.status.state}${event.final ? "!" : ""}`
          : event.kind,
      );
    const message = messageTo("ask");
    expect(await storyOf(a2a.sendMessageStream({ message }))).toEqual(["task", "input-required!"]);
    // The same message again finds the task already waiting.
    expect(await storyOf(a2a.sendMessageStream({ message }))).toEqual(["task", "input-required!"]);

    const { id } = await send(message);
    const subscription = a2a.resubscribeTask({ id });
    expect((await subscription.next()).value).toMatchObject({ kind: "task", id });
    await send({ ...messageTo("ask", { kind: "data", data: { form: "du" } }), taskId: id });
    expect(await storyOf(subscription)).toEqual(["working", "artifact-update", "completed!"]);
  });

  test("manages push configs, whose webhooks get a bare 0.3 task", async () => {
    await using hook = await startReceiver();
    const { id } = await send(messageTo("ask"));
    const authentication = { schemes: ["Bearer"], credentials: "s3cret" };
    const set = (url: string) =>
      a2a.setTaskPushNotificationConfig({
        taskId: id,
        pushNotificationConfig: { url, authentication },
      });
    await set(`${hook.url}/replaced`);
    const config = await set(hook.url);
    expect(config).toEqual({
      taskId: id,
      pushNotificationConfig: { id, url: hook.url, authentication: { schemes: ["Bearer"] } },
    });
    expect(await a2a.getTaskPushNotificationConfig({ id })).toEqual(config);
    expect(await a2a.listTaskPushNotificationConfig({ id })).toEqual([config]);

    await a2a.cancelTask({ id });
    const delivery = await until(() => hook.accepted.find(({ body }) => body.includes("canceled")));
    expect(JSON.parse(delivery.body)).toMatchObject({
      kind: "task",
      id,
      status: { state: "canceled" },
    });
    expect(delivery.headers.authorization).toBe("Bearer s3cret");

    await a2a.deleteTaskPushNotificationConfig({ id, pushNotificationConfigId: id });
    expect(await a2a.listTaskPushNotificationConfig({ id })).toEqual([]);
  });

  test("is also understood at /a2a, where a send with no `blocking` blocks", async () => {
    const chat = Array.from({ length: 2000 }, (_, turn) => ({
      From: "user",
      Text: `Turn ${turn}`,
    }));
    const message = { ...messageTo("echo"), contextId: "their-own", metadata: { chat } };
    expect(await partner.rpc("message/send", { message, configuration: {} })).toMatchObject({
      kind: "task",
      contextId: "their-own",
      status: { state: "completed" },
      history: [{ role: "user", metadata: { chat } }],
    });
  });

  test.each<[object, string]>([
    [{ message: { ...messageTo("echo"), role: "agent" } }, "message.role"],
    [{ message: messageTo("echo", { kind: "file", file: { bytes: "?" } }) }, "parts[0].file.bytes"],
    [{ message: { ...messageTo("echo"), parts: [{ kind: "file", text: "x" }] } }, "parts[0].file"],
    [
      { message: messageTo("echo", { kind: "file", file: { uri: "ftp://127.0.0.1/" } }) },
      "parts[0].file.uri",
    ],
    [{ message: messageTo("echo"), configuration: { blocking: "no" } }, "configuration.blocking"],
    [
      {
        message: messageTo("echo"),
        configuration: { pushNotificationConfig: { url: "ftp://127.0.0.1/" } },
      },
      "configuration.pushNotificationConfig.url",
    ],
  ])("is told of bad request %# in its own field names", async (params, field) => {
    await expect(partner.rpc("message/send", params)).rejects.toMatchObject({
      code: -32602,
      message: expect.stringContaining(field),
    });
  });
});
