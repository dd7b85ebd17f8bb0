import { exec } from "node:child_process";
import { createHash } from "node:crypto";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { seal } from "../../src/keys/seal.ts";
import { Bearer, resultOf } from "../support/client.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";
import { ENTRY, signIn, taskPath, Visitor } from "./visitor.ts";

let runtime: Runtime;
beforeAll(async () => {
  runtime = await startRuntime({ entry: ENTRY });
});
afterAll(() => runtime.stop());

const SECTIONS = ["", "/overview", "/tasks", "/deliveries", "/board", "/partners", "/peers"];

async function isSignedIn(visitor: Visitor): Promise<boolean> {
  return (await visitor.open("/admin")).url.pathname === "/admin";
}

describe("signing in", () => {
  test("is asked for by every page, form and download", async () => {
    const partner = await runtime.admin.addPartner();
    const path = taskPath(partner, await partner.send({ skill: "grant", text: "go" }));
    const stranger = new Visitor(runtime.origin);
    for (const page of [...SECTIONS.map((s) => `/admin${s}`), path, `${path}/download/record`]) {
      expect((await stranger.open(page)).url.pathname).toBe("/admin/sign-in");
    }
    expect((await stranger.open(`${path}/grant`, {})).url.pathname).toBe("/admin/sign-in");
    expect((await (await signIn(runtime.admin)).open(path)).all("button")).toContain("Authorise");
  });

  test("leads on to the page that was asked for, and never to another site", async () => {
    const visitor = new Visitor(runtime.origin);
    const token = ` ${runtime.admin.token} `;
    const page = await visitor.press(await visitor.open("/admin/tasks?state=failed"), "Sign in", {
      token,
    });
    expect(page.url.href).toBe(`${runtime.origin}/admin/tasks?state=failed`);
    for (const next of [
      "https://a.example/admin/",
      "//a.example",
      "/admin.a.example",
      "/admin/\r\nX: y",
    ]) {
      const response = await visitor.request(`/admin/sign-in?next=${encodeURIComponent(next)}`, {
        token,
      });
      expect(response.headers.get("location")).toBe("/admin");
    }
  });

  test("refuses a wrong token, a partner's key and a worker, and says why", async () => {
    const worker = await runtime.admin.addOperator("worker");
    const { key } = await runtime.admin.addPartner();
    for (const [token, why] of [
      ["", "not that of any operator"],
      ["wrong", "not that of any operator"],
      [key, "not that of any operator"],
      [worker.token, "needs the role admin or reviewer"],
    ] as const) {
      const visitor = new Visitor(runtime.origin);
      const page = await visitor.open("/admin/sign-in", { token });
      expect(page).toMatchObject({ status: 403, text: expect.stringContaining(why) });
      expect(visitor.cookie).toBe("");
    }
  });

  test("reads little from a stranger", async () => {
    const page = await new Visitor(runtime.origin).open("/admin/sign-in", {
      token: "x".repeat(9000),
    });
    expect(page.status).toBe(413);
  });
});

describe("the cookie", () => {
  async function cookieFrom({ origin, admin }: Runtime): Promise<string[]> {
    const response = await new Visitor(origin).request("/admin/sign-in", { token: admin.token });
    return response.headers.get("set-cookie")?.split("; ") ?? [];
  }

  test("is kept from scripts and other sites, and over HTTPS from other hosts", async () => {
    const flags = ["Max-Age=43200", "Path=/", "HttpOnly", "SameSite=Lax"];
    expect((await cookieFrom(runtime)).slice(1)).toEqual(flags);
    await using own = await startRuntime({
      entry: ENTRY,
      vars: { WAYBILL_URL: "https://agent.test" },
    });
    expect(await cookieFrom(own)).toEqual([
      expect.stringMatching(/^__Host-waybill=/),
      ...flags,
      "Secure",
    ]);
  });

  test("is no other credential, and no other credential is the cookie", async () => {
    const visitor = await signIn(runtime.admin);
    const [name, value = ""] = visitor.cookie.split("=");
    const sealed = Buffer.from(value, "base64url").toString();
    expect(sealed).not.toContain(runtime.admin.token);
    expect((await visitor.request("/admin/api/me")).status).toBe(401);
    for (const token of [value, sealed]) {
      const bearer = new Bearer(runtime.admin.target, token);
      expect((await bearer.request("GET", "/admin/api/me")).status).toBe(401);
      expect((await bearer.request("GET", "/a2a/tasks")).status).toBe(401);
      expect((await visitor.open("/admin/sign-in", { token })).status).toBe(403);
    }
    visitor.cookie = `${name}=${runtime.admin.token}`;
    expect(await isSignedIn(visitor)).toBe(false);
  });

  test("ends at its own time, whatever the browser does, and is bound to its purpose", async () => {
    const visitor = await signIn(runtime.admin);
    const keyring = await loadKeyring(runtime.vars.WAYBILL_KEYS);
    const [name] = visitor.cookie.split("=");
    const works = async (left: number, purpose: string): Promise<boolean> => {
      const session = `${Date.now() + left} ${runtime.admin.token}`;
      const sealed = await seal(keyring, session, { owner: "console", purpose });
      visitor.cookie = `other=1; ${name}=${Buffer.from(sealed).toString("base64url")}`;
      return isSignedIn(visitor);
    };
    expect(await works(60_000, "session")).toBe(true);
    expect(await works(-1000, "session")).toBe(false);
    expect(await works(60_000, "webhook-secret")).toBe(false);
  });

  test.each([
    ["DELETE", ""],
    ["POST", "/token"],
  ])("dies with its operator's token: %s /operators/{id}%s", async (method, call) => {
    const reviewer = await runtime.admin.addOperator("reviewer");
    const visitor = await signIn(reviewer);
    expect(await isSignedIn(visitor)).toBe(true);
    await runtime.admin.call(method, `/admin/api/operators/${reviewer.id}${call}`);
    expect(await isSignedIn(visitor)).toBe(false);
  });

  test("outlives a deploy, but not a change of the root token", async () => {
    await using own = await startRuntime({ entry: ENTRY });
    const visitor = await signIn(own.admin);
    await own.restart();
    expect(await isSignedIn(visitor)).toBe(true);
    await own.restart({ vars: { WAYBILL_ADMIN_TOKEN: "n".repeat(40) } });
    expect(await isSignedIn(visitor)).toBe(false);
  });

  test("is removed by signing out", async () => {
    const visitor = await signIn(runtime.admin);
    await visitor.press(await visitor.open("/admin"), "Sign out");
    expect(await isSignedIn(visitor)).toBe(false);
  });
});

