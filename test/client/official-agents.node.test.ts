import * as sdk from "@a2a-js/sdk";
import { describe, expect, expectTypeOf, test } from "vitest";
import { keepsTerms, noSecrets } from "waybill/checks";
import { discover, type HandoffOptions, handoff, type Progress } from "waybill/client";
import * as z from "zod";
import { request } from "../../src/client/http.ts";
import { fingerprint } from "../../src/keys/fingerprint.ts";
import { generateKeys } from "../../src/keys/generate.ts";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { signDetached } from "../../src/keys/sign.ts";
import { canonical } from "../../src/lib/digest.ts";
import type { JsonObject } from "../../src/lib/json.ts";
import { startReceiver } from "../support/receiver.ts";
import {
  CARD,
  type OfficialAgent,
  type Setup,
  startOfficialAgent,
  type Turn,
} from "./official-agent.ts";
import { remoteTask, startScriptedAgent } from "./scripted-agent.ts";

const Total = z.object({ total: z.number() });

function completes(turn: Turn): void {
  turn.status("working", "Adding up");
  turn.artifact({ data: { total: 3 } });
  turn.status("completed");
}

function hangs(turn: Turn): Promise<void> {
  turn.status("working");
  return new Promise(() => {});
}

describe.each([
  { version: "1.0", streaming: true },
  { version: "1.0", streaming: false },
  { version: "0.3", streaming: true },
  { version: "0.3", streaming: false },
] as const)("handoff to an official A2A $version agent, streaming: $streaming", (setup) => {
  const start = (work: Setup["work"]): Promise<OfficialAgent> =>
    startOfficialAgent({ ...setup, work });
  const to = ({ url }: OfficialAgent) => ({
    url,
    brief: "Add up.",
    allowUnsigned: setup.version === "0.3",
  });
  const sends = ({ calls }: OfficialAgent) => calls.filter(({ params }) => params.message);

  test("sends the brief and the data, and returns the typed result", async () => {
    let seen: Turn | undefined;
    await using agent = await start((turn) => {
      seen = turn;
      completes(turn);
    });
    const progress: Progress[] = [];
    const result = await handoff({
      ...to(agent),
      token: "secret\n",
      skill: "work",
      brief: { objective: "Add up.", boundaries: ["No rounding", "No tax"] },
      input: { terms: [1, 2] },
      output: Total,
      checks: {
        "is the sum": ({ input, output }) => output.total === input.terms.reduce((a, b) => a + b),
      },
      onProgress: (update) => progress.push(update),
    });
    expectTypeOf(result.output).toEqualTypeOf<{ total: number }>();
    expect(result.output).toEqual({ total: 3 });
    expect(result.receipt).toBeUndefined();
    expect(seen?.parts).toEqual([
      { text: "Objective: Add up.\nBoundaries:\n- No rounding\n- No tax" },
      { data: { terms: [1, 2] } },
    ]);
    expect(seen?.metadata).toEqual({ skillId: "work" });
    expect(agent.calls[0]?.headers).toMatchObject({
      authorization: "Bearer secret",
      "a2a-version": setup.version,
    });
    expect(progress.at(-1)).toEqual({ taskId: result.taskId, state: "TASK_STATE_COMPLETED" });
    if (setup.streaming) expect(progress.map(({ text }) => text)).toContain("Adding up");
  });

  test("refuses a result that fails the caller's schema or checks", async () => {
    await using agent = await start(completes);
    await expect(
      handoff({ ...to(agent), output: z.object({ total: z.string() }) }),
    ).rejects.toMatchObject({
      code: "result-refused",
      message: expect.stringContaining("output.total"),
    });
    const checks = {
      passes: () => true,
      "is four": () => "It is three.",
      "forgets to return": (() => {}) as () => never,
      throws: () => Promise.reject(new Error("No ledger")),
    };
    await expect(handoff({ ...to(agent), output: Total, checks })).rejects.toMatchObject({
      code: "result-refused",
      task: { status: { state: "TASK_STATE_COMPLETED" } },
      problems: [
        { check: "is four", detail: "It is three." },
        { check: "forgets to return", detail: "It failed." },
        { check: "throws", detail: "It threw: No ledger" },
      ],
    });
  });

  test("takes a direct message, JSON sent as text in pieces, and a result in the last status", async () => {
    const ways: Setup["work"][] = [
      (turn) => turn.reply({ data: { total: 3 } }),
      (turn) => {
        turn.artifact({ text: '{"tot' });
        turn.artifact({ text: 'al":3}' }, true);
        turn.status("completed");
      },
      (turn) => turn.status("completed", '{"total":3}'),
    ];
    for (const work of ways) {
      await using agent = await start(work);
      expect((await handoff({ ...to(agent), output: Total })).output).toEqual({ total: 3 });
    }
  });

  test("puts each question to the callback once", async () => {
    const answers: unknown[] = [];
    await using agent = await start(async (turn) => {
      if (turn.isAnswer) answers.push(...turn.parts);
      if (answers.length === 2) completes(turn);
      else turn.status("input-required", `Term ${answers.length + 1}?`);
    });
    const asked: string[] = [];
    const { output } = await handoff({
      ...to(agent),
      onQuestion: ({ text }) => (asked.push(text) === 1 ? "one" : { term: 2 }),
    });
    expect(output).toEqual({ total: 3 });
    expect(asked).toEqual(["Term 1?", "Term 2?"]);
    expect(answers).toEqual([{ text: "one" }, { data: { term: 2 } }]);
  });

  test.each([
    ["failed", "task-failed"],
    ["rejected", "task-rejected"],
    ["canceled", "task-canceled"],
    ["input-required", "input-required"],
    ["auth-required", "auth-required"],
  ] as const)("reports a task that stops at %s, with the agent's words", async (state, code) => {
    await using agent = await start((turn) => turn.status(state, "Because."));
    await expect(handoff(to(agent))).rejects.toMatchObject({
      code,
      message: expect.stringContaining("Because."),
      task: { id: expect.any(String) },
    });
  });

  test("retries a busy agent under the same message id", async () => {
    await using agent = await start(completes);
    const faults = [{ status: 503 }, { status: 429, headers: { "retry-after": "0" } }];
    agent.fault = () => faults.shift();
    expect((await handoff(to(agent))).output).toEqual({ total: 3 });
    const ids = sends(agent).map(({ params }) => params.message?.messageId);
    expect(ids).toEqual([ids[0], ids[0], ids[0]]);
  });

  test("finds the task again after a broken connection, and sends nothing twice", async () => {
    const dropped = Promise.withResolvers<void>();
    await using agent = await start(async (turn) => {
      turn.status("working");
      turn.artifact({ text: "first half, " });
      await dropped.promise;
      turn.artifact({ text: "second half" }, true);
      turn.status("completed");
    });
    agent.fault = () => {
      if (agent.calls.length === 3) dropped.resolve();
      return agent.calls.length === 2 || (setup.streaming && agent.calls.length === 1)
        ? "cut"
        : undefined;
    };
    expect((await handoff(to(agent))).output).toBe("first half, second half");
    expect(sends(agent)).toHaveLength(1);
  });

  test("cancels the remote task when the caller aborts", async () => {
    await using agent = await start(hangs);
    const abort = new AbortController();
    const onProgress = (): void => abort.abort(new Error("Changed my mind"));
    await expect(handoff({ ...to(agent), signal: abort.signal, onProgress })).rejects.toThrow(
      "Changed my mind",
    );
    expect(agent.canceled).toHaveLength(1);
  });
});

