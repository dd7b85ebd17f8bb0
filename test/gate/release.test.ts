import { describe, expect, test } from "vitest";
import { digest } from "../../src/lib/digest.ts";
import { OUTSIDE, playOutside, replyWhen } from "../agent/outside.ts";
import { desk, OURS, receiptOf, resultsOf, script, stateOf, toldOf } from "../agent/script.ts";
import { resultOf } from "../support/client.ts";
import { until } from "../support/until.ts";
import { admin } from "../support/worker.ts";

const shop = await admin.addPartner();
const [ada, ben] = await Promise.all([1, 2].map(() => admin.addOperator("reviewer")));

test("no draft, exception, check detail, step name or note reaches the partner by any way", async () => {
  const partner = await admin.addPartner();
  const MARK = "m4rk3r";
  // The request comes back in the history, so the mark reaches the work from outside.
  const calls = playOutside(({ url }) => {
    if (url.endsWith("/throw")) throw new Error(MARK);
    return new Response(MARK);
  });
  const leak = { step: "fetch", call: `${OUTSIDE}/mark`, perAttempt: true };
  const configuration = { taskPushNotificationConfig: { url: `${OUTSIDE}/hook` } };
  const drafts = [
    script([leak], { drafts: ["bad 1", "bad 2", "bad 3"] }),
    script([leak], { drafts: [1] }),
    script([leak], {
      metadata: { [OURS]: { accept: { properties: { results: { const: [] } } } } },
    }),
    script([{ step: "boom", call: `${OUTSIDE}/throw`, retries: 0 }]),
    script([leak], { skill: "held", drafts: ["bad"] }),
    script([leak], { skill: "approved" }),
    script([leak], { skill: "approved-soon" }),
  ];

  const seen = await Promise.all(
    drafts.map(async (draft) => {
      const events = await partner.stream({ ...draft, configuration });
      const { task } = (await events.next()).value.data;
      const operator = desk(admin, partner, task);
      let midway: unknown;
      if (draft.skill === "held" || draft.skill === "approved") {
        await operator.waitFor(draft.skill === "held" ? "held" : "approval");
        midway = await partner.get(task.id);
        await operator.act("fail", { note: MARK });
      }
      const streamed = await Array.fromAsync(events);
      expect(JSON.stringify((await operator.read()).record)).toContain(MARK);
      const resumed = await Array.fromAsync(
        await partner.subscribe(task.id, { "last-event-id": "2" }),
      );
      const legacy = await partner.rpc("tasks/get", { id: task.id });
      return [midway, streamed, resumed, legacy, await partner.waitFor(task.id, "FAILED")];
    }),
  );
  const hooks = () => calls.filter(({ url }) => url.endsWith("/hook")).map(({ body }) => body);
  await until(() => hooks().filter((body) => body.includes("FAILED")).length === drafts.length);
  const list = await partner.rpc("ListTasks", { includeArtifacts: true });
  expect(list.tasks).toHaveLength(drafts.length);
  expect(JSON.stringify([seen, list, hooks()])).not.toMatch(/m4rk3r|Found in/);
});

test("a canceled task aborts its work and releases nothing, though the work goes on to return", async () => {
  let isAborted = false;
  const calls = playOutside(({ signal }) => replyWhen(() => (isAborted ||= signal.aborted)));
  const { id } = await shop.start(
    script([
      { step: "a", call: OUTSIDE },
      { step: "b", call: OUTSIDE },
    ]),
  );
  await until(() => calls.length === 1);
  const canceled = await shop.cancel(id);
  await until(() => isAborted);
  expect(await shop.get(id)).toEqual(canceled);
  expect(canceled.artifacts).toBeUndefined();
  expect(calls).toHaveLength(1);
});

test("the caller's condition feeds the next attempt, and the receipt carries its digest", async () => {
  const accept = { properties: { text: { maxLength: 5 } } };
  const metadata = { [OURS]: { accept } };
  const task = await shop.send(
    script([{ show: "feedback" }], { drafts: ["too long", "short"], metadata }),
  );
  expect(resultsOf(task)[0].problems).toEqual([
    { check: "acceptance condition", detail: "output.text: String is too long (8 > 5)." },
  ]);
  expect(receiptOf(task).acceptDigest).toBe(await digest(accept));
});

