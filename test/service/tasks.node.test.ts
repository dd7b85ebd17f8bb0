import { decodeJwt } from "jose";
import { describe, expect, test } from "vitest";
import type { InboxItem } from "../../src/directory/inbox.ts";
import type { Task } from "../../src/protocol/types.ts";
import type { OpenDelivery } from "../../src/service/admin/deliveries.ts";
import type { Statistics } from "../../src/service/admin/statistics.ts";
import type { TaskView } from "../../src/service/admin/tasks.ts";
import type { TaskDetail } from "../../src/shard/api.ts";
import { type Bearer, type Partner, resultOf } from "../support/client.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";
import {
  API,
  ENTRY,
  everyPage,
  inboxOf,
  partnerPath,
  receiptOf,
  startOperated,
  statusOf,
  taskPath,
} from "./operated.ts";

const { admin } = await startOperated();
const reviewer = await admin.addOperator("reviewer");

/** Makes the call that the item itself names. */
function settle(by: Bearer, item: InboxItem | undefined, name: string, more = {}): Promise<object> {
  const action = item?.actions.find((offered) => offered.name === name) ?? expect.unreachable();
  return by.call(action.method, action.path, { ...action.body, ...more });
}

async function waiting(skill: string): Promise<{ partner: Partner; id: string; item?: InboxItem }> {
  const partner = await admin.addPartner();
  const { id } = await partner.start({ skill, text: "go" });
  const [item] = await inboxOf(admin, partner, 1);
  return { partner, id, item };
}

function sendMany(partner: Partner, skill: string, count: number, more = {}): Promise<Task[]> {
  return Promise.all(
    Array.from({ length: count }, (_, index) =>
      partner.start({ skill, text: "go", contextId: `context-${index}`, ...more }),
    ),
  );
}

