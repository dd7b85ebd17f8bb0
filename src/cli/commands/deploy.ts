import { join, relative } from "node:path";
import { fingerprint as fingerprintOf } from "../../keys/fingerprint.ts";
import { loadKeyring } from "../../keys/keyring.ts";
import { MINUTE } from "../../lib/duration.ts";
import type { Api } from "../api.ts";
import { type Context, command } from "../command.ts";
import { apiOf, locate } from "../connection.ts";
import { loadDefinition } from "../definition.ts";
import { examine, lagWarning, reportFindings, shardsOf } from "../examine.ts";
import { causeOf, Failure, unlessFailed } from "../failure.ts";
import { formatJson, ignoreInGit, readIfThere, writePrivate } from "../files.ts";
import {
  cardAt,
  checkBucket,
  checkConfig,
  compareContracts,
  JURISDICTION_MARK,
  type Predecessor,
  refuseDevMode,
  refuseJurisdictionChange,
  statedOrigin,
} from "../preflight.ts";
import {
  ENVIRONMENT,
  fitsInSecret,
  liveSecretNames,
  readSecrets,
  runWrangler,
  withSecretsFile,
} from "../production.ts";
import {
  deployedMemoPath,
  newSecrets,
  PRIVATE_FILES,
  readMemo,
  requireProject,
  secretsPath,
  writeMemo,
} from "../project.ts";
import { agentUrl, milliseconds } from "../values.ts";
import { type Config, configOf, environmentArgs } from "../wrangler.ts";

type Secrets = Record<string, string>;

export const deploy = command({
  name: "deploy",
  args: [],
  summary: "Publish the agent on Cloudflare, and check its card",
  details:
    "The first deploy makes the Worker's secrets and keeps a copy in .secrets.json.\n" +
    "A secret that the Worker already has is never replaced.\n" +
    "It warns of a change of contract that would refuse today's callers.",
  options: {
    "dry-run": { help: "Only build and check the project. This needs no account" },
    url: { value: "URL", help: "Where to check the card. Default: WAYBILL_URL, or Wrangler's" },
    wait: { value: "DURATION", help: 'How long the card may take to appear. Default: "1 minute"' },
    "ignore-jurisdiction": { help: "Deploy even if that leaves the live agent's data behind" },
    ...ENVIRONMENT,
  },
  examples: ["waybill deploy", "waybill deploy --dry-run", "waybill deploy --env staging"],

  async run(_, flags, context) {
    const { terminal } = context;
    const project = requireProject(context.cwd);
    const path = secretsPath(project, flags.env);
    const patience = milliseconds("wait", flags.wait) ?? MINUTE;
    const kept = (await readSecrets(path)) ?? {};
    const config = configOf(project, flags.env);
    const warnings: string[] = [];
    const warn = (...more: string[]): void => {
      warnings.push(...more);
      for (const warning of more) terminal.remark(`Warning: ${warning}`, "yellow");
    };

    warn(...checkConfig(config));
    refuseDevMode(Object.keys(kept), `Remove it from ${path}.`);
    if (kept.WAYBILL_KEYS) await loadKeyring(kept.WAYBILL_KEYS);
    const configured = statedOrigin({ ...kept, ...config.vars });
    const stated = flags.url === undefined ? configured : agentUrl(flags.url).origin;
    const live = flags["dry-run"] ? [] : await liveSecretNames(project, flags.env, context);
    refuseDevMode(live, "Remove it with `npx wrangler secret delete WAYBILL_DEV`.");

    // Cloudflare gives a secret's name, and never its value.
    const secrets = { ...Object.fromEntries(live.map((name) => [name, "unknown"])), ...kept };
    const next = await loadDefinition(project, flags.env, secrets).catch((error: unknown) => {
      warn(`The contracts and the jurisdiction are not checked. ${causeOf(error)}`);
      return undefined;
    });
    if (next) checkBucket(next, config);
    const before = await predecessor(project, flags.env, stated ?? domainIn(config), context);
    const isMarked = live.includes(JURISDICTION_MARK);
    // A dry run cannot ask Cloudflare whether there is a Worker.
    if (flags["dry-run"] ? before.agent : live.includes("WAYBILL_KEYS")) {
      if (!flags["ignore-jurisdiction"]) await refuseJurisdictionChange(next, before, isMarked);
      if (next) warn(...(await compareContracts(next, before)));
    }

    const args = [...updateArgs(config), ...environmentArgs(flags.env)];
    if (flags["dry-run"]) {
      await upload(project, ["--dry-run", ...args], { ...(await newSecrets()), ...kept }, context);
      return terminal.result({ dryRun: true, warnings }, () =>
        terminal.line("Ready to deploy. Nothing was uploaded, and no secrets were kept.", "green"),
      );
    }

    const missing = await missingSecrets(project, path, { kept, live }, context);
    if (next?.jurisdiction && !isMarked) missing[JURISDICTION_MARK] = "true";
    const report = await upload(project, args, missing, context);
    // Wrangler ends well when one of its questions is answered with no.
    if (!report || report.version_id === null) {
      throw new Failure("failed", "Nothing was deployed: Wrangler stopped at its question.");
    }
    const url = stated ?? addressIn(report);
    if (!url) {
      throw new Failure(
        "failed",
        "The Worker is deployed, but Wrangler named no address, so its card was not checked.\n" +
          "Set WAYBILL_URL in the configuration's vars, or give --url.",
      );
    }
    await writeMemo(deployedMemoPath(project, flags.env), {
      url,
      jurisdiction: next?.jurisdiction,
    });

    // Keys that were just uploaded must be the ones that sign. Older ones may have been rotated.
    const keys = missing.WAYBILL_KEYS && (await loadKeyring(missing.WAYBILL_KEYS)).jwks.keys;
    const fingerprint = keys ? await Promise.all(keys.map(fingerprintOf)) : undefined;
    const findings = await examine(url, { patience, fingerprint });
    reportFindings(findings, terminal, { url, uploaded: Object.keys(missing), warnings });
    // Any call would do this in time: restart what is behind, and find the outdated tasks.
    const api = await ownApi(url, flags.env, context);
    const lag = api && lagWarning(await unlessFailed(shardsOf(api)));
    if (lag) terminal.remark(lag, "yellow");
    terminal.remark(
      `Live at ${url}. Next: ${context.program} partner add ID ${remoteFlag(flags.env)}`,
    );
  },
});

