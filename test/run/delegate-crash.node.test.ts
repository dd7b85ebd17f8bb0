/** Two separate Workers on real workerd, either of which is killed in the middle of a chain. */
import { describe, expect, test } from "vitest";
import { discover, handoff } from "waybill/client";
import { generateKeys } from "../../src/keys/generate.ts";
import type { JsonObject } from "../../src/lib/json.ts";
import { startOfficialAgent } from "../client/official-agent.ts";
import { type Receiver, startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";
import { chain, DONE, entry, peers } from "./chain.ts";

const called = (step: Receiver): Promise<unknown> =>
  until(() => step.requests.length > 0, "the peer to be at work");

describe.concurrent("through a SIGKILL, a delegation", () => {
  /** Runtimes of a test's own, since it kills them. */
  async function pair() {
    const [near, far, step] = await Promise.all([
      startRuntime({ entry }),
      startRuntime({ entry }),
      startReceiver("hang"),
    ]);
    const stop = async (): Promise<void> =>
      void (await Promise.all([near.stop(), far.stop(), step.stop()]));
    return { near, far, step, [Symbol.asyncDispose]: stop };
  }

  test.each(["near", "far"] as const)(
    "of the %s end completes, with one remote task",
    async (victim) => {
      await using ends = await pair();
      const link = await chain(ends.near, ends.far);
      const task = await link.start({
        input: { ask: true, call: ends.step.url },
        answers: ["Sie"],
      });
      await called(ends.step);
      await ends[victim].kill();
      ends.step.behave(200);
      if (victim === "far") await until(async () => (await link.stages(task)).includes("delayed"));
      await ends[victim].restart();
      // A request wakes the agency sooner than its alarm would.
      await link.remoteTasks();
      expect(await link.result(task)).toMatchObject({ output: { result: "done", form: "Sie" } });
      expect(await link.remoteTasks()).toHaveLength(1);
    },
  );

  test("before the peer's first reply sends the same message again", async () => {
    await using near = await startRuntime({ entry });
    await using official = await startOfficialAgent({
      version: "1.0",
      streaming: true,
      async work(turn) {
        if (official.calls.length === 1) await near.restart();
        turn.reply({ data: { result: "done" } });
      },
    });
    const link = await chain(near, near, { url: official.url });
    const message = { skill: "forward", data: { to: link.to }, messageId: "once" };
    // The reply to the first of these may die with the runtime.
    await link.caller.send(message).catch(() => {});
    const task = await until(() => link.caller.start(message).catch(() => undefined));
    expect(await link.result(task)).toMatchObject(DONE);
    const [first, ...again] = official.calls.map(({ params }) => params);
    expect(again).toEqual([first]);
  });

  test("passes a cancel on, though the peer is down and we die before it is back", async () => {
    await using ends = await pair();
    const link = await chain(ends.near, ends.far);
    const task = await link.start({ input: { call: ends.step.url } });
    await until(async () => (await link.stages(task)).includes("accepted"));
    await ends.far.kill();
    await link.caller.cancel(task.id);
    await ends.near.kill();
    await ends.far.restart();
    await ends.near.restart();
    await link.caller.get(task.id);
    await link.account.waitFor((await link.remoteTasks())[0]?.id ?? "", "CANCELED");
  });

  test("follows a peer's key rotation, but waits for an operator if the key is replaced", async () => {
    await using ends = await pair();
    const { near, far } = ends;
    const link = await chain(near, far);
    const [rotated, replaced] = [await generateKeys(), await generateKeys()];
    const original: { keys: JsonObject[] } = JSON.parse(far.vars.WAYBILL_KEYS ?? "");
    const serve = (...keys: unknown[]): Promise<void> =>
      far.restart({ vars: { WAYBILL_KEYS: JSON.stringify({ keys }) } });

    await serve(...rotated.keys, ...original.keys);
    expect(await link.run()).toMatchObject(DONE);
    await serve(...rotated.keys, ...original.keys.filter(({ kty }) => kty === "oct"));
    const pinned = { state: "active", fingerprints: [rotated.keys[0]?.kid] };
    expect(await peers(near, "POST", `/${link.to}/refresh`)).toMatchObject(pinned);

    await using operators = await startReceiver();
    await near.admin.call("PUT", "/admin/api/webhook", { url: operators.url });
    await serve(...replaced.keys, ...original.keys.filter(({ kty }) => kty === "oct"));
    const task = await link.start();
    await until(async () => (await link.stages(task)).includes("delayed"));
    const fingerprint = replaced.keys[0]?.kid;
    expect(await peers(near, "GET", `/${link.to}`)).toMatchObject({
      ...pinned,
      state: "stopped",
      offered: [fingerprint],
    });
    expect(await link.run()).toMatchObject({ error: "no-peer" });
    expect((await operators.waitFor(1)).map(({ body }) => JSON.parse(body))).toMatchObject([
      { type: "peer.stopped", data: { id: link.to, offered: [fingerprint] } },
    ]);

    for (const wrong of [{}, { fingerprint: rotated.keys[0]?.kid }]) {
      await expect(peers(near, "POST", `/${link.to}/accept`, wrong)).rejects.toMatchObject({
        status: 400,
      });
    }
    expect(await peers(near, "POST", `/${link.to}/accept`, { fingerprint })).toMatchObject({
      state: "active",
    });
    expect(await link.result(task)).toMatchObject(DONE);
  });

  test("made with the client finds its task again", async () => {
    await using ends = await pair();
    const account = await ends.far.admin.addPartner();
    const result = handoff({
      url: ends.far.origin,
      token: account.key,
      partnerId: account.id,
      fingerprint: (await discover(ends.far.origin)).fingerprints,
      skill: "work",
      input: { ask: true, call: ends.step.url },
      accept: { type: "object", required: ["form"] },
      onQuestion: ({ refused }) => (refused ? "du" : "thou"),
    });
    await called(ends.step);
    await ends.far.kill();
    ends.step.behave(200);
    await ends.far.restart();
    expect(await result).toMatchObject({
      output: { form: "du" },
      receipt: { aud: account.id, skill: "work" },
    });
    expect(await account.rpc("ListTasks", {})).toMatchObject({ totalSize: 1 });
  });
});
