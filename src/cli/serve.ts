/** A project's agent on this machine, under `wrangler dev`. */
import { once } from "node:events";
import { createServer } from "node:net";
import { createInterface } from "node:readline";
import { stripVTControlCharacters } from "node:util";
import { Failure } from "./failure.ts";
import { spawnWrangler } from "./wrangler.ts";

export interface ServeOptions {
  project: string;
  /** 0 picks any. Default: the first free one from 8787. */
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

const HOST = "127.0.0.1";
const USUAL_PORTS = Array.from({ length: 20 }, (_, offset) => 8787 + offset);
const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Serving locally needs no network, so these are off unless the user sets them. */
const QUIET = {
  CLOUDFLARE_CF_FETCH_ENABLED: "false",
  WRANGLER_HIDE_BANNER: "true",
  WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
};

export async function serve({
  project,
  env,
  args = [],
  ...options
}: ServeOptions): Promise<Server> {
  const port = await freePort(options.port === undefined ? USUAL_PORTS : [options.port]);
  const address = ["--ip", HOST, "--port", String(port), "--inspector-port", "0"];
  // Otherwise the configuration's domain would be on the card, and clients would call production.
  const localOrigin = ["--local-upstream", `${HOST}:${port}`, "--var", "WAYBILL_URL:"];
  const child = spawnWrangler(project, ["dev", ...address, ...localOrigin, ...args], {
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
  const ended = once(child, "close").then(() => {
    for (const signal of SIGNALS) process.off(signal, end);
    process.off("exit", end);
    return asked;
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
  const ready = new Promise<"ready">((resolve) => {
    child.on("message", (message) => {
      if (String(message).includes("DEV_SERVER_READY")) resolve("ready");
    });
  });
  if ((await Promise.race([ready, ended])) !== "ready") {
    throw new Failure("failed", ["The agent did not start.", ...startup].join("\n"));
  }
  const follow = (onLine: typeof log): void => {
    log = onLine;
  };
  return { origin: `http://${HOST}:${port}`, ended, follow, stop };
}

async function freePort(candidates: number[]): Promise<number> {
  for (const candidate of candidates) {
    const probe = createServer().listen(candidate, HOST);
    const address = await once(probe, "listening").then(
      () => probe.address(),
      () => null,
    );
    if (!address || typeof address === "string") continue;
    await new Promise((resolve) => probe.close(resolve));
    return address.port;
  }
  throw new Failure("failed", `Port ${candidates[0]} is taken. Choose another with --port.`);
}
