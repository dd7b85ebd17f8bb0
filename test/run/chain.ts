import { discover } from "waybill/client";
import type { JsonObject } from "../../src/lib/json.ts";
import type { Task } from "../../src/protocol/types.ts";
import type { PeerView } from "../../src/service/admin/peers.ts";
import { CARD } from "../client/official-agent.ts";
import { type Partner, resultOf } from "../support/client.ts";
import { type Receiver, startReceiver } from "../support/receiver.ts";
import type { Runtime } from "../support/runtime.ts";

export const entry = "test/agent/outbound.ts";

/** What the peer's work gives by default. */
export const DONE = { output: { result: "done" } };

type Line = { kind: string; stage?: string } & JsonObject;

export async function peers(
  at: Runtime,
  method: string,
  path: string,
  body?: object,
): Promise<PeerView> {
  return (await at.admin.call<{ peer: PeerView }>(method, `/admin/api/peers${path}`, body)).peer;
}

/** A fresh account at the far end, registered at the near end, and a fresh caller there. */
export async function chain(near: Runtime, far: Runtime, settings: JsonObject = {}) {
  const [caller, account] = await Promise.all([near.admin.addPartner(), far.admin.addPartner()]);
  const to = account.id;
  await peers(near, "POST", "", { id: to, url: far.origin, token: account.key, ...settings });
  const draft = (more: JsonObject) => ({ skill: "forward", data: { to, skill: "work", ...more } });
  return {
    to,
    caller,
    account,
    start: (more: JsonObject = {}, headers?: Record<string, string>) =>
      caller.start(draft(more), headers),
    run: async (more: JsonObject = {}) => resultOf(await caller.send(draft(more))),
    result: async ({ id }: Task) => resultOf(await caller.waitFor(id, "COMPLETED")),
    remoteTasks: async () => (await account.rpc<{ tasks: Task[] }>("ListTasks", {})).tasks,
    stages: async (task: Task) =>
      (await recordOf(near, caller, task.id)).flatMap(({ stage }) => stage ?? []),
  };
}

export async function recordOf({ admin }: Runtime, partner: Partner, id: string): Promise<Line[]> {
  return (
    await admin.call<{ record: Line[] }>("GET", `/admin/api/partners/${partner.id}/tasks/${id}`)
  ).record;
}

/** Serves the agency's card, unsigned and without JSON-RPC. */
export async function restOnly(agency: Runtime): Promise<Receiver> {
  const { card, jwks } = await discover(agency.origin);
  const supportedInterfaces = [
    { url: `${agency.origin}/a2a`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
  ];
  return startReceiver(({ path }) => ({
    status: 200,
    body: JSON.stringify(path === CARD ? { ...card, supportedInterfaces } : jwks),
  }));
}
