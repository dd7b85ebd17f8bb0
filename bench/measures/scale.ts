/** Whether a shard that holds many tasks is slower than one that holds few. */
import type { Runtime } from "../../test/support/runtime.ts";
import type { Endpoint } from "../connection.ts";
import { atMost, figure, median, type Row, ratios, spread } from "../figures.ts";
import { drive } from "../load.ts";
import { getAny, listFirstPage, type Stored, sendNote } from "../requests.ts";
import { type Bench, interleave } from "../rounds.ts";
import { addPartner, COUNTED, counting, startServer, TIMED } from "../servers.ts";

const FEW = 1000;
const SAMPLE = { connections: 1, requests: 100 };
const OPERATIONS = { Get: getAny, "First list page": listFirstPage, Send: () => sendNote() };

interface Shard {
  partner: Endpoint;
  stored: Stored[];
}

async function fill(runtime: Runtime, requests: number): Promise<Shard> {
  const shard: Shard = { partner: await addPartner(runtime), stored: [] };
  await drive(shard.partner, { connections: 48, requests }, () => sendNote(shard.stored));
  return shard;
}

export async function scale(bench: Bench): Promise<Row[]> {
  const many = bench.quick ? 10_000 : 100_000;
  const sizes = `${figure(many)} tasks against ${figure(FEW)}`;
  // Both shards are in one process, so that they run the same compiled code.
  const runtime = bench.own(await startServer(TIMED));
  const full = await fill(runtime, many);
  let small = await fill(runtime, FEW);
  const rows: Row[] = [];

  for (const [name, next] of Object.entries(OPERATIONS)) {
    const times = await interleave(["few", "many"], bench, async (size) => {
      // Sends would make the small shard grow from round to round.
      if (name === "Send" && size === "few") small = await fill(runtime, FEW);
      const { partner, stored } = size === "few" ? small : full;
      return median((await drive(partner, SAMPLE, () => next(stored))).latencies);
    });
    const growth = ratios(times("many"), times("few"));
    const [slow, fast] = [times("many"), times("few")].map(median).map(figure);
    rows.push({
      measure: `${name}, time with ${sizes}`,
      result: `${spread(growth, "×")}: ${slow} against ${fast} ms`,
      target: atMost(1.25, median(growth), "×"),
    });
  }

  await runtime.restart({ entry: COUNTED });
  for (const [name, next] of Object.entries(OPERATIONS)) {
    const rowsRead = async ({ partner, stored }: Shard): Promise<number> => {
      await drive(partner, { ...SAMPLE, requests: 1 }, () => next(stored));
      const counts = await counting(runtime, () => drive(partner, SAMPLE, () => next(stored)));
      return counts.rowsRead / SAMPLE.requests;
    };
    const [most, least] = [await rowsRead(full), await rowsRead(small)];
    rows.push({
      measure: `${name}, rows read with ${sizes}`,
      result: `${figure(most / least)}×: ${figure(most)} against ${figure(least)}`,
      target: atMost(1.25, most / least, "×"),
    });
  }
  return rows;
}
