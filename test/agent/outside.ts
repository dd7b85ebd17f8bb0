/** The world that steps and webhooks call, for tests inside workerd. Nothing leaves the isolate. */
import { onTestFinished, vi } from "vitest";

export interface Call {
  url: string;
  body: string;
  signal: AbortSignal | null | undefined;
}

export const OUTSIDE = "https://outside.example.com";

export function playOutside(
  answer: (call: Call) => Response | Promise<Response> = () => new Response("done"),
) {
  const calls: Call[] = [];
  const spy = vi.spyOn(globalThis, "fetch").mockImplementation(async (url, init) => {
    const call = {
      url: String(url),
      body: await new Response(init?.body).text(),
      signal: init?.signal,
    };
    calls.push(call);
    return answer(call);
  });
  onTestFinished(() => spy.mockRestore());
  return calls;
}

/** A reply that waits until `isOpen` says so. Promises cannot be shared between objects. */
export async function replyWhen(isOpen: () => boolean): Promise<Response> {
  while (!isOpen()) await scheduler.wait(5);
  return new Response("done");
}
