import { globSync, rmSync } from "node:fs";
import { describe, test } from "vitest";
import { desk, receiptOf, resultsOf, script, stateOf, toldOf } from "../agent/script.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";

const stepsOf = ({ requests }) => requests.map(({ body }) => JSON.parse(body).step);
const done = { status: 200, body: "done" };

describe.concurrent("after a SIGKILL", () => {
  test("a task in a step finishes with no request coming in, and a finished one reads the same", async ({
    expect,
  }) => {
    await using runtime = await startRuntime();
    await using world = await startReceiver(({ body }) => (body.includes("first") ? done : "hang"));
    await using hook = await startReceiver();
    const shop = await runtime.admin.addPartner();
    const finished = await shop.send({ skill: "echo", text: "kept" });
    const moves = ["first", "second"].map((step) => ({ step, call: world.url }));
    const configuration = { taskPushNotificationConfig: { url: hook.url } };
    const { id } = await shop.start(script(moves, { configuration }));
    await until(() => world.requests.length === 2);

    await runtime.kill();
    world.behave(done);
    await runtime.restart();
    await until(() => hook.accepted.some(({ body }) => body.includes("COMPLETED")));
    expect(stepsOf(world)).toEqual(["first", "second", "second"]);
    expect(world.requests[2].body).toBe(world.requests[1].body);
    expect(resultsOf(await shop.get(id))).toEqual(["done", "done"]);
    expect(receiptOf(await shop.get(id)).iss).toBe(runtime.origin);
    expect(await shop.get(finished.id)).toEqual(finished);
  });

  test("a sleep ends at its time, and an open question takes its answer", async ({ expect }) => {
    await using runtime = await startRuntime();
    await using world = await startReceiver(done);
    const shop = await runtime.admin.addPartner();
    const step = (name) => ({ step: name, call: world.url });
    const task = await shop.start(
      script([
        step("a"),
        { sleep: "nap", for: "2 seconds" },
        step("b"),
        { ask: "colour" },
        step("c"),
      ]),
    );
    await until(async () => (await desk(runtime.admin, shop, task).entries("sleep")).length);

    await runtime.restart();
    await world.waitFor(2);
    const asked = await shop.waitFor(task.id, "INPUT_REQUIRED");
    await runtime.restart();
    expect(await shop.get(task.id)).toEqual(asked);
    const answered = await shop.send({ taskId: task.id, text: "red" });
    expect(resultsOf(answered)).toEqual(["done", "nap", "done", "red", "done"]);
    expect(stepsOf(world)).toEqual(["a", "b", "c"]);
  });

  test("an alarm that is stored but never rings does not silence later ones", async ({
    expect,
  }) => {
    await using runtime = await startRuntime();
    const shop = await runtime.admin.addPartner();
    const naps = ["first", "second"].map((sleep) => ({ sleep, for: "1 second" }));
    const task = await shop.start(script(naps));
    await until(async () => (await desk(runtime.admin, shop, task).entries("sleep")).length);

    // workerd schedules alarms in a file of its own, which a kill can leave behind the object's.
    await runtime.kill();
    const due = Date.now() + 1000;
    const schedule = globSync(`${runtime.stateDirectory}/WaybillShard/metadata.sqlite*`);
    expect(schedule).not.toEqual([]);
    for (const file of schedule) rmSync(file);
    await until(() => Date.now() > due);
    await runtime.restart();
    expect(resultsOf(await shop.waitFor(task.id, "COMPLETED"))).toEqual(["first", "second"]);
  });

  test("a task that kills the runtime every time fails, and those beside it complete", async ({
    expect,
  }) => {
    await using runtime = await startRuntime();
    // The others take long enough to be under way whenever they are run beside the killer.
    await using world = await startReceiver("hang");
    await using trigger = await startReceiver(async () => {
      await new Promise((resolve) => setTimeout(resolve, 50));
      process.kill(runtime.pid, "SIGKILL");
      world.behave(() => new Promise((resolve) => setTimeout(resolve, 400, done)));
      return "reset";
    });
    const [shop, other] = [await runtime.admin.addPartner(), await runtime.admin.addPartner()];
    const slow = script([{ step: "slow", call: world.url }]);
    const neighbours = await Promise.all(
      [shop, shop, other].map(async (partner) => [partner, await partner.start(slow)]),
    );
    const killer = await shop.start(script([{ step: "kill", call: trigger.url }]));

    // Asking only brings each object back sooner than its alarm would.
    const tasks = [[shop, killer], ...neighbours];
    const ended = await until(
      async () => {
        const now = await Promise.all(tasks.map(([partner, { id }]) => partner.get(id))).catch(
          () => undefined,
        );
        return now?.every((task) => stateOf(task) !== "WORKING") && now;
      },
      "all to end",
      50_000,
    );
    expect(ended.map(stateOf)).toEqual(["FAILED", "COMPLETED", "COMPLETED", "COMPLETED"]);
    expect(toldOf(ended[0])).toEqual({ failure: "crashed" });
    expect(runtime.crashes).toBe(5);

    const inbox = async () => (await runtime.admin.call("GET", "/admin/api/inbox")).items;
    expect(await until(async () => (await inbox())[0])).toMatchObject({
      kind: "crashed",
      taskId: killer.id,
    });
    await desk(runtime.admin, shop, killer).act("dismiss");
    await until(async () => (await inbox()).length === 0);
  });

  test("a task that keeps recording steps outlives any number of deploys", async ({ expect }) => {
    await using runtime = await startRuntime();
    const tried = new Set();
    await using world = await startReceiver(({ body }) => {
      const isNew = !tried.has(body);
      tried.add(body);
      return isNew ? "hang" : done;
    });
    const shop = await runtime.admin.addPartner();
    const moves = Array.from({ length: 7 }, (_, index) => ({ step: `s${index}`, call: world.url }));
    const { id } = await shop.start(script(moves));
    for (let deploys = 1; deploys <= moves.length; deploys++) {
      await until(() => tried.size === deploys);
      await runtime.restart();
      await shop.get(id);
    }
    expect(resultsOf(await shop.waitFor(id, "COMPLETED"))).toHaveLength(7);
  });
});

