import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { connect } from "../mcp/client.ts";
import { startRuntime } from "../support/runtime.ts";
import { scratchFolder, waybill } from "./run.ts";

const runtime = await startRuntime({ entry: "test/protocols/agent.ts" });
afterAll(() => runtime.stop());
const partner = await runtime.admin.addPartner();
const jwks = await partner.call("GET", "/.well-known/jwks.json");

async function verify(saved) {
  const cwd = await scratchFolder();
  await writeFile(join(cwd, "result.json"), JSON.stringify(saved));
  await writeFile(join(cwd, "jwks.json"), JSON.stringify(jwks));
  return waybill(["receipt", "verify", "result.json", "--jwks", "jwks.json"], { cwd });
}

describe.each(["default", "2026"])("a tool's result that a %s client saved", async (mode) => {
  const { call } = await connect(partner, mode);
  const files = [
    { filename: "größe 1.txt", mediaType: "text/plain", bytes: btoa("big") },
    { filename: "seal.png", mediaType: "image/png", bytes: btoa("seal") },
  ];

  test.each([
    ["quote", { to: "DE", parcels: [{ kg: 2 }] }],
    ["shout", { input: "12345678901234567890" }],
    ["echo", { input: '{"result":1}' }],
    ["stamp", { mark: "Paid", files }],
  ])("from %s verifies, bare or in its reply", async (tool, input) => {
    const result = await call(tool, input);
    for (const saved of [result, { jsonrpc: "2.0", id: 1, result }]) {
      expect(await verify(saved)).toMatchObject({ code: 0, stderr: "" });
    }
  });

  test("is refused if any form of its output or any file was changed", async () => {
    const result = await call("stamp", { mark: "Paid", files });
    const text = JSON.stringify(result);
    const forgeries = [
      JSON.parse(text.replaceAll("Paid", "Owed")),
      JSON.parse(text.replace(btoa("big"), btoa("wee"))),
      { ...result, structuredContent: ["Owed"] },
      { ...result, content: result.content.with(0, { type: "text", text: '["Owed"]' }) },
      { ...result, content: [...result.content, { type: "text", text: "Owed" }] },
      { content: [{ type: "text", text: "Owed" }], result },
    ];
    for (const forged of forgeries) expect((await verify(forged)).code).toBe(1);
  });
});
