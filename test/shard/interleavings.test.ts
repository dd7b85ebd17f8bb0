/** Whatever order things happen in, a task ends once, and only a sound result leaves. */
import { abortAllDurableObjects, runDurableObjectAlarm } from "cloudflare:test";
import { exports } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, test, vi } from "vitest";
import { isTerminal } from "../../src/protocol/types.ts";
import { desk, receiptOf, script } from "../agent/script.ts";
import { Refused, resultOf } from "../support/client.ts";
import { until } from "../support/until.ts";
import { admin } from "../support/worker.ts";

const reviewers = await Promise.all([1, 2].map(() => admin.addOperator("reviewer")));
const pick = (weights) =>
  fc.oneof(
    ...Object.entries(weights).map(([name, weight]) => ({ weight, arbitrary: fc.constant(name) })),
  );

/** Plays rounds of events, those of one round at once, and then lets the deadline pass. */
async function play(draft, rounds) {
  const shop = await admin.addPartner();
  const shard = () => exports.WaybillShard.getByName(`${shop.id}/0`);
  const first = { ...draft, messageId: "first" };
  const task = await shop.start(first);
  const operator = desk(admin, shop, task);
  const digests = [];
  let days = 0;

  const vote =
    (reviewer, approve, which = -1) =>
    async () => {
      const { candidate } = await operator.read();
      if (candidate && !digests.includes(candidate.digest)) digests.push(candidate.digest);
      await operator.act(
        "decision",
        { digest: digests.at(which) ?? "none", approve },
        reviewers[reviewer],
      );
    };
  const events = {
    answer: () => shop.start({ taskId: task.id, data: { form: "du" } }),
    sameAnswer: () => shop.start({ taskId: task.id, data: { form: "Sie" }, messageId: "answer" }),
    duplicate: async () => expect((await shop.start(first)).id).toBe(task.id),
    cancel: () => shop.cancel(task.id),
    crash: () => abortAllDurableObjects(),
    timeout: async () => {
      days += 8;
      await runDurableObjectAlarm(shard()).catch(() => {});
    },
    approve: vote(0, true),
    second: vote(1, true),
    refuse: vote(1, false),
    approveFirst: vote(1, true, 0),
    retry: () => operator.act("retry"),
    correct: () => operator.act("result", { output: { text: "one", results: [] } }),
    correctBadly: () => operator.act("result", { output: { text: "bad", results: [] } }),
  };
  const realNow = Date.now.bind(Date);
  const clock = vi.spyOn(Date, "now").mockImplementation(() => realNow() + days * 86_400_000);
  try {
    for (const round of rounds) {
      const refusals = (error) => expect(error).toBeInstanceOf(Refused);
      await Promise.all(round.map((name) => events[name]().catch(refusals)));
      await scheduler.wait(round.length === 1 ? 8 : 0);
    }
    const end = await until(
      async () => {
        await events.timeout();
        const now = await shop.get(task.id);
        return isTerminal(now.status.state) && now;
      },
      "the end",
      Infinity,
    );
    expect((await shop.rpc("ListTasks", {})).totalSize).toBe(1);
    return { end, record: (await operator.read()).record };
  } finally {
    clock.mockRestore();
  }
}

function expectOneEnding({ end, record }) {
  const statuses = record.filter(({ status }) => status);
  expect(statuses.filter(({ status }) => isTerminal(status.state))).toEqual([statuses.at(-1)]);
  const artifacts = end.status.state === "TASK_STATE_COMPLETED" ? 1 : 0;
  expect(end.artifacts ?? []).toHaveLength(artifacts);
  expect(record.filter(({ artifact }) => artifact)).toHaveLength(artifacts);
}

async function holds(weights, draft, property) {
  const states = new Set();
  const round = fc.array(pick(weights), { minLength: 1, maxLength: 2 });
  await fc.assert(
    fc.asyncProperty(fc.array(round, { minLength: 3, maxLength: 8 }), async (rounds) => {
      const played = await play(draft, rounds);
      states.add(played.end.status.state);
      expectOneEnding(played);
      property(played);
    }),
    { seed: 2026, numRuns: 25, endOnFailure: true },
  );
  // Otherwise the runs were too tame to show anything.
  expect(states.size).toBe(3);
}

test("answers, cancels, crashes, timeouts and duplicates end a task exactly once", async () => {
  const moves = [
    { step: "a" },
    { ask: "x", answer: "form" },
    { step: "b" },
    { ask: "y", answer: "form" },
  ];
  const weights = { answer: 6, sameAnswer: 3, duplicate: 2, crash: 3, cancel: 1, timeout: 1 };
  await holds(weights, script(moves, { drafts: ["bad", "fine"] }), ({ record }) => {
    const recorded = record
      .filter(({ kind }) => kind === "step" || kind === "answer")
      .map(({ name }) => name);
    expect(recorded).toEqual(["a", "x", "b", "y"].slice(0, recorded.length));
  });
}, 60_000);

test("no order of decisions releases what was unchecked, refused or replaced", async () => {
  const draft = script([], { skill: "approved-by-two", drafts: ["one", "bad", "one", "two"] });
  const votes = { approve: 8, second: 6, refuse: 3, approveFirst: 2 };
  const weights = {
    ...votes,
    retry: 2,
    correct: 1,
    correctBadly: 1,
    crash: 3,
    cancel: 1,
    timeout: 1,
  };
  await holds(weights, draft, ({ end, record }) => {
    if (!end.artifacts) return;
    const { outputDigest, attempts } = receiptOf(end);
    const cast = record.filter(({ kind, digest }) => kind === "vote" && digest === outputDigest);
    expect(resultOf(end).text).not.toContain("bad");
    expect(cast.map(({ approve }) => approve)).toEqual([true, true]);
    expect(cast[0].operator).not.toBe(cast[1].operator);
    const last = record.findLast(({ kind }) => kind === "candidate");
    expect(last).toMatchObject({ digest: outputDigest, attempt: attempts });
  });
}, 60_000);
