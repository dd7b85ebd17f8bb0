import { Buffer } from "node:buffer";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdir } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { afterAll, beforeAll, expect, test } from "vitest";
import { MiB } from "../../../src/lib/bytes.ts";
import type { Part, Task } from "../../../src/protocol/types.ts";
import type { Partner } from "../../support/client.ts";
import { useAgent } from "./bindings.ts";

const runtime = useAgent();
const content = randomBytes(11 * MiB);
const pdf = { filename: "scan.pdf", mediaType: "application/pdf" };

/** Serves `/N` as the first N MiB of the content, without saying how long it is. */
const server = createServer((request, response) => {
  const size = Number(request.url?.slice(1));
  if (!size) return void response.writeHead(404).end();
  response.write(content.subarray(0, size * MiB));
  response.end();
});
let origin: string;
let partner: Partner;

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  origin = `http://127.0.0.1:${Object(server.address()).port}`;
  partner = await runtime().admin.addPartner();
});
afterAll(() => {
  server.close().closeAllConnections();
});

const hashOf = (bytes: Uint8Array): string => createHash("sha256").update(bytes).digest("hex");
const hashesOf = (parts: Part[] = []): string[] =>
  parts.map((part) => hashOf(Buffer.from("raw" in part ? part.raw : "", "base64")));
const copy = (part: Part): Promise<Task> => partner.send({ skill: "copy", parts: [part] });

/** The size in bytes of the largest row in any object's database. */
async function largestRow(directory: string): Promise<number> {
  const files = await readdir(directory, { recursive: true });
  const sizes = files
    .filter((file) => file.endsWith(".sqlite"))
    .flatMap((file) => {
      using database = new DatabaseSync(join(directory, file));
      const names = (sql: string): unknown[] =>
        database
          .prepare(sql)
          .all()
          .map(({ name }) => name);
      return names("SELECT name FROM sqlite_schema WHERE type = 'table'").map((table) => {
        const size = names(`SELECT name FROM pragma_table_info('${table}')`)
          .map((column) => `coalesce(length(CAST("${column}" AS BLOB)), 0)`)
          .join(" + ");
        return Number(database.prepare(`SELECT max(${size}) AS size FROM "${table}"`).get()?.size);
      });
    });
  return Math.max(...sizes);
}

test("9 MiB by URL and 7 MiB inline come back whole, from rows under 2 MB", async () => {
  const [nine, seven] = [content.subarray(0, 9 * MiB), content.subarray(0, 7 * MiB)];
  const byUrl = await copy({ url: `${origin}/9`, ...pdf });
  expect(hashesOf(byUrl.artifacts?.[0]?.parts)).toEqual([hashOf(nine)]);
  const inline = await copy({ raw: seven.toString("base64"), ...pdf });
  expect(hashesOf(inline.artifacts?.[0]?.parts)).toEqual([hashOf(seven)]);

  await runtime().kill();
  const largest = await largestRow(runtime().stateDirectory);
  await runtime().restart();
  expect(largest).toBeGreaterThan(100_000);
  expect(largest).toBeLessThan(2_000_000);
  expect(hashesOf((await partner.get(byUrl.id)).artifacts?.[0]?.parts)).toEqual([hashOf(nine)]);
  expect(hashesOf((await partner.get(inline.id)).history?.[0]?.parts)).toEqual([hashOf(seven)]);
});

test.each([
  ["is too large", "/11"],
  ["is not there", "/missing"],
])("a file by URL that %s fails its task", async (_fault, path) => {
  const task = await copy({ url: origin + path, ...pdf });
  expect([task.status.state, task.artifacts]).toEqual(["TASK_STATE_FAILED", undefined]);
});

test("a file on loopback is never fetched outside development", async () => {
  let requests = 0;
  server.on("request", () => requests++);
  await runtime().restart({ vars: { WAYBILL_DEV: undefined } });
  await expect(copy({ url: `${origin}/1`, ...pdf })).rejects.toThrow(/message\.parts\[\d\]\.url: /);
  expect(requests).toBe(0);
});
