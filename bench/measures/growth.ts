/** Whether ten times the work in one task takes about ten times as long. */
import { MiB } from "../../src/lib/bytes.ts";
import { atMost, figure, median, type Row, ratios, spread } from "../figures.ts";
import { drive } from "../load.ts";
import { completedWith, type Exchange, send, sendSteps } from "../requests.ts";
import { type Bench, interleave } from "../rounds.ts";
import { addPartner, startServer, TIMED } from "../servers.ts";

async function tenfold(
  measure: string,
  bench: Bench,
  request: (factor: number) => Exchange,
): Promise<Row[]> {
  const runtime = bench.own(await startServer(TIMED));
  const partner = await addPartner(runtime);
  const time = async (size: "small" | "large"): Promise<number> => {
    const next = (): Exchange => request(size === "small" ? 1 : 10);
    const load = { connections: 1, requests: bench.quick ? 1 : 4 };
    // The mean, since SQLite checkpoints every 4 MiB: a median would leave that out of small tasks.
    const { latencies } = await drive(partner, load, next);
    return latencies.reduce((sum, latency) => sum + latency) / latencies.length;
  };
  await time("large");
  const times = await interleave(["small", "large"], bench, time);
  const growth = ratios(times("large"), times("small"));
  const [slow, fast] = [times("large"), times("small")].map(median).map(figure);
  const result = `${spread(growth, "×")}: ${slow} against ${fast} ms`;
  return [{ measure, result, target: atMost(12, median(growth), "×") }];
}

export function steps(bench: Bench): Promise<Row[]> {
  return tenfold("A task of 1,000 steps against one of 100", bench, (factor) =>
    sendSteps(factor * 100),
  );
}

export function size(bench: Bench): Promise<Row[]> {
  return tenfold("A result of 10 MiB against one of 1 MiB", bench, (factor) =>
    send(
      { skill: "large", data: factor * MiB },
      (task) => completedWith(task) === "x".repeat(factor * MiB),
    ),
  );
}
