/** A user's project, and the files that the command keeps in it. None of them belongs in git. */
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseEnv } from "node:util";
import { generateKeys } from "../keys/generate.ts";
import { randomHex } from "../lib/bytes.ts";
import { Failure } from "./failure.ts";
import {
  formatJson,
  ignoreInGit,
  lineBreakAfter,
  readIfThere,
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

export async function readDevVars(project: string): Promise<NodeJS.Dict<string>> {
  return parseEnv((await readIfThere(join(project, ".dev.vars"))) ?? "");
}

/** Adds what `.dev.vars` lacks for local use, and changes nothing that is there. */
export async function ensureDevVars(project: string): Promise<NodeJS.Dict<string>> {
  const path = join(project, ".dev.vars");
  const before = (await readIfThere(path)) ?? "";
  const present = parseEnv(before);
  const missing = Object.entries(await newDevVars()).filter(([name]) => !present[name]);
  if (missing.length === 0) return present;

  await ignoreInGit(project, PRIVATE_FILES);
  const added = formatVars(Object.fromEntries(missing));
  await writePrivate(path, before + lineBreakAfter(before) + added);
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
}

export function localMemoPath(project: string): string {
  return join(project, ".waybill", "local.json");
}

export function deployedMemoPath(project: string, environment: string | undefined): string {
  return join(project, ".waybill", `deployed.${fileTag(environment)}json`);
}

export async function readMemo(path: string): Promise<Memo> {
  const { url, key } = (await readObject(path)) ?? {};
  return { ...(typeof url === "string" && { url }), ...(typeof key === "string" && { key }) };
}

export function writeMemo(path: string, memo: Memo): Promise<void> {
  return writePrivate(path, formatJson(memo));
}