test("a reviewer is neither offered nor allowed what takes an admin", async () => {
  const partner = await runtime.admin.addPartner();
  const open = taskPath(partner, await partner.send({ skill: "grant", text: "go" }));
  const ended = taskPath(partner, await partner.send({ skill: "echo", text: "go" }));
  const account = `/admin/partners/${partner.id}`;
  const visitor = await signIn(await runtime.admin.addOperator("reviewer"));
  for (const path of [ended, account, "/admin/partners", "/admin/peers"]) {
    expect((await visitor.open(path)).all("button")).toEqual(["Sign out"]);
  }
  for (const path of [
    `${open}/cancel`,
    `${ended}/erase`,
    "/admin/partners",
    `${account}/keys`,
    `${account}/keys/${partner.keyId}/revoke`,
    `${account}/webhook-secret`,
    `${account}/suspension?on=true`,
    "/admin/peers",
    ...["accept", "refresh", "remove"].map((action) => `/admin/peers/other/${action}`),
  ]) {
    const page = await visitor.open(path, { id: "new", url: runtime.origin, allowUnsigned: "on" });
    expect(page, path).toMatchObject({
      status: 403,
      text: expect.stringContaining("needs the role admin"),
    });
  }
});

test("a form from another site does nothing", async () => {
  const partner = await runtime.admin.addPartner();
  const task = await partner.send({ skill: "grant", text: "go" });
  const grant = `${taskPath(partner, task)}/grant`;
  const visitor = await signIn(runtime.admin);
  const foreign: Record<string, string>[] = [
    {},
    { origin: "null" },
    { origin: "https://elsewhere.example" },
    { origin: `${runtime.origin}.elsewhere.example` },
    { "sec-fetch-site": "cross-site" },
    { "sec-fetch-site": "same-site", origin: runtime.origin },
  ];
  for (const headers of foreign) {
    for (const path of [grant, "/admin/sign-in", "/admin/sign-out"]) {
      const response = await visitor.request(path, { token: runtime.admin.token }, headers);
      expect([response.status, response.headers.get("set-cookie")]).toEqual([403, null]);
    }
  }
  expect((await visitor.open(grant)).status).toBe(404);
  expect((await partner.get(task.id)).status.state).toBe("TASK_STATE_AUTH_REQUIRED");
  expect((await visitor.request(grant, {}, { "sec-fetch-site": "same-origin" })).status).toBe(303);
  await partner.waitFor(task.id, "COMPLETED");
});

test("every page forbids scripts, frames and all but its own style, and is not cached", async () => {
  const visitor = await signIn(runtime.admin);
  const paths = [...SECTIONS, "/sign-in", "/nothing", "/tasks?state=x"].map(
    (path) => `/admin${path}`,
  );
  for (const path of ["/", ...paths]) {
    const { headers, all } = await visitor.open(path);
    const hash = createHash("sha256").update(all("style").join("")).digest("base64");
    expect(headers.get("content-security-policy")?.split("; "), path).toEqual([
      "default-src 'none'",
      `style-src 'sha256-${hash}'`,
      "img-src data:",
      "form-action 'self'",
      "base-uri 'none'",
      "frame-ancestors 'none'",
    ]);
    expect(headers.get("cache-control")).toBe("no-store");
    expect(headers.get("x-content-type-options")).toBe("nosniff");
  }
});

describe("the public page", () => {
  test("shows each public skill's contract, and nothing of a private one", async () => {
    const stranger = new Visitor(runtime.origin);
    const page = await stranger.open("/");
    expect(page.text).toMatch(/You senddraftsarray of .*filestring, optional.*is not bad/s);
    expect(await (await stranger.request(page.href("review.json"))).json()).toMatchObject({
      skill: "review",
    });
    expect(await (await stranger.request("/")).text()).not.toMatch(/wholesale|chosen few|profit/);
  });

  test("gives each command a message id of its own, so that all can be tried", async () => {
    const { text } = await new Visitor(runtime.origin).open("/");
    const ids = text.match(/"messageId":"[^"]+"/g) ?? [];
    expect(ids.length).toBeGreaterThan(1);
    expect(new Set(ids).size).toBe(ids.length);
  });

  test("has a command that works as it is", async () => {
    const [command = ""] = (await new Visitor(runtime.origin).open("/")).all("pre");
    const env = { PATH: process.env.PATH, KEY: (await runtime.admin.addPartner()).key };
    const { stdout } = await promisify(exec)(command, { env });
    expect(resultOf(JSON.parse(stdout).task)).toBe('It\'s $HOME, "quoted" and `ticked`');
  });
});
