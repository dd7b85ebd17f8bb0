/** A user's project, and the files that the command keeps in it. None of them belongs in git. */
import { existsSync } from "node:fs";
import { chmod } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { generateKeys } from "../keys/generate.ts";
import { randomHex } from "../lib/bytes.ts";
import { decodeText } from "../lib/text.ts";
import { Failure } from "./failure.ts";
import {
  appendLines,
  bytesIfThere,
  formatJson,
  ignoreInGit,
  readObject,
  writePrivate,
} from "./files.ts";

export const PRIVATE_FILES = [".dev.vars*", ".secrets.*", ".waybill/", ".wrangler/"];
export const CONFIG_FILES = ["wrangler.toml", "wrangler.jsonc", "wrangler.json"];

/** The nearest folder, from `cwd` upward, that has a Wrangler configuration. */
export function findProject(cwd: string): string | undefined {
  if (CONFIG_FILES.some((name) => existsSync(join(cwd, name)))) return cwd;
  return dirname(cwd) === cwd ? undefined : findProject(dirname(cwd));
}

export function requireProject(cwd: string): string {
  const project = findProject(cwd);
  if (project) return project;
  throw new Failure(
    "usage",
    "There is no wrangler.toml in this folder or above it.\n" +
      "Run this in your agent's project, or make one with `waybill init`.",
  );
}

export const SECRET_NAMES = ["WAYBILL_KEYS", "WAYBILL_ADMIN_TOKEN"] as const;
type OwnSecrets = Record<(typeof SECRET_NAMES)[number], string>;

export async function newSecrets(): Promise<OwnSecrets> {
  return { WAYBILL_KEYS: JSON.stringify(await generateKeys()), WAYBILL_ADMIN_TOKEN: randomHex(32) };
}

export async function newDevVars(): Promise<OwnSecrets & { WAYBILL_DEV: string }> {
  return { ...(await newSecrets()), WAYBILL_DEV: "true" };
}

export function formatVars(vars: Record<string, string>): string {
  return Object.entries(vars)
    .map(([name, value]) => `${name}='${value}'\n`)
    .join("");
}

const DOT_ENV = [".env", ".env.local"];

/**
 * The files that Wrangler reads local variables from, the one that wins last. It reads the others
 * only while there is no .dev.vars, so making one would hide them.
 */
function devVarFiles(project: string): string[] {
  const isThere = (name: string): boolean => existsSync(join(project, name));
  return !isThere(".dev.vars") && DOT_ENV.some(isThere) ? DOT_ENV : [".dev.vars"];
}

/** Wrangler takes such a file in UTF-8 only, whatever its byte order mark says. */
async function readVars(path: string): Promise<NodeJS.Dict<string>> {
  const bytes = (await bytesIfThere(path)) ?? Buffer.of();
  if (bytes.includes(0))
    throw new Failure("failed", `${path} is not valid UTF-8. Save it as UTF-8.`);
  return parseEnv(decodeText(bytes, path));
}

export async function readDevVars(project: string): Promise<NodeJS.Dict<string>> {
  const files = devVarFiles(project).map((name) => readVars(join(project, name)));
  return Object.assign({}, ...(await Promise.all(files)));
}

/** The file whose value of a local variable counts, or would if it were added. */
export async function devVarFile(project: string, variable: string): Promise<string> {
  const names = devVarFiles(project).toReversed();
  for (const name of names) {
    if (variable in (await readVars(join(project, name)))) return name;
  }
  return names[0] ?? ".dev.vars";
}

/** The variables in .env that do not reach the Worker, because there is a .dev.vars. */
export async function hiddenDevVars(project: string): Promise<string[]> {
  const seen = await readDevVars(project);
  const all = await Promise.all(DOT_ENV.map((name) => bytesIfThere(join(project, name))));
  // Wrangler reads its own settings there in any case.
  return Object.keys(parseEnv(all.join("\n"))).filter(
    (name) => !(name in seen) && /^(?!CLOUDFLARE_|WRANGLER_)\w+$/.test(name),
  );
}

/** Adds the variables that local use lacks, and changes nothing that is there. */
export async function ensureDevVars(project: string): Promise<NodeJS.Dict<string>> {
  const present = await readDevVars(project);
  const missing = Object.entries(await newDevVars()).filter(([name]) => !present[name]);
  if (missing.length === 0) return present;

  const name = devVarFiles(project).at(-1) ?? ".dev.vars";
  await ignoreInGit(project, name === ".dev.vars" ? PRIVATE_FILES : [...PRIVATE_FILES, name]);
  const path = join(project, name);
  if (existsSync(path)) await chmod(path, 0o600);
  await appendLines(path, formatVars(Object.fromEntries(missing)), 0o600);
  return readDevVars(project);
}

/** Where the secrets of a deployment are kept. `environment` is one of Wrangler's. */
export function secretsPath(project: string, environment: string | undefined): string {
  return join(project, `.secrets.${fileTag(environment)}json`);
}

function fileTag(environment: string | undefined): string {
  if (environment === undefined) return "";
  if (/^\w[\w-]*$/.test(environment)) return `${environment}.`;
  throw new Failure("usage", "--env: expected the name of an environment in wrangler.toml.");
}

/** What the command remembers of an agent that it started or deployed. */
export interface Memo {
  url?: string;
  /** The demo partner's key. */
  key?: string;
  jurisdiction?: string | undefined;
}

/** The partner that `dev` adds, and that `send` calls the local agent as. */
export const DEMO = { id: "demo", name: "Demo partner" };

export function localMemoPath(project: string): string {
  return join(project, ".waybill", "local.json");
}

export function deployedMemoPath(project: string, environment: string | undefined): string {
  return join(project, ".waybill", `deployed.${fileTag(environment)}json`);
}

export async function readMemo(path: string): Promise<Memo> {
  const kept = Object.entries((await readObject(path)) ?? {});
  return Object.fromEntries(kept.filter(([, value]) => typeof value === "string"));
}

export function writeMemo(path: string, memo: Memo): Promise<void> {
  return writePrivate(path, formatJson(memo));
}