describe("the inbox", () => {
  test.each([
    ["approve", "approval", "approve", {}, "COMPLETED", "first draft"],
    ["refund", "approval", "approve", {}, "COMPLETED", true],
    ["refund", "approval", "refuse", {}, "COMPLETED", false],
    ["hold", "held", "retry", { note: "Shout." }, "COMPLETED", "LOUD"],
    ["hold", "held", "correct", { output: "BY HAND" }, "COMPLETED", "BY HAND"],
    ["hold", "held", "fail", {}, "FAILED", undefined],
    ["authorize", "authorization", "grant", {}, "COMPLETED", "connected"],
    ["authorize", "authorization", "deny", {}, "REJECTED", undefined],
  ] as const)(
    "shows %s as %s, which %s settles",
    async (skill, kind, name, more, state, result) => {
      const { partner, id, item } = await waiting(skill);
      expect(item).toMatchObject({ partnerId: partner.id, taskId: id, skill, kind });
      expect(JSON.stringify(item)).not.toContain("draft");
      await settle(reviewer, item, name, more);
      expect(resultOf(await partner.waitFor(id, state))).toBe(result);
      await inboxOf(admin, partner, 0);
    },
  );

  test("replaces a refused candidate, whose digest is then stale", async () => {
    const { partner, id, item } = await waiting("approve");
    await settle(reviewer, item, "refuse", { note: "second draft" });
    const next = await until(async () => {
      const [found] = await inboxOf(admin, partner, 1);
      return found?.digest !== item?.digest && found;
    });
    await expect(settle(reviewer, item, "approve")).rejects.toMatchObject({ status: 409 });

    const detail = await reviewer.call<TaskDetail>("GET", taskPath(partner, { id }));
    expect(detail.candidate).toMatchObject({ digest: next.digest, output: "second draft" });
    expect(detail.record).toContainEqual(
      expect.objectContaining({ kind: "vote", approve: false, operator: reviewer.id }),
    );
    await settle(reviewer, next, "approve");
    expect(resultOf(await partner.waitFor(id, "COMPLETED"))).toBe("second draft");
  });

  test("grants an item's own authorization, and never the task's next", async () => {
    const partner = await admin.addPartner();
    const { id } = await partner.send({ skill: "authorize", text: "and pay" });
    const [bank] = await inboxOf(admin, partner, 1);
    await settle(reviewer, bank, "grant");
    await partner.waitFor(id, "AUTH_REQUIRED");
    await expect(settle(reviewer, bank, "grant")).rejects.toMatchObject({ status: 409 });
  });

  test("counts an operator once, even under a new token", async () => {
    const { partner, id, item } = await waiting("countersign");
    const first = await admin.addOperator("reviewer");
    await settle(first, item, "approve");
    const { token } = await admin.call("POST", `${API}/operators/${first.id}/token`);
    await settle(Object.assign(first, { token }), item, "approve").catch(() => {});
    const { waits } = await admin.call<TaskDetail>("GET", taskPath(partner, { id }));
    expect(waits).toMatchObject([{ approvedBy: [first.id] }]);

    await settle(reviewer, item, "approve");
    expect(decodeJwt(receiptOf(await partner.waitFor(id, "COMPLETED"))).approvals).toBe(2);
  });

  test("lets no partner decide, by the operators' call or by a message", async () => {
    const { partner, id, item } = await waiting("approve");
    await expect(settle(partner, item, "approve")).rejects.toMatchObject({ status: 401 });
    await expect(
      partner.send({ taskId: id, data: { digest: item?.digest ?? "", approve: true } }),
    ).rejects.toMatchObject({ code: -32004 });
    expect((await partner.get(id)).status.state).toBe("TASK_STATE_WORKING");
  });

  test("keeps a task whose correction fails the checks too", async () => {
    const { partner, id, item } = await waiting("hold");
    await settle(reviewer, item, "correct", { output: "still quiet" });
    await until(async () => {
      const { candidate, waits } = await admin.call<TaskDetail>("GET", taskPath(partner, { id }));
      return JSON.stringify(candidate ?? "").includes("still quiet") && waits[0]?.kind === "held";
    }, "the correction to be held");
    expect((await partner.get(id)).artifacts).toBeUndefined();
    await inboxOf(admin, partner, 1);
  });

  test("pages across partners and shards, and drops what is canceled", async () => {
    const [one, other] = [await admin.addPartner({ shards: 3 }), await admin.addPartner()];
    const tasks = [...(await sendMany(one, "approve", 5)), ...(await sendMany(other, "hold", 2))];
    await Promise.all([inboxOf(admin, one, 5), inboxOf(admin, other, 2)]);
    const listed = async (query: string) =>
      (await everyPage<InboxItem>(admin, `${API}/inbox${query}`, "items"))
        .filter(({ partnerId }) => partnerId === one.id || partnerId === other.id)
        .map(({ taskId }) => taskId)
        .sort();
    const ids = tasks.map(({ id }) => id);
    expect(await listed("")).toEqual(ids.toSorted());
    expect(await listed("?kind=held")).toEqual(ids.slice(5).sort());
    expect(await admin.call("GET", `${API}/inbox?partner=${one.id}&pageSize=1`)).toMatchObject({
      totalSize: 5,
    });

    await one.cancel(ids[0] ?? "");
    await admin.call("POST", `${partnerPath(one)}/tasks/${ids[1]}/cancel`);
    await inboxOf(admin, one, 3);
  });

  test("shows a task that kept being interrupted, until it is dismissed", async () => {
    await using own = await startRuntime({ entry: ENTRY });
    const partner = await own.admin.addPartner();
    const { id } = await partner.start({ skill: "stall", text: "go" });
    await until(async () => {
      await own.restart();
      return (await partner.get(id)).status.state === "TASK_STATE_FAILED";
    }, "the task to be given up");
    const [item] = await inboxOf(own.admin, partner, 1);
    expect(item).toMatchObject({ kind: "crashed", taskId: id });
    await settle(own.admin, item, "dismiss");
    await inboxOf(own.admin, partner, 0);
  });

  test("shows a task whose skill has changed under it, which retry restarts", async () => {
    await using own = await startRuntime({ entry: ENTRY });
    const partner = await own.admin.addPartner();
    const { id } = await partner.send({ skill: "ask", text: "go" });
    await own.restart({ vars: { ASK_VERSION: "2" } });
    await partner.start({ taskId: id, text: "word" });
    const [item] = await inboxOf(own.admin, partner, 1);
    expect(item?.kind).toBe("version");
    expect(await settle(own.admin, item, "retry")).toMatchObject({ summary: { skillVersion: 2 } });
    await inboxOf(own.admin, partner, 0);
  });
});

