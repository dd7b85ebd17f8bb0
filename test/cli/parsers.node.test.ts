/** Whatever is typed, or named by another agent, gives a value or a clear refusal. */
import { readdir } from "node:fs/promises";
import { basename, dirname } from "node:path";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { accessHeaders } from "../../src/cli/access.ts";
import { command } from "../../src/cli/command.ts";
import { save } from "../../src/cli/commands/send-files.ts";
import { Failure } from "../../src/cli/failure.ts";
import { publicContracts } from "../../src/cli/live-agent.ts";
import { settingsFrom } from "../../src/cli/partner-settings.ts";
import { agentUrl, jsonValue, moment, wholeNumber } from "../../src/cli/values.ts";
import { digest } from "../../src/lib/digest.ts";
import { scratchFolder, waybill } from "./run.ts";

const SEEDED = { seed: 18, numRuns: 300 };

/** Any text, or text that is made of a grammar's pieces. */
const near = (...pieces) =>
  fc.oneof(
    fc.string({ unit: "binary" }),
    fc.string({ unit: fc.constantFrom(...pieces), maxLength: 4 }),
  );

/** Each value is refused as a mistake of usage, or what is read from it is sound. Both must happen. */
async function readsOrRefuses(values, read, expectSound) {
  const seen = new Set();
  const property = fc.asyncProperty(values, async (value) => {
    let result: unknown;
    try {
      result = await read(value);
    } catch (error) {
      expect(error).toBeInstanceOf(Failure);
      expect(error.kind).toBe("usage");
      return void seen.add("refused");
    }
    seen.add("read");
    expectSound(result, value);
  });
  await fc.assert(property, SEEDED);
  expect(seen).toEqual(new Set(["read", "refused"]));
}

const ship = command({
  name: "ship",
  args: ["ID", "[URL]"],
  summary: "Gives back what it read",
  options: { key: { value: "KEY" }, file: { value: "PATH", multiple: true }, yes: {} },
  run: async (args, flags) => ({ args, flags }),
});

test("any command line gives the declared arguments and flags", async () => {
  const word = fc.oneof(
    fc.constantFrom("a", "--key", "--file", "--yes", "--", "--constructor"),
    near("--", "-", "=", "key", "yes", "__proto__"),
  );
  await readsOrRefuses(
    fc.array(word, { maxLength: 4 }),
    (argv) => ship.execute(argv),
    ({ args, flags: { key = "", file = [], yes = true, ...others } }) => {
      expect([1, 2]).toContain(args.length);
      expect([typeof key, Array.isArray(file), yes, others]).toEqual(["string", true, true, {}]);
    },
  );
});

test("a flag's value is taken as typed, even if it starts with a dash", async () => {
  const property = fc.asyncProperty(near("-", "=", "x", "constructor"), async (key) => {
    fc.pre(key !== "--");
    expect((await ship.execute(["--key", key, "a"])).flags.key).toBe(key);
  });
  await fc.assert(property, { ...SEEDED, examples: [["--constructor"]] });
});

test("any count is a safe integer", () =>
  readsOrRefuses(
    near("0", "7", "-", ".", "e", "9".repeat(15)),
    (text) => wholeNumber("limit", text),
    (count, text) => expect([Number.isSafeInteger(count), count]).toEqual([true, Number(text)]),
  ));

test("any date is the day that was typed", async () => {
  const days = fc
    .tuple(fc.constantFrom("1970", "2027", "2028"), fc.nat(13), fc.constantFrom(0, 1, 29, 30, 31))
    .map((fields) => fields.map((field) => String(field).padStart(2, "0")).join("-"));
  await readsOrRefuses(
    days,
    (day) => moment("from", day),
    (time, day) => expect(time).toBe(`${day}T00:00:00.000Z`),
  );
  expect(moment("from", "1970-01-01")).toBe("1970-01-01T00:00:00.000Z");
  expect(moment("to", "2027-01-31T23:30-05:00")).toBe("2027-02-01T04:30:00.000Z");
});

