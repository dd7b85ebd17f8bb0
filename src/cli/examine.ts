/** What can be learned about an agent from outside. It sends no task and changes nothing. */
import { setTimeout as sleep } from "node:timers/promises";
import { discover, type RemoteAgent } from "../client/discover.ts";
import { ClientError } from "../client/errors.ts";
import { globalFetch, requestJson } from "../client/http.ts";
import { isLoopback } from "../net/address.ts";
import type { ShardHealth } from "../service/admin/health.ts";
import { BehindAccess, guardedBy } from "./access.ts";
import type { Api } from "./api.ts";
import { asFailure, Failure, isRefusal } from "./failure.ts";
import { jurisdictionOf, publicContracts } from "./live-agent.ts";
import type { Terminal } from "./terminal.ts";

export interface Finding {
  check: string;
  ok: boolean;
  detail: string;
}

/** A check gives what it found, or throws what is wrong. */
export async function finding(
  check: string,
  look: () => Promise<string> | string,
): Promise<Finding> {
  try {
    return { check, ok: true, detail: await look() };
  } catch (error) {
    const failure = asFailure(error);
    if (!failure) throw error;
    return { check, ok: false, detail: failure.message };
  }
}

/** Cloudflare Access in front of /admin is no fault, though it keeps the check from looking. */
function adminFinding(check: string, look: () => Promise<string>): Promise<Finding> {
  return finding(check, () =>
    look().catch((error: unknown) => {
      if (!(error instanceof BehindAccess)) throw error;
      return `Not examined: ${error.message.replace("\n", " ")}`;
    }),
  );
}

function fault(detail: string): Failure {
  return new Failure("failed", detail);
}

interface Examination {
  /** Keys of which one must have signed the card. */
  fingerprint?: string | string[] | undefined;
  /** How long a fresh deploy may take to answer, in milliseconds. */
  patience?: number;
  /** With an admin's token, the settings are examined too. */
  api?: Api | undefined;
}

export async function examine(url: string, options: Examination): Promise<Finding[]> {
  let agent: RemoteAgent | undefined;
  const card = await finding("Card", async () => {
    agent = await discoverPatiently(url, options);
    return `${agent.name}, signed by ${agent.fingerprints.join(" and ")}`;
  });
  if (!agent) return [card];
  const found = agent;
  const { api } = options;
  return [
    card,
    await finding("Address", () => checkAddress(found)),
    await finding("Contracts", () => checkContracts(found)),
    await finding("Jurisdiction", () => describeJurisdiction(found)),
    await finding("A2A 0.3", async () => {
      const legacy = await discover(new URL("/a2a/v0.3/.well-known/agent.json", url).href);
      return `A signed card, for ${legacy.endpoint.url}`;
    }),
    await finding("Partner access", () => checkRefusal(new URL("/a2a/tasks", url).href)),
    await adminFinding("Operator access", () =>
      checkRefusal(new URL("/admin/api/partners", url).href, guardedBy(globalFetch)),
    ),
    ...(api
      ? [
          await adminFinding("Settings", () => checkSettings(api)),
          await adminFinding("Shards", () => checkShards(api)),
          await adminFinding("Inbox", () => checkInbox(api)),
        ]
      : []),
  ];
}

async function discoverPatiently(
  url: string,
  { fingerprint, patience = 0 }: Examination,
): Promise<RemoteAgent> {
  const giveUp = Date.now() + patience;
  for (;;) {
    try {
      return await discover(url, { fingerprint });
    } catch (error) {
      if (!(error instanceof ClientError) || Date.now() >= giveUp) throw error;
      await sleep(Math.min(2000, giveUp - Date.now()));
    }
  }
}

function checkAddress({ endpoint, cardUrl }: RemoteAgent): string {
  if (new URL(endpoint.url).origin === new URL(cardUrl).origin) return endpoint.url;
  throw fault(`The card sends partners to ${endpoint.url}. If that is wrong, mend WAYBILL_URL.`);
}