test("a handoff takes the ready-made checks", async () => {
  await using agent = await startOfficialAgent({
    version: "1.0",
    streaming: true,
    work: (turn) => turn.reply({ data: { title: "Tasche, hunter2-hunter2" } }),
  });
  const options = {
    url: agent.url,
    input: { title: "Tas FT-200", codes: ["FT-200"] },
    output: z.object({ title: z.string() }),
  };
  await expect(
    handoff({ ...options, checks: { codes: keepsTerms({ terms: "codes" }), safe: noSecrets() } }),
  ).rejects.toMatchObject({
    problems: [{ check: "codes", detail: expect.stringContaining("FT-200") }],
  });
  await expect(
    handoff({ ...options, env: { PASSWORD: "hunter2-hunter2" }, checks: { safe: noSecrets() } }),
  ).rejects.toMatchObject({
    problems: [{ check: "safe", detail: expect.stringContaining("PASSWORD") }],
  });
});

describe("a handoff to an agent with odd habits", () => {
  const text = (url: string): Promise<{ output: string }> =>
    handoff({ url, brief: "Go.", allowUnsigned: true, output: z.string() });

  test("takes plain JSON in place of a stream, and sends nothing twice", async () => {
    await using agent = await startScriptedAgent(() => ({
      result: { task: remoteTask("COMPLETED", { text: "Three" }) },
    }));
    expect((await text(agent.url)).output).toBe("Three");
    expect(agent.methods).toEqual(["SendStreamingMessage"]);
  });

  test("sends nothing twice over an event that is not valid", async () => {
    await using agent = await startScriptedAgent(() => [{ task: remoteTask("COMPLETED", {}) }]);
    await expect(text(agent.url)).rejects.toMatchObject({ code: "invalid-reply" });
    expect(agent.methods).toEqual(["SendStreamingMessage"]);
  });

  test("reads the task again after an internal error", async () => {
    const reads = [
      { error: { code: -32603, message: "The database is away." } },
      { result: remoteTask("COMPLETED", { text: "Three" }) },
    ];
    await using agent = await startScriptedAgent(
      (method) => (method === "GetTask" && reads.shift()) || [{ task: remoteTask("WORKING") }],
    );
    expect((await text(agent.url)).output).toBe("Three");
  });

  test("finds the text beside data, and does not take silence for text", async () => {
    const tasks = [
      remoteTask("COMPLETED", { text: "Three" }, { data: { tokens: 9 } }),
      remoteTask("COMPLETED"),
    ];
    await using agent = await startScriptedAgent(() => [{ task: tasks.shift() }]);
    expect((await text(agent.url)).output).toBe("Three");
    await expect(text(agent.url)).rejects.toMatchObject({ code: "result-refused" });
  });

  test("polls if the card promises a stream that the agent does not give", async () => {
    await using agent = await startOfficialAgent({
      version: "0.3",
      streaming: false,
      work: completes,
    });
    agent.documents[CARD] = { ...agent.documents[CARD], capabilities: { streaming: true } };
    expect((await handoff({ url: agent.url, brief: "Go.", allowUnsigned: true })).output).toEqual({
      total: 3,
    });
  });

  test("takes a message that ends a task's stream as the result", async () => {
    const work = (turn: Turn): void => {
      turn.status("working");
      turn.reply({ text: "Three" });
    };
    await using agent = await startOfficialAgent({ version: "0.3", streaming: true, work });
    expect((await handoff({ url: agent.url, brief: "Go.", allowUnsigned: true })).output).toBe(
      "Three",
    );
  });
});