describe("deliveries", () => {
  test("that died are in the inbox, to be replayed or given up", async () => {
    await using hook = await startReceiver(410);
    const partner = await admin.addPartner({ shards: 3 });
    for (const { id } of await sendMany(partner, "echo", 5)) {
      await partner.waitFor(id, "COMPLETED");
      await partner.rpc("CreateTaskPushNotificationConfig", { taskId: id, url: hook.url });
    }
    const items = await inboxOf(admin, partner, 5);
    const path = `${partnerPath(partner)}/deliveries?state=dead`;
    const dead = await everyPage<OpenDelivery>(reviewer, path, "deliveries");
    expect(dead.map(({ id }) => id).sort()).toEqual(items.map((item) => item.deliveryId).sort());

    hook.behave(200);
    await settle(reviewer, items[0], "replay");
    await settle(reviewer, items[1], "dismiss");
    expect((await hook.waitFor(1))[0]?.body).toContain(items[0]?.taskId);
    await inboxOf(admin, partner, 3);
  });
});

describe("listing tasks", () => {
  test("gives each once, newest first, across partners and shards", async () => {
    const partners = [await admin.addPartner({ shards: 3 }), await admin.addPartner()];
    const since = new Date().toISOString();
    const sent = await Promise.all(
      partners.map(async (partner) => {
        const tasks = await sendMany(partner, "ask", 6);
        return Promise.all(tasks.map(({ id }) => partner.waitFor(id, "INPUT_REQUIRED")));
      }),
    );
    const query = `since=${since}&state=input-required&skill=ask`;
    const listed = await everyPage<TaskView>(reviewer, `${API}/tasks?${query}`, "tasks");
    const idsOf = (tasks: { id: string }[] = []) => tasks.map(({ id }) => id).sort();
    expect(idsOf(listed)).toEqual(idsOf(sent.flat()));
    const times = listed.map(({ updatedAt }) => updatedAt);
    expect(times).toEqual(times.toSorted().reverse());

    const own = `${API}/partners/${partners[0]?.id}/tasks`;
    expect(idsOf(await everyPage(reviewer, own, "tasks"))).toEqual(idsOf(sent[0]));
    expect(await everyPage(reviewer, `${own}?state=TASK_STATE_FAILED`, "tasks")).toEqual([]);
  });

  test("finds a task only under its own partner", async () => {
    const [owner, other] = [await admin.addPartner(), await admin.addPartner()];
    const task = await owner.send({ skill: "echo", text: "mine" });
    await other.send({ skill: "echo", text: "theirs" });
    expect(await admin.call("GET", taskPath(owner, task))).toMatchObject({ task });
    expect(await statusOf(admin.request("GET", taskPath(other, task)))).toBe(404);
  });
});

