/** What `deploy` refuses, and what it warns of, before it uploads anything. */
import { contractsOf } from "../card/contract.ts";
import { discover, type RemoteAgent } from "../client/discover.ts";
import { readSettings } from "../lib/settings.ts";
import type { AgentDefinition } from "../skill/types.ts";
import type { Api } from "./api.ts";
import { refusalsBetween } from "./contract-changes.ts";
import { Failure, unlessFailed } from "./failure.ts";
import { jurisdictionOf, publicContracts } from "./live-agent.ts";
import { SECRET_NAMES } from "./project.ts";
import { COMPATIBILITY_DATE, PUBLIC_FETCH_FLAG } from "./scaffold.ts";
import { DOCTOR } from "./trial.ts";
import { agentUrl } from "./values.ts";
import type { Config } from "./wrangler.ts";

export function refuseDevMode(names: string[], advice: string): void {
  if (!names.includes("WAYBILL_DEV")) return;
  throw new Failure(
    "failed",
    `WAYBILL_DEV relaxes the rules for webhooks and peers, and must not be deployed.\n${advice}`,
  );
}

/** Gives the warnings. A Worker that deploys with them may have been running so for a while. */
export function checkConfig(config: Config): string[] {
  const { vars, compatibility_date: date, compatibility_flags: flags } = config;
  refuseDevMode(Object.keys(vars), "Move it from the configuration's vars to .dev.vars.");
  const exposed = SECRET_NAMES.find((name) => name in vars);
  if (exposed) {
    throw new Failure("failed", `${exposed} is a secret. Take it out of the configuration's vars.`);
  }
  return [
    !flags.includes(PUBLIC_FETCH_FLAG) &&
      `compatibility_flags lacks "${PUBLIC_FETCH_FLAG}". Add it, or a partner's webhook URL on ` +
        "your own zone goes straight to its origin server, past Cloudflare's protections.",
    date !== undefined &&
      date < COMPATIBILITY_DATE &&
      `compatibility_date is ${date}, and Waybill needs ${COMPATIBILITY_DATE} or later.`,
    config.durable_objects.code_update_strategy?.mode === "deferred" &&
      'code_update_strategy is "deferred", so a busy shard keeps its old code for a while.',
  ].filter((warning) => typeof warning === "string");
}

/** The origin in `WAYBILL_URL`, which is read as the Worker will read it. */
export function statedOrigin(settings: Record<string, unknown>): string | undefined {
  const { origin } = readSettings(settings);
  return origin && agentUrl(origin).origin;
}

/** The bucket must exist, and be where the objects are. */
export function checkBucket({ files, jurisdiction }: AgentDefinition, config: Config): void {
  if (!files) return;
  const buckets = config.r2_buckets.map((bucket) => [bucket.binding, bucket]);
  const chosen = files({ ...config.vars, ...Object.fromEntries(buckets) });
  const bucket = config.r2_buckets.find((one) => one === chosen);
  // Anything else is the author's own wrapper, which cannot be seen through.
  if (chosen === undefined) {
    throw new Failure(
      "failed",
      "The agent's `files` gives no bucket. Add its binding under [[r2_buckets]].",
    );
  }
  if (bucket && jurisdiction && bucket.jurisdiction !== jurisdiction) {
    throw new Failure(
      "failed",
      `The agent keeps its data in "${jurisdiction}", and the bucket ${bucket.binding} does not.\n` +
        `Give that binding jurisdiction = "${jurisdiction}".`,
    );
  }
}

/**
 * A secret that nothing reads. Its name, which Cloudflare tells any clone, says that the Worker has
 * been deployed with a jurisdiction.
 */
export const JURISDICTION_MARK = "WAYBILL_JURISDICTION_SET";

/** The agent that a deploy replaces. */
export interface Predecessor {
  /** Absent if its card could not be read. */
  agent: RemoteAgent | undefined;
  /** What the last deploy from this project noted, for when there is no card. */
  remembered: { jurisdiction: string | undefined } | undefined;
  /** With the project's own token. */
  api: Api | undefined;
}

/** Nothing if it does not answer, or not with a card. */
export function cardAt(url: string | undefined): Promise<RemoteAgent | undefined> {
  return url === undefined ? Promise.resolve(undefined) : unlessFailed(discover(url));
}

/** Objects in another jurisdiction are other objects. `next` is absent if it could not be loaded. */
export async function refuseJurisdictionChange(
  next: AgentDefinition | undefined,
  { agent, remembered, api }: Predecessor,
  isMarked: boolean,
): Promise<void> {
  const known = agent ? { jurisdiction: jurisdictionOf(agent) } : remembered;
  const [from, to] = [known?.jurisdiction, next?.jurisdiction];
  if (from === to && (known || !isMarked)) return;
  const override = "To deploy all the same, add --ignore-jurisdiction.";
  if (!known || !next) {
    const unknown = known
      ? `The live agent is in "${from}", and this code's jurisdiction could not be read.`
      : "The live agent's jurisdiction is not known here. Give its address with --url.";
    throw new Failure("failed", `${unknown}\n${override}`);
  }
  if (api && (await unlessFailed(isUnused(api)))) return;
  const name = (jurisdiction: string | undefined): string =>
    jurisdiction ? `the jurisdiction "${jurisdiction}"` : "no jurisdiction";
  throw new Failure(
    "failed",
    `The live agent has ${name(from)}, and this code has ${name(to)}. Nothing was deployed.\n` +
      "Its data would not move: the agent would have no partners and no tasks.\n" +
      `Undo the change, or deploy under another name and move the partners there. ${override}`,
  );
}

async function isUnused(api: Api): Promise<boolean> {
  const [{ partners }, { operators }, { peers }] = await Promise.all([
    api.send("GET /partners", {}),
    api.send("GET /operators", {}),
    api.send("GET /peers", {}),
  ]);
  const real = partners.filter(({ id }) => id !== DOCTOR.id);
  return real.length + operators.length + peers.length === 0;
}

/** Gives the warnings: whom the new contracts refuse, and which tasks will need an operator. */
export async function compareContracts(
  next: AgentDefinition,
  { agent, api }: Predecessor,
): Promise<string[]> {
  const published = agent && (await unlessFailed(publicContracts(agent)));
  if (!published)
    return ["The live agent could not be read, so it was not compared with this code. See --url."];
  const all = api && (await unlessFailed(api.send("GET /contracts", {})));

  const bySkill = Map.groupBy(all?.contracts ?? published, ({ skill }) => skill);
  const warnings = [...bySkill].flatMap(([id, live]) => {
    const skill = next.skills.get(id);
    const changes = refusalsBetween(live, skill ? contractsOf(skill) : []);
    if (skill?.private && published.some((contract) => contract.skill === id)) {
      changes.push("becomes private, so partners that are not granted it by name will be refused");
    }
    if (skill?.version !== live[0]?.version) {
      changes.push(
        "may have open tasks. They will wait in the inbox, for `task retry` or `task fail`",
      );
    }
    return changes.map((change) => `The skill "${id}" ${change}.`);
  });
  const hasPrivate = [...next.skills.values()].some((skill) => skill.private);
  return hasPrivate && !all
    ? [...warnings, "Private skills' contracts were not compared: that needs an admin's token."]
    : warnings;
}