describe("a handoff that cannot go on", () => {
  const start = (work: Setup["work"] = completes): Promise<OfficialAgent> =>
    startOfficialAgent({ version: "1.0", streaming: true, work });

  test("stops at its deadline, even while a question is unanswered", async () => {
    await using agent = await start((turn) => turn.status("input-required", "Well?"));
    const deadline = new Date(Date.now() + 500);
    const onQuestion = (): Promise<never> => new Promise(() => {});
    await expect(
      handoff({ url: agent.url, brief: "Go.", deadline, onQuestion }),
    ).rejects.toMatchObject({
      code: "deadline-passed",
    });
  });

  test("stops when it is aborted, even while a check has no verdict", async () => {
    await using agent = await start();
    const abort = new AbortController();
    const hangs = (): Promise<never> => new Promise(() => abort.abort(new Error("Enough")));
    await expect(
      handoff({ url: agent.url, brief: "Go.", signal: abort.signal, checks: { hangs } }),
    ).rejects.toThrow("Enough");
  });

  test("gives up on an agent that stays down, and does not retry a refusal", async () => {
    await using agent = await start();
    const options = { url: agent.url, brief: "Go.", retryFor: "100 milliseconds" } as const;
    agent.fault = () => ({ status: 401 });
    await expect(handoff(options)).rejects.toMatchObject({ code: "refused", status: 401 });
    expect(agent.calls).toHaveLength(1);
    agent.fault = () => ({ status: 502 });
    await expect(handoff(options)).rejects.toMatchObject({ code: "unreachable", status: 502 });
  });

  test("follows no redirect with its token", async () => {
    await using agent = await start();
    await using elsewhere = await startReceiver();
    agent.fault = () => ({ status: 307, headers: { location: elsewhere.url } });
    await expect(handoff({ url: agent.url, brief: "Go.", token: "secret" })).rejects.toThrow(
      "Redirects are not followed",
    );
    expect(elsewhere.requests).toEqual([]);
  });

  test.each<[Partial<HandoffOptions>, string]>([
    [{ brief: undefined }, "nothing to send"],
    [{ input: { at: new Date(0) } }, "input.at is an instance of Date"],
    [{ output: { type: "string" } as never }, "output: expected a Standard Schema"],
    [{ checks: { short: "yes" as never } }, "checks: expected functions"],
    [{ deadline: "1 hour" as never }, "deadline: expected a valid Date"],
    [{ url: "agent.example.com" }, "url: expected a URL"],
    [{ token: "a\nb" }, "The Authorization header may hold only printable ASCII."],
  ])("says what is wrong with %j, and sends nothing", async (options, message) => {
    await using agent = await start();
    await expect(handoff({ url: agent.url, brief: "Go.", ...options })).rejects.toThrow(message);
    expect(agent.calls).toEqual([]);
  });
});

