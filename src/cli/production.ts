/** A deployed Worker's secrets: the user's copy of them, and what Cloudflare has. */
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { KiB } from "../lib/bytes.ts";
import type { Context } from "./command.ts";
import { Failure } from "./failure.ts";
import { formatJson, readObject, writePrivate } from "./files.ts";
import { environmentArgs, outcomeOf, spawnWrangler } from "./wrangler.ts";

export const ENVIRONMENT = {
  env: { value: "NAME", help: "An environment in wrangler.toml" },
} as const;

export async function readSecrets(path: string): Promise<Record<string, string> | undefined> {
  const secrets = await readObject(path);
  const entries = Object.entries(secrets ?? {}).map(([name, value]) => {
    if (typeof value === "string") return [name, value];
    throw new Failure("failed", `In ${path}, ${name} must be a string.`);
  });
  return secrets && Object.fromEntries(entries);
}

/** The names of the deployed Worker's secrets: none before the first deploy. */
export async function liveSecretNames(
  project: string,
  environment: string | undefined,
  { env }: Context,
): Promise<string[]> {
  const args = ["secret", "list", "--format", "json", ...environmentArgs(environment)];
  const { ok, stdout, stderr } = await outcomeOf(
    spawnWrangler(project, args, { env, stdio: ["ignore", "pipe", "pipe"] }),
  );
  const complaint = stripVTControlCharacters(stderr).trim();
  if (!ok && /Worker ".+".* not found\./.test(complaint)) return [];
  // Wrangler may print notices before the list.
  const list = ok && /^\[(\]|$.*^\])/ms.exec(stdout);
  if (list) return JSON.parse(list[0]).map(({ name }: { name: string }) => name);
  const lines = ["Wrangler could not list the Worker's secrets, so nothing was changed."];
  throw new Failure("failed", [...lines, ...adviceOn(complaint), complaint].join("\n"));
}

/** Wrangler could not ask anything, since its output was being read. */
function adviceOn(complaint: string): string[] {
  if (complaint.includes("More than one account")) {
    return [
      "Choose one of your accounts: set account_id in wrangler.toml, or CLOUDFLARE_ACCOUNT_ID.",
    ];
  }
  const mayBeSignedOut = /^$|CLOUDFLARE_API_TOKEN|authenticat|log(ged)? ?in/i.test(complaint);
  return mayBeSignedOut ? ["If you are not signed in, run `npx wrangler login`."] : [];
}

/** A secret holds 5 KB. */
export function fitsInSecret(value: string): boolean {
  return Buffer.byteLength(value) <= 5 * KiB;
}

/** Gives `work` a temporary folder with `secrets.json` in it, since Wrangler takes them as a file. */
export async function withSecretsFile<T>(
  secrets: Record<string, string>,
  work: (file: string, folder: string) => Promise<T>,
): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "waybill-"));
  try {
    const file = join(folder, "secrets.json");
    await writePrivate(file, formatJson(secrets));
    return await work(file, folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Runs Wrangler where the user can see it and answer it. Standard output is kept for `--json`. */
export async function runWrangler(
  project: string,
  args: string[],
  { env, terminal }: Context,
): Promise<boolean> {
  const child = spawnWrangler(project, args, { env, stdio: [0, terminal.wantsJson ? 2 : 1, 2] });
  return (await outcomeOf(child)).ok;
}
