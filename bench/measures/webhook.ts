/** Whether a host that hangs delays the notifications for one that does not. */
import { setTimeout as sleep } from "node:timers/promises";
import type { StreamResponse } from "../../src/protocol/types.ts";
import { startReceiver } from "../../test/support/receiver.ts";
import { until } from "../../test/support/until.ts";
import { figure, median, quantile, type Row } from "../figures.ts";
import { drive } from "../load.ts";
import { sendNotifying } from "../requests.ts";
import type { Bench } from "../rounds.ts";
import { addPartner, startServer, TIMED } from "../servers.ts";

const HANGING = 20;
const PER_SECOND = 25;

export async function webhook(bench: Bench): Promise<Row[]> {
  // A full run outlasts the 15 s after which the hanging calls are given up and made again.
  const tasks = PER_SECOND * (bench.quick ? 3 : 20);
  const delays: number[] = [];
  const hanging = bench.own(await startReceiver("hang"));
  const healthy = await startReceiver(({ body }) => {
    const event: StreamResponse = JSON.parse(body);
    const status = "statusUpdate" in event ? event.statusUpdate.status : undefined;
    if (status?.state === "TASK_STATE_COMPLETED") {
      delays.push(Date.now() - Date.parse(status.timestamp ?? ""));
    }
    return 200;
  });
  bench.own(healthy);
  const runtime = bench.own(await startServer(TIMED));
  const partner = await addPartner(runtime);

  await drive(partner, { connections: 1, requests: HANGING }, () => sendNotifying(hanging.url));
  await until(() => hanging.requests.length > 0, "a call to the host that hangs");
  // Sends keep to the clock, so that a stall cannot hide by slowing them down.
  const start = performance.now();
  await Promise.all(
    Array.from({ length: tasks }, async (_, index) => {
      await sleep(start + (index * 1000) / PER_SECOND - performance.now() + 1000);
      await drive(partner, { connections: 1, requests: 1 }, () => sendNotifying(healthy.url));
    }),
  );
  await until(
    () => delays.length >= tasks,
    () => `${tasks} notifications; there are ${delays.length}`,
  );

  const p99 = quantile(delays, 0.99);
  return [
    {
      measure: `Release to a healthy webhook while ${HANGING} hang, p99`,
      result: `${figure(p99)} ms (p50 ${median(delays)}, slowest ${Math.max(...delays)})`,
      target: { text: "Under 250 ms", met: p99 < 250 },
    },
  ];
}
