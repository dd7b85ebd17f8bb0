import { createHash } from "node:crypto";
import { createLocalJWKSet, jwtVerify } from "jose";
import { Webhook as Verifier } from "standardwebhooks";
import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { generateKeys } from "../../src/keys/generate.ts";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { HOUR, SECOND } from "../../src/lib/duration.ts";
import type { Webhook } from "../../src/protocol/types.ts";
import { nextTry } from "../../src/push/retry.ts";
import { DELIVERY_TIMEOUT, type Delivery, sendDelivery } from "../../src/push/send.ts";
import { admitWebhook, newWebhookSecret } from "../../src/push/webhook.ts";
import { type Answer, startReceiver } from "../support/receiver.ts";

describe("one delivery", async () => {
  const keyring = await loadKeyring(await generateKeys());
  const hook = await startReceiver();
  afterAll(() => hook.stop());
  beforeEach(() => {
    hook.behave(200);
    hook.requests.length = 0;
  });

  const body = '{"task":{"id":"größe"}}';
  const delivery: Delivery = {
    id: "delivery-1",
    webhook: { url: `${hook.url}/hook?a=b` },
    body: new TextEncoder().encode(body),
    contentType: "application/a2a+json",
    secrets: [newWebhookSecret(), newWebhookSecret()],
    issuer: "https://agent.example",
    taskId: "task-1",
    hosts: [],
  };
  const headersWith = async (more: Partial<Webhook>): Promise<Record<string, string>> => {
    await sendDelivery({ ...delivery, webhook: { ...delivery.webhook, ...more } }, keyring, true);
    return hook.requests.at(-1)?.headers ?? {};
  };

  test("verifies as Standard Webhooks with each live secret, and with no other", async () => {
    const headers = await headersWith({});
    expect(hook.requests).toMatchObject([{ method: "POST", path: "/hook?a=b", body }]);
    expect(headers).toMatchObject({
      "webhook-id": "delivery-1",
      "content-type": "application/a2a+json",
    });
    expect(headers).not.toHaveProperty("authorization");
    for (const secret of delivery.secrets) {
      expect(new Verifier(secret).verify(body, headers)).toEqual(JSON.parse(body));
    }
    expect(() => new Verifier(newWebhookSecret()).verify(body, headers)).toThrow(
      "No matching signature",
    );
  });

  test("carries the receiver's token under both names, and its credentials", async () => {
    expect(
      await headersWith({ token: "t 1", authentication: { scheme: "Basic", credentials: "YTpi" } }),
    ).toMatchObject({
      "x-a2a-notification-token": "t 1",
      "a2a-notification-token": "t 1",
      authorization: "Basic YTpi",
    });
  });

  test("for Bearer without credentials, carries a JWT that is bound to the URL and the body", async () => {
    const { authorization = "" } = await headersWith({ authentication: { scheme: "bearer" } });
    const { payload } = await jwtVerify(
      authorization.slice("bearer ".length),
      createLocalJWKSet(keyring.jwks),
      {
        issuer: delivery.issuer,
        audience: delivery.webhook.url,
        typ: "waybill-push+jwt",
        requiredClaims: ["jti"],
      },
    );
    expect(payload).toMatchObject({
      taskId: "task-1",
      bodyDigest: createHash("sha256").update(body).digest("base64url"),
      exp: (payload.iat ?? 0) + 300,
    });
  });

  test.each<[Answer, object]>([
    [204, { outcome: "delivered", status: 204 }],
    [410, { outcome: "gone", status: 410 }],
    [
      { status: 404, body: "their secret" },
      { outcome: "failed", reason: "The webhook answered 404." },
    ],
    [
      { status: 429, headers: { "retry-after": "120" } },
      { outcome: "failed", retryAfterMs: 120_000 },
    ],
    [
      { status: 503, headers: { "retry-after": "Thu, 01 Jan 1970 00:00:00 GMT" } },
      { retryAfterMs: 0 },
    ],
    [
      { status: 307, headers: { location: "/next" } },
      { outcome: "failed", status: 307 },
    ],
    ["reset", { outcome: "failed", reason: expect.stringContaining("could not be reached") }],
  ])("answered with %j, is reported after one call", async (answer, result) => {
    hook.behave(answer);
    expect(await sendDelivery(delivery, keyring, true)).toMatchObject(result);
    expect(hook.requests).toHaveLength(1);
  });

  test("gives up on a receiver that never answers", async () => {
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    hook.behave(() => {
      vi.advanceTimersByTime(DELIVERY_TIMEOUT);
      return "hang";
    });
    expect(await sendDelivery(delivery, keyring, true)).toEqual({
      outcome: "failed",
      reason: "The webhook did not answer in 15 seconds.",
    });
  });

  test("checks its target again", async () => {
    expect((await sendDelivery(delivery, keyring, false)).reason).toContain("loopback");
    expect(
      (await sendDelivery({ ...delivery, hosts: ["shop.example"] }, keyring, true)).reason,
    ).toContain("allowed hosts");
    expect(hook.requests).toEqual([]);
  });
});

