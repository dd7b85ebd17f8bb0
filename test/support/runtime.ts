/** A Worker on real workerd, with state on disk, that can be killed, restarted and redeployed. */
import { cp, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { OBJECT_NAMES } from "../../src/lib/platform.ts";
import { bundle } from "./bundle.ts";
import { Operator } from "./client.ts";
import { freshSettings } from "./settings.ts";
import { type Deployment, spawnWorkerd, type Workerd } from "./workerd.ts";

/** What a deploy can change. A variable that is `undefined` is removed. */
export interface Changes {
  /** The main module, relative to the project. Default: the test agent. */
  entry?: string;
  vars?: Record<string, string | undefined>;
}

export interface RuntimeOptions extends Changes {
  /** The Durable Object classes. Default: Waybill's three. */
  objects?: string[];
  /** R2 bindings by name, such as `["FILES"]`. Their content is part of the state. */
  buckets?: string[];
  v8Flags?: string[];
  /** Turns tracing on. `spansIn` reads the spans from `logs`. */
  isTraced?: boolean;
  /** A copy of some runtime's `stateDirectory` to start from. It is left as it is. */
  state?: string;
  /** Gets each line that the Worker prints, instead of `logs`. */
  onLog?(line: string): void;
}

export interface Runtime extends AsyncDisposable {
  /** `http://127.0.0.1:PORT`, the same after every restart. */
  readonly origin: string;
  /** The root operator. */
  readonly admin: Operator;
  readonly vars: Readonly<Record<string, string>>;
  readonly logs: string[];
  readonly stateDirectory: string;
  /** Absent while it is down. */
  readonly pid: number | undefined;
  /** How often it died without `kill`. It comes back by itself each time. */
  readonly crashes: number;
  /** SIGKILL. It stays down until `restart`. */
  kill(): Promise<void>;
  /** SIGKILL if it is up, then start on the same state: with changes, a deploy. */
  restart(changes?: Changes): Promise<void>;
  /** Ends it and removes its state. */
  stop(): Promise<void>;
}

export async function startRuntime(options: RuntimeOptions = {}): Promise<Runtime> {
  const settings = await freshSettings();
  const objects = options.objects ?? [...OBJECT_NAMES];
  const { buckets, v8Flags = [], isTraced } = options;
  let deployment = await deploy(
    { code: "", vars: settings, objects, buckets, v8Flags, isTraced },
    { ...options, entry: options.entry ?? "test/agent/index.ts" },
  );
  const directory = await mkdtemp(join(tmpdir(), "waybill-runtime-"));
  const stateDirectory = join(directory, "state");
  if (options.state) await cp(options.state, stateDirectory, { recursive: true });

  const logs: string[] = [];
  const onLog = options.onLog ?? ((line: string) => void logs.push(line));
  let current: Workerd | undefined;
  let port = 0;
  let crashes = 0;

  // Kills and starts take turns, so that two processes never share the state.
  let queue: Promise<unknown> = Promise.resolve();
  const inTurn = (work: () => Promise<void>): Promise<void> => {
    const done = queue.then(work);
    queue = done.catch(() => undefined);
    return done;
  };
  const down = async (): Promise<void> => {
    const workerd = current;
    current = undefined;
    await workerd?.kill();
  };
  const up = async (): Promise<void> => {
    const workerd = await spawnWorkerd(deployment, directory, port, onLog);
    current = workerd;
    port = workerd.port;
    void workerd.exited.then(() =>
      inTurn(async () => {
        if (current !== workerd) return;
        current = undefined;
        crashes++;
        await up();
      }),
    );
  };
  const stop = (): Promise<void> =>
    inTurn(async () => {
      await down();
      await rm(directory, { recursive: true, force: true });
    });

  await inTurn(up).catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  const origin = `http://127.0.0.1:${port}`;
  const token = deployment.vars.WAYBILL_ADMIN_TOKEN ?? "";
  return {
    origin,
    admin: new Operator({ origin, fetch: (url, init) => fetch(url, init) }, token),
    logs,
    stateDirectory,
    get vars() {
      return deployment.vars;
    },
    get pid() {
      return current?.pid;
    },
    get crashes() {
      return crashes;
    },
    kill: () => inTurn(down),
    restart: (changes = {}) =>
      inTurn(async () => {
        deployment = await deploy(deployment, changes);
        await down();
        await up();
      }),
    stop,
    [Symbol.asyncDispose]: stop,
  };
}

async function deploy(before: Deployment, { entry, vars }: Changes): Promise<Deployment> {
  const entries = Object.entries({ ...before.vars, ...vars });
  return {
    ...before,
    code: entry ? await bundle(entry) : before.code,
    vars: Object.fromEntries(
      entries.filter((pair): pair is [string, string] => pair[1] !== undefined),
    ),
  };
}
