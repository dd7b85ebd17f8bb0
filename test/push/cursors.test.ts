/** A webhook is a place in its task's record. */
import { expect, test } from "vitest";
import { LIMITS } from "../../src/lib/limits.ts";
import { OUTSIDE, playOutside, replyWhen } from "../agent/outside.ts";
import { script } from "../agent/script.ts";
import { inShard, kill, limit, shardOf } from "../agent/shard.ts";
import { labelOf } from "../support/client.ts";
import { until } from "../support/until.ts";
import { admin } from "../support/worker.ts";

const hook = (name) => ({ id: "hook", url: `${OUTSIDE}/${name}` });
const hooked = (name) => ({ configuration: { taskPushNotificationConfig: hook(name) } });
const told = (calls, name) =>
  calls.filter(({ url }) => url.endsWith(`/${name}`)).map(({ body }) => labelOf(JSON.parse(body)));
const pathOf = (shop) => `/admin/api/partners/${shop.id}/deliveries`;
const deadOf = async (shop) => (await admin.call("GET", `${pathOf(shop)}?state=dead`)).deliveries;
const inboxOf = async (shop) =>
  (await admin.call("GET", `/admin/api/inbox?partner=${shop.id}`)).items;
const ALL = ["WORKING", "INPUT_REQUIRED", "WORKING", "artifact", "COMPLETED"];

test.each(["WORKING", "artifact", "COMPLETED"])(
  "a URL that is replaced while the old one is being told %s, and answers 410, gets the result",
  async (inFlight) => {
    let isReplaced = false;
    const calls = playOutside(async ({ url, body }) => {
      if (url.endsWith("/new") || labelOf(JSON.parse(body)) !== inFlight) return new Response();
      await replyWhen(() => isReplaced);
      return new Response("", { status: 410 });
    });
    const shop = await admin.addPartner();
    const { id: taskId } = await shop.send({ skill: "echo", text: "x", ...hooked("old") });
    await until(() => told(calls, "old").includes(inFlight));
    await shop.rpc("CreateTaskPushNotificationConfig", { taskId, ...hook("new") });
    isReplaced = true;
    await until(() => told(calls, "new").includes("COMPLETED"));
    expect(told(calls, "new").slice(-2)).toEqual(["artifact", "COMPLETED"]);
    expect(await deadOf(shop)).toEqual([]);
  },
);

test.each([0, 1])(
  "dead letters arrive in order, with nothing overtaking, when number %i is replayed",
  async (which) => {
    let status = 410;
    const calls = playOutside(() => new Response("", { status }));
    const shop = await admin.addPartner();
    const { id } = await shop.send(script([{ ask: "x" }], hooked("a")));
    const dead = await until(async () => (await deadOf(shop)).length === 2 && deadOf(shop));
    expect(await until(async () => (await inboxOf(shop)).length)).toBe(1);

    status = 200;
    const replay = ({ id }) => admin.call("POST", `${pathOf(shop)}/${id}/replay`);
    await replay(dead[which]);
    await shop.send({ taskId: id, text: "go" });
    await until(() => told(calls, "a").includes("COMPLETED"));
    // Replaying one that has arrived is no error, and sends nothing.
    for (const one of dead) await replay(one);
    expect(told(calls, "a").slice(1)).toEqual(ALL);
    await until(async () => (await inboxOf(shop)).length === 0);
  },
);

test("a new event tries a dead webhook again, and dismissing its one item gives up all it is owed", async () => {
  let status = 500;
  const calls = playOutside(() => new Response("", { status }));
  const shop = await admin.addPartner();
  const [mended, dismissed] = [
    await shop.send(script([{ ask: "x" }], hooked("a"))),
    await shop.send(script([{ ask: "x" }], hooked("b"))),
  ];
  await until(() => calls.length >= 2);
  await inShard(
    shop,
    ({ sql }) => void sql.exec("UPDATE webhooks SET tries = 30, due = 1, since = 1"),
  );
  await kill(shardOf(shop));
  await until(async () => (await deadOf(shop)).length === 4);

  await shop.send({ taskId: dismissed.id, text: "go" });
  await until(async () => (await deadOf(shop)).length === 7);
  const [newest] = await deadOf(shop);
  const item = await until(async () =>
    (await inboxOf(shop)).find(({ deliveryId }) => deliveryId === newest.id),
  );
  expect(await inboxOf(shop)).toHaveLength(2);
  const { method, path, body } = item.actions.find(({ name }) => name === "dismiss");
  await admin.call(method, path, body);

  status = 200;
  calls.length = 0;
  await shop.send({ taskId: mended.id, text: "go" });
  await until(() => told(calls, "a").includes("COMPLETED"));
  expect([told(calls, "a"), told(calls, "b")]).toEqual([ALL, []]);
  await until(async () => (await inboxOf(shop)).length === 0);
});

