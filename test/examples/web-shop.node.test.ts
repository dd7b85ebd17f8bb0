import { afterAll, expect, test } from "vitest";
import { handoff } from "waybill/client";
import { runSkill } from "waybill/testing";
import requests from "../../examples/translation-agency/requests.json" with { type: "json" };
import { localize } from "../../examples/web-shop/index.ts";
import type { ScriptedPeer } from "../../src/testing/peers.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";

test("the shop finds the agency by its tag, and passes its question on", async () => {
  await using agency = await startRuntime({ entry: "examples/translation-agency/index.ts" });
  await using shop = await startRuntime({ entry: "examples/web-shop/index.ts" });
  const account = await agency.admin.addPartner();
  await shop.admin.call("POST", "/admin/api/peers", {
    id: "agency",
    url: agency.origin,
    token: account.key,
  });
  const asked: unknown[] = [];
  const { output } = await handoff({
    url: shop.origin,
    token: (await shop.admin.addPartner()).key,
    input: requests.question,
    onQuestion({ data }) {
      asked.push(data);
      return requests.answer;
    },
  });
  expect(asked).toEqual([{ unknown: ["Gevoerd laptopvak"] }]);
  expect(output).toEqual({
    title: "Wasserdichter Rucksack RZ-35",
    description: expect.stringContaining("<li>Gepolstertes Laptopfach</li>"),
  });
});

const input = { title: "FT-200", description: "<p>Tas</p>", codes: ["FT-200"] };

/** A supplier that adds its name to the title. */
const signs = (name: string, ...tags: string[]): ScriptedPeer => ({
  tags,
  reply: (request) => ({ ...input, title: `${Object(request.input).title} ${name}` }),
});
const peers = { agency: signs("agency", "translation"), editor: signs("editor", "proofreading") };

const model = await startReceiver();
afterAll(() => model.stop());

test.each([
  [
    '{"jobs":[{"peer":"agency","objective":"Translate"},{"peer":"editor","objective":"Proofread"}]}',
    "FT-200 agency editor",
  ],
  [
    '{"jobs":[{"peer":"made-up","objective":"A"},{"peer":"too","objective":"B"},{"peer":"editor","objective":"C"}]}',
    "FT-200 agency editor",
  ],
  ["I cannot help with that.", "FT-200 agency"],
])(
  "a model's plan of %s is asked for once, and followed as far as it is valid",
  async (content, title) => {
    model.requests.length = 0;
    model.behave({ status: 200, body: JSON.stringify({ choices: [{ message: { content } }] }) });
    const run = await runSkill(localize, { input, peers, env: { MODEL_URL: model.url } });
    expect(run.output?.title).toBe(title);
    expect(model.requests).toMatchObject([
      { path: "/chat/completions", body: expect.stringContaining("proofreading") },
    ]);
  },
);

test("a supplier's result that fails the shop's checks goes no further", async () => {
  const careless = {
    tags: ["translation"],
    reply: () => ({ title: "Tasche", description: "<p>Tasche</p>" }),
  };
  const run = await runSkill(localize, { input, peers: { careless } });
  expect(run).toMatchObject({
    state: "failed",
    reason: expect.stringContaining("keeps product codes"),
  });
});

test("a supplier's question waits for the shop's caller", async () => {
  const curious = { curious: { ...peers.agency, questions: ["What is a tas?"] } };
  expect(await runSkill(localize, { input, peers: curious })).toMatchObject({ state: "waiting" });
  const run = await runSkill(localize, {
    input,
    peers: curious,
    answers: () => ({ Tas: "Tasche" }),
  });
  expect(run.output?.title).toBe("FT-200 agency");
});
