/** Two separate Workers on real workerd: the shop delegates, and the agency is its peer. */
import { afterAll, describe, expect, test } from "vitest";
import { discover, handoff } from "waybill/client";
import * as z from "zod";
import type { Json, JsonObject } from "../../src/lib/json.ts";
import type { PeerView } from "../../src/service/admin/peers.ts";
import { CARD, startOfficialAgent } from "../client/official-agent.ts";
import { remoteTask, startScriptedAgent } from "../client/scripted-agent.ts";
import { resultOf } from "../support/client.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";
import { chain, DONE, entry, peers, recordOf, restOnly } from "./chain.ts";

const shop = await startRuntime({ entry });
const agency = await startRuntime({ entry });
afterAll(() => Promise.all([shop.stop(), agency.stop()]));

describe.concurrent("a delegation", () => {
  test("returns the verified result, and records what was sent, to whom, and what came back", async () => {
    const link = await chain(shop, agency);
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
      await using front = await restOnly(agency);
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
    expect(await (await chain(shop, agency)).run(request)).toMatchObject({ error });
  });

  test("tells our own caller none of a peer's words", async () => {
    const link = await chain(shop, agency);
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
    const link = await chain(shop, agency);
    expect(await link.run({ input })).toMatchObject({ error });
    await link.account.waitFor((await link.remoteTasks())[0]?.id ?? "", "CANCELED");
  });

  test("answers through the author's callback, again if refused, and by our own partner if told to", async () => {
    const link = await chain(shop, agency);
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
    const link = await chain(shop, agency);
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

  test("keeps the part of a result that came before a question", async () => {
    const asking = remoteTask("INPUT_REQUIRED", { text: "Hello, " });
    const artifact = { artifactId: "result", parts: [{ text: "you" }] };
    const replies = [
      [{ task: asking }],
      { result: asking },
      [
        { artifactUpdate: { taskId: "task", artifact, append: true } },
        { statusUpdate: { taskId: "task", status: { state: "TASK_STATE_COMPLETED" } } },
      ],
    ];
    await using peer = await startScriptedAgent(() => replies.shift() ?? []);
    const link = await chain(shop, agency, { url: peer.url, allowUnsigned: true });
    expect(await link.run({ answers: ["Me."] })).toMatchObject({ output: "Hello, you" });
  });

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
    const link = await chain(shop, agency);
    const partnerPath = `/admin/api/partners/${link.account.id}`;
    const waiting = { input: { authorize: true }, awaitAuthorization: true };
    const [first, second] = [await link.start(waiting), await link.start(waiting)];
    for (const task of [first, second])
      await until(async () => (await link.stages(task)).includes("asked"));
    const { key } = await agency.admin.call("POST", `${partnerPath}/keys`, { overlapSeconds: 0 });
    await until(async () => (await link.stages(first)).includes("delayed"));

    await peers(shop, "PATCH", `/${link.to}`, { token: key });
    const { remoteTaskId } = (await recordOf(shop, link.caller, first.id)).findLast(
      ({ stage }) => stage,
    ) ?? { remoteTaskId: "" };
    await agency.admin.call("POST", `${partnerPath}/tasks/${remoteTaskId}/authorization`, {
      granted: true,
    });
    expect(await link.result(first)).toMatchObject(DONE);
    await peers(shop, "DELETE", `/${link.to}`);
    expect(await link.result(second)).toMatchObject({ error: "no-peer" });
  });

  test("gives up when its time is over", async () => {
    await using step = await startReceiver("hang");
    const link = await chain(shop, agency);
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

describe.concurrent("the client", () => {
  test("works inside a Worker", async () => {
    const { caller, account } = await chain(shop, agency);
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
    await using front = await restOnly(agency);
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