describe("registering a webhook", () => {
  const admit = (more: Partial<Webhook>): void =>
    admitWebhook({ url: "https://shop.example/hook", ...more }, { dev: false }, "config");

  test.each<[string, Partial<Webhook>]>([
    ["url", { url: "" }],
    ["url", { url: "https://10.0.0.1/" }],
    ["url", { url: "https://shop.example/a\nb" }],
    ["url", { url: `https://shop.example/${"a".repeat(2048)}` }],
    ["token", { token: "a\r\nX-Admin: yes" }],
    ["token", { token: "größe" }],
    ["token", { token: " padded " }],
    ["token", { token: "a".repeat(4097) }],
    ["authentication.scheme", { authentication: { scheme: "Bearer abc", credentials: "a" } }],
    ["authentication.credentials", { authentication: { scheme: "Bearer", credentials: "a\nb" } }],
    ["authentication.credentials", { authentication: { scheme: "Basic" } }],
  ])("names a bad %s (%#)", (field, webhook) => {
    expect(() => admit(webhook)).toThrow(`config.${field}: `);
  });

  test("admits what can be sent as given", () => {
    expect(() => admit({ token: "a b", authentication: { scheme: "Bearer" } })).not.toThrow();
  });
});

describe("the retry schedule", () => {
  test("starts within seconds, slows down, and lasts at least 72 hours", () => {
    const times = [0];
    for (let now: number | undefined = 0; now !== undefined && times.length < 100; ) {
      now = nextTry({ tries: times.length, since: 0, now });
      if (now !== undefined) times.push(now);
    }
    for (const [index, seconds] of [1, 5, 15, 60].entries()) {
      const wait = (times[index + 1] ?? 0) - (times[index] ?? 0);
      expect(Math.abs(wait - seconds * SECOND)).toBeLessThanOrEqual(0.2 * seconds * SECOND);
    }
    expect(times.at(-1)).toBeGreaterThanOrEqual(72 * HOUR);
    expect(times.at(-1)).toBeLessThan(76 * HOUR);
  });

  test("spreads out deliveries that failed together", () => {
    const times = Array.from({ length: 20 }, () => nextTry({ tries: 4, since: 0, now: 0 }));
    expect(new Set(times).size).toBeGreaterThan(1);
  });

  test("honours Retry-After for up to a day, but is never hurried by it", () => {
    const askedFor = (retryAfterMs: number) =>
      nextTry({ tries: 1, since: 0, now: 0, retryAfterMs });
    expect(askedFor(HOUR)).toBe(HOUR);
    expect(askedFor(1000 * HOUR)).toBe(24 * HOUR);
    expect(askedFor(0)).toBeGreaterThanOrEqual(0.8 * SECOND);
  });

  test("does not give up at the first failure of one that has waited for days", () => {
    expect(nextTry({ tries: 1, since: 0, now: 100 * HOUR })).toBeGreaterThan(100 * HOUR);
  });
});
