/** The soak's observer, shown an agent that behaves and then one that does not. */
import { Webhook } from "standardwebhooks";
import { expect, test, vi } from "vitest";
import { auditBatch, auditFiles, auditReceipt, auditTask } from "../../bench/soak/audit.ts";
import { Books } from "../../bench/soak/books.ts";
import { doorOf } from "../../bench/soak/doors.ts";
import { effects } from "../../bench/soak/effects.ts";
import { Hook } from "../../bench/soak/hook.ts";
import { attend } from "../../bench/soak/reviewer.ts";
import { Partner } from "../support/client.ts";
import { startReceiver } from "../support/receiver.ts";

const TICKET = "ticket-0-0.";
const SECRET = `whsec_${btoa("a secret of some length")}`;

/** One task's books. `serve` starts the agent, as its partners' requests meet it. */
function observe({ job, ...plan } = {}) {
  const books = new Books();
  const plain = { ticket: TICKET, observer: "", steps: 0, badDrafts: 0 };
  const flags = { asks: false, sleeps: false, needsApproval: false };
  const account = books.open({
    partner: 0,
    door: "rest",
    ...plan,
    job: { ...plain, ...flags, ...job },
  });
  const target = { origin: "", fetch };
  const world = {
    books,
    signal: new AbortController().signal,
    partners: ["own", "other"].map((key) => ({ client: new Partner(target, { key }) })),
    runtime: { origin: "", admin: { call: vi.fn() } },
  };
  const tell = (effect) =>
    effects(world)({ body: JSON.stringify({ ticket: TICKET, taskId: "t", ...effect }) });
  const draft = async (more) => (await tell({ position: 0, idempotencyKey: "k", ...more })).body;
  async function serve(behaviour) {
    const server = await startReceiver(behaviour);
    target.origin = server.url;
    return server;
  }
  const found = () => books.findings.map(({ rule }) => rule);
  return { books, account, world, tell, draft, serve, found };
}

const completed = (data, ...files) => ({
  id: "t",
  status: { state: "TASK_STATE_COMPLETED" },
  artifacts: [{ parts: [{ data }, ...files] }],
});

test("it finds a race that a replay gives to the other step, or whose winner runs again", async () => {
  const { tell, draft, found } = observe({ job: { races: true } });
  const [hare, tortoise] = await Promise.all(
    ["hare", "tortoise"].map(async (racer) => (await tell({ side: "race", racer })).body),
  );
  await draft({ winner: hare });
  await tell({ side: "race", racer: "tortoise" });
  expect(found()).toEqual([]);
  await draft({ winner: tortoise });
  await tell({ side: "race", racer: "hare" });
  expect(found()).toEqual(["race", "rerun"]);
});

test("it finds a call before an outage's time, unless a crash may have hidden the outage", async () => {
  const { books, draft, found } = observe({ outageAt: 0 });
  await draft();
  books.restartedAt = Date.now();
  await draft();
  expect(found()).toEqual([]);
  books.restartedAt = 0;
  await draft();
  expect(found()).toEqual(["early"]);
});

test.each([
  ["its own partner's", 0, []],
  ["another partner's", 1, ["early"]],
])("a call after a mere backoff, when %s runner has died", async (_, partner, rules) => {
  const { books, account, draft, found } = observe({ outageAt: 0 });
  account.outage = { refusals: 1, at: Date.now() - 1250 };
  books.runnerKilledAt.set(partner, Date.now());
  await draft();
  expect(found()).toEqual(rules);
});

test("it orders a runner's death once, and finds a step that then runs under another key", async () => {
  const { tell, found } = observe({ diesAt: 0 });
  const step = async (idempotencyKey) => tell({ position: 0, idempotencyKey, isOnRunner: true });
  expect([await step("k"), found()]).toEqual([418, []]);
  expect([(await step("other")).status, found()]).toEqual([200, ["rerun"]]);
});

test.each([
  ["takes it", [200, 200, 200], []],
  ["has forgotten it", [404, 404, 404], ["callback"]],
  ["refuses its repeat", [200, 410, 410], ["callback"]],
])("it calls back an agent that %s", async (_, statuses, rules) => {
  const { tell, serve, found } = observe({ job: { awaitsCall: true } });
  await using agent = await serve(() => statuses[agent.requests.length - 1]);
  await tell({ side: "callback", url: agent.url });
  await vi.waitFor(() => expect(agent.requests).toHaveLength(3), 5000);
  expect(found()).toEqual(rules);
  await tell({ side: "callback", url: `${agent.url}/moved` });
  expect(found()).toEqual(["callback"]);
});

