import { describe, expect, test } from "vitest";
import { OUTSIDE, playOutside, replyWhen } from "../agent/outside.ts";
import { desk, OURS, receiptOf, resultsOf, script, stateOf, toldOf } from "../agent/script.ts";
import { labelOf, resultOf } from "../support/client.ts";
import { until } from "../support/until.ts";
import { admin } from "../support/worker.ts";

const shop = await admin.addPartner();
const stepsOf = (calls) => calls.map(({ body }) => JSON.parse(body).step);

describe("a step", () => {
  test("of the task runs once, and one of the attempt once in each", async () => {
    const calls = playOutside();
    const moves = [
      { step: "charge", call: OUTSIDE },
      { step: "write", call: OUTSIDE, perAttempt: true },
      { sleep: "nap", for: "20 milliseconds", perAttempt: true },
    ];
    const task = await shop.send(script(moves, { drafts: ["bad", "fine"] }));
    expect(resultsOf(task)).toEqual(["done", "done", "nap"]);
    expect(stepsOf(calls)).toEqual(["charge", "write", "write"]);
    expect(new Set(calls.map(({ body }) => JSON.parse(body).idempotencyKey)).size).toBe(3);
  });

  test("is tried again under the same key, and each try is in the record", async () => {
    const calls = playOutside(() => new Response("ok", { status: calls.length < 2 ? 503 : 200 }));
    const task = await shop.send(script([{ step: "flaky", call: OUTSIDE, spend: { tokens: 7 } }]));
    expect(resultsOf(task)).toEqual(["ok"]);
    expect(calls.map(({ body }) => body)).toEqual([calls[0].body, calls[0].body]);
    const { record } = await desk(admin, shop, task).read();
    expect(record.filter(({ name }) => name === "flaky")).toMatchObject([
      {
        kind: "step-failed",
        tries: 1,
        spend: { tokens: 7 },
        error: { message: "The call got 503." },
      },
      { kind: "step", tries: 2, spend: { tokens: 7 }, milliseconds: expect.any(Number) },
    ]);
  });

  test("that has used its tries throws the same error in every pass, and is not run again", async () => {
    const calls = playOutside(() => new Response("", { status: 500 }));
    const moves = [
      { step: "broken", call: OUTSIDE, retries: 0, caught: true },
      { sleep: "replay", for: "10 milliseconds" },
    ];
    expect(resultsOf(await shop.send(script(moves)))[0]).toBe("Error: The call got 500.");
    expect(calls).toHaveLength(1);
  });

  test("times out, and its signal aborts", async () => {
    const calls = playOutside(({ signal }) => replyWhen(() => signal.aborted));
    const move = {
      step: "slow",
      call: OUTSIDE,
      timeout: "30 milliseconds",
      retries: 0,
      caught: true,
    };
    const task = await shop.send(script([move]));
    expect(resultsOf(task)).toEqual(["TimeoutError: The step took more than 30 milliseconds."]);
    expect(calls).toHaveLength(1);
  });

  test("runs beside its siblings, and is let finish before the task waits", async () => {
    const calls = playOutside(() => replyWhen(() => calls.length === 2));
    const moves = [[{ step: "a", call: OUTSIDE }, { ask: "colour" }, { step: "b", call: OUTSIDE }]];
    const asked = await shop.send(script(moves));
    expect(await desk(admin, shop, asked).entries("step")).toHaveLength(2);
    const task = await shop.send({ taskId: asked.id, text: "red" });
    expect(resultsOf(task)).toEqual([["done", "red", "done"]]);
    expect(calls).toHaveLength(2);
  });

  test("wins a race in every pass if it won in the first", async () => {
    const calls = playOutside(({ body }) =>
      replyWhen(() => body.includes("quick") || calls.length === 3).then(
        () => new Response(JSON.parse(body).step),
      ),
    );
    const race = {
      race: [
        { step: "slow", call: OUTSIDE },
        { step: "quick", call: OUTSIDE },
      ],
    };
    const asked = await shop.send(script([race, { step: "next", call: OUTSIDE }, { ask: "go" }]));
    expect(resultsOf(await shop.send({ taskId: asked.id, text: "yes" }))[0]).toBe("quick");
  });
});