test("the export holds the whole record of one partner's tasks, by time", async () => {
  const partner = await admin.addPartner({ shards: 3 });
  const exported = async (query = "") => {
    const response = await admin.request("GET", `${partnerPath(partner)}/export${query}`);
    const lines = (await response.text()).split("\n");
    expect(lines.pop()).toBe("");
    return lines.map((line) => JSON.parse(line));
  };
  expect(await exported()).toEqual([]);

  const early = await partner.send({ skill: "echo", text: "two\nlines" });
  const sentAt = Date.parse((await exported())[0].at);
  await until(() => Date.now() > sentAt + 1);
  const late = await sendMany(partner, "hold", 6);
  await inboxOf(admin, partner, 6);

  const lines = await exported();
  for (const task of [early, ...late]) {
    const { record } = await admin.call<TaskDetail>("GET", taskPath(partner, task));
    expect(lines.filter(({ taskId }) => taskId === task.id)).toEqual(
      record.map((line) => ({ ...line, partner: partner.id, taskId: task.id })),
    );
  }
  expect(JSON.stringify(lines)).toContain("quiet draft");
  const between = new Date(sentAt + 1).toISOString();
  const idsIn = async (query: string) => new Set((await exported(query)).map((l) => l.taskId));
  expect(await idsIn(`?to=${between}`)).toEqual(new Set([early.id]));
  expect(await idsIn(`?from=${between}`)).toEqual(new Set(late.map(({ id }) => id)));
});

test("erasing leaves only a note of who did it, and the message does not run again", async () => {
  const partner = await admin.addPartner();
  const draft = { skill: "ask", text: "PERSONAL", messageId: "once" };
  const task = await partner.send(draft);
  expect(await statusOf(admin.request("DELETE", taskPath(partner, task)))).toBe(409);
  await partner.send({ taskId: task.id, text: "PERSONAL too" });

  await admin.call("DELETE", taskPath(partner, task), { note: "On request." });
  const detail = await admin.call<TaskDetail>("GET", taskPath(partner, task));
  expect(detail.record).toMatchObject([{ kind: "erased", operator: "root", note: "On request." }]);
  const reads = await Promise.all([
    admin.request("GET", taskPath(partner, task)),
    admin.request("GET", `${partnerPath(partner)}/export`),
    partner.rpcRequest("GetTask", { id: task.id }),
    partner.rpcRequest("ListTasks", { includeArtifacts: true }),
  ]);
  for (const read of reads) expect(await read.text()).not.toContain("PERSONAL");

  await expect(partner.send(draft)).rejects.toThrow("erased");
  expect(await everyPage(admin, `${partnerPath(partner)}/tasks`, "tasks")).toEqual([]);
});

test("retention removes a finished task, but not an open one or one with a delivery", async () => {
  await using own = await startRuntime({ entry: ENTRY, vars: { RETENTION: "200 milliseconds" } });
  await using hook = await startReceiver("hang");
  const partner = await own.admin.addPartner();
  const configuration = { taskPushNotificationConfig: { url: hook.url } };
  const open = await partner.send({ skill: "ask", text: "go" });
  const undelivered = await partner.send({ skill: "echo", text: "hi", configuration });
  const finished = await partner.send({ skill: "echo", text: "hi" });
  const isKept = async (task: Task) =>
    (await statusOf(own.admin.request("GET", taskPath(partner, task)))) === 200;

  await until(async () => !(await isKept(finished)), "the finished task to go");
  expect([await isKept(open), await isKept(undelivered)]).toEqual([true, true]);
});

test("statistics count outcomes, failed checks and spend over all shards", async () => {
  const partner = await admin.addPartner({ shards: 2 });
  for (const tokens of [10, 20, 5]) await partner.send({ skill: "spend", data: { tokens } });
  await partner.send({ skill: "ask", text: "go" });
  const outcomes = { completed: 2, failed: 1, rejected: 0, canceled: 0, open: 1 };

  const figures = await reviewer.call<Statistics>("GET", `${API}/statistics?partner=${partner.id}`);
  expect(figures).toMatchObject({
    outcomes,
    timeToResult: { p50: expect.any(Number) },
    partial: false,
    interval: "day",
    skills: [
      { skill: "spend", outcomes: { ...outcomes, open: 0 }, spend: { tokens: 35 } },
      { skill: "ask", spend: {} },
    ],
    failedChecks: [{ skill: "spend", check: "is even", count: 1 }],
  });
  expect(figures.periods).toHaveLength(7);
  expect(figures.periods.reduce((sum, period) => sum + period.outcomes.completed, 0)).toBe(2);
});
