/** What a plain task uses of the things that Cloudflare charges for. */
import { startReceiver } from "../../test/support/receiver.ts";
import { until } from "../../test/support/until.ts";
import { atMost, figure, type Row } from "../figures.ts";
import { drive } from "../load.ts";
import {
  type Exchange,
  getAny,
  listFirstPage,
  type Stored,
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
      result: `${each(writes(notified) - writes(sends))} and ${each(hook.accepted.length)}`,
    },
    { measure: "Rows read per plain task", result: each(sends.rowsRead) },
    { measure: "Bytes stored per plain task", result: each(sends.databaseBytes) },
  ];
}
