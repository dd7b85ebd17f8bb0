import { readdir } from "node:fs/promises";
import { decodeJwt, exportJWK, generateKeyPair, type JWK, type JWTPayload, SignJWT } from "jose";
import { describe, expect, test } from "vitest";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { signJwt } from "../../src/keys/sign.ts";
import { ACCESS_TOKEN_TYPE } from "../../src/service/credentials/access-token.ts";
import { Bearer, Partner } from "../support/client.ts";
import { startReceiver } from "../support/receiver.ts";
import { startRuntime } from "../support/runtime.ts";
import { API, ENTRY, knock, partnerPath, receiptOf, startOperated, statusOf } from "./operated.ts";

const runtime = await startOperated();
const { admin } = runtime;

const holding = (token: string): Bearer => new Bearer(admin.target, token);
const inSeconds = (seconds: number): number => Math.floor(Date.now() / 1000) + seconds;

function askForToken(form: Record<string, string> | string, headers = {}): Promise<Response> {
  const body = new URLSearchParams(form);
  return fetch(`${runtime.origin}/oauth/token`, { method: "POST", body, headers });
}

function formOf({ id, key }: Partner): Record<string, string> {
  return { grant_type: "client_credentials", client_id: id, client_secret: key };
}

async function accessToken(partner: Partner): Promise<string> {
  return (await (await askForToken(formOf(partner))).json<{ access_token: string }>()).access_token;
}

interface Issuer {
  provider: { issuer: string; audience: string };
  jwk: JWK & Record<string, string>;
  sign(claims?: JWTPayload, header?: object): Promise<string>;
}

async function newIssuer(alg = "ES256", issuer = `urn:${crypto.randomUUID()}`): Promise<Issuer> {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  const kid = crypto.randomUUID();
  return {
    provider: { issuer, audience: "the-agent" },
    jwk: { ...JSON.parse(JSON.stringify(await exportJWK(publicKey))), kid },
    sign: (claims, header) =>
      new SignJWT({ iss: issuer, aud: "the-agent", exp: inSeconds(300), ...claims })
        .setProtectedHeader({ alg, kid, ...header })
        .sign(privateKey),
  };
}

function trust({ provider, jwk }: Issuer, more = {}): Promise<Partner> {
  return admin.addPartner({ identityProvider: { ...provider, jwks: { keys: [jwk] }, ...more } });
}

/** The partner that the agent takes a token for. */
async function whoIs(token: string): Promise<unknown> {
  const message = { messageId: crypto.randomUUID(), role: "ROLE_USER", parts: [{ text: "who?" }] };
  const request = { message, metadata: { skillId: "echo" } };
  const reply = JSON.stringify(await holding(token).call("POST", "/a2a/message:send", request));
  return /"partner":{"id":"([^"]+)"/.exec(reply)?.[1];
}

test("an unknown credential gets 401, and creates no object", async () => {
  await admin.addPartner();
  const objects = async () =>
    (await readdir(runtime.stateDirectory, { recursive: true })).filter((name) =>
      name.endsWith(".sqlite"),
    );
  const before = await objects();
  expect(before.length).toBeGreaterThan(0);

  const stranger = await newIssuer();
  const forged = await stranger.sign(
    { iss: runtime.origin, aud: `${runtime.origin}/a2a`, sub: "new", key: "k", shards: 1 },
    { typ: "waybill-access+jwt" },
  );
  for (const token of ["", "x", "a.b.c", `wbk_${"0".repeat(64)}`, await stranger.sign(), forged]) {
    const response = await holding(token).request("GET", "/a2a/tasks");
    expect(response.status).toBe(401);
    expect(response.headers.get("www-authenticate")).toMatch(/^Bearer/);
  }
  expect(await statusOf(admin.request("GET", `${API}/partners/nobody/tasks/0-1-a`))).toBe(404);
  expect(await objects()).toEqual(before);
});

test("a warm request does not ask the directory, whichever way it comes in", async () => {
  const issuer = await newIssuer();
  const partner = await trust(issuer);
  const token = await accessToken(partner);
  await admin.call("POST", "/probe", { lookups: 0 });
  for (let round = 0; round < 3; round++) {
    for (const credential of [partner.key, token, await issuer.sign({ jti: String(round) })]) {
      expect(await whoIs(credential)).toBe(partner.id);
    }
  }
  // One for the key, and one for the issuer.
  expect(await admin.call("POST", "/probe", {})).toMatchObject({ lookups: 2 });
});