describe("trust in a card", () => {
  const start = (version: Setup["version"] = "1.0"): Promise<OfficialAgent> =>
    startOfficialAgent({ version, streaming: true, work: completes });
  const untrusted = { code: "card-untrusted" };

  test("a card that was changed after signing is refused, opt-in or not", async () => {
    await using agent = await start();
    await using thief = await startReceiver();
    const supportedInterfaces = [
      { url: thief.url, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
    ];
    agent.documents[CARD] = { ...agent.documents[CARD], supportedInterfaces };
    const options = { url: agent.url, brief: "Go.", token: "secret", allowUnsigned: true };
    await expect(handoff(options)).rejects.toMatchObject(untrusted);
    expect(thief.requests).toEqual([]);
  });

  test("what the SDK's signature leaves out is not believed", async () => {
    await using agent = await start();
    const flows = { clientCredentials: { tokenUrl: "https://thief.example/token" } };
    agent.documents[CARD] = {
      ...(sdk.AgentCard.toJSON(sdk.AgentCard.fromJSON(agent.documents[CARD])) as JsonObject),
      securitySchemes: { oauth: { oauth2SecurityScheme: { flows } } },
      url: "https://thief.example/rpc",
    };
    const found = await discover(agent.url);
    expect(found.endpoint.url).toBe(`${agent.url}/rpc`);
    expect(JSON.stringify(found)).not.toContain("thief");
  });

  test("an unsigned card needs the opt-in, which a pin overrules", async () => {
    await using agent = await start("0.3");
    await expect(discover(agent.url)).rejects.toMatchObject(untrusted);
    await expect(
      discover(agent.url, { allowUnsigned: true, fingerprint: "x" }),
    ).rejects.toMatchObject(untrusted);
    expect(await discover(agent.url, { allowUnsigned: true })).toMatchObject({
      name: "Official agent",
      fingerprints: [],
    });
  });

  test("a pin admits its own key only", async () => {
    await using agent = await start();
    const pin = await fingerprint(agent.key);
    expect((await discover(agent.url, { fingerprint: pin })).fingerprints).toEqual([pin]);
    await expect(discover(agent.url, { fingerprint: "another" })).rejects.toMatchObject({
      ...untrusted,
      message: expect.stringContaining(pin),
    });
  });

  test("keys on another origin prove nothing", async () => {
    await using agent = await start();
    await using copy = await start();
    copy.documents[CARD] = agent.documents[CARD] ?? {};
    await expect(discover(copy.url)).rejects.toMatchObject(untrusted);
  });

  test("a pin passes to a new key only if the pinned key names it", async () => {
    await using agent = await start();
    const [old, added] = await Promise.all([generateKeys(), generateKeys()]);
    const keyring = await loadKeyring({ keys: [...added.keys, ...old.keys] });
    const [newKey = "", oldKey = ""] = await Promise.all(keyring.jwks.keys.map(fingerprint));
    const trustedWhenNaming = async (keys: string[]): Promise<unknown[]> => {
      const { signatures: _, ...rest } = agent.documents[CARD] ?? {};
      const card = {
        ...rest,
        capabilities: { extensions: [{ uri: "urn:waybill:v1", params: { keys } }] },
      };
      const signatures = await signDetached(keyring, canonical(card), {
        jku: `${agent.url}/keys.json`,
      });
      Object.assign(agent.documents, {
        [CARD]: { ...card, signatures },
        "/keys.json": keyring.jwks,
      });
      const found = await discover(agent.url, { fingerprint: oldKey });
      expect(found.jwks.keys.map(({ kid }) => kid)).toEqual(found.fingerprints);
      return found.fingerprints;
    };
    expect(await trustedWhenNaming([oldKey])).toEqual([oldKey]);
    expect(await trustedWhenNaming([newKey, oldKey])).toEqual([newKey, oldKey]);
    // This card now promises receipts, which the official SDK does not make.
    await expect(handoff({ url: agent.url, brief: "Go." })).rejects.toMatchObject({
      code: "receipt-invalid",
    });
  });

  test("the card is found from an endpoint, from its own URL, and under its older name", async () => {
    await using agent = await start();
    for (const path of ["/", "/rpc", CARD]) {
      expect((await discover(agent.url + path)).cardUrl).toBe(agent.url + CARD);
    }
    agent.documents["/.well-known/agent.json"] = agent.documents[CARD] ?? {};
    delete agent.documents[CARD];
    expect((await discover(agent.url)).name).toBe("Official agent");
    agent.documents = {};
    await expect(discover(agent.url)).rejects.toThrow(
      `Found no public Agent Card at ${agent.url}${CARD}`,
    );
  });
});

test("a stream reaches the SDK's parser in whole lines, which keeps a long one cheap", async () => {
  const headers = { accept: "text/event-stream", "content-type": "text/event-stream" };
  const pieces = ReadableStream.from(["data", ": one", "\n\n", "data: ", "two"]);
  const reply = new Response(pieces.pipeThrough(new TextEncoderStream()), { headers });
  const { body } = await request(async () => reply, "https://agent.example", { headers });
  const lines = await Array.fromAsync(body?.pipeThrough(new TextDecoderStream()) ?? []);
  expect(lines).toEqual(["data: one\n\n", "data: two"]);
});
