/** A server on loopback that stands in for a partner's webhook, and can fail, hang and recover. */
import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { until } from "./until.ts";

export interface Received {
  method: string;
  path: string;
  headers: Record<string, string>;
  body: string;
  /** When it arrived, by `performance.now()`. */
  at: number;
}

/** A status, a whole reply, no reply until the behaviour changes, or a broken connection. */
export type Answer =
  number | { status: number; headers?: Record<string, string>; body?: string } | "hang" | "reset";

export type Behaviour = Answer | ((request: Received) => Answer | Promise<Answer>);

export interface Receiver extends AsyncDisposable {
  /** `http://127.0.0.1:PORT`. Any path under it is received. */
  readonly url: string;
  /** Every request, in order of arrival. */
  readonly requests: Received[];
  /** The requests that were answered with a 2xx status. */
  readonly accepted: Received[];
  /** Sets how requests are answered from now on, and breaks off those that hang. */
  behave(behaviour: Behaviour): void;
  /** Waits until so many requests have been accepted, and returns them. */
  waitFor(count: number, timeout?: number): Promise<Received[]>;
  stop(): Promise<void>;
}

export async function startReceiver(initially: Behaviour = 200): Promise<Receiver> {
  const requests: Received[] = [];
  const accepted: Received[] = [];
  const hanging = new Set<ServerResponse>();
  let behaviour = initially;

  const server = createServer(async (incoming, response) => {
    // A sender that is killed in mid-request has sent nothing.
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const headers = Object.entries(incoming.headers).map(([name, value]) => [name, String(value)]);
    const request: Received = {
      method: incoming.method ?? "",
      path: incoming.url ?? "",
      headers: Object.fromEntries(headers),
      body,
      at: performance.now(),
    };
    requests.push(request);

    const answer = typeof behaviour === "function" ? await behaviour(request) : behaviour;
    if (answer === "hang") return void hanging.add(response);
    if (answer === "reset") return void response.destroy();
    const reply = typeof answer === "number" ? { status: answer } : answer;
    if (reply.status >= 200 && reply.status < 300) accepted.push(request);
    response.writeHead(reply.status, reply.headers).end(reply.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  if (!address || typeof address === "string") throw new Error("The receiver has no port.");

  const stop = async (): Promise<void> => {
    const closed = new Promise((resolve) => server.close(resolve));
    server.closeAllConnections();
    await closed;
  };
  return {
    url: `http://127.0.0.1:${address.port}`,
    requests,
    accepted,
    behave(next) {
      behaviour = next;
      for (const response of hanging) response.destroy();
      hanging.clear();
    },
    waitFor: (count, timeout) =>
      until(
        () => accepted.length >= count && accepted,
        () => `${count} accepted requests; there are ${accepted.length}`,
        timeout,
      ),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}
