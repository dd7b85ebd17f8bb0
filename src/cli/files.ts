import { randomUUID } from "node:crypto";
import { appendFile, mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isObject } from "../lib/json.ts";
import { Failure } from "./failure.ts";

export async function readIfThere(path: string): Promise<string | undefined> {
  try {
    return await readFile(path, "utf8");
  } catch (error) {
    if (isObject(error) && error.code === "ENOENT") return undefined;
    throw error;
  }
}

export async function readObject(path: string): Promise<Record<string, unknown> | undefined> {
  const text = await readIfThere(path);
  if (text === undefined) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    if (isObject(value)) return value;
  } catch {
    // The parser's message is left out because it quotes the file, which may hold secrets.
  }
  throw new Failure("failed", `${path} does not hold a JSON object. Mend it, or restore a copy.`);
}

export function formatJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

/** Writes a file that only its owner can read. A crash leaves the old content or the new. */
export async function writePrivate(path: string, content: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, content, { mode: 0o600, flush: true });
  await rename(draft, path);
}

/** Adds to the project's .gitignore the patterns that it lacks. */
export async function ignoreInGit(project: string, patterns: string[]): Promise<void> {
  const path = join(project, ".gitignore");
  const before = (await readIfThere(path)) ?? "";
  const present = before.split("\n").map((line) => line.trim());
  const missing = patterns.filter((pattern) => !present.includes(pattern));
  if (missing.length === 0) return;
  await appendFile(path, `${lineBreakAfter(before)}${missing.join("\n")}\n`);
}

/** What must follow a file's text before a line can be added. */
export function lineBreakAfter(text: string): string {
  return text === "" || text.endsWith("\n") ? "" : "\n";
}
