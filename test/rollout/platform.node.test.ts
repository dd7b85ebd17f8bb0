/** What Waybill asks of the platform. */
import { afterAll, expect, test } from "vitest";
import { desk, stateOf } from "../agent/script.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";
import { spansIn } from "../support/tail.ts";
import { until } from "../support/until.ts";

const [backend, webhook] = [await startReceiver(), await startReceiver()];
const vars = { BACKEND_URL: backend.url };
const runtime = await startRuntime({ entry: "test/rollout/placed.ts", vars, isTraced: true });
afterAll(() => Promise.all([runtime, backend, webhook].map((one) => one.stop())));

const SECRET = "m4rk3r";
const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
const results = [SECRET, `${SECRET}!`];
backend.behave(() => ({ status: 200, body: JSON.stringify({ result: results.shift() }) }));

const shop = await runtime.admin.addPartner({ shards: 2, locationHint: "eeur" });
const configuration = { taskPushNotificationConfig: { url: `${webhook.url}/${SECRET}` } };
const task = await shop.send({ text: SECRET, configuration }, { traceparent });
await until(() => webhook.accepted.some(({ body }) => body.includes("TASK_STATE_COMPLETED")));
const { objects } = await (await fetch(`${runtime.origin}/noted`)).json();

test("every object is asked for in the agent's jurisdiction", () => {
  expect(new Set(objects.map(({ className }) => className)).size).toBe(3);
  expect(objects.filter(({ jurisdiction }) => jurisdiction !== "eu")).toEqual([]);
});

test("the first call to each of a partner's shards has its location hint", () => {
  for (const index of [0, 1]) {
    expect(objects.find(({ name }) => name === `${shop.id}/${index}`).locationHint).toBe("eeur");
  }
});

const named = (name) => spansIn(runtime.logs).filter((span) => span.name === `waybill.${name}`);
const steps = () =>
  named("step").filter(({ attributes }) => attributes["waybill.step"] === "back end 1");

test("each pass has a span, with its steps and checks inside", async () => {
  expect(stateOf(task)).toBe("COMPLETED");
  await until(() => named("pass").length === 2, "the passes' spans");
  expect(named("pass").map(({ attributes }) => attributes)).toMatchObject(
    [1, 2].map((attempt) => ({ "waybill.task": task.id, "waybill.attempt": attempt })),
  );
  const inside = (attributes) => ({ parent: "waybill.pass", attributes });
  expect(steps()).toMatchObject([1, 2].map(() => inside({ "waybill.task": task.id })));
  expect(named("check")).toMatchObject(
    ["refused", "passed"].map((verdict) => inside({ "waybill.verdict": verdict })),
  );
});

test("each delivery has a span, though the pass that caused it is over", async () => {
  await until(() => named("delivery").length === webhook.accepted.length, "the deliveries' spans");
  expect(named("delivery").at(-1).attributes).toMatchObject({
    "waybill.task": task.id,
    "waybill.try": 1,
  });
});

test("a failed step's span says so, and no span has a payload or an error's text", async () => {
  backend.behave({ status: 520, body: SECRET });
  await shop.send({ text: SECRET });
  const failed = await until(() => steps()[2], "the failed step's span");
  expect(failed.events).toContainEqual(
    expect.objectContaining({ info: { type: "status", status: { code: "error" } } }),
  );
  expect(JSON.stringify(["pass", "step", "check", "delivery"].map(named))).not.toContain(SECRET);
});

test("a back end gets the partner's traceparent", () => {
  expect(backend.requests[0].headers.traceparent).toBe(traceparent);
});

test("a back end that the proxy gave up on is not started again", async () => {
  backend.behave(524);
  const before = backend.requests.length;
  const failed = await shop.send({ text: "Slow." });
  expect(stateOf(failed)).toBe("FAILED");
  expect(backend.requests.length - before).toBe(1);
  expect(JSON.stringify(await desk(runtime.admin, shop, failed).read())).toContain(
    "use a callback",
  );
});
