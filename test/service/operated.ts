/** What the tests of the operator API share: their agent, and short ways to ask it things. */
import { afterAll } from "vitest";
import type { InboxItem } from "../../src/directory/inbox.ts";
import { isObject } from "../../src/lib/json.ts";
import { EXTENSION, type Task } from "../../src/protocol/types.ts";
import type { Bearer, Partner } from "../support/client.ts";
import { type Runtime, startRuntime } from "../support/runtime.ts";
import { until } from "../support/until.ts";

export const API = "/admin/api";
export const ENTRY = "test/agent/directory.ts";

/** One runtime for a whole file. */
export async function startOperated(): Promise<Runtime> {
  const runtime = await startRuntime({ entry: ENTRY });
  afterAll(() => runtime.stop());
  return runtime;
}

export function partnerPath({ id }: Partner): string {
  return `${API}/partners/${id}`;
}

export function taskPath(partner: Partner, { id }: { id: string }): string {
  return `${partnerPath(partner)}/tasks/${id}`;
}

export async function statusOf(reply: Promise<Response>): Promise<number> {
  const response = await reply;
  await response.arrayBuffer();
  return response.status;
}

/** The HTTP status of a call that reaches all of a partner's shards. */
export function knock(caller: Bearer): Promise<number> {
  return statusOf(caller.request("GET", "/a2a/tasks"));
}

/** The partner's inbox, once it holds so many items. */
export async function inboxOf(admin: Bearer, partner: Partner, size: number): Promise<InboxItem[]> {
  const path = `${API}/inbox?partner=${partner.id}`;
  return until(async () => {
    const { items } = await admin.call<{ items: InboxItem[] }>("GET", path);
    return items.length === size && items;
  }, `${size} items in the inbox`);
}

/** Every item of a list, read two at a time. */
export async function everyPage<T>(admin: Bearer, path: string, field: string): Promise<T[]> {
  const items: T[] = [];
  let token = "";
  do {
    const query = `${path.includes("?") ? "&" : "?"}pageSize=2&pageToken=${token}`;
    const page = await admin.call<Record<string, T[]> & { nextPageToken: string }>(
      "GET",
      path + query,
    );
    items.push(...(page[field] ?? []));
    token = page.nextPageToken;
  } while (token);
  return items;
}

export function receiptOf({ artifacts }: Task): string {
  const ours = artifacts?.[0]?.metadata?.[EXTENSION];
  if (isObject(ours) && typeof ours.receipt === "string") return ours.receipt;
  throw new Error("The task has no receipt.");
}
