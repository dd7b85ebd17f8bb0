/** Two separate Workers on real workerd: the shop delegates, and the agency is its peer. */
import { afterAll, describe, expect, test } from "vitest";
import { discover, handoff } from "waybill/client";
import * as z from "zod";
import { generateKeys } from "../../src/keys/generate.ts";
import type { Json, JsonObject } from "../../src/lib/json.ts";
import type { Task } from "../../src/protocol/types.ts";
import type { PeerView } from "../../src/service/admin/peers.ts";
import { CARD, startOfficialAgent } from "../client/official-agent.ts";
import { type Partner, resultOf } from "../support/client.ts";
import { type Receiver, startReceiver } from "../support/receiver.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";

const entry = "test/agent/outbound.ts";
const shop = await startRuntime({ entry });
const agency = await startRuntime({ entry });
afterAll(() => Promise.all([shop.stop(), agency.stop()]));

type Line = { kind: string; stage?: string } & JsonObject;

async function peers(at: Runtime, method: string, path: string, body?: object): Promise<PeerView> {
  return (await at.admin.call<{ peer: PeerView }>(method, `/admin/api/peers${path}`, body)).peer;
}

/** A fresh account at the far end, registered at the near end, and a fresh caller there. */
async function chain(near: Runtime = shop, far: Runtime = agency, settings: JsonObject = {}) {
  const [caller, account] = await Promise.all([near.admin.addPartner(), far.admin.addPartner()]);
  const to = account.id;
  await peers(near, "POST", "", { id: to, url: far.origin, token: account.key, ...settings });
  const draft = (more: JsonObject) => ({ skill: "forward", data: { to, skill: "work", ...more } });
  return {
    to,
    caller,
    account,
    start: (more: JsonObject = {}, headers?: Record<string, string>) =>
      caller.start(draft(more), headers),
    run: async (more: JsonObject = {}) => resultOf(await caller.send(draft(more))),
    result: async ({ id }: Task) => resultOf(await caller.waitFor(id, "COMPLETED")),
    remoteTasks: async () => (await account.rpc<{ tasks: Task[] }>("ListTasks", {})).tasks,
    stages: async (task: Task) =>
      (await recordOf(near, caller, task.id)).flatMap(({ stage }) => stage ?? []),
  };
}

async function recordOf({ admin }: Runtime, partner: Partner, id: string): Promise<Line[]> {
  return (
    await admin.call<{ record: Line[] }>("GET", `/admin/api/partners/${partner.id}/tasks/${id}`)
  ).record;
}

const called = (step: Receiver): Promise<unknown> =>
  until(() => step.requests.length > 0, "the peer to be at work");

