import { request } from "node:http";
import { expect, test } from "vitest";
import type { BoardItem } from "../../src/directory/board.ts";
import { API, partnerPath, startOperated } from "../service/operated.ts";
import { Bearer, resultOf } from "../support/client.ts";
import { until } from "../support/until.ts";
import { type Held, on, race, submit, tryClaim } from "./board.ts";

const runtime = await startOperated();
const { admin } = runtime;
const partner = await admin.addPartner({ shards: 4, limits: { requestsPerSecond: 100_000 } });
const ann = await admin.addOperator("worker", "ann");
const bob = await admin.addOperator("worker", "bob");

async function post(queue: string, numbers = [21], more = {}): Promise<string> {
  return (await partner.start({ skill: "board", data: { queue, numbers, ...more } })).id;
}

async function claim(worker: Bearer, queue: string, more = {}): Promise<Held> {
  return (await tryClaim(worker, queue, { waitSeconds: 20, ...more })) ?? expect.unreachable();
}

/** A claim that was sent before this one is waiting by the time this one has come to nothing. */
async function untilWaiting(worker: Bearer): Promise<void> {
  expect(await tryClaim(worker, "empty", { waitSeconds: 0.05 })).toBeUndefined();
}

async function listed(queue: string): Promise<BoardItem[]> {
  return (await admin.call<{ items: BoardItem[] }>("GET", `${API}/board?queue=${queue}`)).items;
}

async function resultsOf(id: string): Promise<unknown> {
  return resultOf(await partner.waitFor(id, "COMPLETED"));
}

test("a waiting worker gets the item that is posted, and is its only holder", async () => {
  const waiting = claim(ann, "plain");
  await untilWaiting(bob);
  const id = await post("plain");
  const held = await waiting;
  expect(held).toMatchObject({
    queue: "plain",
    partnerId: partner.id,
    taskId: id,
    name: "double 21",
    input: { number: 21 },
    outputSchema: { required: ["doubled", "by"] },
    earlier: [],
  });
  expect(await tryClaim(bob, "plain")).toBeUndefined();
  expect(await submit(bob, held)).toBe(409);
  await until(async () => (await listed("plain"))[0]?.holder?.worker === "ann");
  expect((await partner.get(id)).status.state).toBe("TASK_STATE_WORKING");

  expect(await submit(ann, held)).toBe(200);
  expect(await resultsOf(id)).toEqual([{ doubled: 42, by: held.id }]);
  await until(async () => (await listed("plain")).length === 0);
  // A worker that never saw the reply may send the same result again, but no other.
  expect([await submit(ann, held), await submit(ann, held, 44)]).toEqual([200, 409]);
});

test("the shard refuses a second holder, even when the index offers the item again", async () => {
  const id = await post("stale");
  const held = await claim(ann, "stale");
  await admin.call("POST", "/probe", { offerAgain: true });
  expect(await tryClaim(bob, "stale")).toBeUndefined();
  expect(await submit(ann, held)).toBe(200);
  await resultsOf(id);
});

test("a call that reaches an object twice has the effect of one", async ({ onTestFinished }) => {
  await admin.call("POST", "/probe", { repeatCalls: true });
  onTestFinished(async () => void (await admin.call("POST", "/probe", { repeatCalls: false })));
  const [shop, worker] = [await admin.addPartner(), await admin.addOperator("worker")];
  const added = await admin.call("POST", `${partnerPath(shop)}/keys`, { overlapSeconds: 60 });
  expect(added.partner).toMatchObject({ keys: [{ id: shop.keyId }, { id: added.keyId }] });
  // Were each counted twice, these would pass the limit of ten.
  for (let n = 0; n < 5; n++) await admin.call("POST", `${partnerPath(shop)}/webhook-secret`);

  const id = await post("repeated");
  await on(worker, await claim(worker, "repeated"), "return", { reason: "Later." });
  const held = await claim(worker, "repeated");
  expect(held.earlier).toHaveLength(1);
  expect(await submit(worker, held)).toBe(200);
  await resultsOf(id);
});

test("a worker that hung up and came back gets the item, not its old request", async () => {
  const abandoned = request(`${runtime.origin}${API}/board/claims`, {
    method: "POST",
    headers: { authorization: `Bearer ${ann.token}` },
  });
  abandoned.on("error", () => {}).end(JSON.stringify({ queue: "restart" }));
  await untilWaiting(ann);
  abandoned.destroy();
  const waiting = claim(ann, "restart");
  await untilWaiting(ann);
  const id = await post("restart");
  expect(await waiting).toMatchObject({ taskId: id, earlier: [] });
});

