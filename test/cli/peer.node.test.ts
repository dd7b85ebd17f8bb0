import { glob } from "node:fs/promises";
import { DatabaseSync } from "node:sqlite";
import { expect, test } from "vitest";
import { fingerprint } from "../../src/keys/fingerprint.ts";
import { CARD, startOfficialAgent } from "../client/official-agent.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";
import { CONTROL, HOSTILE, type Run, waybill } from "./run.ts";

/** Restarts the agent as if the hour until the next refresh of its peers' cards had passed. */
async function anHourLater(runtime: Runtime): Promise<void> {
  await runtime.kill();
  for await (const file of glob(`${runtime.stateDirectory}/**/*.sqlite`)) {
    using database = new DatabaseSync(file);
    if (database.prepare("SELECT 1 FROM sqlite_master WHERE name = 'peers'").get()) {
      database.exec("UPDATE peers SET due = due - 3600000");
    }
  }
  await runtime.restart();
  // Any change has the directory set its alarm anew.
  await runtime.admin.addPartner();
}

test("a peer is added, stopped by the hourly refresh once its card is changed, accepted and removed", async () => {
  await using runtime = await startRuntime({ entry: "test/agent/outbound.ts" });
  await using agency = await startOfficialAgent({ version: "1.0", streaming: false, work() {} });
  const env = { WAYBILL_URL: runtime.origin, WAYBILL_TOKEN: runtime.admin.token };
  const peer = (...argv: string[]): Promise<Run> =>
    waybill(["peer", ...argv], { env, piped: "key\n" });
  const pin = await fingerprint(agency.key);

  const added = await peer("add", "agency", agency.url, "--key", "@-", `--fingerprint=${pin}`);
  expect(added).toMatchObject({ code: 0, stdout: expect.stringContaining(pin) });
  expect((await peer("list")).stdout).toMatch(/agency +Official agent +active +official/);
  const updated = await peer("update", "agency", "--tags", "a,b", "--json");
  expect(JSON.parse(updated.stdout).peer).toMatchObject({
    tags: ["a", "b"],
    authentication: "token",
  });
  expect((await peer("update", "agency", "--client-id", "me")).stderr).toContain("needs both");

  agency.documents[CARD] = { ...agency.documents[CARD], name: HOSTILE, signatures: [] };
  await anHourLater(runtime);
  await until(async () => (await peer("list")).stdout.includes("stopped"), "the refresh");
  expect((await peer("show", "agency", "--refresh")).stdout).toContain("now signed by: nobody");

  expect((await peer("accept", "agency")).code).not.toBe(0);
  const accepted = await peer("accept", "agency", "--allow-unsigned");
  expect(accepted.stdout).toMatch(/State +active/);
  expect(accepted.stdout).not.toMatch(CONTROL);

  await peer("remove", "agency", "--yes");
  expect((await peer("list")).stdout).toContain("There are no peers");
});