test("it finds a result that has another callback's token", async () => {
  const { books, account, draft, found } = observe({ job: { awaitsCall: true } });
  account.callback = { token: "first" };
  const result = { ticket: TICKET, attempt: 1, tokens: [await draft()] };
  auditTask(books, account, completed({ ...result, called: "first" }));
  expect(found()).toEqual([]);
  auditTask(books, account, completed({ ...result, called: "call-too-late" }));
  expect(found()).toEqual(["callback", "outcome"]);
});

test("it finds a task that still waits for a call that has come", () => {
  const { books, account, found } = observe({ job: { awaitsCall: true } });
  account.callback = { token: "first" };
  auditTask(books, account, { id: "t", status: { state: "TASK_STATE_WORKING" } });
  expect(found()).toEqual(["callback", "lost"]);
});

async function doubted(job) {
  const observed = observe({ job: { doubts: true, ...job } });
  const { world, tell } = observed;
  const draft = await observed.draft();
  const output = { ticket: TICKET, attempt: 1, tokens: [draft] };
  world.runtime.admin.call.mockResolvedValue({ candidate: { output } });
  return {
    ...observed,
    judge: () => tell({ side: "judge", attempt: 1, draft }),
    review: () => attend(world, { kind: "approval", taskId: "t" }),
    leak: () => observed.books.scan(0, draft),
    sign: (receipt) => auditReceipt(observed.books, observed.account, receipt),
  };
}

test.each([
  ["nothing in a doubt that is reviewed", {}, ["judge", "judge", "review", "leak"], []],
  ["a doubted draft that leaves unreviewed", {}, ["judge", "leak"], ["unverified"]],
  ["a judge that is skipped", {}, ["review"], ["doubt"]],
  ["a judge that is asked again", {}, ["judge", "review", "judge"], ["doubt"]],
  ["a judge that is paid for a refused draft", { badDrafts: 1 }, ["judge"], ["doubt"]],
])("it finds %s", async (_, job, events, rules) => {
  const observed = await doubted(job);
  for (const event of events) await observed[event]();
  expect(observed.found()).toEqual(rules);
});

test("it finds a receipt that hides a doubt", async () => {
  const { sign, found } = await doubted();
  sign({ reviewed: ["is sure"], approvals: 1 });
  expect(found()).toEqual([]);
  sign({ approvals: 1 });
  expect(found()).toEqual(["doubt"]);
});

test.each([
  ["the released draft's file", (draft) => [`${draft} of in`, undefined], []],
  ["a file that is cut short", (draft) => [`${draft} of`, undefined], ["file"]],
  ["a refused draft's file", () => ["draft-0123456789abcdef of in"], ["unverified", "file"]],
  ["a file to another partner", (draft) => Array(2).fill(`${draft} of in`), ["crossed"]],
])("it downloads from an agent that serves %s", async (_, contents, rules) => {
  const { world, account, draft, serve, found } = observe({ file: "in" });
  const [own, other] = contents(await draft());
  await using _agent = await serve(({ headers }) => {
    const body = headers.authorization === "Bearer own" ? own : other;
    return body ? { status: 200, body } : 404;
  });
  await auditFiles(world, account, completed({}, { url: "/files/1" }));
  expect(found()).toEqual(rules);
});

test.each([
  ["its item as it ended", (item) => [item], []],
  ["no item", () => [], ["batch"]],
  ["its item twice", (item) => [item, item], ["batch"]],
  ["another task's id", (item) => [{ ...item, taskId: "u" }], ["batch"]],
  ["a failure for a result", () => [{ taskId: "t", failure: { kind: "checks" } }], ["batch"]],
])("it reads a batch that gives %s", async (_, itemsOf, rules) => {
  const { books, account, draft, found } = observe({ door: "batch" });
  const output = { ticket: TICKET, attempt: 1, tokens: [await draft()] };
  auditBatch(books, [account], { items: itemsOf({ taskId: "t", output }) });
  expect(found()).toEqual(rules);
});

