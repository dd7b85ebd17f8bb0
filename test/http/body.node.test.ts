import { Buffer } from "node:buffer";
import { deflateSync, gzipSync } from "node:zlib";
import * as fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { readJsonBody } from "../../src/http/body.ts";
import { errorResponse } from "../../src/http/errors.ts";
import { KiB, MiB } from "../../src/lib/bytes.ts";
import { SetupError } from "../../src/lib/errors.ts";
import { Share } from "../../src/protocol/in-flight.ts";

type HeaderMap = Record<string, string>;

/** A request with no Content-Length, whose body is made only as it is read. */
function streamed(chunks: Iterable<Uint8Array>, headers: HeaderMap = {}): Request {
  const iterator = chunks[Symbol.iterator]();
  const body = new ReadableStream(
    {
      pull(controller) {
        const { done, value } = iterator.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
    },
    { highWaterMark: 0 },
  );
  const init = { method: "POST", body, headers, duplex: "half" };
  return new Request("https://agent.test/", init);
}

function whole(bytes: Uint8Array, headers: HeaderMap = {}): Request {
  return streamed([bytes], { "Content-Length": String(bytes.length), ...headers });
}

/** A body that never ends, and a count of how much of it has been taken. */
function endless(start: string, filler: string): { request: Request; taken: () => number } {
  const chunk = Buffer.alloc(16 * KiB, filler);
  let taken = 0;
  function* chunks(): Generator<Uint8Array> {
    yield Buffer.from(start);
    for (;;) {
      taken += chunk.length;
      yield chunk;
    }
  }
  return { request: streamed(chunks()), taken: () => taken };
}

const refusal = (reason: string, words: string): object => ({
  refusal: { reason, message: expect.stringContaining(words) },
});

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe("a body", () => {
  test("reads the same wherever it is cut into chunks, in each encoding", async () => {
    const value = { text: '😀é"[{\\'.repeat(12_000) };
    const text = JSON.stringify(value);
    const utf16 = Buffer.from(`\uFEFF${text}`, "utf16le");
    const forms = [Buffer.from(`\uFEFF${text}`), utf16, Buffer.from(utf16).swap16()];
    const cuts = fc.uniqueArray(fc.oneof(fc.nat(3), fc.nat(120_000)));
    await fc.assert(
      fc.asyncProperty(fc.constantFrom(...forms), cuts, async (bytes, cuts) => {
        const ends = [...cuts.sort((a, b) => a - b), bytes.length];
        const chunks = ends.map((end, index) => bytes.subarray(ends[index - 1] ?? 0, end));
        expect(await readJsonBody(streamed(chunks))).toEqual(value);
      }),
      { seed: 7, numRuns: 40 },
    );
  });

  test("that is empty or blank is nothing, whatever its type", async () => {
    const headers = { "Content-Type": "text/plain" };
    expect(await readJsonBody(whole(new Uint8Array(), headers))).toBeUndefined();
    expect(await readJsonBody(streamed([], headers))).toBeUndefined();
    expect(await readJsonBody(whole(Buffer.from("\r\n")))).toBeUndefined();
  });

  test("may be exactly as large as the limit", async () => {
    const read = (text: string): Promise<unknown> =>
      readJsonBody(streamed([Buffer.from(text)]), { maxBytes: 4 });
    expect(await read("1234")).toBe(1234);
    await expect(read("12345")).rejects.toMatchObject(refusal("TOO_LARGE", "4 bytes"));
  });

  test("that says it is too large is not read at all", async () => {
    const { request, taken } = endless('"', "x");
    request.headers.set("Content-Length", String(10 * MiB + 1));
    await expect(readJsonBody(request)).rejects.toMatchObject(refusal("TOO_LARGE", "10 MiB"));
    expect(taken()).toBe(0);
  });

  test.each([
    ["size", '"', "x", refusal("TOO_LARGE", "10 MiB"), 10 * MiB],
    ["nesting", "", "[", refusal("INVALID_PARAMS", "64 deep"), 64 * KiB],
    ["number of objects", "[", "{}, ", refusal("TOO_LARGE", "500000 objects"), 2 * MiB],
  ])("is read no further than its limit on %s", async (_name, start, filler, error, limit) => {
    const { request, taken } = endless(start, filler);
    await expect(readJsonBody(request)).rejects.toMatchObject(error);
    expect(taken()).toBeLessThanOrEqual(limit + 16 * KiB);
  });

  test("is measured after it is decompressed", async () => {
    const bomb = gzipSync(Buffer.alloc(11 * MiB, " "));
    await expect(readJsonBody(whole(bomb, { "Content-Encoding": "gzip" }))).rejects.toMatchObject(
      refusal("TOO_LARGE", "10 MiB"),
    );
  });

  test("that does not match its Content-Encoding says so", async () => {
    const request = whole(deflateSync("{}"), { "Content-Encoding": "gzip" });
    await expect(readJsonBody(request)).rejects.toMatchObject(
      refusal("PARSE_ERROR", "Content-Encoding"),
    );
  });
});

describe("the bytes in flight", () => {
  const large = (): Request => whole(Buffer.from(`"${"x".repeat(MiB)}"`));

  test("refuse a large body when they are taken, but never a small one", async () => {
    const other = new Share();
    other.growTo(24 * MiB);
    await expect(readJsonBody(large())).rejects.toMatchObject(refusal("OVERLOADED", "24 MiB"));
    expect(await readJsonBody(whole(Buffer.from("[1]")))).toEqual([1]);
    other.release();
    expect(await readJsonBody(large())).toHaveLength(MiB);
  });

  test("are given back by a request that fails", async () => {
    await expect(readJsonBody(endless('"', "x").request)).rejects.toThrow("10 MiB");
    expect(() => new Share().checkRoom(24 * MiB)).not.toThrow();
  });

  test("shrink while a request waits, and lapse once the runtime has dropped it", () => {
    vi.useFakeTimers();
    new Share().growTo(24 * MiB);
    vi.advanceTimersByTime(60_000);
    expect(() => new Share().checkRoom(14 * MiB)).not.toThrow();
    expect(() => new Share().checkRoom(15 * MiB)).toThrow("no room");
    // Time passes, but its timer no longer fires.
    vi.setSystemTime(Date.now() + 6000);
    expect(() => new Share().checkRoom(24 * MiB)).not.toThrow();
  });
});

describe("an unexpected error", () => {
  const request = new Request("https://agent.test/");

  test("is logged, and its text is kept from the caller", async () => {
    const logged = vi.spyOn(console, "error").mockImplementation(() => {});
    const response = errorResponse(new Error("password=hunter2"), request);
    expect(response.status).toBe(500);
    expect(await response.text()).not.toContain("hunter2");
    expect(logged).toHaveBeenCalledWith(expect.stringContaining("hunter2"));
  });

  test("in the set-up says what to add", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const response = errorResponse(new SetupError("Add WAYBILL_KEYS."), request);
    expect(await response.json()).toMatchObject({
      error: { code: 500, message: "Add WAYBILL_KEYS." },
    });
  });
});