test("any monthly spend is finite amounts", () =>
  readsOrRefuses(
    near("usd=", "usd=1", ",", ".", "5", "9".repeat(400)),
    (text) => settingsFrom({ "monthly-spend": text }),
    ({ limits }) =>
      expect(Object.values(limits.monthlySpend).filter(Number.isFinite)).not.toEqual([]),
  ));

test("any JSON flag is what the text spells", async () => {
  const cwd = await scratchFolder();
  const texts = fc.oneof(
    fc.json(),
    near("{", "}", "[", "]", '"a"', ":", ",", "1e999", '"\\ud800"'),
  );
  await readsOrRefuses(
    texts.filter((text) => !text.startsWith("@")),
    (text) => jsonValue("data", text, { cwd }),
    (value, text) => expect(value).toEqual(JSON.parse(text)),
  );
});

test("any agent's URL is HTTPS or this machine, and has no password", () =>
  readsOrRefuses(
    fc.tuple(
      fc.constantFrom("https://", "http://", ""),
      near("localhost", "agent.example", ".", "@", ":1", "/", "\\", "#"),
    ),
    (pieces) => agentUrl(pieces.join("")),
    ({ href }) =>
      expect(href).toMatch(/^(https:\/\/[^@/]+|http:\/\/([^@/]*\.)?localhost\.*(:\d+)?)\//),
  ));

test("any service token makes headers that arrive unchanged", () => {
  const half = near("CF-Access-Client-Id:", " ", "\n", "abc", "é");
  return readsOrRefuses(
    fc.record({ CLOUDFLARE_ACCESS_CLIENT_ID: half, CLOUDFLARE_ACCESS_CLIENT_SECRET: half }),
    accessHeaders,
    (headers) => expect(Object.fromEntries(new Headers(headers))).toEqual(headers),
  );
});

test("a file of any name is saved in the folder, in sight, and over no other", async () => {
  const folder = await scratchFolder();
  const names = near("..", ".", "/", "\\", "\0", "-", "a.txt", "𠮷".repeat(200));
  const filenames = await fc.sample(names, { seed: 18, numRuns: 60 });
  for (const filename of filenames) {
    const path = await save({ filename, stream: () => "content" }, folder);
    expect([dirname(path), basename(path)]).toEqual([folder, expect.stringMatching(/^[^.-]/)]);
  }
  expect(await readdir(folder)).toHaveLength(filenames.length);
});

test("any contract that a card has signed is read, or is named as a fault", async () => {
  onTestFinished(() => vi.unstubAllGlobals());
  const url = "https://agent.example/contracts/a.json";
  const older = fc.oneof(
    fc.jsonValue({ maxDepth: 1 }),
    fc.constantFrom([{ url }], [{ url: "//" }]),
  );
  const skill = fc.constantFrom("a", "\ud800");
  const contracts = fc.oneof(older, fc.record({ skill, version: fc.nat(), older }));
  const property = fc.asyncProperty(contracts, async (contract) => {
    vi.stubGlobal("fetch", async () => Response.json(contract));
    const signed = contract?.skill === "\ud800" ? "" : await digest(contract);
    const params = { contracts: { a: { url, digest: signed } } };
    const card = { capabilities: { extensions: [{ uri: "urn:waybill:v1", params }] } };
    await publicContracts({ card, cardUrl: url, skills: [{ id: "a" }] }).then(
      (read) => expect(new Set(read.map(({ skill }) => skill))).toEqual(new Set(["a"])),
      (error) => expect(error).toBeInstanceOf(Failure),
    );
  });
  await fc.assert(property, SEEDED);
});

test.each([
  "alerts set https://ops.example/hook --bearer @-",
  "peer add agency https://agency.example --key @-",
  "peer update agency --key @-",
])("`waybill %s` refuses an empty secret", async (line) => {
  expect(await waybill(line.split(" "), { cwd: await scratchFolder(), piped: "\n" })).toMatchObject(
    {
      code: 2,
      stderr: expect.stringContaining("is empty"),
    },
  );
});
