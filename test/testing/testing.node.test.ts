import { describe, expect, test, vi } from "vitest";
import { skill } from "waybill";
import { proveChecks, runSkill } from "waybill/testing";
import * as z from "zod";

const plain = { description: "A skill under test.", output: z.string(), checks: {} };

describe("runSkill", () => {
  test("plays the partner and the operators, and tells what happened", async () => {
    const refund = skill({
      ...plain,
      input: z.object({ order: z.int() }),
      accepts: ["text/*"],
      async run(task, attempt) {
        task.progress("Looking");
        const { iban } = await task.ask("account", {
          text: "Where to?",
          answer: z.object({ iban: z.string() }),
        });
        await task.authorize("bank", { text: "Let us use the bank." });
        const { note } = await task.requestApproval("pay", { text: "Pay?" });
        await task.step("transfer", ({ spend }) => spend({ euros: 5 }));
        const [earlier] = await task.earlier();
        const bytes = (await task.files[0]?.bytes()) ?? new Uint8Array();
        attempt.attach({ filename: "copy.txt", mediaType: "text/plain", bytes });
        return [task.partner.id, task.text, task.input.order, iban, note, earlier?.id].join();
      },
    });
    const file = { filename: "copy.txt", mediaType: "text/plain", bytes: new Uint8Array([104]) };
    const output = "shop,Please,7,NL01,fine,before";
    expect(
      await runSkill(refund, {
        input: { order: 7 },
        text: "Please",
        files: [file],
        partner: { id: "shop" },
        earlier: [{ id: "before", skill: "refund", state: "TASK_STATE_FAILED", request: [] }],
        answers: { account: { iban: "NL01" } },
        authorizations: ["bank"],
        approvals: { pay: { approved: true, note: "fine" } },
      }),
    ).toEqual({
      state: "completed",
      output,
      attachments: [file],
      attempts: [{ output, problems: [] }],
      questions: [{ name: "account", text: "Where to?", schema: expect.any(Object) }],
      progress: ["Looking"],
      steps: ["transfer"],
      spend: { euros: 5 },
    });
  });

  test("shows up an effect outside a step, unless told not to replay", async () => {
    const [outside, inside] = [vi.fn(), vi.fn()];
    const careless = skill({
      ...plain,
      async run(task) {
        outside();
        await task.step("send", inside);
        return "sent";
      },
    });
    await runSkill(careless, { replay: false });
    expect([outside.mock.calls.length, inside.mock.calls.length]).toEqual([1, 1]);
    vi.clearAllMocks();
    await runSkill(careless);
    expect([outside.mock.calls.length, inside.mock.calls.length]).toEqual([3, 1]);
  });

  test("throws when a replay gives another result", async () => {
    const careless = skill({ ...plain, run: () => crypto.randomUUID() });
    await expect(runSkill(careless)).rejects.toThrow("another result when it was replayed");
    const careful = skill({ ...plain, run: (task) => task.step("id", () => crypto.randomUUID()) });
    expect((await runSkill(careful)).state).toBe("completed");
  });

  test("throws when a replay takes other steps, but not when a later attempt does", async () => {
    const careless = skill({ ...plain, run: (task) => task.step(crypto.randomUUID(), () => "") });
    await expect(runSkill(careless)).rejects.toThrow("did not come back to the step");
    const careful = skill({
      ...plain,
      run: (task, { number }) => task.step(`draft ${number}`, () => `${number}`),
      checks: { second: ({ output }) => output === "2" },
    });
    expect((await runSkill(careful)).steps).toEqual(["draft 1", "draft 2"]);
  });

  test("skips sleeps and backoff, but not the deadline", async () => {
    const flaky = vi.fn(async () => {
      if (flaky.mock.calls.length < 12) throw new Error("Not yet.");
      return "done";
    });
    const patient = skill({
      ...plain,
      input: z.object({ days: z.int() }),
      async run(task) {
        await task.sleep("wait", `${task.input.days} days`);
        return task.step("try", flaky, { retries: 20 });
      },
    });
    expect((await runSkill(patient, { input: { days: 6 } })).output).toBe("done");
    expect(await runSkill(patient, { input: { days: 8 } })).toMatchObject({
      state: "failed",
      reason: "Over limits.deadline.",
    });
  });

  test("stops at what the script does not answer, or lets a rival timer win", async () => {
    const asking = skill({ ...plain, run: (task) => task.ask("constructor", { text: "Why?" }) });
    expect(await runSkill(asking)).toMatchObject({
      state: "waiting",
      reason: 'Waiting for the question "constructor".',
    });
    const impatient = skill({
      ...plain,
      run: (task) =>
        Promise.race([
          task.ask("why", { text: "Why?" }),
          task.sleep("w", "1 day").then(() => "late"),
        ]),
    });
    expect((await runSkill(impatient)).output).toBe("late");
    expect((await runSkill(impatient, { answers: ({ text }) => text })).output).toBe("Why?");
  });

  test("withholds what fails, and shows each attempt", async () => {
    const counting = {
      ...plain,
      run: (_: unknown, { number }: { number: number }) => "x".repeat(number),
      checks: { long: ({ output }: { output: string }) => output.length > 5 || "Too short." },
    };
    const run = await runSkill(skill(counting));
    expect(run).toMatchObject({ state: "failed", reason: 'Refused by "long": Too short.' });
    expect(run.output).toBeUndefined();
    expect(run.attempts.map(({ output }) => output)).toEqual(["x", "xx", "xxx"]);
    expect((await runSkill(skill({ ...counting, onFailure: "hold" }))).state).toBe("held");
    const accept = { minLength: 2 };
    expect((await runSkill(skill({ ...counting, checks: {} }), { accept })).output).toBe("xx");
  });

  test("a reviewer's note reaches the next attempt", async () => {
    const reviewed = skill({
      ...plain,
      run: (_, attempt) => attempt.feedback?.problems[0]?.detail ?? "draft",
      approval: { approvers: 2, within: "1 hour" },
    });
    expect((await runSkill(reviewed)).reason).toBe("Waiting for a review of the result.");
    const run = await runSkill(reviewed, {
      review: ({ output }) => output !== "draft" || { approved: false, note: "Warmer." },
    });
    expect(run.attempts.map(({ output }) => output)).toEqual(["draft", "Warmer."]);
    expect(run.state).toBe("completed");
  });

  test("plays the board's workers", async () => {
    const output = z.int().refine((number) => number > 0, "must be above 0");
    const posting = skill({
      ...plain,
      run: async (task) => String(await task.post("count", { queue: "sums", input: [1], output })),
    });
    expect((await runSkill(posting)).reason).toBe('Waiting for the board item "count".');
    const board = vi.fn(() => 3);
    expect((await runSkill(posting, { board })).output).toBe("3");
    expect(board.mock.calls).toEqual([[{ name: "count", queue: "sums", input: [1] }]]);
    await expect(runSkill(posting, { board: { count: "3" } })).rejects.toThrow("integer");
    await expect(runSkill(posting, { board: { count: 0 } })).rejects.toThrow("must be above 0");
  });

  test("plays the peers", async () => {
    const delegating = skill({
      ...plain,
      run: (task) =>
        task.delegate("greet", { to: { tag: "kind" }, input: "Ann", output: z.string() }),
    });
    const reply = vi.fn(({ text }: { text: string }) => `Dear ${text}`);
    const run = await runSkill(delegating, { peers: { agency: { tags: ["kind"], reply } } });
    expect(run.output).toBe("Dear Ann");
    expect(reply).toHaveBeenCalledOnce();
  });

  test("returns a rejection and an error", async () => {
    const rejecting = skill({ ...plain, run: (task) => task.reject("Not ours.") });
    expect(await runSkill(rejecting)).toMatchObject({ state: "rejected", reason: "Not ours." });
    const broken = skill({ ...plain, run: () => Promise.reject(new RangeError("Oh.")) });
    expect(await runSkill(broken)).toMatchObject({ state: "failed", reason: "RangeError: Oh." });
  });

  test("throws over a mistake in the script or in the use of the task", async () => {
    const even = z.int().refine((number) => number % 2 === 0, "must be even");
    const asking = skill({
      ...plain,
      input: z.object({ id: z.string().min(1) }),
      run: async (task) => String(await task.ask("n", { text: "Which?", answer: even })),
    });
    const input = { id: "a" };
    await expect(runSkill(asking, { input: { id: "" } })).rejects.toThrow("input.id");
    await expect(runSkill(asking, { input, answers: { n: 1.5 } })).rejects.toThrow("integer");
    await expect(runSkill(asking, { input, answers: { n: 1 } })).rejects.toThrow("must be even");
    const twice = skill({
      ...plain,
      run: async (task) => (await task.step("a", () => "")) + (await task.step("a", () => "")),
    });
    await expect(runSkill(twice)).rejects.toThrow("uses a name twice");
  });
});