test("no token made for one purpose serves another", async () => {
  await using hook = await startReceiver();
  const partner = await admin.addPartner();
  const taskPushNotificationConfig = { url: hook.url, authentication: { scheme: "Bearer" } };
  const configuration = { taskPushNotificationConfig };
  const receipt = receiptOf(await partner.send({ skill: "echo", text: "hi", configuration }));
  const webhookToken = (await hook.waitFor(1))[0]?.headers.authorization?.split(" ")[1];
  const tokens = {
    key: partner.key,
    access: await accessToken(partner),
    root: admin.token,
    operator: (await admin.addOperator("admin")).token,
    receipt,
    webhookToken: webhookToken ?? expect.unreachable(),
    webhookSecret: partner.webhookSecret,
  };
  const opened: Record<string, string[]> = { a2a: [], oauth: [], operators: [] };
  for (const [name, token] of Object.entries(tokens)) {
    const statuses = {
      a2a: await knock(holding(token)),
      oauth: await statusOf(askForToken({ ...formOf(partner), client_secret: token })),
      operators: await statusOf(holding(token).request("GET", `${API}/me`)),
    };
    for (const [door, status] of Object.entries(statuses)) {
      if (status !== 401) opened[door]?.push(name);
    }
  }
  expect(opened).toEqual({
    a2a: ["key", "access"],
    oauth: ["key"],
    operators: ["root", "operator"],
  });
});

describe("OAuth client credentials", () => {
  test("come in a form, as HTTP Basic, or form-encoded inside HTTP Basic", async () => {
    const partner = await admin.addPartner();
    const basic = (pair: string) =>
      askForToken("grant_type=client_credentials&scope=a2a", {
        authorization: `Basic ${btoa(pair)}`,
      });
    const pair = `${partner.id}:${partner.key}`;
    for (const response of [
      await askForToken(formOf(partner)),
      await basic(pair),
      await basic(pair.replaceAll("_", "%5F").replaceAll("-", "%2D")),
    ]) {
      expect(response.headers.get("cache-control")).toBe("no-store");
      const { access_token, ...rest } = await response.json<{ access_token: string }>();
      expect(rest).toEqual({ token_type: "Bearer", expires_in: 900, scope: "a2a" });
      expect(await whoIs(access_token)).toBe(partner.id);
    }
  });

  test("are refused in OAuth's own words", async () => {
    const [partner, other] = [await admin.addPartner(), await admin.addPartner()];
    const errorFor = async (form: Record<string, string> | string) => {
      const response = await askForToken(form);
      return `${response.status} ${(await response.json<{ error: string }>()).error}`;
    };
    const form = formOf(partner);
    expect(await errorFor({ ...form, client_id: other.id })).toBe("401 invalid_client");
    expect(await errorFor({ ...form, grant_type: "password" })).toBe("400 unsupported_grant_type");
    expect(await errorFor({ ...form, scope: "admin" })).toBe("400 invalid_scope");
    expect(await errorFor("")).toBe("400 invalid_request");
    expect(await errorFor(`${new URLSearchParams(form)}&client_id=x`)).toBe("400 invalid_request");
    await admin.call("PATCH", partnerPath(partner), { suspended: true });
    expect(await errorFor(form)).toBe("400 unauthorized_client");
  });

  test("give a token that expires, though it was let in before, and ends its stream", async () => {
    const partner = await admin.addPartner();
    const { id } = await partner.send({ skill: "ask", text: "go" });
    // The same token, signed again with the agent's key, so as not to wait for 15 minutes.
    const claims = { ...decodeJwt(await accessToken(partner)), exp: inSeconds(2) };
    const key = await signJwt(
      await loadKeyring(runtime.vars.WAYBILL_KEYS),
      ACCESS_TOKEN_TYPE,
      claims,
    );
    const holder = new Partner(admin.target, { ...partner, key });
    await expect(holder.subscribe(id).then(Array.fromAsync)).rejects.toThrow("expired");
    await expect(holder.get(id)).rejects.toThrow("The access token has expired. Get another at");
  });

  test("give a token that dies with its key", async () => {
    const partner = await admin.addPartner();
    const holder = holding(await accessToken(partner));
    await admin.call("POST", `${partnerPath(partner)}/keys`);
    expect(await knock(holder)).toBe(200);
    await admin.call("DELETE", `${partnerPath(partner)}/keys/${partner.keyId}`);
    expect(await knock(holder)).toBe(401);
    expect(await statusOf(askForToken(formOf(partner)))).toBe(401);
  });
});

