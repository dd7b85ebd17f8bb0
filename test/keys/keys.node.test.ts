import { base64url, createLocalJWKSet, flattenedVerify, type JWK, jwtVerify } from "jose";
import { describe, expect, test } from "vitest";
import { fingerprint } from "../../src/keys/fingerprint.ts";
import { generateKeys } from "../../src/keys/generate.ts";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { seal, unseal } from "../../src/keys/seal.ts";
import { signDetached, signJwt, verifyJwt } from "../../src/keys/sign.ts";

const [signing = {}, sealing = {}] = (await generateKeys()).keys;
const newer = (await generateKeys()).keys;
const { d: _, ...retired } = signing;
const load = (...keys: JWK[]) => loadKeyring(JSON.stringify({ keys }));
const keyring = await load(signing, sealing);

describe("WAYBILL_KEYS", () => {
  test("publishes no private part, whatever else a key carries", async () => {
    const { jwks } = await load({ ...signing, key_ops: ["sign"] }, sealing);
    expect(jwks).toEqual({ keys: [{ ...retired, alg: "ES256", use: "sig" }] });
    expect(await fingerprint(retired)).toBe(signing.kid);
  });

  test("is imported once", async () => {
    expect(await load(signing, sealing)).toBe(await load(signing, sealing));
  });

  test.each([
    ["is not set", undefined],
    ["is not valid JSON", `{"keys":[${JSON.stringify(signing)}`],
    ['has no "keys" list', JSON.stringify(signing)],
    ['has no "kid" on keys[1]', { keys: [signing, { ...sealing, kid: undefined }] }],
    ["has two keys with the kid", { keys: [signing, signing, sealing] }],
    ["has no private EC P-256 key", { keys: [retired, sealing] }],
    ["has no oct key", { keys: [signing] }],
    ["has a damaged EC key", { keys: [{ ...signing, x: "AAAA" }, sealing] }],
    ["not 32 bytes long", { keys: [signing, { ...sealing, k: "AAAA" }] }],
    ["neither EC P-256 nor oct", { keys: [signing, sealing, { kid: "r", kty: "RSA" }] }],
  ])("says that it %s, and quotes no secret", async (fault, setting) => {
    const error = await loadKeyring(setting).catch((error) => error);
    expect(error).toMatchObject({ name: "SetupError", message: expect.stringContaining(fault) });
    expect(error.message).not.toContain(signing.d);
  });
});

describe("signatures", () => {
  const expected = { issuer: "https://agent.example", audience: "shop" };
  const claims = { iss: expected.issuer, aud: "shop", note: "größe 🚲" };

  test("a token verifies with jose against the published keys", async () => {
    const token = await signJwt(keyring, "test+jwt", claims);
    const { payload, protectedHeader } = await jwtVerify(token, createLocalJWKSet(keyring.jwks));
    expect(payload).toEqual(claims);
    expect(protectedHeader).toEqual({ alg: "ES256", typ: "test+jwt", kid: signing.kid });
  });

  test("a token outlives the rotation of its key, but not its removal", async () => {
    const token = await signJwt(keyring, "test+jwt", claims);
    expect(await verifyJwt(await load(...newer, retired), "test+jwt", token, expected)).toEqual(
      claims,
    );
    await expect(verifyJwt(await load(...newer), "test+jwt", token, expected)).rejects.toThrow(
      "no applicable key",
    );
  });

  test.each([
    ["typ", "other+jwt", {}],
    ["iss", "test+jwt", { iss: "https://other.example" }],
    ["aud", "test+jwt", { aud: "rival" }],
    ["exp", "test+jwt", { exp: 1 }],
  ])("a token with the wrong %s is refused", async (claim, typ, change) => {
    const token = await signJwt(keyring, typ, { ...claims, ...change });
    await expect(verifyJwt(keyring, "test+jwt", token, expected)).rejects.toMatchObject({ claim });
  });

  test("every private key signs a card", async () => {
    const both = await load(...newer, signing);
    const signatures = await signDetached(both, "größe", { typ: "JOSE" });
    const verified = signatures.map((signature) =>
      flattenedVerify(
        { ...signature, payload: base64url.encode("größe") },
        createLocalJWKSet(both.jwks),
      ),
    );
    const kids = (await Promise.all(verified)).map(({ protectedHeader }) => protectedHeader?.kid);
    expect(kids).toEqual([newer[0]?.kid, signing.kid]);
  });
});

describe("sealing", () => {
  const binding = { owner: "shop", purpose: "token" };

  test.each(["", "secret", "\ufeffgröße 🚲"])(
    "%j comes back, after a rotation too",
    async (text) => {
      const sealed = await seal(keyring, text, binding);
      expect(sealed).not.toBe(await seal(keyring, text, binding));
      expect(await unseal(await load(...newer, sealing), sealed, binding)).toBe(text);
    },
  );

  test("a value opens for no other owner or purpose, nor once changed", async () => {
    const sealed = await seal(keyring, "secret", binding);
    const others = [
      { ...binding, owner: "rival" },
      { ...binding, purpose: "other" },
      { owner: "shopt", purpose: "oken" },
    ];
    for (const other of others)
      await expect(unseal(keyring, sealed, other)).rejects.toThrow("does not open");
    const changed = sealed.replace(
      /^(.{20})(.)/,
      (_, head, next) => head + (next === "A" ? "B" : "A"),
    );
    await expect(unseal(keyring, changed, binding)).rejects.toThrow("does not open");
  });

  test("a missing key is named", async () => {
    const sealed = await seal(keyring, "secret", binding);
    await expect(unseal(await load(...newer), sealed, binding)).rejects.toThrow(
      `lacks the oct key "${sealing.kid}"`,
    );
  });
});
