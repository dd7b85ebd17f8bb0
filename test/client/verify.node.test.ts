import { Webhook } from "standardwebhooks";
import { describe, expect, test } from "vitest";
import {
  type Part,
  type ReceiptOptions,
  type Task,
  verifyReceipt,
  verifyWebhook,
} from "waybill/client";
import { generateKeys } from "../../src/keys/generate.ts";
import { type Keyring, loadKeyring } from "../../src/keys/keyring.ts";
import { signJwt } from "../../src/keys/sign.ts";
import { digest } from "../../src/lib/digest.ts";
import { digestAnswers, digestParts } from "../../src/protocol/parts.ts";
import { RECEIPT_TYPE } from "../../src/protocol/receipt.ts";
import { newWebhookSecret } from "../../src/push/webhook.ts";

const keyring = await loadKeyring(await generateKeys());
const stranger = await loadKeyring(await generateKeys());

describe("verifyReceipt", async () => {
  const file = { raw: "AAEC", filename: "a.bin", mediaType: "application/octet-stream" };
  const parts: Part[] = [{ data: { title: "Fahrrad" } }, file];
  const expected = {
    jwks: keyring.jwks,
    issuer: "https://agent.example",
    audience: "shop",
    input: [{ text: "Fiets" }],
    answers: [[{ text: "Sie" }]],
    accept: { type: "object" },
  };
  const claims = {
    iss: expected.issuer,
    aud: "shop",
    sub: "task-1",
    inputDigest: await digestParts(expected.input),
    outputDigest: await digestParts(parts),
    answersDigest: await digestAnswers([await digestParts([{ text: "Sie" }])]),
    acceptDigest: await digest(expected.accept),
  };
  const artifactBy = async (signer: Keyring, typ: string = RECEIPT_TYPE) => ({
    artifactId: "result",
    parts,
    metadata: { "urn:waybill:v1": { receipt: await signJwt(signer, typ, claims) } },
  });
  const artifact = await artifactBy(keyring);
  const task: Task = {
    id: "task-1",
    contextId: "c",
    status: { state: "TASK_STATE_COMPLETED" },
    artifacts: [artifact],
  };
  const invalid = { code: "receipt-invalid" };

  test("gives the claims for a task, a webhook's artifact and a direct message", async () => {
    const message = { ...artifact, messageId: "m", role: "ROLE_AGENT" as const };
    for (const released of [task, { taskId: "task-1", contextId: "c", artifact }, message]) {
      expect(await verifyReceipt(released, expected)).toEqual(claims);
    }
  });

  test.each<[string, Part[]]>([
    ["a letter", [{ data: { title: "Fahrrat" } }, file]],
    ["a byte of a file", [{ data: { title: "Fahrrad" } }, { ...file, raw: "AAED" }]],
    ["a file's name", [{ data: { title: "Fahrrad" } }, { ...file, filename: "a.exe" }]],
    ["the order", parts.toReversed()],
    ["the number of parts", [...parts, { text: "" }]],
    ["text into what JSON cannot carry", [{ text: "\ud800" }]],
  ])("fails after a change of %s", async (_, changed) => {
    const forged = { ...task, artifacts: [{ ...artifact, parts: changed }] };
    await expect(verifyReceipt(forged, expected)).rejects.toMatchObject(invalid);
  });

  test("fails with a second content in a part, or any other last character", async () => {
    const withArtifact = (changes) =>
      verifyReceipt({ ...task, artifacts: [{ ...artifact, ...changes }] }, expected);
    const parts = artifact.parts.map((part) => ({ url: "https://example.com/", ...part }));
    await expect(withArtifact({ parts })).rejects.toThrow(/one of text, data, raw and url/);
    const { receipt } = artifact.metadata["urn:waybill:v1"];
    const next = receipt.slice(0, -1) + String.fromCharCode(receipt.at(-1).charCodeAt(0) + 1);
    const metadata = { "urn:waybill:v1": { receipt: next } };
    await expect(withArtifact({ metadata })).rejects.toMatchObject(invalid);
  });

  test.each<Partial<ReceiptOptions>>([
    { issuer: "https://other.example" },
    { audience: "rival" },
    { taskId: "task-2" },
    { input: [{ text: "Auto" }] },
    { answers: [[{ text: "du" }]] },
    { answers: [] },
    { accept: { type: "string" } },
  ])("fails for %j", async (other) => {
    await expect(verifyReceipt(task, { ...expected, ...other })).rejects.toMatchObject(invalid);
  });

  test("fails for another signer, purpose or task, and for an artifact that it does not cover", async () => {
    const impostor: Keyring = {
      ...stranger,
      signing: [{ ...stranger.signing[0], kid: keyring.signing[0].kid }],
    };
    const changes: Partial<Task>[] = [
      { artifacts: [await artifactBy(impostor)] },
      { artifacts: [await artifactBy(keyring, "waybill-push+jwt")] },
      { id: "task-2" },
      { artifacts: [artifact, { artifactId: "extra", parts: [{ text: "Unchecked" }] }] },
      { artifacts: [{ artifactId: "result", parts }] },
      { artifacts: [] },
    ];
    for (const change of changes) {
      await expect(verifyReceipt({ ...task, ...change }, expected)).rejects.toMatchObject(invalid);
    }
  });

  test("does not let the audience go unchecked", async () => {
    await expect(verifyReceipt(task, { ...expected, audience: "" })).rejects.toThrow(TypeError);
  });
});

describe("verifyWebhook", () => {
  const secret = newWebhookSecret();
  const body = '{"task":{"id":"größe"}}';
  const signed = (at: Date = new Date()): Record<string, string> => ({
    "Webhook-Id": "delivery-1",
    "Webhook-Timestamp": String(Math.floor(at.getTime() / 1000)),
    "Webhook-Signature": `v1a,other v1,AAAA ${new Webhook(secret).sign("delivery-1", at, body)}`,
  });

  test("takes what the reference library signs, as a Request, as text and as bytes", async () => {
    const headers = signed();
    const requests = [
      new Request("https://shop.example/hook", { method: "POST", headers, body }),
      { headers, body },
      { headers: new Headers(headers), body: Buffer.from(body) },
    ];
    for (const request of requests) {
      expect(await verifyWebhook(request, { secret: [newWebhookSecret(), secret] })).toMatchObject({
        id: "delivery-1",
        event: { task: { id: "größe" } },
      });
    }
  });

  test.each([
    ["a changed body", { headers: signed(), body: `${body} ` }],
    ["a changed id", { headers: { ...signed(), "Webhook-Id": "delivery-2" }, body }],
    ["an old request", { headers: signed(new Date(Date.now() - 360_000)), body }],
    ["one from the future", { headers: signed(new Date(Date.now() + 600_000)), body }],
    [
      "a timestamp that is no number",
      { headers: { ...signed(), "Webhook-Timestamp": "now" }, body },
    ],
    ["no headers", { headers: {}, body }],
  ])("refuses %s", async (_, request) => {
    await expect(verifyWebhook(request, { secret })).rejects.toMatchObject({
      code: "webhook-invalid",
    });
  });

  test("refuses another secret, and says so when the secret or the raw body is missing", async () => {
    const request = { headers: signed(), body };
    await expect(verifyWebhook(request, { secret: newWebhookSecret() })).rejects.toThrow(
      "No signature matches",
    );
    await expect(verifyWebhook(request, { secret: "" })).rejects.toThrow("whsec_");
    await expect(verifyWebhook({ ...request, body: JSON.parse(body) }, { secret })).rejects.toThrow(
      "before any JSON parser",
    );
  });
});
