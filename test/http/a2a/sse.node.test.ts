import { expect, test } from "vitest";
import { eventStream } from "../../../src/http/a2a/sse.ts";
import { statusBody } from "../../../src/http/errors.ts";
import { encode } from "../../../src/lib/json.ts";
import { ApiError } from "../../../src/protocol/errors.ts";
import type { Frame, Frames } from "../../../src/protocol/operations.ts";
import type { StreamResponse } from "../../../src/protocol/types.ts";

function frame(id: number, last = false, text = "x"): Frame {
  const event = encode<StreamResponse>({
    message: { messageId: "m", role: "ROLE_AGENT", parts: [{ text }] },
  });
  return { id, last, event };
}

/** A reply made of these frames, and what has become of their stream. */
function serve(...items: (Frame | "idle" | Error)[]) {
  const source = { taken: 0, isCanceled: false };
  const frames: Frames = new ReadableStream(
    {
      pull(controller) {
        const item = items[source.taken++];
        if (item instanceof Error) controller.error(item);
        else if (item) controller.enqueue(item);
        else controller.close();
      },
      cancel() {
        source.isCanceled = true;
      },
    },
    { highWaterMark: 0 },
  );
  const envelope = { result: (json: string) => json, error: statusBody };
  return { source, response: eventStream({ frames, write: ({ event }) => [event] }, envelope) };
}

test("each event has its id, and silence is a comment with no blank line after it", async () => {
  const { response } = serve(frame(1), "idle", frame(2, true));
  expect(await response.text()).toBe(
    `id: 1\ndata: ${frame(1).event}\n\n: keep-alive\nid: 2\ndata: ${frame(2).event}\n\n`,
  );
});

test("an event is one line to every parser", async () => {
  const text = "a\n\ndata: b\r\u0085\u2028\u2029";
  const lines = (await serve(frame(1, true, text)).response.text()).split(
    /[\n\r\u0085\u2028\u2029]/,
  );
  expect(lines).toHaveLength(4);
  expect(JSON.parse(lines[1]?.slice("data:".length) ?? "").message.parts).toEqual([{ text }]);
});

test("frames are taken only as the client reads, and hanging up cancels them", async () => {
  const { source, response } = serve(frame(1), frame(2), frame(3));
  const reader = response.body?.getReader();
  await reader?.read();
  await new Promise(setImmediate);
  expect(source).toEqual({ taken: 1, isCanceled: false });
  await reader?.cancel();
  expect(source).toEqual({ taken: 1, isCanceled: true });
});

test.each([
  ["is refused", [new ApiError("UNAUTHENTICATED", "Revoked.")], "Revoked."],
  ["breaks", [new Error("password=hunter2")], "Last-Event-ID"],
  ["ends early", [], "Last-Event-ID"],
])("a stream that %s ends with an error event", async (_name, rest, words) => {
  const text = await serve(frame(1), ...rest).response.text();
  expect(text).toMatch(/\n\nevent: error\ndata: .*\n\n$/);
  expect(text).toContain(words);
  expect(text).not.toContain("hunter2");
});