describe("a question", () => {
  test("is asked again when the author's schema refuses what JSON Schema let in", async () => {
    const first = await shop.send(script([{ ask: "n", answer: "even" }, { show: "messages" }]));
    const second = await shop.send({ taskId: first.id, data: 3 });
    expect(stateOf(second)).toBe("INPUT_REQUIRED");
    expect(toldOf(second)).toMatchObject({ repeated: true, schema: { type: "integer" } });
    const stale = { [OURS]: { questionId: toldOf(first).questionId } };
    await expect(shop.send({ taskId: first.id, data: 4, metadata: stale })).rejects.toThrow(
      /questionId/,
    );

    const task = await shop.send({ taskId: first.id, text: "4" });
    expect(resultsOf(task)[0]).toBe(4);
    expect(resultsOf(task)[1].slice(1)).toEqual([[{ text: "4" }]]);
    expect(receiptOf(task).answersDigest).toEqual(expect.any(String));
  });

  test("that wants text does not guess it from data", async () => {
    const { id } = await shop.send(script([{ ask: "colour" }]));
    await expect(shop.send({ taskId: id, data: { colour: "red" } })).rejects.toThrow(/text part/);
  });

  test("is put one at a time, and stays open while another branch works", async () => {
    const moves = [[{ ask: "one" }, { ask: "two" }, { sleep: "nap", for: "30 milliseconds" }]];
    const first = await shop.send(script(moves));
    await scheduler.wait(80);
    expect((await shop.get(first.id)).status).toEqual(first.status);
    const second = await shop.send({ taskId: first.id, text: "1" });
    expect(second.status.message.parts).toEqual([{ text: "What about two?" }]);
    expect(resultsOf(await shop.send({ taskId: first.id, text: "2" }))).toEqual([
      ["1", "2", "nap"],
    ]);
  });

  test("can lose a race with a sleep", async () => {
    const race = { race: [{ ask: "colour" }, { sleep: "too late", for: "30 milliseconds" }] };
    const { id } = await shop.send(script([race]));
    expect(resultsOf(await shop.waitFor(id, "COMPLETED"))).toEqual(["too late"]);
  });
});

test("what beat a sleep still beats it in a pass after the sleep's time", async () => {
  const limit = { sleep: "limit", for: "1 seconds" };
  const after = { sleep: "after", for: "1100 milliseconds" };
  const stepped = shop.send(script([{ race: [{ step: "quick", gives: "won" }, limit] }, after]));
  const { id } = await shop.send(script([{ race: [{ ask: "colour" }, limit] }, after]));
  await shop.start({ taskId: id, text: "won" });
  expect(resultsOf(await stepped)[0]).toBe("won");
  await until(async () => (await desk(admin, shop, { id }).entries("sleep")).length === 2);
  expect(resultsOf(await shop.waitFor(id, "COMPLETED"))[0]).toBe("won");
});

test("an authorisation is granted by an operator, and a refusal rejects the task", async () => {
  const [granted, refused] = await Promise.all(
    [1, 2].map(() => shop.send(script([{ authorize: "bank" }]))),
  );
  expect(stateOf(granted)).toBe("AUTH_REQUIRED");
  await desk(admin, shop, granted).act("authorization", { granted: true });
  await desk(admin, shop, refused).act("authorization", { granted: false, note: "Private." });
  await shop.waitFor(granted.id, "COMPLETED");
  expect(JSON.stringify(await shop.waitFor(refused.id, "REJECTED"))).not.toContain("Private.");
});