test("a result that does not fit is refused by field, and the claim stands", async () => {
  const id = await post("misfit");
  const held = await claim(ann, "misfit");
  const output = { doubled: "42", by: "ann" };
  await expect(
    ann.call("POST", `${API}/board/claims/${held.id}/result`, { output }),
  ).rejects.toThrow(/^output\.doubled: .*you still hold the item/);
  expect(await submit(ann, held)).toBe(200);
  await resultsOf(id);
});

test("the next claimant sees why each earlier claim came to nothing", async () => {
  const id = await post("lapses");
  const returned = await claim(ann, "lapses");
  const giveBack = () => on(ann, returned, "return", { reason: "I cannot count." });
  expect([await giveBack(), await giveBack(), await submit(ann, returned)]).toEqual([
    200, 200, 409,
  ]);
  const expired = await claim(bob, "lapses", { leaseSeconds: 0.05 });
  const odd = await claim(ann, "lapses");
  expect([await submit(bob, expired), await on(bob, expired, "extend")]).toEqual([409, 409]);
  await submit(ann, odd, 41);

  const last = await claim(bob, "lapses");
  expect(last.earlier).toEqual([
    { worker: "ann", reason: "I cannot count." },
    { worker: "bob", reason: "The lease ran out." },
    { worker: "ann", reason: "output.doubled: expected an even number" },
  ]);
  await submit(bob, last);
  expect(await resultsOf(id)).toEqual([{ doubled: 42, by: last.id }]);
});

test("an extended lease outlasts its first end, and a crash", async () => {
  const id = await post("extended");
  const held = await claim(ann, "extended", { leaseSeconds: 1 });
  expect(await on(ann, held, "extend", { leaseSeconds: 600 })).toBe(200);
  await runtime.restart();
  await until(() => Date.now() > Date.parse(held.expiresAt));
  expect(await tryClaim(bob, "extended")).toBeUndefined();
  expect(await submit(ann, held)).toBe(200);
  await resultsOf(id);
});

test("post throws once the item has used its claims, with no worker asking again", async () => {
  const id = await post("capped", [21], { claims: 2 });
  await on(ann, await claim(ann, "capped"), "return", { reason: "Too hard." });
  await claim(bob, "capped", { leaseSeconds: 0.05 });
  expect(await resultsOf(id)).toEqual([
    'attempt.post("double 21") has used all its claims. The last: The lease ran out.',
  ]);
  expect(await tryClaim(ann, "capped")).toBeUndefined();
});

test("a canceled task withdraws its items, held or free", async () => {
  const id = await post("withdrawn", [1, 2]);
  const held = await claim(ann, "withdrawn");
  await partner.cancel(id);
  expect(await tryClaim(bob, "withdrawn")).toBeUndefined();
  expect(await submit(ann, held)).toBe(409);
  await until(async () => (await listed("withdrawn")).length === 0);
});

test("a worker's wrong result fails the gate, and the next attempt posts again", async () => {
  const id = await post("gated");
  await submit(ann, await claim(ann, "gated"), 40);
  const second = await claim(bob, "gated");
  expect((await partner.get(id)).artifacts).toBeUndefined();
  await submit(bob, second);
  expect(await resultsOf(id)).toEqual([{ doubled: 42, by: second.id }]);
});

test("a worker keeps to its queues, and gets nothing once revoked in mid-wait", async () => {
  const body = { id: "eve", role: "worker", queues: ["own"] };
  const { token } = await admin.call<{ token: string }>("POST", `${API}/operators`, body);
  const eve = new Bearer(admin.target, token);
  await expect(tryClaim(eve, "other")).rejects.toMatchObject({ status: 403 });

  const waiting = claim(eve, "own").catch((error: unknown) => error);
  await untilWaiting(bob);
  await admin.call("DELETE", `${API}/operators/eve`);
  await post("own");
  expect(await waiting).toMatchObject({ status: 401 });
  expect((await claim(ann, "own")).earlier).toEqual([]);
});

test("a mistake in post fails the task, and the record says how to mend it", async () => {
  const id = await post("no spaces");
  await partner.waitFor(id, "FAILED");
  const detail = await admin.call("GET", `${partnerPath(partner)}/tasks/${id}`);
  expect(JSON.stringify(detail.record)).toContain("queue: expected 1 to 64 letters");
});

test("workers racing over items, some dying with a lease, get each accepted once", () =>
  race(admin, { workers: 8, items: 40 }));
