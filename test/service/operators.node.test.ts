import { describe, expect, test } from "vitest";
import type { OperatorAccount } from "../../src/store/directory/operators.ts";
import { Bearer } from "../support/client.ts";
import { startRuntime } from "../support/runtime.ts";
import { API, ENTRY, everyPage, startOperated, statusOf } from "./operated.ts";

const { admin } = await startOperated();

const me = (caller: Bearer): Promise<number> => statusOf(caller.request("GET", `${API}/me`));

describe("an operator", () => {
  test("is known by name until it is revoked, and its id is never reused", async () => {
    const ann = await admin.addOperator("reviewer", "ann");
    expect(await ann.call("GET", `${API}/me`)).toEqual({
      operator: { id: "ann", name: "ann", role: "reviewer" },
    });
    await admin.call("DELETE", `${API}/operators/ann`);
    expect(await me(ann)).toBe(401);

    await expect(admin.addOperator("admin", "ann")).rejects.toMatchObject({ status: 409 });
    expect(await statusOf(admin.request("POST", `${API}/operators/ann/token`))).toBe(409);
    const listed = await everyPage<OperatorAccount>(admin, `${API}/operators`, "operators");
    expect(listed.find(({ id }) => id === "ann")?.revokedAt).toBeDefined();
  });

  test("loses its old token when it gets a new one", async () => {
    const bob = await admin.addOperator("worker", "bob");
    const { token } = await admin.call<{ token: string }>("POST", `${API}/operators/bob/token`);
    expect([await me(bob), await me(new Bearer(admin.target, token))]).toEqual([401, 200]);
  });

  test("cannot take the root's name, or a role that does not exist", async () => {
    await expect(admin.addOperator("admin", "Root")).rejects.toMatchObject({ status: 409 });
    await expect(admin.addOperator("owner")).rejects.toThrow(/^role: /);
  });
});

describe("the root token", () => {
  test("must match exactly", async () => {
    for (const token of ["", admin.token.slice(0, -1), `${admin.token}0`]) {
      expect(await me(new Bearer(admin.target, token))).toBe(401);
    }
  });

  test("lets nobody in if it is short, and the reply says what to do", async () => {
    await using own = await startRuntime({ entry: ENTRY, vars: { WAYBILL_ADMIN_TOKEN: "short" } });
    await expect(own.admin.call("GET", `${API}/me`)).rejects.toMatchObject({
      status: 500,
      message: expect.stringContaining("WAYBILL_ADMIN_TOKEN to 32 or more"),
    });
  });
});

const TASK = "/partners/nobody/tasks/0-1-a";

/** Each call, with the roles besides admin that may make it. None of them changes anything. */
const CALLS: [call: string, roles: string[], body?: object][] = [
  ["GET /me", ["reviewer", "worker"]],
  ["GET /keys", []],
  ["POST /partners", [], { id: "taken" }],
  ["GET /partners", ["reviewer"]],
  ["GET /partners/nobody", ["reviewer"]],
  ["PATCH /partners/nobody", []],
  ["POST /partners/nobody/keys", []],
  ["DELETE /partners/nobody/keys/key", []],
  ["POST /partners/nobody/webhook-secret", []],
  ["GET /partners/nobody/export", []],
  ["GET /operators", []],
  ["POST /operators", [], { id: "root", role: "admin" }],
  ["POST /operators/nobody/token", []],
  ["DELETE /operators/nobody", []],
  ["GET /inbox", ["reviewer"]],
  ["GET /webhook", []],
  ["PUT /webhook", [], { url: "not a url" }],
  ["DELETE /webhook", []],
  ["GET /webhook/deliveries", []],
  ["POST /webhook/deliveries/none/replay", []],
  ["GET /tasks", ["reviewer"]],
  [`GET ${TASK}`, ["reviewer"]],
  [`POST ${TASK}/decision`, ["reviewer"], { digest: "x", approve: true }],
  [`POST ${TASK}/authorization`, ["reviewer"], { granted: true }],
  [`POST ${TASK}/result`, ["reviewer"], { output: 1 }],
  [`POST ${TASK}/retry`, ["reviewer"]],
  [`POST ${TASK}/fail`, ["reviewer"]],
  [`POST ${TASK}/dismiss`, ["reviewer"]],
  [`POST ${TASK}/cancel`, []],
  [`DELETE ${TASK}`, []],
  ["GET /deliveries", ["reviewer"]],
  ["POST /partners/nobody/deliveries/none/replay", ["reviewer"]],
  ["POST /partners/nobody/deliveries/none/dismiss", ["reviewer"]],
  ["GET /statistics", ["reviewer"]],
  ["GET /board", ["reviewer"]],
  ["POST /board/claims", ["worker"], { queue: "empty", waitSeconds: 0 }],
  ["POST /board/claims/none/extend", ["worker"]],
  ["POST /board/claims/none/result", ["worker"], { output: 1 }],
  ["POST /board/claims/none/return", ["worker"], { reason: "No time." }],
];

describe("roles", async () => {
  const partner = await admin.addPartner({ id: "taken" });
  const operators = await Promise.all(
    ["admin", "reviewer", "worker"].map((role) => admin.addOperator(role, role)),
  );

  test.each(CALLS)("%s is for admins and %j, and never for a partner", async (...row) => {
    const [call, roles, body] = row;
    const [method = "", path] = call.split(" ");
    const statusFor = (caller: Bearer) => statusOf(caller.request(method, API + path, body));
    const admitted: string[] = [];
    for (const operator of operators) {
      const status = await statusFor(operator);
      expect(status).toBeLessThan(500);
      if (status !== 403) admitted.push(operator.id);
    }
    expect(admitted).toEqual(["admin", ...roles]);
    expect(await statusFor(partner)).toBe(401);
  });
});

test.each([
  ["/inbox?kind=urgent", "kind:"],
  ["/inbox?pageToken=x", "pageToken:"],
  ["/inbox?partnerId=x", '"partnerId"'],
  ["/tasks?pageSize=101", "pageSize:"],
  ["/tasks?pageToken=1", "pageToken:"],
  ["/tasks?since=yesterday", "since: expected a date"],
  ["/deliveries?pageToken=x~y", "pageToken:"],
  ["/partners/x/export?from=2027-01-02&to=2027-01-01", "to:"],
])("GET %s names what is wrong", async (path, message) => {
  await expect(admin.call("GET", API + path)).rejects.toMatchObject({
    status: 400,
    message: expect.stringContaining(message),
  });
});