test.each(["rest", "mcp"])("it finds a second task, and an open one, by %s", async (door) => {
  const { books, world, account, serve, found } = observe({ door });
  await using agent = await serve(() => {
    const task = { id: `t${agent.requests.length}`, state: "working" };
    const event = `data: ${JSON.stringify({ result: { _meta: { "waybill/task": task } } })}`;
    return { status: 200, body: door === "rest" ? JSON.stringify(task) : event };
  });
  const { start, isOpenTo } = doorOf(world, account, world.partners[0].client);
  books.see(account, await start());
  expect(found()).toEqual([]);
  books.see(account, await start());
  expect([found(), await isOpenTo("t1")]).toEqual([["doubled"], true]);
});

test.each([
  ["all of it, in order", ["WORKING", "artifact", "COMPLETED"], []],
  ["its artifact once more", ["WORKING", "artifact", "COMPLETED", "artifact"], ["delivery"]],
  ["all but the dead letter", ["artifact", "COMPLETED"], ["delivery"]],
  ["the dead letter last", ["artifact", "COMPLETED", "WORKING"], ["delivery"]],
  ["the dead letter again", ["WORKING", "artifact", "WORKING", "COMPLETED"], ["delivery"]],
])("after a 410 and a replay, its webhook is sent %s", async (_, labels, rules) => {
  const { books, world, account, draft, found } = observe({ door: "a2a", goneAfter: 0 });
  const task = completed({ ticket: TICKET, attempt: 1, tokens: [await draft()] });
  const behave = vi.fn();
  new Hook(books, { behave }, 0, SECRET);
  function notify(label) {
    const body = JSON.stringify(
      label === "artifact"
        ? { artifactUpdate: { taskId: "t", artifact: task.artifacts[0] } }
        : { statusUpdate: { taskId: "t", status: { state: `TASK_STATE_${label}` } } },
    );
    const now = new Date();
    const headers = {
      "webhook-id": label,
      "webhook-timestamp": `${Math.floor(now / 1000)}`,
      "webhook-signature": new Webhook(SECRET).sign(label, now, body),
    };
    return behave.mock.lastCall[0]({ path: `/${TICKET}`, headers, body });
  }
  expect(notify("WORKING")).toBe(410);
  await attend(world, { kind: "dead-letter", taskId: "t" });
  expect(new Set(labels.map(notify))).toEqual(new Set([200]));
  auditTask(books, account, task);
  expect(found()).toEqual(rules);
});

test("it finds a task that a deploy has left in the inbox", async () => {
  const { world, found } = observe();
  await attend(world, { kind: "version", taskId: "t" });
  expect(found()).toEqual(["error"]);
});

test("it finds a stuck task, a recorded step that runs again, and another partner's mark", async () => {
  const { books, account, draft, found } = observe({ job: { steps: 1 } });
  await draft();
  await draft({ position: 1 });
  books.scan(0, TICKET);
  expect(found()).toEqual([]);
  auditTask(books, account, { id: "t", status: { state: "TASK_STATE_WORKING" } });
  await draft();
  books.scan(1, TICKET);
  expect(found()).toEqual(["lost", "rerun", "crossed"]);
});

test.each([
  ["the call that was sent last", "rerun", []],
  ["a dead pass's call, which arrived last", "late", ["outcome"]],
])("it judges a result that is made of %s", async (_, used, rules) => {
  const { books, account, draft, found } = observe();
  const tokens = { rerun: await draft({ sentAt: 2 }), late: await draft({ sentAt: 1 }) };
  auditTask(books, account, completed({ ticket: TICKET, attempt: 1, tokens: [tokens[used]] }));
  expect(found()).toEqual(rules);
});

test("it tells a dead pass's late call from a recorded step that runs again", async () => {
  const { draft, found } = observe({ job: { steps: 1 } });
  await draft({ sentAt: 2 });
  await draft({ position: 1, sentAt: 3 });
  await draft({ sentAt: 1 });
  expect(found()).toEqual([]);
  await draft({ sentAt: 4 });
  expect(found()).toEqual(["rerun"]);
});

test("it tells a dead pass's late racer from a winner that runs again", async () => {
  const { books, account, tell, draft, found } = observe({ job: { races: true } });
  const hare = async (sentAt) => (await tell({ side: "race", racer: "hare", sentAt })).body;
  const winner = await hare(2);
  const tokens = [await draft({ winner })];
  await hare(1);
  auditTask(books, account, completed({ ticket: TICKET, attempt: 1, tokens, winner }));
  expect(found()).toEqual([]);
  await hare(3);
  expect(found()).toEqual(["rerun"]);
});
