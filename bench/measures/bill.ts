/** What a plain task uses of the things that Cloudflare charges for. */
import { setTimeout as sleep } from "node:timers/promises";
import { SECOND } from "../../src/lib/duration.ts";
import { LIMITS } from "../../src/lib/limits.ts";
import { startReceiver } from "../../test/support/receiver.ts";
import { until } from "../../test/support/until.ts";
import { atMost, figure, type Row } from "../figures.ts";
import { drive } from "../load.ts";
import {
  completedWith,
  type Exchange,
  getAny,
  listFirstPage,
  type Stored,
  send,
  sendNote,
  sendNotifying,
  sendSteps,
} from "../requests.ts";
import type { Bench } from "../rounds.ts";
import { addPartner, COUNTED, counting, startServer } from "../servers.ts";
import type { Counts } from "../workers/counts.ts";

const REQUESTS = 200;

function writes({ rowsWritten, alarmSets }: Counts): number {
  return rowsWritten + alarmSets;
}

function growth([few = 0, many = 0]: number[]): string {
  return `${figure(many / few)}×: ${figure(many)} against ${figure(few)}`;
}

export async function bill(bench: Bench): Promise<Row[]> {
  const runtime = bench.own(await startServer(COUNTED));
  const partner = await addPartner(runtime);
  const stored: Stored[] = [];
  const count = (requests: number, next: () => Exchange): Promise<Counts> =>
    counting(runtime, () => drive(partner, { connections: 1, requests }, next));

  // The first task finds no alarm set, as each task does for a partner that sends few.
  const lone = await count(1, () => sendNote(stored));
  const sends = await count(REQUESTS, () => sendNote(stored));
  const gets = await count(REQUESTS, () => getAny(stored));
  const lists = await count(REQUESTS, listFirstPage);
  const withSteps = await count(1, () => sendSteps(REQUESTS));

  const hook = bench.own(await startReceiver());
  const isDelivered = async (): Promise<boolean> => {
    const pending = await runtime.admin.call<{ deliveries: [] }>("GET", "/admin/api/deliveries");
    return pending.deliveries.length === 0;
  };
  const notified = await counting(runtime, async () => {
    await drive(partner, { connections: 1, requests: REQUESTS }, () => sendNotifying(hook.url));
    await until(isDelivered, "the outbox to empty");
  });

  // A partner that keeps its shard busy: the calls overlap, and most run on runners.
  const model = bench.own(await startReceiver(() => sleep(SECOND, 200)));
  const configuration = { taskPushNotificationConfig: { url: hook.url } };
  const notifications = hook.accepted.length;
  const think = (): Exchange =>
    send({ skill: "think", text: model.url, configuration }, (task) => completedWith(task) === 200);
  const real = await counting(runtime, async () => {
    await drive(partner, { connections: 100, requests: REQUESTS }, think);
    await until(isDelivered, "the webhook to have all");
  });
  const looping = async (turns: number, sleep: number): Promise<number> => {
    const next = (): Exchange =>
      send({ skill: "naps", data: { turns, sleep } }, ({ status }) =>
        status.state.endsWith("COMPLETED"),
      );
    return (await count(1, next)).rowsRead;
  };
  const loops = [await looping(10, 20), await looping(100, 20)];
  const longSleep = LIMITS.idle + 100;
  const longLoops = bench.quick ? [] : [await looping(3, longSleep), await looping(30, longSleep)];

  const each = (total: number): string => figure(total / REQUESTS);
  const calls = [sends.calls, gets.calls, lists.calls];
  const written = writes(sends) / REQUESTS;
  return [
    {
      measure: "Object calls per warm send, get and list",
      result: calls.map(each).join(", "),
      target: { text: "1", met: calls.every((total) => total === REQUESTS) },
    },
    {
      measure: "Rows written per plain task, with indexes and alarms",
      result: figure(written),
      target: atMost(8, written),
    },
    {
      measure: "The same for a task that finds its shard idle",
      result: figure(writes(lone)),
    },
    { measure: "Rows that a step adds", result: each(writes(withSteps) - written) },
    {
      measure: "Rows and notifications that a webhook adds",
      result: `${each(writes(notified) - writes(sends))} and ${each(notifications)}`,
      target: atMost(9, (writes(notified) - writes(sends)) / REQUESTS, " rows"),
    },
    { measure: "Rows read per plain task", result: each(sends.rowsRead) },
    { measure: "Bytes stored per plain task", result: each(sends.databaseBytes) },
    {
      measure: "A task with a model call and a webhook: object calls, rows written and read, bytes",
      result: [real.calls, writes(real), real.rowsRead, real.databaseBytes].map(each).join(", "),
    },
    {
      measure: "Rows read by 100 turns of a step and a 20 ms sleep, against 10",
      result: growth(loops),
      target: atMost(12, (loops[1] ?? 0) / (loops[0] ?? 0), "×"),
    },
    ...(bench.quick
      ? []
      : [
          {
            measure: "The same with sleeps that outlast the pass, 30 turns against 3",
            result: growth(longLoops),
          },
        ]),
  ];
}
