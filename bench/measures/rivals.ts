/** Waybill beside the official SDK and the floor, on the same requests from the same client. */
import type { Runtime } from "../../test/support/runtime.ts";
import type { Endpoint } from "../connection.ts";
import { atLeast, figure, median, type Row, ratioRow, ratios, spread } from "../figures.ts";
import { drive, type Outcome } from "../load.ts";
import { type Exchange, getAny, type Stored, sendNote } from "../requests.ts";
import { type Bench, interleave } from "../rounds.ts";
import { addPartner, cpuTimeOf, startServer, TIMED } from "../servers.ts";

const NAMES = ["Waybill", "SDK", "SDK with shared commits", "floor"] as const;
type Name = (typeof NAMES)[number];

interface Turn extends Outcome {
  /** The server's processor time per request, in milliseconds. */
  cpu: number;
}

function start(name: Name): Promise<Runtime> {
  if (name === "Waybill") return startServer(TIMED);
  if (name === "floor") return startServer("bench/workers/floor.ts", { objects: ["Tasks"] });
  const vars = { SHARED_COMMITS: String(name !== "SDK") };
  return startServer("bench/workers/sdk.ts", { objects: ["Tasks"], vars });
}

/** Starts all four afresh, warms each up with the same work, and then times them in turn. */
async function race(
  bench: Bench,
  connections: number,
  next: (stored: Stored[]) => Exchange,
): Promise<(name: Name) => Turn[]> {
  const turns = new Map<Name, (seconds: number) => Promise<Turn>>();
  for (const name of NAMES) {
    const runtime = bench.own(await start(name));
    const endpoint: Endpoint =
      name === "Waybill" ? await addPartner(runtime) : { origin: runtime.origin, token: "unread" };
    const stored: Stored[] = [];
    const warmUp = { connections: 32, requests: bench.quick ? 1000 : 3000 };
    await drive(endpoint, warmUp, () => sendNote(stored));
    await drive(endpoint, warmUp, () => next(stored));
    turns.set(name, async (seconds) => {
      const before = cpuTimeOf(runtime);
      const outcome = await drive(endpoint, { connections, seconds }, () => next(stored));
      return { ...outcome, cpu: (cpuTimeOf(runtime) - before) / outcome.latencies.length };
    });
  }
  return interleave(NAMES, bench, async (name) => {
    const turn = turns.get(name);
    if (!turn) throw new Error(`${name} was not started.`);
    // Its object may have been evicted while the others had their turns.
    await turn(0.1);
    return turn(bench.quick ? 0.7 : connections === 1 ? 1 : 1.5);
  });
}

/** Each server's figure, and how those that Waybill is compared with stand to the SDK. */
function standings(measure: string, samples: (name: Name) => number[], unit: string): Row[] {
  return NAMES.map((name) => {
    const ratio = figure(median(ratios(samples(name), samples("SDK"))));
    const beside = name === "Waybill" || name === "SDK" ? "" : `, ${ratio}× the SDK`;
    return { measure: `${measure}: ${name}`, result: spread(samples(name), unit) + beside };
  });
}

function cpuRows(measure: string, outcomes: (name: Name) => Turn[]): Row[] {
  const times = NAMES.map((name) => median(outcomes(name).map(({ cpu }) => cpu)));
  const shares = NAMES.map((name) => median(outcomes(name).map(({ ownShare }) => ownShare)));
  return [
    {
      measure: `${measure}: processor time per request, in that order of servers`,
      result: times.some(Number.isNaN) ? "Not known here" : `${times.map(figure).join(", ")} ms`,
    },
    {
      measure: `${measure}: the load generator at its busiest`,
      result: `${Math.round(Math.max(...shares) * 100)}% of a core`,
    },
  ];
}

export async function send(bench: Bench): Promise<Row[]> {
  const outcomes = await race(bench, 32, () => sendNote());
  const rates = (name: Name): number[] => outcomes(name).map(({ perSecond }) => perSecond);
  const against = (name: Name): number[] => ratios(rates("Waybill"), rates(name));
  return [
    ...standings("Send, 32 connections", rates, " a second"),
    ...cpuRows("Send", outcomes),
    ratioRow("Send: Waybill against the SDK", against("SDK"), (ratio) => atLeast(1.6, ratio, "×")),
    ratioRow(
      "Send: Waybill against the SDK with shared commits",
      against("SDK with shared commits"),
    ),
  ];
}

export async function latency(bench: Bench): Promise<Row[]> {
  const outcomes = await race(bench, 1, () => sendNote());
  const times = (name: Name): number[] => outcomes(name).map(({ latencies }) => median(latencies));
  return [
    ...standings("Send, 1 connection, p50", times, " ms"),
    ratioRow("p50: Waybill against the SDK", ratios(times("Waybill"), times("SDK"))),
  ];
}

export async function get(bench: Bench): Promise<Row[]> {
  const outcomes = await race(bench, 32, getAny);
  const rates = (name: Name): number[] => outcomes(name).map(({ perSecond }) => perSecond);
  return [
    ...standings("Get, 32 connections", rates, " a second"),
    ...cpuRows("Get", outcomes),
    ratioRow("Get: Waybill against the SDK", ratios(rates("Waybill"), rates("SDK"))),
  ];
}