const partnerPath = (shop) => `/admin/api/partners/${shop.id}`;
test.each([
  ["its task is erased", (shop, id) => admin.call("DELETE", `${partnerPath(shop)}/tasks/${id}`)],
  [
    "its config is deleted",
    (shop, taskId) => shop.rpc("DeleteTaskPushNotificationConfig", { taskId, id: "hook" }),
  ],
  [
    "its partner is suspended",
    (shop) => admin.call("PATCH", partnerPath(shop), { suspended: true }),
  ],
  [
    "its host is taken off the list",
    (shop) => admin.call("PATCH", partnerPath(shop), { webhookHosts: ["example.org"] }),
  ],
])("a large notification that waits for memory is not sent if meanwhile %s", async (_, change) => {
  const calls = playOutside();
  const [shop, other] = [await admin.addPartner(), await admin.addPartner()];
  const large = { skill: "echo", text: "x".repeat(200_000) };
  const [dropped, kept] = [await shop.send(large), await other.send(large)];
  const register = (partner, { id: taskId }, name) =>
    partner.rpc("CreateTaskPushNotificationConfig", { taskId, ...hook(name) });
  const { memory } = LIMITS;
  limit({ memory: { ...memory, total: 0, ceiling: 0 } });
  await register(shop, dropped, "dropped");
  await register(other, kept, "kept");
  await change(shop, dropped.id);

  LIMITS.memory = memory;
  await until(async () => (await admin.call("GET", pathOf(other))).deliveries.length === 0);
  // One more delivery, so that a call made beside the last one has been seen.
  await register(other, kept, "later");
  await until(() => told(calls, "later").length);
  expect(calls.map(({ url }) => url.split("/").at(-1))).toEqual(["kept", "later"]);
});

const legacy = (moves, pushNotificationConfig, text = "") => ({
  message: {
    messageId: crypto.randomUUID(),
    role: "user",
    parts: [
      { kind: "data", data: { moves } },
      { kind: "text", text },
    ],
    metadata: { skillId: "script" },
  },
  configuration: { pushNotificationConfig, historyLength: 0 },
});

test.each([{}, { token: "t" }, { id: "mine" }])(
  "a 0.3 config that is sent inline and then set with %j gets each event once",
  async (more) => {
    let isOpen = false;
    const calls = playOutside(() => replyWhen(() => isOpen));
    const shop = await admin.addPartner();
    const { id } = await shop.rpc("message/send", legacy([{ ask: "x" }], { url: OUTSIDE }));
    await until(() => calls.length === 1);
    await shop.rpc("tasks/pushNotificationConfig/set", {
      taskId: id,
      pushNotificationConfig: { url: OUTSIDE, ...more },
    });
    isOpen = true;
    await shop.send({ taskId: id, text: "go" });
    const states = () => calls.map(({ body }) => JSON.parse(body).status.state);
    await until(
      async () =>
        states().includes("completed") &&
        (await admin.call("GET", pathOf(shop))).deliveries.length === 0,
    );
    expect(states()).toEqual(["working", "input-required", "working", "completed"]);
    expect(await shop.rpc("tasks/pushNotificationConfig/list", { id })).toHaveLength(1);
  },
);

test("two 0.3 configs with names of their own may share a URL", async () => {
  playOutside();
  const shop = await admin.addPartner();
  const { id } = await shop.send(script([{ ask: "x" }]));
  for (const name of ["production-hooks", "audit"]) {
    const pushNotificationConfig = { id: name, url: OUTSIDE };
    await shop.rpc("tasks/pushNotificationConfig/set", { taskId: id, pushNotificationConfig });
  }
  expect(await shop.rpc("tasks/pushNotificationConfig/list", { id })).toHaveLength(2);
});

test("a 0.3 webhook is not sent a large task again for each report of progress", async () => {
  const calls = playOutside();
  const shop = await admin.addPartner();
  const moves = Array.from({ length: 15 }, (_, index) => [
    { progress: `${index}` },
    { pause: 5 },
  ]).flat();
  await shop.rpc("message/send", legacy(moves, { url: OUTSIDE }, "x".repeat(1 << 20)));
  await until(() => calls.some(({ body }) => body.includes('"completed"')));
  expect(calls.reduce((sum, { body }) => sum + body.length, 0)).toBeLessThan(2.1 * (1 << 20));
});