function remoteFlag(environment: string | undefined): string {
  return environment === undefined ? "--remote" : `--env ${environment}`;
}

/** Unless it is told otherwise, Wrangler leaves a busy object on its old code for five minutes. */
function updateArgs({ durable_objects }: Config): string[] {
  return durable_objects.code_update_strategy
    ? []
    : ["--durable-objects-code-update-mode", "immediate"];
}

function domainIn({ routes = [] }: Config): string | undefined {
  const route = routes.filter((one) => typeof one === "object").find((one) => one.custom_domain);
  return route && `https://${route.pattern}`;
}

/** Where it was last deployed from here comes first, since this deploy may give it a new address. */
async function predecessor(
  project: string,
  environment: string | undefined,
  stated: string | undefined,
  context: Context,
): Promise<Predecessor> {
  const memo = await readMemo(deployedMemoPath(project, environment));
  const agent = (await cardAt(memo.url)) ?? (await cardAt(stated));
  const api = agent && (await ownApi(new URL(agent.cardUrl).origin, environment, context));
  return { agent, api, remembered: memo.url ? { jurisdiction: memo.jurisdiction } : undefined };
}

async function ownApi(
  url: string,
  env: string | undefined,
  context: Context,
): Promise<Api | undefined> {
  const located = await locate({ url, env }, context);
  return located.token ? apiOf(located) : undefined;
}

/** The secrets that the Worker lacks. Those of Waybill's that nobody has yet are made, and kept. */
async function missingSecrets(
  project: string,
  path: string,
  { kept, live }: { kept: Secrets; live: string[] },
  { terminal, cwd }: Context,
): Promise<Secrets> {
  const lacking = (secrets: Secrets, names: string[]): Secrets =>
    Object.fromEntries(Object.entries(secrets).filter(([name]) => !names.includes(name)));
  const made = lacking(await newSecrets(), [...live, ...Object.keys(kept)]);
  const missing = lacking({ ...kept, ...made }, live);
  const [large] = Object.entries(missing).find(([, value]) => !fitsInSecret(value)) ?? [];
  if (large)
    throw new Failure("failed", `In ${path}, ${large} is over the 5 KB that a secret holds.`);
  if (Object.keys(made).length > 0) {
    // Saved first: once uploaded, a secret cannot be read back.
    await ignoreInGit(project, PRIVATE_FILES);
    await writePrivate(path, formatJson({ ...kept, ...made }));
    terminal.remark(`Made the Worker's secrets, in ${relative(cwd, path)}.`, "yellow");
    terminal.remark(
      "Keep a copy in your password manager: Cloudflare never shows them again.",
      "yellow",
    );
  }
  return missing;
}

/** The entry that Wrangler adds to its output file. */
interface Report {
  type: string;
  version_id?: string | null;
  targets?: string[];
}

/** Runs `wrangler deploy`. */
function upload(
  project: string,
  args: string[],
  secrets: Secrets,
  context: Context,
): Promise<Report | undefined> {
  return withSecretsFile(secrets, async (file, folder) => {
    const output = join(folder, "report.jsonl");
    const env = { ...context.env, WRANGLER_OUTPUT_FILE_PATH: output };
    const withSecrets = Object.keys(secrets).length > 0 ? ["--secrets-file", file] : [];
    if (!(await runWrangler(project, ["deploy", ...withSecrets, ...args], { ...context, env }))) {
      throw new Failure("failed", "`wrangler deploy` failed. Mend what it says, and deploy again.");
    }
    const lines = ((await readIfThere(output)) ?? "").split("\n").filter(Boolean);
    return lines.map((line): Report => JSON.parse(line)).find(({ type }) => type === "deploy");
  });
}

/** A custom domain if there is one, and otherwise the address on workers.dev. */
function addressIn({ targets = [] }: Report): string | undefined {
  const domain = targets.find((target) => target.includes(" (custom domain"))?.split(" ")[0];
  return domain ? `https://${domain}` : targets.find((target) => /^https?:\/\//.test(target));
}