async function checkContracts(agent: RemoteAgent): Promise<string> {
  const contracts = await publicContracts(agent);
  const names = contracts.map(({ skill, version }, index) =>
    contracts[index - 1]?.skill === skill ? `${skill}@${version}` : skill,
  );
  return names.join(", ") || "There is no public skill";
}

function describeJurisdiction(agent: RemoteAgent): string {
  const jurisdiction = jurisdictionOf(agent);
  if (!jurisdiction) return "None: objects may be anywhere";
  const when = isLoopback(agent.cardUrl) ? ", once it is on Cloudflare" : "";
  return `Objects run and keep their data in "${jurisdiction}"${when}`;
}

async function checkRefusal(url: string, fetch = globalFetch): Promise<string> {
  try {
    await requestJson(fetch, url, {});
  } catch (error) {
    if (isRefusal(error, 401)) return "Refused without a credential";
    throw error;
  }
  throw fault(`${url} answers without a credential. Something in front of it may be adding one.`);
}

async function checkSettings(api: Api): Promise<string> {
  const { dev } = await api.send("GET /keys", {});
  if (!dev) return "WAYBILL_DEV is off";
  if (isLoopback(api.origin)) return "WAYBILL_DEV is on, which is right for this machine";
  throw fault("WAYBILL_DEV is on. Remove it from the deployed Worker.");
}

async function checkShards(api: Api): Promise<string> {
  const shards = await shardsOf(api);
  if (!shards) return "Not examined: the agent's version of Waybill does not report on them";
  const gigabytes = (bytes = 0): string => (bytes / 1e9).toFixed(1);
  const fill = ({ bytes, maxBytes }: ShardHealth): string =>
    `${gigabytes(bytes)} of ${gigabytes(maxBytes)} GB`;
  const full = shards.filter(({ isNearlyFull }) => isNearlyFull);
  const faults = [
    full.length > 0 &&
      `Nearly full: ${full.map((one) => `${nameOf(one)} holds ${fill(one)}`).join(", ")}. ` +
        "Shorten the agent's retention, or move the partner to more shards.",
    lagWarning(shards),
  ].filter(Boolean);
  if (faults.length > 0) throw fault(faults.join(" "));
  const [fullest] = shards.toSorted((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0));
  return fullest ? `${shards.length} up to date; the fullest holds ${fill(fullest)}` : "None yet";
}

/** Asking restarts any that a deploy left behind. An agent from before this call gives nothing. */
export async function shardsOf(api: Api): Promise<ShardHealth[] | undefined> {
  try {
    return (await api.send("GET /shards", {})).shards;
  } catch (error) {
    if (isRefusal(error, 404)) return undefined;
    throw error;
  }
}

/** Names the shards that are not up to date, if there are any. */
export function lagWarning(shards: ShardHealth[] = []): string | undefined {
  const names = shards.filter(({ isCurrent }) => !isCurrent).map(nameOf);
  if (names.length === 0) return undefined;
  return `Not yet on the deployed code and keys, or not answering: ${names.join(", ")}. That should pass within minutes.`;
}

function nameOf({ partnerId, index }: ShardHealth): string {
  return `${partnerId}/${index}`;
}

async function checkInbox(api: Api): Promise<string> {
  const { totalSize } = await api.send("GET /inbox", { pageSize: 1 });
  return totalSize === 0 ? "Empty" : `${totalSize} waiting for a person: see \`waybill inbox\``;
}

/** Prints the findings, and fails if any is a fault. Under `--json`, `more` goes beside them. */
export function reportFindings(findings: Finding[], terminal: Terminal, more: object): void {
  const faults = findings.filter(({ ok }) => !ok).map(({ check }) => check);
  terminal.result({ ...more, ok: faults.length === 0, findings }, () =>
    terminal.table(findings.map(({ check, ok, detail }) => [ok ? "ok" : "FAULT", check, detail])),
  );
  if (faults.length > 0) throw fault(`The agent is not in order: ${faults.join(", ")}.`);
}
