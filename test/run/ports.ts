/** Each kind of port, on a task of its own, with a network of random latency in front of it. */
import { runInDurableObject } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { encode } from "../../src/lib/json.ts";
import { connect, serve } from "../../src/run/wire.ts";
import { remotePort } from "../../src/shard/execution/executors.ts";
import { Placement } from "../../src/shard/execution/placement.ts";
import { Session } from "../../src/shard/execution/session.ts";
import { createTask } from "../../src/shard/tasks/create.ts";
import { Identity } from "../../src/shard/tasks/identity.ts";
import { Tasks } from "../../src/shard/tasks/tasks.ts";
import { journalOf } from "../../src/store/shard/record.ts";
import { SHARD_MIGRATIONS } from "../../src/store/shard/schema.ts";
import { migrate } from "../../src/store/sql.ts";
import { MemoryPort, MemoryRecord } from "../../src/testing/memory-port.ts";

export const MESSAGE = { messageId: "m", role: "ROLE_USER", parts: [{ text: "" }] };
export const TERMS = { origin: "https://agent.test", inputDigest: "" };

/** Numbers from 0 to 1, the same for a seed. */
export function seeded(seed) {
  let state = seed * 2654435761 + 1;
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  };
}

function delayed(port, random) {
  const travel = () => (random() < 0.4 ? undefined : scheduler.wait(random() * 6));
  const methods = ["exchange", "read", "earlier", "reserveLanes", "rest", "finish"];
  return Object.fromEntries(
    methods.map((name) => [
      name,
      async (...values) => {
        await travel();
        return port[name](...values).finally(travel);
      },
    ]),
  );
}

function inMemory() {
  const record = new MemoryRecord();
  let port: MemoryPort | undefined;
  return {
    open() {
      port?.replace();
      port = new MemoryPort(record);
      return { port, opening: record.since(0) };
    },
    add: (key, entry, { message, value } = {}) =>
      record.append(key, entry, value ?? (message && encode(message))),
    journal: () => record.entries,
  };
}

function inShard(storage, skill, link) {
  migrate(storage, SHARD_MIGRATIONS);
  const identity = new Identity(storage);
  identity.update({ id: "shop", revision: 1 }, 0);
  const tasks = new Tasks(storage, { skills: new Map(), version: "1" }, identity);
  const draft = { skill, message: MESSAGE, sender: { messageKey: "k" }, terms: TERMS };
  const task = tasks.commit((tx) =>
    createTask(tx, { ...draft, deadline: Date.now() + 60_000, startsNow: true }),
  );
  const owner = {
    tasks,
    placement: new Placement(),
    keys: () => loadKeyring(env.WAYBILL_KEYS),
    recall(resting) {
      resting.resume();
      return true;
    },
  };
  let session: Session | undefined;
  return {
    open() {
      session?.stop();
      const reservation = owner.placement.place(0, { onRunner: false });
      session = new Session(owner, task, skill, { reservation, weight: 0, told: 0 });
      const { opening } = session.begin({ nudge() {}, stop() {} });
      return { port: link(session, tasks), opening };
    },
    add: (key, entry, more) => tasks.commit((tx) => tx.note(task, { key, entry, ...more })),
    journal: () => journalOf(storage, task.n),
  };
}

const KINDS = {
  "in memory": inMemory,
  "in a shard": (storage, skill) => inShard(storage, skill, (session) => session),
  "across the wire": (storage, skill) =>
    inShard(storage, skill, (session, tasks) => connect(serve(remotePort(session, tasks)))),
};

export const PORTS = Object.keys(KINDS);

/** Calls `use` inside an object, with a way to make tasks. Opening a port replaces the last one. */
export function withTasks(kind, use) {
  return runInDurableObject(
    exports.WaybillRunner.getByName(crypto.randomUUID()),
    (_, { storage }) =>
      use((skill, random) => {
        const task = KINDS[kind](storage, skill);
        const open = () => {
          const { port, opening } = task.open();
          return { port: delayed(port, random), opening };
        };
        return { ...task, open };
      }),
  );
}
