import { join, relative } from "node:path";
import { fingerprint as fingerprintOf } from "../../keys/fingerprint.ts";
import { loadKeyring } from "../../keys/keyring.ts";
import { MINUTE } from "../../lib/duration.ts";
import { type Context, command } from "../command.ts";
import { examine, reportFindings } from "../examine.ts";
import { Failure } from "../failure.ts";
import { formatJson, ignoreInGit, readIfThere, writePrivate } from "../files.ts";
import {
  ENVIRONMENT,
  liveSecretNames,
  readSecrets,
  runWrangler,
  withSecretsFile,
} from "../production.ts";
import {
  deployedMemoPath,
  newSecrets,
  PRIVATE_FILES,
  requireProject,
  SECRET_NAMES,
  secretsPath,
  writeMemo,
} from "../project.ts";
import { agentUrl, milliseconds } from "../values.ts";
import { configuredVars, environmentArgs } from "../wrangler.ts";

type Secrets = Record<string, string>;

export const deploy = command({
  name: "deploy",
  args: [],
  summary: "Publish the agent on Cloudflare, and check its card",
  details:
    "The first deploy makes the Worker's secrets and keeps a copy in .secrets.json.\n" +
    "A secret that the Worker already has is never replaced.",
  options: {
    "dry-run": { help: "Only build and check the project. This needs no account" },
    url: { value: "URL", help: "Where to check the card. Default: WAYBILL_URL, or Wrangler's" },
    wait: { value: "DURATION", help: 'How long the card may take to appear. Default: "1 minute"' },
    ...ENVIRONMENT,
  },
  examples: ["waybill deploy", "waybill deploy --dry-run", "waybill deploy --env staging"],

  async run(_, flags, context) {
    const { terminal } = context;
    const project = requireProject(context.cwd);
    const path = secretsPath(project, flags.env);
    const patience = milliseconds("wait", flags.wait) ?? MINUTE;
    const kept = (await readSecrets(path)) ?? {};
    const vars = configuredVars(project, flags.env);
    refuseDevMode(Object.keys(vars), "Move it from the configuration's vars to .dev.vars.");
    refuseDevMode(Object.keys(kept), `Remove it from ${path}.`);
    if (kept.WAYBILL_KEYS) await loadKeyring(kept.WAYBILL_KEYS);
    const exposed = SECRET_NAMES.find((name) => name in vars);
    if (exposed) {
      throw new Failure(
        "failed",
        `${exposed} is a secret. Take it out of the configuration's vars.`,
      );
    }
    const stated = flags.url ?? (vars.WAYBILL_URL ? String(vars.WAYBILL_URL) : undefined);
    const statedUrl = stated === undefined ? undefined : agentUrl(stated).origin;

    if (flags["dry-run"]) {
      const args = ["--dry-run", ...environmentArgs(flags.env)];
      await upload(project, args, { ...(await newSecrets()), ...kept }, context);
      return terminal.result({ dryRun: true }, () =>
        terminal.line("Ready to deploy. Nothing was uploaded, and no secrets were kept.", "green"),
      );
    }

    const live = await liveSecretNames(project, flags.env, context);
    refuseDevMode(live, "Remove it with `npx wrangler secret delete WAYBILL_DEV`.");
    const lacking = (secrets: Secrets, names: string[]): Secrets =>
      Object.fromEntries(Object.entries(secrets).filter(([name]) => !names.includes(name)));
    const made = lacking(await newSecrets(), [...live, ...Object.keys(kept)]);
    const secrets = { ...kept, ...made };
    if (Object.keys(made).length > 0) {
      // Saved first: once uploaded, a secret cannot be read back.
      await ignoreInGit(project, PRIVATE_FILES);
      await writePrivate(path, formatJson(secrets));
      terminal.remark(`Made the Worker's secrets, in ${relative(context.cwd, path)}.`, "yellow");
      terminal.remark(
        "Keep a copy in your password manager: Cloudflare never shows them again.",
        "yellow",
      );
    }

    const missing = lacking(secrets, live);
    const published = await upload(project, environmentArgs(flags.env), missing, context);
    const url = statedUrl ?? published;
    if (!url) {
      throw new Failure(
        "failed",
        "The Worker is deployed, but Wrangler named no address, so its card was not checked.\n" +
          "Set WAYBILL_URL in the configuration's vars, or give --url.",
      );
    }
    await writeMemo(deployedMemoPath(project, flags.env), { url });

    // Keys that were just uploaded must be the ones that sign. Older ones may have been rotated.
    const keys = missing.WAYBILL_KEYS && (await loadKeyring(missing.WAYBILL_KEYS)).jwks.keys;
    const fingerprint = keys ? await Promise.all(keys.map(fingerprintOf)) : undefined;
    const findings = await examine(url, { patience, fingerprint });
    reportFindings(findings, terminal, { url, uploaded: Object.keys(missing) });
    terminal.remark(
      `Live at ${url}. Next: ${context.program} partner add ID ${remoteFlag(flags.env)}`,
    );
  },
});

function remoteFlag(environment: string | undefined): string {
  return environment === undefined ? "--remote" : `--env ${environment}`;
}

function refuseDevMode(names: string[], advice: string): void {
  if (!names.includes("WAYBILL_DEV")) return;
  throw new Failure(
    "failed",
    `WAYBILL_DEV relaxes the rules for webhooks and peers, and must not be deployed.\n${advice}`,
  );
}

/** Runs `wrangler deploy`, and gives the Worker's address if it names one. */
function upload(
  project: string,
  args: string[],
  secrets: Secrets,
  context: Context,
): Promise<string | undefined> {
  return withSecretsFile(secrets, async (file, folder) => {
    const report = join(folder, "report.jsonl");
    const env = { ...context.env, WRANGLER_OUTPUT_FILE_PATH: report };
    const withSecrets = Object.keys(secrets).length > 0 ? ["--secrets-file", file] : [];
    if (!(await runWrangler(project, ["deploy", ...withSecrets, ...args], { ...context, env }))) {
      throw new Failure("failed", "`wrangler deploy` failed. Mend what it says, and deploy again.");
    }
    return addressIn((await readIfThere(report)) ?? "");
  });
}

/** A custom domain if there is one, and otherwise the address on workers.dev. */
function addressIn(report: string): string | undefined {
  const targets: string[] = report
    .split("\n")
    .flatMap((line) => (line ? (JSON.parse(line).targets ?? []) : []));
  const domain = targets.find((target) => target.includes(" (custom domain"))?.split(" ")[0];
  return domain ? `https://${domain}` : targets.find((target) => /^https?:\/\//.test(target));
}
