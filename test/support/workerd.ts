/** One workerd process. It is run directly, so that its pid is known and nothing stands in front. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { type BucketConfig, prepareBuckets } from "./bucket.ts";
import { TAIL_SERVICE } from "./tail.ts";

const WORKERD: string = createRequire(import.meta.url)("workerd").default;

export interface Deployment {
  code: string;
  vars: Record<string, string>;
  /** The names of the Durable Object classes. */
  objects: string[];
  /** The names of the R2 bindings. */
  buckets?: string[] | undefined;
  v8Flags: string[];
  isTraced?: boolean | undefined;
}

export interface Workerd {
  pid: number;
  port: number;
  exited: Promise<unknown>;
  /** Sends SIGKILL, and resolves when the process is gone. */
  kill(): Promise<void>;
}

/** Serves on 127.0.0.1, with the objects' state in `directory`/state. Port 0 picks a free one. */
export async function spawnWorkerd(
  deployment: Deployment,
  directory: string,
  port: number,
  onLog: (line: string) => void,
): Promise<Workerd> {
  await mkdir(join(directory, "state"), { recursive: true });
  await writeFile(join(directory, "worker.js"), deployment.code);
  const buckets = await prepareBuckets(deployment.buckets ?? [], directory);
  await writeFile(join(directory, "config.capnp"), configOf(deployment, buckets, port));

  const flags = buckets.services.length > 0 ? ["--experimental"] : [];
  const child = spawn(WORKERD, ["serve", "config.capnp", "--control-fd=3", ...flags], {
    cwd: directory,
    env: { ...process.env, ...deployment.vars, TZ: "UTC" },
    stdio: ["ignore", "pipe", "pipe", "pipe"],
  });
  const sigkill = (): void => void child.kill("SIGKILL");
  process.on("exit", sigkill);
  const exited = once(child, "close").finally(() => process.off("exit", sigkill));

  let complaints = "";
  const complain = (line: string): string => (complaints += `\n${line}`);
  linesOf(child.stdout).on("line", onLog);
  const errors = linesOf(child.stderr).on("line", onLog).on("line", complain);
  const listening = await Promise.race([
    once(linesOf(child.stdio[3]), "line"),
    exited.then(() => undefined),
  ]);
  if (!listening || !child.pid) throw new Error(`workerd did not start:${complaints}`);
  errors.off("line", complain);

  return {
    pid: child.pid,
    port: JSON.parse(listening[0]).port,
    exited,
    async kill() {
      sigkill();
      await exited;
    },
  };
}

function linesOf(pipe: unknown): ReturnType<typeof createInterface> {
  if (!(pipe instanceof Readable)) throw new Error("workerd was started without a pipe.");
  return createInterface({ input: pipe });
}

function configOf(
  { vars, objects, v8Flags, isTraced }: Deployment,
  buckets: BucketConfig,
  port: number,
): string {
  const bindings = Object.keys(vars).map(
    (name) => `(name = "${name}", fromEnvironment = "${name}")`,
  );
  const namespaces = objects.map(
    (name) => `(className = "${name}", uniqueKey = "${name}", enableSql = true)`,
  );
  return `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  v8Flags = ${JSON.stringify(v8Flags)},
  sockets = [(name = "http", address = "127.0.0.1:${port}", http = (), service = "main")],
  services = [
    (name = "main", worker = (
      modules = [(name = "worker.js", esModule = embed "worker.js")],
      compatibilityDate = "2026-12-01",
      bindings = [${[...bindings, ...buckets.bindings].join(", ")}],
      durableObjectNamespaces = [${namespaces.join(", ")}],
      durableObjectStorage = (localDisk = "state"),
      streamingTails = [${isTraced ? '"tail"' : ""}],
    )),
    ${isTraced ? `${TAIL_SERVICE},` : ""}
    (name = "state", disk = (path = "state", writable = true)),
    # The Worker can reach loopback and nothing else.
    (name = "internet", network = (allow = ["local"])),
    ${buckets.services.join(",\n    ")}
  ],
  extensions = [${buckets.extensions.join(", ")}],
);
`;
}
