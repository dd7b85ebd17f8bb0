/** Whatever is sent or set as a credential is read for what it is, or refused in words. */
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { oauthRoutes } from "../../src/http/oauth.ts";
import { generateKeys } from "../../src/keys/generate.ts";
import { loadKeyring, publicKeysOf } from "../../src/keys/keyring.ts";
import { seal, unseal } from "../../src/keys/seal.ts";
import { SetupError } from "../../src/lib/errors.ts";
import { authenticatePartner } from "../../src/service/authenticate.ts";
import { issueAccessToken } from "../../src/service/credentials/access-token.ts";
import { emailVouchedFor } from "../../src/service/credentials/cloudflare-access.ts";
import { newSecret } from "../../src/service/credentials/secrets.ts";
import { damaged, json, near, nearHeader, SEEDED } from "../protocol/generated.ts";

const origin = "https://agent.test";
const { keys } = await generateKeys();
const keyring = await loadKeyring({ keys });
const { secret: key, hash } = await newSecret("wbk");
const holder = { partnerId: "web-shop", keyId: "k", shards: 1, state: "live" };
const directory = { findKey: (one) => (one === hash ? holder : undefined), findTrusts: () => [] };
const service = {
  origin,
  keys: async () => keyring,
  directory: async (call) => call(directory),
  waitUntil: (work) => work.catch(() => {}),
};

const base64 = (text, alphabet = "base64") => Buffer.from(text).toString(alphabet);
/** Values that cannot be made into a string are JSON too. */
const anyValue = fc.oneof(json, fc.constant({ toString: null }));

async function askForToken(body, headers) {
  const request = new Request(`${origin}/oauth/token`, { method: "POST", body, headers });
  const response = await oauthRoutes.fetch(request, service);
  return { status: response.status, ...(await response.json()) };
}

test("a client gets a token for its own id and key alone, however it sends them", async () => {
  const escaped = (text) => Buffer.from(text).toString("hex").replace(/../g, "%$&");
  const grant = { grant_type: "client_credentials" };
  const basic = (pair) => [new URLSearchParams(grant), { authorization: `basic ${base64(pair)}` }];
  const ways = {
    form: (client_id, client_secret) => [
      new URLSearchParams({ ...grant, client_id, client_secret }),
    ],
    json: (client_id, client_secret) => [
      JSON.stringify({ ...grant, client_id, client_secret }),
      { "content-type": "application/json" },
    ],
    basic: (id, secret) => basic(`${id}:${secret}`),
    escaped: (id, secret) => basic(`${escaped(id)}:${escaped(secret)}`),
  };
  const orOther = (text) =>
    fc.oneof(
      fc.constant(text),
      near(":", "%", "&", "=", "+").map((end) => text + end),
    );
  const way = fc.constantFrom(...Object.keys(ways));
  await fc.assert(
    fc.asyncProperty(way, orOther("web-shop"), orOther(key), async (way, id, secret) => {
      expect(await askForToken(...ways[way](id, secret))).toMatchObject(
        id === "web-shop" && secret === key
          ? { status: 200, token_type: "Bearer" }
          : { status: 401, error: "invalid_client" },
      );
    }),
    SEEDED,
  );
});

test("any other request for a token is refused in OAuth's words", async () => {
  const field = fc.constantFrom("grant_type", "scope", "client_id", "client_secret");
  const body = fc.oneof(
    fc.uint8Array(),
    near("&", "client_id=", "scope=", "grant_type=", "%", "a".repeat(5000)).map(
      (more) => `grant_type=client_credentials&${more}`,
    ),
    fc.dictionary(field, anyValue).map((fields) => JSON.stringify(fields)),
  );
  const headers = fc.record({
    "content-type": nearHeader("application/json", ";"),
    authorization: fc.oneof(
      nearHeader("Basic ", "=", "JTo"),
      near(":", "%").map((pair) => `Basic ${base64(pair)}`),
    ),
  });
  await fc.assert(
    fc.asyncProperty(body, headers, async (body, headers) => {
      const { status, error, error_description } = await askForToken(body, headers);
      expect(`${status} ${error}`).toMatch(
        /^(400 (invalid_(request|scope)|unsupported_grant_type)|401 invalid_client)$/,
      );
      expect(error_description).toMatch(/\w\.$/);
    }),
    SEEDED,
  );
});