test("progress is told once, however often the work is replayed", async () => {
  const moves = [
    { progress: "one" },
    { sleep: "a", for: "10 milliseconds" },
    { progress: "two" },
    { sleep: "b", for: "10 milliseconds" },
    { progress: "three" },
  ];
  const events = await Array.fromAsync(await shop.stream(script(moves)));
  const told = events.flatMap(({ data }) => data.statusUpdate?.status.message?.parts[0].text ?? []);
  expect(told).toEqual(["one", "two", "three"]);
  expect(events.slice(-2).map(({ data }) => labelOf(data))).toEqual(["artifact", "COMPLETED"]);
});

test("a rejection reaches the partner as written", async () => {
  const task = await shop.send(script([{ reject: "We do no legal texts." }]));
  expect(stateOf(task)).toBe("REJECTED");
  expect(task.status.message.parts).toEqual([{ text: "We do no legal texts." }]);
});

test("earlier() gives the context's requests and released results, as they were at first read", async () => {
  const first = await shop.send({ skill: "echo", text: "one" });
  const { contextId } = first;
  const withheld = await shop.send(script([], { contextId, drafts: ["bad"] }));
  const open = await shop.send(script([{ ask: "x" }], { contextId }));
  await shop.send({ skill: "echo", text: "elsewhere" });
  const asked = await shop.send(script([{ show: "earlier" }, { ask: "go" }], { contextId }));
  await shop.cancel(open.id);

  const [earlier] = resultsOf(await shop.send({ taskId: asked.id, text: "go" }));
  expect(earlier.map(({ id, state, result }) => [id, state, result])).toEqual([
    [first.id, "TASK_STATE_COMPLETED", [{ text: "one" }]],
    [withheld.id, "TASK_STATE_FAILED", undefined],
    [open.id, "TASK_STATE_INPUT_REQUIRED", undefined],
  ]);
});

describe("attempts", () => {
  test("get the last candidate and its problems, and all stay in the record", async () => {
    const task = await shop.send(script([{ show: "feedback" }], { drafts: [7, "bad", "fine"] }));
    expect(resultsOf(task)[0]).toMatchObject({
      previous: { text: "bad", results: [{ problems: [{ check: "output schema" }] }] },
      problems: [{ check: "is not bad", detail: "Found in: bad" }],
    });
    expect(receiptOf(task)).toMatchObject({ attempts: 3, checks: ["is not bad"] });
    const candidates = await desk(admin, shop, task).entries("candidate");
    expect(candidates.map(({ value }) => value.output.text)).toEqual([7, "bad"]);
  });

  test.each([
    ["run out", ["bad 1", "bad 2", "bad 3", "fine"], 3],
    ["stop early at the same result", ["bad", "bad", "fine"], 2],
  ])("%s", async (_, drafts, made) => {
    const task = await shop.send(script([], { drafts }));
    expect(toldOf(task)).toEqual({ failure: "checks", checks: ["is not bad"] });
    expect(await desk(admin, shop, task).entries("candidate")).toHaveLength(made);
  });

  test("do not follow an uncaught error", async () => {
    const task = await shop.send(script([{ throw: "Oops" }]));
    expect(toldOf(task)).toEqual({ failure: "error" });
    expect((await desk(admin, shop, task).read()).summary.attempt).toBe(1);
  });
});

