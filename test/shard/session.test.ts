/** What a shard's end of a port guards against, at moments that a whole agent cannot be brought to. */
import { runInDurableObject } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { skill } from "waybill";
import * as z from "zod";
import { examine } from "../../src/gate/gate.ts";
import { loadKeyring } from "../../src/keys/keyring.ts";
import { digestAnswers } from "../../src/protocol/parts.ts";
import { connect, serve } from "../../src/run/wire.ts";
import { remotePort } from "../../src/shard/execution/executors.ts";
import { Placement } from "../../src/shard/execution/placement.ts";
import { Session } from "../../src/shard/execution/session.ts";
import { takeCall } from "../../src/shard/tasks/callbacks.ts";
import { createTask } from "../../src/shard/tasks/create.ts";
import { Identity } from "../../src/shard/tasks/identity.ts";
import { Tasks } from "../../src/shard/tasks/tasks.ts";
import { defineSkill } from "../../src/skill/define.ts";
import { open, rowAt } from "../../src/store/shard/record.ts";
import { SHARD_MIGRATIONS } from "../../src/store/shard/schema.ts";
import { migrate } from "../../src/store/sql.ts";
import { receiptOf } from "../agent/script.ts";
import { MESSAGE, TERMS } from "../run/ports.ts";

const FOOTPRINT = { weight: 0, lanes: 0 };
const SKILL = defineSkill(
  "s",
  skill({ description: "s", output: z.string(), run: () => "", checks: {} }),
);

afterEach(() => vi.restoreAllMocks());

/** A running task, with the port that a runner would have. */
function runningTask(storage) {
  migrate(storage, SHARD_MIGRATIONS);
  const identity = new Identity(storage);
  identity.update({ id: "shop", revision: 1 }, 0);
  const tasks = new Tasks(storage, { skills: new Map(), version: "1" }, identity);
  const draft = { skill: SKILL, message: MESSAGE, sender: { messageKey: "k" }, terms: TERMS };
  const task = tasks.commit((tx) =>
    createTask(tx, { ...draft, deadline: Date.now() + 60_000, startsNow: true }),
  );
  const placement = new Placement();
  const owner = { tasks, placement, keys: () => loadKeyring(env.WAYBILL_KEYS) };
  const start = { reservation: placement.place(0, { onRunner: true }), weight: 0, told: 0 };
  const session = new Session(owner, task, SKILL, start);
  const port = connect(serve(remotePort(session, tasks)));
  const now = () => tasks.at(task.n);
  // As the scheduler does.
  tasks.observers.push({ committed: () => now().activity === "running" || session.stop() });
  return {
    storage,
    tasks,
    session,
    port,
    now,
    add: (line) => tasks.commit((tx) => tx.note(task, line)),
    artifact: () =>
      open(storage, rowAt(storage, task.n, now().statusSeq, ["artifact"]), "artifact"),
    async release(changes) {
      const subject = { skill: SKILL, message: MESSAGE, signal: new AbortController().signal };
      const verdict = await examine(subject, { output: "fine", attachments: [], answers: {} });
      const outcome = { kind: "verified", result: { ...verdict, ...changes }, approvals: 0 };
      return port.finish(outcome, 1, [], FOOTPRINT);
    },
  };
}

const withTask = (check) => () =>
  runInDurableObject(exports.WaybillRunner.getByName(crypto.randomUUID()), (_, { storage }) =>
    check(runningTask(storage)),
  );

/** Has something happen after the receipt's claims are read, and before it is stored. */
function whileSigning(happen) {
  const sign = crypto.subtle.sign.bind(crypto.subtle);
  vi.spyOn(crypto.subtle, "sign").mockImplementationOnce((...values) => {
    happen();
    return sign(...values);
  });
}

/** The order in which a slow flush ends and a call returns. */
async function orderOf(storage, call) {
  const events = [];
  vi.spyOn(storage, "sync").mockImplementation(async () => {
    await scheduler.wait(1);
    events.push("on disk");
  });
  await call();
  return [...events, "returned"];
}

test(
  "a step's result is on disk before its pass is given it",
  withTask(async ({ storage, session }) => {
    const entry = { kind: "step", name: "a", tries: 1, milliseconds: 0 };
    const write = () => session.exchange(1, [{ key: "task/a", entry, value: "{}" }]);
    expect(await orderOf(storage, write)).toEqual(["on disk", "returned"]);
  }),
);

test(
  "a task's start is on disk before a runner is given its job",
  withTask(async ({ storage, session, tasks }) => {
    const { begin } = remotePort(session, tasks);
    expect(await orderOf(storage, begin)).toEqual(["on disk", "returned"]);
  }),
);

test(
  "a result that changes on its way from a runner is not signed",
  withTask(async ({ release, now, artifact }) => {
    await expect(release({ parts: [{ text: "other" }] })).rejects.toThrow("changed on its way");
    expect(now().state).toBe("TASK_STATE_WORKING");
    await release();
    expect(artifact().parts).toEqual([{ text: "fine" }]);
  }),
);

test(
  "a result that lacks its approvals is not signed",
  withTask(async ({ release, now }) => {
    await expect(release({ approvers: 1 })).rejects.toThrow("lacks its approvals");
    expect(now().state).toBe("TASK_STATE_WORKING");
  }),
);

test(
  "a receipt is signed again if an answer comes meanwhile",
  withTask(async ({ release, add, artifact }) => {
    const entry = { kind: "answer", name: "q", digest: "late" };
    whileSigning(() => add({ key: "task/q", entry, message: MESSAGE }));
    await release();
    const { answersDigest } = receiptOf({ artifacts: [artifact()] });
    expect(answersDigest).toBe(await digestAnswers(["late"]));
  }),
);

test(
  "a result is withheld if its deadline passes while it is signed",
  withTask(async ({ release, now, artifact }) => {
    whileSigning(() => vi.spyOn(Date, "now").mockReturnValue(now().deadline));
    await release();
    expect([now().state, artifact()]).toEqual(["TASK_STATE_FAILED", undefined]);
  }),
);

test.each([
  ["has seen", "waiting", 2],
  ["has missed", "queued", 1],
])("a pass that ends to wait, and %s the last entry, leaves its task %s", (_, activity, seen) =>
  withTask(async ({ port, add, now }) => {
    add({ key: "task/x", entry: { kind: "authorized", name: "x", operator: "o" } });
    await port.finish({ kind: "waiting", waits: [] }, seen, [], FOOTPRINT);
    expect(now().activity).toBe(activity);
  })(),
);

test(
  "an attempt's callback takes no call once the next attempt has begun",
  withTask(async ({ tasks, port, add, now }) => {
    const call = (id) => tasks.commit((tx) => takeCall(tx, now(), { id }, { body: 1, digest: "" }));
    for (const id of ["a", "b"]) {
      add({ key: `1/${id}`, entry: { kind: "callback", name: id, id, attempt: 1 }, value: "{}" });
    }
    expect(call("a")).toBe(true);
    await port.finish({ kind: "retry" }, 4, [], FOOTPRINT);
    expect(call("b")).toBe(false);
  }),
);