/** Serves the agency's card, unsigned and without JSON-RPC. */
async function restOnly(): Promise<Receiver> {
  const { card, jwks } = await discover(agency.origin);
  const supportedInterfaces = [
    { url: `${agency.origin}/a2a`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
  ];
  return startReceiver(({ path }) => ({
    status: 200,
    body: JSON.stringify(path === CARD ? { ...card, supportedInterfaces } : jwks),
  }));
}

const DONE = { output: { result: "done" } };

describe.concurrent("a delegation", () => {
  test("returns the verified result, and records what was sent, to whom, and what came back", async () => {
    const link = await chain();
    const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    const task = await link.start({ input: { result: "größe" } }, { traceparent });
    const result = await link.result(task);
    const [remote, ...others] = await link.remoteTasks();
    expect(others).toEqual([]);
    expect(result).toEqual({
      output: { result: "größe" },
      peer: link.to,
      files: ["größe"],
      remoteTaskId: remote?.id,
    });

    const record = await recordOf(shop, link.caller, task.id);
    expect(record.filter(({ kind }) => kind === "delegation")).toMatchObject([
      {
        stage: "sent",
        peer: link.to,
        value: {
          parts: [{ data: { result: "größe" } }],
          metadata: { "urn:waybill:v1": { hops: 1 } },
        },
      },
      { stage: "accepted", remoteTaskId: remote?.id },
      {
        stage: "returned",
        value: { reply: { id: remote?.id }, receipt: { aud: link.account.id } },
      },
    ]);
    expect(JSON.stringify(record)).not.toContain(link.account.key);
    const [received] = await recordOf(agency, link.account, remote?.id ?? "");
    expect(received).toMatchObject({
      traceparent,
      deadline: record[0]?.deadline,
      credentialId: link.account.keyId,
    });
  });

  test.each(["JSON-RPC", "HTTP+JSON", "0.3"])(
    "over %s takes a message, answers, and cancels",
    async (way) => {
      await using front = await restOnly();
      const url =
        { "HTTP+JSON": front.url, "0.3": `${agency.origin}/a2a/v0.3` }[way] ?? agency.origin;
      const link = await chain(shop, agency, { url, allowUnsigned: true });
      expect((await peers(shop, "GET", `/${link.to}`)).protocolVersion).toBe(
        way === "0.3" ? way : "1.0",
      );
      expect(await link.run({ skill: "greet", input: "you" })).toMatchObject({
        output: "Hello, you",
      });
      expect(await link.run({ input: { ask: true }, answers: ["thou", "du"] })).toMatchObject({
        output: { form: "du" },
        files: ["größe"],
        remoteTaskId: expect.any(String),
      });
      await link.run({ input: { ask: true } });
      await link.account.waitFor((await link.remoteTasks())[0]?.id ?? "", "CANCELED");
    },
  );

  test.each<[string, JsonObject]>([
    ["result-refused", { input: { result: 7 } }],
    ["result-refused", { input: { result: "wrong" } }],
    ["task-rejected", { input: { reject: "No." } }],
    ["refused", { skill: "unheard-of" }],
    ["no-peer", { to: "nobody" }],
    ["no-peer", { to: { tag: "nothing" } }],
  ])("throws %s to the author for %j", async (error, request) => {
    expect(await (await chain()).run(request)).toMatchObject({ error });
  });

  test("tells our own caller none of a peer's words", async () => {
    const link = await chain();
    const { id } = await link.start({ input: { reject: "marker" }, uncaught: true });
    const { history: _, ...failed } = await link.caller.waitFor(id, "FAILED");
    expect(JSON.stringify(failed)).not.toContain("marker");
    expect(
      (await recordOf(shop, link.caller, id)).find(({ stage }) => stage === "failed")?.reason,
    ).toContain("marker");
  });

  test.each([
    ["input-required", { ask: true }],
    ["auth-required", { authorize: true }],
  ])("does not relay %s by itself, and cancels the remote task", async (error, input) => {
    const link = await chain();
    expect(await link.run({ input })).toMatchObject({ error });
    await link.account.waitFor((await link.remoteTasks())[0]?.id ?? "", "CANCELED");
  });

  test("answers through the author's callback, again if refused, and by our own partner if told to", async () => {
    const link = await chain();
    const task = await link.start({ input: { ask: true }, answers: ["thou", "relay"] });
    const asking = await link.caller.waitFor(task.id, "INPUT_REQUIRED");
    expect(asking.status.message?.parts).toEqual([{ text: "Du or Sie?" }]);
    await link.caller.send({ taskId: task.id, text: "Sie" });
    expect(await link.result(task)).toMatchObject({ output: { form: "Sie" } });
    expect(await link.stages(task)).toEqual([
      "sent",
      "accepted",
      "asked",
      "answered",
      "asked",
      "answered",
      "accepted",
      "returned",
    ]);
  });

  test("waits for a peer's authorisation if told to, and stays WORKING meanwhile", async () => {
    const link = await chain();
    const task = await link.start({ input: { authorize: true }, awaitAuthorization: true });
    await until(async () => (await link.stages(task)).includes("asked"));
    expect((await link.caller.get(task.id)).status.state).toBe("TASK_STATE_WORKING");
    const [remote] = await link.remoteTasks();
    await agency.admin.call(
      "POST",
      `/admin/api/partners/${link.account.id}/tasks/${remote?.id}/authorization`,
      { granted: true },
    );
    expect(await link.result(task)).toMatchObject(DONE);
    expect(await link.stages(task)).toEqual(["sent", "accepted", "asked", "returned"]);
  });

  test.each(["1.0", "0.3"] as const)(
    "streams from an official %s agent, and answers it",
    async (version) => {
      await using official = await startOfficialAgent({
        version,
        streaming: true,
        work(turn) {
          if (!turn.isAnswer) return turn.status("input-required", "Which?");
          turn.artifact({ text: '{"result":' });
          turn.artifact({ text: JSON.stringify(Object(turn.parts[0]).text).concat("}") }, true);
          turn.status("completed");
        },
      });
      const link = await chain(shop, agency, { url: official.url, allowUnsigned: true });
      expect(await link.run({ answers: ["that"] })).toMatchObject({ output: { result: "that" } });
    },
  );

  test("that is canceled before the peer has named its task still cancels that task", async () => {
    const canceled = Promise.withResolvers<void>();
    await using official = await startOfficialAgent({
      version: "1.0",
      streaming: true,
      async work(turn) {
        await canceled.promise;
        turn.status("working");
        await new Promise(() => {});
      },
    });
    const link = await chain(shop, agency, { url: official.url });
    const task = await link.start();
    await until(() => official.calls.length > 0);
    await link.caller.cancel(task.id);
    canceled.resolve();
    await until(() => official.canceled.length === 1, "the peer to be told");
  });

  test("waits for a new credential if ours is revoked midway, but not for a peer that is removed", async () => {
    const link = await chain();
    const partnerPath = `/admin/api/partners/${link.account.id}`;
    const waiting = { input: { authorize: true }, awaitAuthorization: true };
    const [first, second] = [await link.start(waiting), await link.start(waiting)];
    for (const task of [first, second])
      await until(async () => (await link.stages(task)).includes("asked"));
    const { key } = await agency.admin.call("POST", `${partnerPath}/keys`, { overlapSeconds: 0 });
    await until(async () => (await link.stages(first)).includes("delayed"));

    await peers(shop, "PATCH", `/${link.to}`, { token: key });
    const { remoteTaskId } =
      (await recordOf(shop, link.caller, first.id)).findLast(({ stage }) => stage) ?? {};
    await agency.admin.call("POST", `${partnerPath}/tasks/${remoteTaskId}/authorization`, {
      granted: true,
    });
    expect(await link.result(first)).toMatchObject(DONE);
    await peers(shop, "DELETE", `/${link.to}`);
    expect(await link.result(second)).toMatchObject({ error: "no-peer" });
  });

  test("gives up when its time is over", async () => {
    await using step = await startReceiver("hang");
    const link = await chain();
    expect(await link.run({ input: { call: step.url }, within: "700 milliseconds" })).toMatchObject(
      { error: "deadline-passed" },
    );
  });

  test("stops a task that goes round in a circle, after eight hops", async () => {
    const there = await chain(shop, agency, { id: "next" });
    const back = await chain(agency, shop, { id: "next" });
    expect(resultOf(await there.caller.send({ skill: "circle", text: "Go." }))).toEqual({
      hops: 8,
    });
    expect(
      [await there.remoteTasks(), await back.remoteTasks()].map(({ length }) => length),
    ).toEqual([4, 4]);
  });

  test("spreads tasks over the peers that share a tag, which the catalogue lists", async () => {
    const [one, other] = await Promise.all(
      [1, 2].map(() => chain(shop, agency, { tags: ["shared"] })),
    );
    if (!one || !other) throw new Error("Two peers were expected.");
    // All 30 fall to one peer less than once in 500 million runs.
    const results = await Promise.all(
      Array.from({ length: 30 }, () => one.run({ to: { tag: "shared" } })),
    );
    const chosen = results.map((result) => z.object({ peer: z.string() }).parse(result).peer);
    expect(new Set(chosen)).toEqual(new Set([one.to, other.to]));
    const listed = resultOf(await one.caller.send({ skill: "catalogue", text: "shared" }));
    expect(listed).toEqual(
      [one.to, other.to].sort().map((id) => ({
        id,
        tags: ["shared"],
        name: "Outbound",
        description: "Works, and hands work on.",
        skills: expect.arrayContaining([
          { id: "work", description: "Does some work.", tags: ["labour"] },
        ]),
      })),
    );
  });

  test.each(["1.0", "0.3"] as const)(
    "polls an official %s agent, with our credential",
    async (version) => {
      await using official = await startOfficialAgent({
        version,
        streaming: false,
        async work(turn) {
          turn.status("working");
          await until(() => official.calls.length >= 3);
          turn.artifact({ data: { result: "done" } });
          turn.status("completed");
        },
      });
      const settings = {
        url: official.url,
        token: "ours",
        headers: { "X-Api-Key": "too" },
        allowUnsigned: version === "0.3",
      };
      const link = await chain(shop, agency, settings);
      const task = await link.start();
      expect(await link.result(task)).toMatchObject({ ...DONE, remoteTaskId: null });
      expect(official.calls.filter(({ params }) => params.message)).toHaveLength(1);
      for (const { headers } of official.calls)
        expect(headers).toMatchObject({ authorization: "Bearer ours", "x-api-key": "too" });
      expect(await link.stages(task)).toEqual(["sent", "accepted", "returned"]);
    },
  );
});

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
    const link = await chain(near, agency, { url: official.url });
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

describe.concurrent("the client", () => {
  test("works inside a Worker", async () => {
    const { caller, account } = await chain();
    const task = await caller.send({
      skill: "call",
      data: { url: agency.origin, token: account.key },
    });
    expect(resultOf(task)).toBe("Hello, Worker");
  });

  test("takes a result that is too large for the SDK's event stream", async () => {
    const { key: token } = await agency.admin.addPartner();
    const large = "x".repeat(4.1 * 1024 * 1024);
    const greeted = await handoff({ url: agency.origin, token, skill: "greet", input: large });
    expect(greeted.output === `Hello, ${large}`).toBe(true);
  });

  test("speaks HTTP+JSON to a card that offers nothing else", async () => {
    await using front = await restOnly();
    const { output, receipt } = await handoff({
      url: front.url,
      allowUnsigned: true,
      token: (await agency.admin.addPartner()).key,
      skill: "work",
      input: { ask: true },
      onQuestion: ({ refused }) => (refused ? "Sie" : "thou"),
    });
    expect([output, receipt?.iss]).toEqual([{ result: "done", form: "Sie" }, agency.origin]);
  });
});

describe.concurrent("the registry", () => {
  const add = (more: Record<string, Json | undefined>): Promise<PeerView> =>
    peers(shop, "POST", "", { id: `peer-${crypto.randomUUID()}`, url: agency.origin, ...more });

  test("pins a peer's key, takes its tags, and never shows its credential", async () => {
    const reply = await shop.admin.request("POST", "/admin/api/peers", {
      id: "pinned",
      url: agency.origin,
      token: "marker",
    });
    expect(reply.status).toBe(201);
    expect(await reply.json()).toMatchObject({
      peer: {
        state: "active",
        authentication: "token",
        tags: expect.arrayContaining(["labour"]),
        fingerprints: (await discover(agency.origin)).fingerprints,
      },
    });
    expect(JSON.stringify(await shop.admin.call("GET", "/admin/api/peers"))).not.toMatch(
      /marker|sealed/,
    );
    await expect(add({ id: "pinned" })).rejects.toMatchObject({ status: 409 });
    await peers(shop, "DELETE", "/pinned");
    await expect(peers(shop, "DELETE", "/pinned")).rejects.toMatchObject({ status: 404 });
  });

  test("is changed by admins only", async () => {
    const reviewer = await shop.admin.addOperator("reviewer");
    const { id } = await add({});
    const calls = [
      ["POST", "", { id: "x", url: agency.origin }],
      ["PATCH", `/${id}`, { token: "mine" }],
      ["POST", `/${id}/accept`, { allowUnsigned: true }],
      ["POST", `/${id}/refresh`],
      ["DELETE", `/${id}`],
    ] as const;
    for (const [method, path, body] of calls) {
      expect((await reviewer.request(method, `/admin/api/peers${path}`, body)).status).toBe(403);
    }
    expect((await reviewer.request("GET", `/admin/api/peers/${id}`)).status).toBe(200);
  });

  test("refuses what it could not trust or call, and names the field", async () => {
    await using unsigned = await startOfficialAgent({
      version: "0.3",
      streaming: false,
      work() {},
    });
    await using tampered = await startOfficialAgent({
      version: "1.0",
      streaming: false,
      work() {},
    });
    tampered.documents[CARD] = { ...tampered.documents[CARD], name: "Another" };
    const refusals: [Record<string, Json>, RegExp][] = [
      [{ url: "not a url" }, /^url: expected an absolute/],
      [{ url: unsigned.url }, /^url: .* is not signed/],
      [{ url: tampered.url, allowUnsigned: true }, /^url: .* no valid signature/],
      [{ fingerprint: "a".repeat(43) }, /^url: .* not by a pinned key/],
      [{ token: "a\nb" }, /^token: expected printable ASCII/],
      [
        { url: unsigned.url, allowUnsigned: true, oauth: { clientId: "a", clientSecret: "b" } },
        /^oauth.tokenUrl: required/,
      ],
    ];
    for (const [request, message] of refusals) {
      await expect(add(request)).rejects.toMatchObject({
        status: 400,
        message: expect.stringMatching(message),
      });
    }
  });

  test("signs in with OAuth client credentials, and takes a new credential at once", async () => {
    const link = await chain(shop, agency, { token: "stale" });
    expect(await link.run()).toMatchObject({
      error: "refused",
      message: expect.stringContaining("401"),
    });
    await peers(shop, "PATCH", `/${link.to}`, {
      oauth: { clientId: link.account.id, clientSecret: link.account.key },
    });
    expect(await link.run()).toMatchObject(DONE);
    const [remote] = await link.remoteTasks();
    expect((await recordOf(agency, link.account, remote?.id ?? ""))[0]).toMatchObject({
      via: "oauth",
    });
  });
});