describe("a task fails and says which limit it hit:", () => {
  const limited = (moves, more) => shop.send(script(moves, { skill: "limited", ...more }));
  const step = (name, more) => ({ step: name, caught: true, ...more });

  test("steps, over all its attempts", async () => {
    expect(stateOf(await limited(["a", "b", "c"].map((name) => step(name))))).toBe("COMPLETED");
    const moves = ["a", "b"].map((name) => step(name, { perAttempt: true }));
    const task = await limited(moves, { drafts: ["bad", "fine"] });
    expect(toldOf(task)).toEqual({ failure: "limit", limit: "steps" });
  });

  test("spend, the moment it is over, with the amount in the record", async () => {
    const calls = playOutside();
    const moves = [100, 1].map((tokens) =>
      step(`s${tokens}`, { spend: { tokens }, call: OUTSIDE }),
    );
    const task = await limited(moves);
    expect(toldOf(task)).toEqual({ failure: "limit", limit: "spend" });
    expect(stepsOf(calls)).toEqual(["s100"]);
    expect(await desk(admin, shop, task).entries("step-failed")).toMatchObject([
      { spend: { tokens: 1 } },
    ]);
  });

  test("questions", async () => {
    const { id } = await limited([{ ask: "a" }, { ask: "b" }, { ask: "c" }]);
    await shop.send({ taskId: id, text: "1" });
    expect(toldOf(await shop.send({ taskId: id, text: "2" })).limit).toBe("questions");
  });

  test("running time, which aborts the step", async () => {
    let aborted = false;
    playOutside(({ signal }) => replyWhen(() => (aborted ||= signal.aborted)));
    expect(toldOf(await limited([step("hang", { call: OUTSIDE })])).limit).toBe("running");
    await until(() => aborted);
  });

  test.each([
    ["asleep", { sleep: "long", for: "3 days" }],
    ["at a question", { ask: "never" }],
    ["in a step", { step: "hang", call: OUTSIDE }],
  ])("the caller's deadline, %s", async (_, move) => {
    playOutside(({ signal }) => replyWhen(() => signal.aborted));
    const deadline = new Date(Date.now() + 700).toISOString();
    const { id } = await shop.start(script([move], { metadata: { [OURS]: { deadline } } }));
    expect(toldOf(await shop.waitFor(id, "FAILED"))).toEqual({
      failure: "limit",
      limit: "deadline",
    });
  });
});

test("a caller may shorten the deadline but not lengthen it, and a bad one is refused", async () => {
  const until = (deadline) =>
    shop.send({ skill: "echo", text: "x", metadata: { [OURS]: { deadline } } });
  const { metadata } = await until("2999-01-01t00:00:00+02:00");
  expect(Date.parse(metadata[OURS].deadline)).toBeLessThanOrEqual(Date.now() + 7 * 86_400_000);
  await expect(until("2001-01-01T00:00:00Z")).rejects.toThrow(/deadline: has already passed/);
  for (const vague of ["2999-01-01T00:00:00", "2999-02-30T00:00:00Z", "tomorrow", 5]) {
    await expect(until(vague)).rejects.toThrow(/deadline: expected a (time with its zone|string)/);
  }
});

test("an answer may shorten the deadline, even of a pass that is under way", async () => {
  const calls = playOutside(({ signal }) => replyWhen(() => signal.aborted));
  const work = {
    after: { sleep: "nap", for: "30 milliseconds" },
    do: { step: "hang", call: OUTSIDE },
  };
  const { id } = await shop.send(script([[{ ask: "colour" }, work]]));
  await until(() => calls.length);
  const answer = (ms) => {
    const deadline = new Date(Date.now() + ms).toISOString();
    return shop.send({ taskId: id, text: "red", metadata: { [OURS]: { deadline } } });
  };
  await expect(answer(-1)).rejects.toThrow(/has already passed/);
  expect(toldOf(await answer(500)).limit).toBe("deadline");
});

test("conditions are read in the spellings that the rest of a request may have", async () => {
  const metadata = { [OURS]: { Accept: { type: "number" }, Deadline: "2999-01-01T00:00:00+0100" } };
  const task = await shop.send({ skill: "echo", text: "x", metadata });
  expect(toldOf(task).checks).toEqual(["acceptance condition"]);
});

test("remaining() reads on a replay as it did the first time", async () => {
  const moves = [
    { show: "remaining" },
    { step: "a", spend: { tokens: 30 } },
    { show: "remaining" },
    { step: "b", spend: { tokens: 30 } },
    { ask: "go" },
  ];
  const { id } = await shop.send(script(moves, { skill: "limited" }));
  const { results } = resultOf(await shop.send({ taskId: id, text: "go" }));
  expect([results[0], results[2]]).toEqual([
    { steps: 3, questions: 2, delegations: 20, spend: { tokens: 100 } },
    { steps: 2, questions: 2, delegations: 20, spend: { tokens: 70 } },
  ]);
});
