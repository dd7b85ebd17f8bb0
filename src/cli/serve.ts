/** A project's agent on this machine, under `wrangler dev`. */
import { createInterface } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { Failure } from "./failure.ts";
import { spawnWrangler } from "./wrangler.ts";

export interface ServeOptions {
  project: string;
  /** 0 picks any. Without one, Wrangler takes the configured one or the first free from 8787. */
  port: number | undefined;
  env: Record<string, string | undefined>;
  /** More arguments for `wrangler dev`. */
  args?: string[];
}

export interface Server {
  origin: string;
  /** Settles when it has ended: true if it was asked to, by `stop` or by a signal. */
  ended: Promise<boolean>;
  /** Passes on each line that Wrangler and the Worker print from now on. */
  follow(onLine: (line: string) => void): void;
  stop(): Promise<void>;
}

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Serving locally needs no network, so these are off unless the user sets them. */
const QUIET = {
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
};

export async function serve({ project, port, env, args = [] }: ServeOptions): Promise<Server> {
  const address = ["--ip", "127.0.0.1", "--inspector-port", "0"];
  if (port !== undefined) address.push("--port", String(port));
  const child = spawnWrangler(project, ["dev", ...address, ...args], {
    env: { ...QUIET, ...env },
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });

  let asked = false;
  const end = (): void => {
    asked = true;
    child.kill("SIGTERM");
  };
  for (const signal of SIGNALS) process.on(signal, end);
  process.on("exit", end);
  const ended = new Promise<boolean>((resolve) => {
    child.on("close", () => {
      for (const signal of SIGNALS) process.off(signal, end);
      process.off("exit", end);
      resolve(asked);
    });
  });
  const stop = async (): Promise<void> => {
    end();
    await ended;
  };

  const startup: string[] = [];
  let log = (line: string): void => void startup.push(line);
  for (const input of [child.stdout, child.stderr]) {
    if (input) createInterface({ input }).on("line", (line) => log(stripVTControlCharacters(line)));
  }
  const ready = new Promise<number>((resolve) => {
    child.on("message", (message) => {
      const { event, port } = typeof message === "string" ? JSON.parse(message) : message;
      if (event === "DEV_SERVER_READY") resolve(port);
    });
  });

  const listening = await Promise.race([ready, ended]);
  if (typeof listening !== "number") {
    throw new Failure("failed", ["The agent did not start.", ...startup].join("\n"));
  }
  const follow = (onLine: typeof log): void => {
    log = onLine;
  };
  return { origin: `http://127.0.0.1:${listening}`, ended, follow, stop };
}
