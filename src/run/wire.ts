/**
 * A port across RPC. The shard hands the runner one function in its one call, and the runner never
 * calls the shard by name: two objects that do so pile up depth until the platform refuses.
 */
import type { Verified } from "../gate/gate.ts";
import { decode, encode } from "../lib/json.ts";
import { type Packed, pack, unpack } from "../lib/packed.ts";
import { digestParts } from "../protocol/parts.ts";
import type { JobData, Outcome, Port, Update } from "./port.ts";

export interface RemotePort extends Port {
  /** Until this is called the pass has not begun, and its loss is no interruption of the task. */
  begin(): Promise<{ job: JobData; opening: Update }>;
  /** Waits for the shard's next word. It rejects when the shard is lost. */
  listen(): Promise<"nudge" | "stop">;
}

type Request = [method: keyof RemotePort, ...values: unknown[]];

/** It carries JSON text, which RPC takes faster than objects, and in any size. */
export type Wire = (request: Packed<Request>) => Promise<Packed<{ value?: unknown }>>;

/** What a runner needs to know before it asks for the job. */
export interface Booking {
  partnerId: string;
  skill: string;
  skillVersion: number;
  weight: number;
  /** The isolate that counts this weight until the pass begins. */
  countedIn: string;
}

/** What a runner answers over RPC, for passes. */
export interface PassRunner {
  /** Resolves when the pass has ended. If the call breaks, the runner stops the pass. */
  run(wire: Wire, booking: Booking): Promise<void>;
  /** Does nothing. Each call that reaches an object renews its 30 seconds of CPU time. */
  ping(): Promise<void>;
}

export function serve(port: RemotePort): Wire {
  return async (request) => {
    const [method, ...values] = decode(await unpack(request));
    // Only `connect` calls this, so that is an outcome.
    if (method === "finish") confirm(values[0] as Outcome);
    return pack(encode({ value: await Reflect.apply(port[method], port, values) }));
  };
}

export function connect(wire: Wire): RemotePort {
  const call = async (...request: Request): Promise<unknown> =>
    decode(await unpack(await wire(pack(encode(request))))).value;
  // Each method is the shard's own, and so has its type.
  return new Proxy({} as RemotePort, {
    get: (_, method: keyof RemotePort) =>
      method === "finish"
        ? (outcome: Outcome, ...rest: unknown[]) => call(method, lightened(outcome), ...rest)
        : (...values: unknown[]) => call(method, ...values),
  });
}

/** The parts hold the result, so the candidate need not bring it again. */
function lightened(outcome: Outcome): Outcome {
  if (outcome.kind !== "verified") return outcome;
  const { answers } = outcome.result.candidate;
  const result: Verified = { ...outcome.result, candidate: { answers, attachments: [] } };
  return { ...outcome, result };
}

/** `Verified` is a brand that only the compiler sees, so what is to be signed is digested again. */
function confirm(outcome: Outcome): void {
  if (outcome.kind !== "verified") return;
  if (digestParts(outcome.result.parts) !== outcome.result.digest) {
    throw new Error("A result changed on its way from the runner.");
  }
}