describe.concurrent("after a deploy", () => {
  test("a task resumes on the new code, unless its skill has changed version or gone", async ({
    expect,
  }) => {
    await using runtime = await startRuntime();
    await using world = await startReceiver(done);
    const shop = await runtime.admin.addPartner();
    const begin = (skill, more) =>
      shop.send(
        script([{ step: skill, call: world.url }, { ask: "go" }, { show: "deploy" }], {
          skill,
          ...more,
        }),
      );
    const [same, changed, gone] = [
      await begin("script"),
      await begin("versioned"),
      await begin("retired"),
    ];

    await runtime.restart({ vars: { DEPLOY: "next" } });
    for (const { id } of [same, changed, gone]) await shop.start({ taskId: id, text: "go" });
    expect(resultsOf(await shop.waitFor(same.id, "COMPLETED"))).toEqual(["done", "go", "next"]);

    const [restarted, retired] = [changed, gone].map((task) => desk(runtime.admin, shop, task));
    expect(stateOf((await restarted.waitFor("version")).task)).toBe("WORKING");
    await restarted.act("retry");
    expect(receiptOf(await shop.waitFor(changed.id, "COMPLETED")).skillVersion).toBe(2);
    expect(stepsOf(world)).toEqual(["script", "versioned", "retired"]);

    await retired.waitFor("version");
    await expect(retired.act("retry")).rejects.toThrow(/"retired" is gone/);
    await retired.act("fail");
    expect(toldOf(await shop.get(gone.id))).toEqual({ failure: "operator" });
  });

  test("an approved candidate must pass the new checks too", async ({ expect }) => {
    await using runtime = await startRuntime();
    const shop = await runtime.admin.addPartner();
    const task = await shop.start(script([], { skill: "approved", drafts: ["plain", "rich"] }));
    const operator = desk(runtime.admin, shop, task);
    const { digest } = (await operator.waitFor("approval")).candidate;

    await runtime.restart({ vars: { DEPLOY: "stricter" } });
    await operator.act("decision", { digest, approve: true });
    const next = await operator.waitFor("approval", 2);
    expect(next.candidate.output.text).toBe("rich");
    expect(next.task.artifacts).toBeUndefined();
  });
});
