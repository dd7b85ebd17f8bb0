import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import type { Undelivered } from "../../src/directory/announcements.ts";
import { API, inboxOf, startOperated, taskPath } from "../service/operated.ts";
import { startReceiver } from "../support/receiver.ts";
import { until } from "../support/until.ts";

const runtime = await startOperated();
const { admin } = runtime;

async function undelivered(): Promise<Undelivered[]> {
  const path = `${API}/webhook/deliveries`;
  return (await admin.call<{ deliveries: Undelivered[] }>("GET", path)).deliveries;
}

const drained = (): Promise<true> => until(async () => (await undelivered()).length === 0);

test("each new item is announced once, signed, and a first vote is no new item", async () => {
  await using hook = await startReceiver();
  const { webhookSecret } = await admin.call<{ webhookSecret: string }>("PUT", `${API}/webhook`, {
    url: `${hook.url}/secret-path`,
    authentication: { scheme: "Bearer", credentials: "let-me-in" },
  });
  expect(await admin.call("GET", `${API}/webhook`)).toEqual({ webhook: { origin: hook.url } });

  const partner = await admin.addPartner();
  const task = await partner.start({ skill: "countersign", text: "go" });
  const [item] = await inboxOf(admin, partner, 1);
  const vote = { digest: item?.digest, approve: true };
  await admin.call("POST", `${taskPath(partner, task)}/decision`, vote);
  await partner.cancel(task.id);
  await inboxOf(admin, partner, 0);
  await drained();

  const events = hook.accepted.map(({ body, headers }) =>
    new Webhook(webhookSecret).verify(body, headers),
  );
  expect(events).toEqual([{ type: "inbox.added", timestamp: expect.any(String), data: item }]);
  expect(hook.accepted[0]?.headers.authorization).toBe("Bearer let-me-in");
});

test("a failed announcement is tried again under the same id, after a crash too", async () => {
  await using hook = await startReceiver(503);
  await admin.call("PUT", `${API}/webhook`, { url: hook.url });
  await (await admin.addPartner()).start({ skill: "approve", text: "go" });
  const failed = await until(async () => (await undelivered()).find(({ tries }) => tries > 0));
  expect(failed).toMatchObject({ state: "pending", lastError: expect.stringContaining("503") });

  await runtime.kill();
  hook.behave(200);
  await runtime.restart();
  expect((await hook.waitFor(1))[0]?.headers["webhook-id"]).toBe(failed.id);
  await drained();
});

test("a dead letter can be replayed, and goes when the webhook does", async () => {
  await using hook = await startReceiver(410);
  await admin.call("PUT", `${API}/webhook`, { url: hook.url });
  const partner = await admin.addPartner();
  await partner.start({ skill: "approve", text: "one" });
  await partner.start({ skill: "approve", text: "two" });
  const [dead] = await until(async () => {
    const found = (await undelivered()).filter(({ state }) => state === "dead");
    return found.length === 2 && found;
  });

  hook.behave(200);
  await admin.call("POST", `${API}/webhook/deliveries/${dead?.id}/replay`);
  expect((await hook.waitFor(1))[0]?.headers["webhook-id"]).toBe(dead?.id);

  await admin.call("DELETE", `${API}/webhook`);
  await partner.start({ skill: "approve", text: "three" });
  await inboxOf(admin, partner, 3);
  expect(await undelivered()).toEqual([]);
  expect(await admin.call("GET", `${API}/webhook`)).toEqual({ webhook: null });
});
