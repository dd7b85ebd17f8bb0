/** What a callback or a page of deliveries reads does not grow with what is stored. */
import { expect, test } from "vitest";
import { OUTSIDE, playOutside } from "../agent/outside.ts";
import { desk, script } from "../agent/script.ts";
import { inShard, meter, times } from "../agent/shard.ts";
import { until } from "../support/until.ts";
import { admin, worker } from "../support/worker.ts";

const addPartner = () => admin.addPartner({ limits: { requestsPerSecond: 10_000 } });

test("a callback that comes early, or again, reads nothing from before it was opened", async () => {
  const calls = playOutside();
  const shop = await addPartner();
  const steps = Array.from({ length: 100 }, (_, index) => ({ step: `s${index}` }));
  const callback = { callback: "c", tell: OUTSIDE, meanwhile: { ask: "go" } };
  const task = await shop.send(script([steps, callback]));
  const { read } = await meter(shop, () =>
    times(2, async () => {
      const reply = await worker.fetch(calls[0].body, { method: "POST", body: '{"pallets":1}' });
      expect(await reply.json()).toEqual({ received: true });
    }),
  );
  expect(await desk(admin, shop, task).entries("called")).toHaveLength(1);
  expect(read).toBeLessThan(60);
});

test("a page of pending deliveries reads no more as they pile up, and the list skips none", async () => {
  playOutside(() => new Response("", { status: 503, headers: { "retry-after": "86400" } }));
  const shop = await addPartner();
  const configuration = { taskPushNotificationConfig: { url: OUTSIDE } };
  const untried = ({ sql }) => sql.exec("SELECT 1 FROM webhooks WHERE tries = 0").toArray().length;
  const add = async (count) => {
    await times(count, () => shop.send({ skill: "echo", text: "x", configuration }));
    await until(async () => (await inShard(shop, untried)) === 0);
  };
  const page = (query) =>
    admin.call("GET", `/admin/api/partners/${shop.id}/deliveries?state=pending&${query}`);
  await add(20);
  const few = await meter(shop, () => page("pageSize=2"));
  await add(40);
  expect((await meter(shop, () => page("pageSize=2"))).read).toBeLessThanOrEqual(few.read + 10);

  // Only the oldest two and the newest are left, with a long gap between.
  const idle = "state = 'idle', event = NULL, due = NULL";
  await inShard(shop, ({ sql }) => {
    sql.exec(`UPDATE webhooks SET ${idle} WHERE task BETWEEN 3 AND 59`);
  });
  const { deliveries } = await page("pageSize=100");
  expect(new Set(deliveries.map(({ taskId }) => taskId)).size).toBe(3);
  const paged = [];
  let pageToken = "";
  do {
    const next = await page(`pageSize=2${pageToken && `&pageToken=${pageToken}`}`);
    paged.push(...next.deliveries);
    pageToken = next.nextPageToken;
  } while (pageToken);
  expect(paged).toEqual(deliveries);
});
