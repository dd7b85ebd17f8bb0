/** Whatever an operator sends, to the API or the console, gets a result or a clear refusal. */
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { consolePath } from "../../src/console/request.ts";
import { ApiError } from "../../src/protocol/errors.ts";
import { parseWith } from "../../src/protocol/validate.ts";
import { CALLS } from "../../src/service/admin/calls.ts";
import { API, inboxOf, startOperated } from "../service/operated.ts";
import { signIn, taskPath } from "./visitor.ts";

const { admin, origin } = await startOperated();
const visitor = await signIn(admin);
const partner = await admin.addPartner({ id: "acme", shards: 2 });
const task = await partner.start({ skill: "hold", text: "go" });
await inboxOf(admin, partner, 1);
const TASK = taskPath(partner, task);

const seeded = (numRuns) => ({ seed: 18, numRuns });

const PIECES = ["0", "7", "-", ".", "~", "%", "_", "'", "\0", " ", "1e999", "9".repeat(16)];
const WORDS = ["acme", "hold", "held", "record", "retry-all", "__proto__", "constructor", task.id];
const TIMES = ["2027-01", "2027-02-30", "0000-01-01", "9999-12-31T23:59:59.9999-23:59"];
const piece = fc.constantFrom(...PIECES, ...WORDS, ...TIMES);
const number = fc.constantFrom("0", "1", "999", "9".repeat(15));

/** Any text, or text that comes close to a field's grammar. None of it is a URL to be called. */
const text = fc.oneof(
  fc.string({ unit: "binary" }),
  piece,
  fc.string({ unit: piece, maxLength: 4 }),
  // The page tokens of tasks and of deliveries, and the id of a claim.
  fc.tuple(number, piece, number, number).map((parts) => parts.join("~")),
  fc.tuple(piece, number, number).map(([id, a, b]) => `${id}~${a}-${b}-${"0".repeat(24)}`),
  fc.tuple(number, number).map(([seq, lease]) => `acme~${task.id}~${seq}~${lease}`),
);
/** A browser would take "." and ".." for steps in the path. */
const segment = text.filter((given) => /[^.]/.test(given)).map(encodeURIComponent);

const fieldsOf = (names, value = text) =>
  fc.dictionary(fc.constantFrom(...names, "__proto__"), value, { minKeys: 1, maxKeys: 2 });
const queryOf = (names) => fieldsOf(names).map((fields) => new URLSearchParams(fields));

async function expectApiAnswer(response) {
  const body = await response.text();
  expect([200, 400, 404, 409]).toContain(response.status);
  if (!response.ok) expect(JSON.parse(body).error.message).toMatch(/\w/);
}

async function expectPage(response) {
  const body = await response.text();
  expect([200, 303, 400, 404, 409]).toContain(response.status);
  if (response.status >= 400) expect(body).toContain('role="alert"');
}

test("any query of the API, with its filters and page tokens", async () => {
  const asked = CALLS.filter(({ method, schema }) => method === "GET" && schema).map(
    ({ path, schema }) => {
      const filled = path.replace(":partnerId", "acme").replace(":taskId", task.id);
      return queryOf(Object.keys(schema.shape)).map((query) => `${filled}?${query}`);
    },
  );
  await fc.assert(
    fc.asyncProperty(fc.oneof(...asked), async (path) =>
      expectApiAnswer(await admin.request("GET", API + path)),
    ),
    seeded(120),
  );
});

test("any id in a path of the API: a claim's, a delivery's, a task's or a position", async () => {
  const call = fc.constantFrom(
    ["POST", "/board/claims/ID/extend"],
    ["POST", "/partners/acme/deliveries/ID/replay"],
    ["POST", "/partners/acme/undelivered/ID/dismiss"],
    ["GET", "/partners/acme/tasks/ID"],
    ["GET", `/partners/acme/tasks/${task.id}/files/ID`],
  );
  await fc.assert(
    fc.asyncProperty(call, segment, async ([method, path], id) =>
      expectApiAnswer(await admin.request(method, API + path.replace("ID", id))),
    ),
    seeded(50),
  );
});

