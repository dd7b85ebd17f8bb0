/** A closed loop: each connection sends its next request when it has checked the last reply. */
import { Connection, type Endpoint } from "./connection.ts";
import type { Exchange } from "./requests.ts";

/** It ends after so many requests or seconds, whichever it is given. */
export type Load = { connections: number } & ({ requests: number } | { seconds: number });

export interface Outcome {
  perSecond: number;
  /** In milliseconds, from a request's first byte to its reply's last. */
  latencies: number[];
  /** How much of one core the load generator took, from 0 to 1. */
  ownShare: number;
}

export async function drive(to: Endpoint, load: Load, next: () => Exchange): Promise<Outcome> {
  const opening = Array.from({ length: load.connections }, () => Connection.open(to));
  const connections = await Promise.all(opening);
  const latencies: number[] = [];
  const cpuBefore = process.cpuUsage();
  const start = performance.now();
  const end = "seconds" in load ? start + load.seconds * 1000 : Infinity;
  let left = "requests" in load ? load.requests : Infinity;

  await Promise.all(
    connections.map(async (connection) => {
      while (left-- > 0 && performance.now() < end) {
        const { body, verify } = next();
        const sentAt = performance.now();
        const reply = await connection.post(body);
        latencies.push(performance.now() - sentAt);
        verify(reply);
      }
    }),
  ).finally(() => {
    for (const connection of connections) connection.close();
  });

  const elapsed = performance.now() - start;
  const { user, system } = process.cpuUsage(cpuBefore);
  return {
    perSecond: (latencies.length / elapsed) * 1000,
    latencies,
    ownShare: (user + system) / 1000 / elapsed,
  };
}
