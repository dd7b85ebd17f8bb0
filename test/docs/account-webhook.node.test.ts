/** The recipe in docs/skills.md for a vendor that has one webhook for a whole account. */
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "../support/bundle.ts";
import { resultOf } from "../support/client.ts";
import { startRuntime } from "../support/runtime.ts";

const page = await readFile(join(ROOT, "docs/skills.md"), "utf8");
const [, inRun, inRoute] = /^(\/\/ In `run`\..*?)^(\/\/ In your Worker's.*?)^```/ms.exec(page);

// A Map stands in for the KV namespace. The vendor posts its event before `book` returns.
const worker = `
import { agent, skill } from ${JSON.stringify(join(ROOT, "src/workerd.ts"))};
import * as z from ${JSON.stringify(join(ROOT, "node_modules/zod/index.js"))};

const urls = new Map();
const CALLBACKS = { put: async (key, url) => void urls.set(key, url), get: async (key) => urls.get(key) };

async function arrange(task, pickup, book) { ${inRun} }
async function passOn(event, env, ctx) { ${inRoute} }

const collect = skill({
  description: "Has a parcel collected.",
  async run(task) {
    const pickup = await task.callback("pickup");
    const book = async ({ reference }) => {
      const body = JSON.stringify({ reference, driver: "Ada" });
      await fetch(task.text, { method: "POST", body });
    };
    await arrange({ id: task.id, step: task.step, env: { CALLBACKS } }, pickup, book);
    return pickup.wait();
  },
  output: z.object({ reference: z.string(), driver: z.string() }),
  checks: {},
});

const app = agent({ name: "Parcels", description: "Collects.", version: "1", skills: { collect } });
export const { WaybillShard, WaybillDirectory, WaybillRunner } = app.objects;
export default {
  fetch: async (request, env, ctx) =>
    request.url.endsWith("/vendor")
      ? passOn(await request.json(), { ...env, CALLBACKS }, ctx)
      : app.fetch(request, env, ctx),
};
`;

test("an event at the account's one webhook wakes the task that it names", async () => {
  const folder = await mkdtemp(join(tmpdir(), "waybill-recipe-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const entry = join(folder, "worker.js");
  await writeFile(entry, worker);
  await using runtime = await startRuntime({ entry });
  const webhook = `${runtime.origin}/vendor`;
  const post = (event) => fetch(webhook, { method: "POST", body: JSON.stringify(event) });

  const partner = await runtime.admin.addPartner();
  const task = await partner.send({ text: webhook });
  const event = { reference: task.id, driver: "Ada" };
  expect(resultOf(task)).toEqual(event);
  expect((await post(event)).status).toBe(200);
  expect((await post({ ...event, reference: "unknown" })).status).toBe(503);
});