describe("a partner's identity provider", () => {
  test.each(["ES256", "RS256", "PS256", "Ed25519"])("may sign with %s", async (alg) => {
    const issuer = await newIssuer(alg);
    const partner = await trust(issuer);
    expect(await whoIs(await issuer.sign({ aud: ["other", "the-agent"] }))).toBe(partner.id);
  });

  test("is believed only for its own fresh tokens, made for this agent", async () => {
    const issuer = await newIssuer();
    await trust(issuer);
    const impostor = await newIssuer("ES256", issuer.provider.issuer);
    const [, claims] = (await issuer.sign()).split(".");
    const tokens = {
      "another key": await impostor.sign({}, { kid: issuer.jwk.kid }),
      "another audience": await issuer.sign({ aud: "another-agent" }),
      "another issuer": await issuer.sign({ iss: "urn:another" }),
      expired: await issuer.sign({ exp: inSeconds(-60) }),
      early: await issuer.sign({ nbf: inSeconds(120) }),
      everlasting: await issuer.sign({ exp: undefined }),
      "another purpose": await issuer.sign({}, { typ: "logout+jwt" }),
      unsigned: `${Buffer.from('{"alg":"none"}').toString("base64url")}.${claims}.`,
    };
    for (const [fault, token] of Object.entries(tokens)) {
      expect(await knock(holding(token)), fault).toBe(401);
    }
    expect(await knock(holding(await issuer.sign({}, { typ: "at+jwt" })))).toBe(200);
  });

  test("can serve several partners, but no token stands for two", async () => {
    const issuer = await newIssuer();
    const [ann, bob] = [
      await trust(issuer, { subject: "ann" }),
      await trust(issuer, { subject: "bob" }),
    ];
    expect(await whoIs(await issuer.sign({ sub: "ann" }))).toBe(ann.id);
    expect(await whoIs(await issuer.sign({ sub: "bob" }))).toBe(bob.id);
    expect(await knock(holding(await issuer.sign({ sub: "eve" })))).toBe(401);
    await expect(trust(issuer)).rejects.toMatchObject({ status: 409 });
    await expect(trust(issuer, { subject: "ann" })).rejects.toMatchObject({ status: 409 });

    const third = await trust(issuer, { audience: "third" });
    expect(await whoIs(await issuer.sign({ aud: "third" }))).toBe(third.id);
    const both = await issuer.sign({ aud: ["the-agent", "third"], sub: "ann" });
    expect(await knock(holding(both))).toBe(401);
  });

  test("changes at once when a key is added or taken away", async () => {
    const old = await newIssuer();
    const next = await newIssuer("ES256", old.provider.issuer);
    const partner = await trust(old);
    const holders = [holding(await old.sign()), holding(await next.sign())];
    const withKeys = async (...keys: JWK[]) => {
      const identityProvider = keys.length > 0 ? { ...old.provider, jwks: { keys } } : null;
      await admin.call("PATCH", partnerPath(partner), { identityProvider });
      return Promise.all(holders.map(knock));
    };
    expect(await withKeys(old.jwk)).toEqual([200, 401]);
    expect(await withKeys(old.jwk, next.jwk)).toEqual([200, 200]);
    expect(await withKeys(next.jwk)).toEqual([401, 200]);
    expect(await withKeys()).toEqual([401, 401]);
  });

  test("may publish its keys at a URL, which is fetched once and never followed", async () => {
    const issuer = await newIssuer();
    await using server = await startReceiver({ status: 302, headers: { location: "/moved" } });
    const partner = await trust(issuer, { jwks: undefined, jwksUrl: `${server.url}/jwks` });
    expect(await knock(holding(await issuer.sign()))).toBe(503);

    server.behave({ status: 200, body: JSON.stringify({ keys: [issuer.jwk] }) });
    for (const jti of ["1", "2", "3"]) {
      expect(await whoIs(await issuer.sign({ jti }))).toBe(partner.id);
    }
    expect(server.requests.map(({ path }) => path)).toEqual(["/jwks", "/jwks"]);
  });

  test("is refused if it could not work, or should not", async () => {
    const issuer = await newIssuer();
    const withKey = (key: object) => trust(issuer, { jwks: { keys: [key] } });
    await expect(withKey({ ...issuer.jwk, d: "AA" })).rejects.toThrow("a private key");
    await expect(withKey({ kty: "oct", k: "AA" })).rejects.toThrow("keys[0].kty");
    await expect(withKey({ ...issuer.jwk, x: "AA" })).rejects.toThrow("a public signing key");
    await expect(trust(issuer, { jwks: undefined })).rejects.toThrow("either jwks or jwksUrl");
    await expect(trust(issuer, { issuer: runtime.origin })).rejects.toThrow("this agent cannot");
  });
});

test("outside development, operators cannot point the agent at loopback", async () => {
  await using own = await startRuntime({ entry: ENTRY, vars: { WAYBILL_DEV: undefined } });
  await using server = await startReceiver();
  const identityProvider = { issuer: "urn:x", audience: "y", jwksUrl: server.url };
  await expect(own.admin.addPartner({ identityProvider })).rejects.toThrow(/jwksUrl.*loopback/);
  await expect(own.admin.call("PUT", `${API}/webhook`, { url: server.url })).rejects.toThrow(
    /url.*loopback/,
  );
});