describe("approval", () => {
  async function awaitingApproval(skill, moves = [], drafts = ["first", "second", "third"]) {
    const task = await shop.start(script(moves, { skill, drafts }));
    const operator = desk(ada, shop, task);
    const { digest } = (await operator.waitFor("approval")).candidate;
    return { id: task.id, operator, digest };
  }

  test("releases exactly the candidate that was approved", async () => {
    const { id, operator, digest } = await awaitingApproval("approved");
    await expect(
      operator.act("decision", { digest: "other", approve: true }),
    ).rejects.toMatchObject({ status: 409 });
    await operator.act("decision", { digest, approve: true });
    const task = await shop.waitFor(id, "COMPLETED");
    expect(receiptOf(task)).toMatchObject({ outputDigest: digest, approvals: 1 });
  });

  test("is skipped only when `when` says so", async () => {
    const task = await shop.send({ skill: "approved", data: { needsApproval: false } });
    expect(receiptOf(task).approvals).toBe(0);
  });

  test("by two is stopped by one dissent, whose note is the next attempt's feedback", async () => {
    const { id, operator, digest } = await awaitingApproval("approved-by-two", [
      { show: "feedback" },
    ]);
    await operator.act("decision", { digest, approve: true });
    await operator.act("decision", { digest, approve: false, note: "Too stiff." }, ben);
    const next = (await operator.waitFor("approval", 2)).candidate.digest;
    await operator.act("decision", { digest: next, approve: true }, ben);
    expect((await operator.read()).waits).toMatchObject([{ approvedBy: [ben.id] }]);
    await operator.act("decision", { digest: next, approve: true });

    const task = await shop.waitFor(id, "COMPLETED");
    expect(resultsOf(task)[0].problems).toEqual([
      { check: "operator approval", detail: "Too stiff." },
    ]);
    expect(receiptOf(task)).toMatchObject({ approvals: 2, attempts: 2 });
    expect((await operator.entries("vote")).map((vote) => [vote.operator, vote.approve])).toEqual([
      [ada.id, true],
      [ben.id, false],
      [ben.id, true],
      [ada.id, true],
    ]);
  });

  test("once refused stays refused, whoever brings the same result again", async () => {
    const { operator, digest } = await awaitingApproval("approved-by-two", [], ["same"]);
    await operator.act("decision", { digest, approve: false });
    await operator.waitFor("held", 2);
    await operator.act("result", { output: { text: "same", results: [] } });
    const { candidate } = await operator.waitFor("held", 3);
    expect(candidate.findings.at(-1)).toMatchObject({ check: "operator approval", passed: false });

    await operator.act("result", { output: { text: "new", results: [] } });
    expect((await operator.waitFor("approval", 4)).candidate.output.text).toBe("new");
  });

  test("that expires fails the task, and a late vote is refused", async () => {
    const task = await shop.send(script([], { skill: "approved-soon" }));
    expect(toldOf(task)).toEqual({ failure: "approval-expired" });
    const operator = desk(ada, shop, task);
    const [{ digest }] = await operator.entries("approval");
    await expect(operator.act("decision", { digest, approve: true })).rejects.toMatchObject({
      status: 409,
    });
  });

  test.each([true, false])(
    "of an action is waited for as WORKING, and returns %s",
    async (approve) => {
      const { id, operator, digest } = await awaitingApproval("script", [
        { approve: "refund", data: { euros: 40 } },
      ]);
      expect((await operator.read()).candidate).toMatchObject({
        text: "May I?",
        data: { euros: 40 },
      });
      expect(stateOf(await shop.get(id))).toBe("WORKING");
      await operator.act("decision", { digest, approve, note: "Seen." });
      expect(resultsOf(await shop.waitFor(id, "COMPLETED"))).toEqual([
        { approved: approve, note: "Seen." },
      ]);
    },
  );
});

describe("a held task", () => {
  test("gets one more attempt for each retry, with the operator's note", async () => {
    const task = await shop.start(
      script([{ show: "feedback" }], { skill: "held", drafts: ["bad", "bad 2", "fine"] }),
    );
    const operator = desk(ada, shop, task);
    await operator.waitFor("held", 1);
    await operator.act("retry");
    await operator.waitFor("held", 2);
    await operator.act("retry", { note: "Say fine." });
    const [feedback] = resultsOf(await shop.waitFor(task.id, "COMPLETED"));
    expect(feedback.problems.at(-1)).toEqual({ check: "operator", detail: "Say fine." });
  });

  test("cannot be approved, and takes a corrected result only through the gate", async () => {
    const task = await shop.start(script([], { skill: "held", drafts: ["bad"] }));
    const operator = desk(ada, shop, task);
    const { digest } = (await operator.waitFor("held")).candidate;
    await expect(operator.act("decision", { digest, approve: true })).rejects.toMatchObject({
      status: 409,
    });
    await operator.act("result", { output: { text: "still bad", results: [] } });
    await operator.waitFor("held", 2);
    await operator.act("result", { output: { text: "mended", results: [], extra: 1 } });
    expect(resultOf(await shop.waitFor(task.id, "COMPLETED"))).toEqual({
      text: "mended",
      results: [],
    });
  });
});