test("any Authorization header is a partner's own key or token, or gets 401", async () => {
  const { token } = await issueAccessToken(service, { id: "web-shop", secret: key });
  const part = fc.dictionary(fc.constantFrom("alg", "typ", "kid", "iss", "aud", "sub"), anyValue);
  const unsigned = fc
    .tuple(part, part)
    .map((parts) => `${parts.map((one) => base64(JSON.stringify(one), "base64url")).join(".")}.AA`);
  const letter = fc.constantFrom("", "a", "A", "0", ".", " ");
  const credential = fc.oneof(
    fc.constantFrom(key, token),
    damaged(key, letter),
    // The last digit of a signature has spare bits.
    damaged(token.slice(0, -1), letter).map((start) => start + token.at(-1)),
    unsigned,
    nearHeader(".", "wbk_", "e30"),
  );
  const scheme = fc.constantFrom("Bearer ", "bEARER   ", "Bearer", "Basic ", "");
  await fc.assert(
    fc.asyncProperty(scheme, credential, async (scheme, credential) => {
      const request = new Request(origin, { headers: { authorization: scheme + credential } });
      const [word, ...rest] = request.headers.get("authorization").split(/ +/);
      const isOwn = word.toLowerCase() === "bearer" && [key, token].includes(rest.join(" "));
      expect(await authenticatePartner(service, request).catch((error) => error)).toMatchObject(
        isOwn ? { partnerId: "web-shop" } : { refusal: { reason: "UNAUTHENTICATED" } },
      );
    }),
    SEEDED,
  );
});

test("any settings for Cloudflare Access are usable, or say what to set", async () => {
  const fetched = vi.spyOn(globalThis, "fetch").mockRejectedValue(new Error("Not in this test."));
  onTestFinished(() => fetched.mockRestore());
  const request = new Request(origin, { headers: { "Cf-Access-Jwt-Assertion": "no.such.token" } });
  const valid = fc.constantFrom(
    "acme",
    " Acme.cloudflareaccess.com",
    "https://acme.cloudflareaccess.com/",
  );
  await fc.assert(
    fc.asyncProperty(
      valid,
      near("https://", "acme", ".", "/"),
      fc.boolean(),
      async (valid, any, dev) => {
        const outcome = (team) =>
          emailVouchedFor({ dev, access: { team, audience: "tag" } }, request).catch(
            (error) => error.refusal?.reason ?? error.name,
          );
        expect(await outcome(valid)).toBe("UNAUTHENTICATED");
        expect(["UNAUTHENTICATED", "SetupError"]).toContain(await outcome(any));
      },
    ),
    SEEDED,
  );
});

test("any WAYBILL_KEYS is a keyring, or is refused without a secret being quoted", async () => {
  const changes = fc.dictionary(
    fc.constantFrom("kid", "kty", "crv", "x", "y", "d", "k"),
    anyValue,
    { maxKeys: 1 },
  );
  const setting = fc.oneof(
    json,
    damaged(JSON.stringify({ keys })),
    fc
      .tuple(changes, changes)
      .map((changes) => ({ keys: keys.map((jwk, index) => ({ ...jwk, ...changes[index] })) })),
  );
  await fc.assert(
    fc.asyncProperty(setting, async (setting) => {
      const points = publicKeysOf(setting);
      const loaded = await loadKeyring(setting).catch((error) => error);
      if (loaded.jwks) return void expect(loaded.jwks.keys.map(({ x }) => x)).toEqual(points);
      expect(loaded).toBeInstanceOf(SetupError);
      for (const secret of [keys[0].d, keys[1].k]) expect(loaded.message).not.toContain(secret);
    }),
    SEEDED,
  );
});

test("a sealed text comes back, and a damaged one never opens as another", async () => {
  const binding = { owner: "shop", purpose: "request state" };
  const sealed = await seal(keyring, "a task", binding);
  const other = fc.oneof(damaged(sealed), near("v1.", "A".repeat(16), ".", keys[1].kid));
  await fc.assert(
    fc.asyncProperty(near("\uFEFF", "."), other, async (text, other) => {
      expect(await unseal(keyring, await seal(keyring, text, binding), binding)).toBe(text);
      const opened = await unseal(keyring, other, binding).catch((error) => error.message);
      expect(opened).toMatch(/^a task$|stored request state/);
    }),
    SEEDED,
  );
});
