import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough, Writable } from "node:stream";
import { onTestFinished } from "vitest";
import { main } from "../../src/cli/main.ts";

export interface Run {
  code: number;
  stdout: string;
  stderr: string;
}

export interface Surroundings {
  cwd?: string;
  env?: Record<string, string | undefined>;
  /** What a person types at each prompt. Without it there is no terminal. */
  typed?: string[];
  piped?: string;
}

/** Runs a command line in this process. */
export async function waybill(argv: string[], surroundings: Surroundings = {}): Promise<Run> {
  const { cwd = tmpdir(), env = {}, typed, piped } = surroundings;
  const stdin = Object.assign(new PassThrough(), { isTTY: typed !== undefined });
  if (!typed) stdin.end(piped);
  const keys = [...(typed ?? [])];
  const printed = { stdout: "", stderr: "" };
  const collect = (name: keyof typeof printed): Writable =>
    new Writable({
      write(chunk, _, done) {
        printed[name] += chunk;
        const isPrompt = typed && String(chunk).endsWith(" ");
        if (isPrompt)
          setImmediate(() => (keys.length ? stdin.write(`${keys.shift()}\n`) : stdin.end()));
        done();
      },
    });
  const streams = { stdin, stdout: collect("stdout"), stderr: collect("stderr") };
  return { code: await main(argv, { ...streams, cwd, env }), ...printed };
}

/** A folder that is removed after the test. */
export async function scratchFolder(): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), "waybill-test-"));
  onTestFinished(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** Text that would clear the screen, retitle the window, rewrite the line and reverse the rest. */
export const HOSTILE = "a\u001b[2J\u001b]0;x\u0007\u009b31m\rb\u202ec";

/** Any control character but the line break. */
export const CONTROL = /(?!\n)[\p{Cc}\p{Bidi_Control}]/u;