describe("proveChecks", () => {
  const shout = {
    description: "Repeats a text in capitals.",
    input: z.string(),
    output: z.string().min(1),
    run: () => "",
    checks: {
      shouts: ({ input, output }: { input: string; output: string }) =>
        output === input.toUpperCase(),
    },
    samples: { good: [{ input: "hi 1", output: "HI 1" }], bad: [{ input: "hi", output: "hi" }] },
  };
  const { good, bad } = shout.samples;

  test("passes checks that refuse every bad sample and all damage", async () => {
    expect(await proveChecks(skill(shout))).toEqual({ tried: 4, missed: [] });
  });

  test("fails a skill whose check always returns true", async () => {
    const idle = skill({ ...shout, checks: { shouts: () => true } });
    await expect(proveChecks(idle)).rejects.toThrow(
      /samples\.bad\[0\] passes every check\.\n.*No bad sample trips "shouts"/,
    );
    const hidden = skill({ ...shout, checks: { ...shout.checks, idle: () => true } });
    await expect(proveChecks(hidden)).rejects.toThrow('No bad sample trips "idle"');
  });

  test.each([
    [{ good: [], bad }, "There is no good sample"],
    [
      { good: [{ name: "quiet", input: "a", output: "a" }], bad },
      'good[0] (quiet) is refused by "shouts"',
    ],
    [{ good, bad: [{ input: "a", output: "" }] }, 'No bad sample trips "shouts"'],
    [
      { good, bad: [{ input: "a", output: "", fails: "shouts" }, ...bad] },
      'does not trip "shouts"',
    ],
    [
      { good, bad: [{ input: "a", output: "a", fails: "shuots" }] },
      "not one of the skill's checks",
    ],
  ])("fails samples that prove too little (%#)", async (samples, fault) => {
    await expect(proveChecks(skill({ ...shout, samples }))).rejects.toThrow(fault);
  });

  test("a check that only throws has proven nothing", async () => {
    const brittle = ({ output }: { output: string }): boolean => {
      if (output === "hi") throw new Error("No network.");
      return true;
    };
    await expect(proveChecks(skill({ ...shout, checks: { brittle } }))).rejects.toThrow(
      /The check threw: No network\.\n.*No bad sample trips "brittle"/,
    );
  });

  test("finds an unguarded number between guarded ones, and no damage that the schema undoes", async () => {
    const output = { html: "<h2>5 kg</h2>", lang: "de" as const };
    const heading = skill({
      description: "Checks its tags, and not its numbers.",
      output: z.object({ html: z.string(), lang: z.literal("de").default("de") }),
      run: () => output,
      checks: { tags: ({ output }) => /^<h2>.+<\/h2>$/.test(output.html) },
      samples: { good: [{ output }], bad: [{ output: { ...output, html: "" } }] },
    });
    const { missed } = await proveChecks(heading, { quiet: true });
    expect(missed.map((miss) => miss.output)).toEqual([{ ...output, html: "<h2>6 kg</h2>" }]);
  });

  test("reports each kind of damage that gets through", async () => {
    const Page = z.object({
      html: z.string(),
      tags: z.array(z.int()),
      note: z.boolean().optional(),
    });
    const output = { html: "<ul><li>7 days</li></ul>", tags: [1, 2], note: true };
    const attachments = [{ filename: "a", mediaType: "text/plain", bytes: new Uint8Array([1]) }];
    const careless = skill({
      description: "Checks nothing.",
      input: Page,
      output: Page,
      run: (task) => task.input,
      checks: {},
      samples: { good: [{ input: { html: "x", tags: [] }, output, attachments }], bad: [] },
    });
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const { missed } = await proveChecks(careless);
    expect(warn).toHaveBeenCalledWith(expect.stringContaining("output.html: a tag dropped"));
    warn.mockRestore();
    expect([...new Set(missed.map(({ field, damage }) => `${field}: ${damage}`))]).toEqual([
      "output.html: emptied",
      "output.html: cut short",
      "output.html: a digit changed",
      "output.html: a tag dropped",
      "output.html: a list item dropped",
      "output.tags: emptied",
      "output.tags[0]: dropped",
      "output.tags[0]: a digit changed",
      "output.tags[1]: dropped",
      "output.tags[1]: a digit changed",
      "output.note: dropped",
      "output.note: flipped",
      "output: the input echoed back",
      "attachments[0]: dropped",
      "attachments[0]: emptied",
    ]);
    expect(missed[2]?.output).toEqual({ ...output, html: "<ul><li>8 days</li></ul>" });
  });
});
