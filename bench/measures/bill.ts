/** What a plain task uses of the things that Cloudflare charges for. */
import { atMost, figure, type Row } from "../figures.ts";
import { drive } from "../load.ts";
import { type Exchange, getAny, listFirstPage, type Stored, sendNote } from "../requests.ts";
import type { Bench } from "../rounds.ts";
import { addPartner, COUNTED, counting, startServer } from "../servers.ts";
import type { Counts } from "../workers/counts.ts";

const REQUESTS = 200;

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

  const each = (total: number): string => figure(total / REQUESTS);
  const calls = [sends.calls, gets.calls, lists.calls];
  const written = (sends.rowsWritten + sends.alarmSets) / REQUESTS;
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
      result: figure(lone.rowsWritten + lone.alarmSets),
    },
    { measure: "Rows read per plain task", result: each(sends.rowsRead) },
    { measure: "Bytes stored per plain task", result: each(sends.databaseBytes) },
  ];
}