test("any body for the API is read, or refused with the fields at fault", async () => {
  const value = fc.oneof(text, fc.jsonValue({ maxDepth: 2 }), fc.array(text, { maxLength: 2 }));
  const sent = CALLS.filter(({ method, schema }) => method !== "GET" && schema).map(({ schema }) =>
    fc.tuple(fc.constant(schema), fieldsOf(Object.keys(schema.shape), value)),
  );
  await fc.assert(
    fc.property(fc.oneof(...sent), ([schema, body]) => {
      try {
        parseWith(schema, JSON.parse(JSON.stringify(body)));
      } catch (error) {
        expect(error).toBeInstanceOf(ApiError);
        expect(error.refusal.violations).not.toHaveLength(0);
      }
    }),
    seeded(500),
  );
});

test("any query of a page, and any address of a download", async () => {
  const pages = Object.entries({
    "/admin": ["kind", "skill", "partner", "pageToken"],
    "/admin/tasks": ["q", "state", "since", "pageToken"],
    "/admin/usage": ["month"],
    "/admin/partners/acme": ["key"],
    [TASK]: ["item", "kind", "cancel"],
  }).map(([path, names]) => queryOf([...names, "done"]).map((query) => `${path}?${query}`));
  const download = fc
    .array(segment, { minLength: 1, maxLength: 2 })
    .map((parts) => `${TASK}/download/${parts.join("/")}`);
  await fc.assert(
    fc.asyncProperty(fc.oneof(...pages, download), async (path) =>
      expectPage(await visitor.request(path)),
    ),
    seeded(50),
  );
});

test("any bytes as a form", async () => {
  const forms = Object.entries({
    "/admin/partners": ["id", "name", "skill:hold"],
    "/admin/operators": ["id", "role", "partners", "email"],
    "/admin/keys/find": ["key"],
    "/admin/alerts": ["overdue", "event:task.failed"],
    "/admin/inbox/retry?skill=echo": ["until"],
    [`${TASK}/correct`]: ["output", "as", "seen"],
  }).map(([path, names]) =>
    fc.tuple(
      fc.constant(path),
      fc.oneof(fc.uint8Array(), queryOf([...names, "form", "drawing"]).map(String)),
    ),
  );
  const headers = { cookie: visitor.cookie, origin };
  await fc.assert(
    fc.asyncProperty(fc.oneof(...forms), async ([path, body]) =>
      expectPage(await fetch(origin + path, { method: "POST", body, headers, redirect: "manual" })),
    ),
    seeded(50),
  );
});

test("any cookie that the console did not write leads to the sign-in page", async () => {
  const [name, value] = visitor.cookie.split("=");
  const unit = fc.constantFrom(`${name}=`, value.slice(0, -8), ";", " ", "=", '"', "%", "\xff");
  await fc.assert(
    fc.asyncProperty(fc.string({ unit, maxLength: 6 }), async (rest) => {
      const response = await visitor.request("/admin", undefined, { cookie: `${name}=${rest}` });
      expect(response.headers.get("location")).toBe("/admin/sign-in");
    }),
    seeded(25),
  );
});

test("any address to go back to stays in the console", async () => {
  const unit = fc.constantFrom("/", "\\", "/..", "..", "%2e", "?", "#", "@", "\n", "é", "tasks");
  await fc.assert(
    fc.property(fc.constantFrom("/admin", ""), fc.string({ unit, maxLength: 5 }), (start, rest) => {
      const path = consolePath(start + rest);
      expect(path).toMatch(/^[!-~]+$/);
      expect(new URL(path, origin).href).toMatch(new RegExp(`^${origin}/admin($|[/?])`));
    }),
    { ...seeded(300), examples: [["/admin", "/../a2a"]] },
  );
});
