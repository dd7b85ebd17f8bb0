/** One run: tasks, kills and failing webhooks together, and then the audit. */
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../src/lib/duration.ts";
import { type Receiver, startReceiver } from "../../test/support/receiver.ts";
import { startRuntime } from "../../test/support/runtime.ts";
import { audit, hasHeardEnding } from "./audit.ts";
import { type Account, Books } from "./books.ts";
import { effects } from "./effects.ts";
import { Hook } from "./hook.ts";
import { RUNNER_KILLED } from "./job.ts";
import { handOver, handOverBatch } from "./partner.ts";
import { asItem, diceFor, leftAlone, modernized, type Plan, planTask } from "./plan.ts";
import { firstRelease } from "./release.ts";
import { review } from "./reviewer.ts";
import type { World } from "./world.ts";

export interface Settings {
  seed: number;
  tasks: number;
  kills: number;
  /** In milliseconds. Past 15 s, a call to a webhook that hangs times out. */
  longestHang: number;
  timeLimit: number;
}

/** One partner for each, with so many shards. */
const SHARDS = [1, 1, 2, 4];
const TASKS_AT_ONCE = 128;
const AGENT = "bench/soak/agent.ts";
/** The share of the tasks that is sent to the first release, and the most of them. */
const BEFORE_DEPLOY = { share: 0.25, most: 2000 };
/** One send in so many is a batch. */
const BATCH_EVERY = 50;
const BATCH_SIZE = 4;
/** So many are sent just before the last kill. */
const LEFT_ALONE = 16;
/** With nothing new in the books for this long, what is still open counts as stuck. */
const STALL = MINUTE;

/** A run of the short form's size that lacks one of these has proved less than it claims. */
const MUST_HAPPEN = [
  "approvals",
  "batches",
  "callbacks",
  "calls met with an outage",
  "dead letters replayed",
  "doubts",
  "racing steps",
  "runners killed",
  "stored files read back",
  "tasks sent by mcp",
  "tasks sent by rest",
];
export const SHORT_TASKS = 800;

export async function soak(
  settings: Settings,
  report: (world: World) => Promise<void>,
): Promise<Books> {
  const books = new Books();
  await using release = await firstRelease();
  if (!release) console.error("This clone lacks the first release, so no deploy from it is tried.");
  const runtime = await startRuntime({
    entry: release?.entry ?? AGENT,
    buckets: ["FILES"],
    v8Flags: ["--max-old-space-size=128"],
    onLog(line) {
      const isFault = line.startsWith('{"event":"fault"') && !line.includes(RUNNER_KILLED);
      if (isFault) books.find("error", line);
    },
  });
  const receivers: Receiver[] = [];
  const giveUp = new AbortController();
  const world: World = { runtime, books, partners: [], signal: giveUp.signal };
  const observer = await startReceiver(effects(world));
  const deadline = Date.now() + settings.timeLimit;
  const watchdog = setInterval(() => {
    // The books have what matters of these, and the rest would fill memory.
    for (const { requests, accepted } of [observer, ...receivers]) {
      requests.length = 0;
      accepted.length = 0;
    }
    if (Date.now() > deadline) giveUp.abort("its time was up");
    if (Date.now() > books.movedAt + STALL) giveUp.abort("nothing had moved for a minute");
  }, SECOND);

  try {
    const hooks: Hook[] = [];
    for (const [index, shards] of SHARDS.entries()) {
      const limits = { requestsPerSecond: 10_000 };
      const client = await runtime.admin.addPartner({ id: `partner-${index}`, shards, limits });
      const receiver = await startReceiver();
      receivers.push(receiver);
      hooks.push(new Hook(books, receiver, index, client.webhookSecret));
      world.partners.push({ client, webhook: receiver.url });
    }
    await storm(world, settings, hooks, observer.url, release !== undefined);
    if (giveUp.signal.aborted) {
      books.find("error", `The run was given up: ${giveUp.signal.reason}.`);
    }
    if (runtime.crashes > 0) books.find("error", `The runtime crashed ${runtime.crashes} times.`);
    const calm = { ...world, signal: AbortSignal.timeout(settings.timeLimit) };
    await audit(calm);
    for (const what of settings.tasks < SHORT_TASKS ? [] : MUST_HAPPEN) {
      if (!books.tally.has(what)) books.find("untried", `There were no ${what}.`);
    }
    await report(calm);
    return books;
  } finally {
    clearInterval(watchdog);
    await Promise.all([runtime, observer, ...receivers].map((server) => server.stop()));
  }
}

async function storm(
  world: World,
  { seed, tasks, kills, longestHang }: Settings,
  hooks: Hook[],
  observer: string,
  isOnRelease: boolean,
): Promise<void> {
  const { books, runtime, signal } = world;
  const accounts: Account[] = [];
  const waitUntil = async (condition: () => boolean): Promise<void> => {
    while (!condition() && !signal.aborted) await sleep(20);
  };
  const fault = (error: unknown, account?: Account): void => {
    if (!signal.aborted) books.find("error", String(error), account);
  };
  let isOld = isOnRelease;
  const restart = async (entry?: string): Promise<void> => {
    books.restartedAt = Infinity;
    await runtime.restart({ entry });
    books.restartedAt = Date.now();
  };
  const kill = (): Promise<void> => restart().then(() => books.count("kills"));
  const deploy = async (): Promise<void> => {
    const { share, most } = BEFORE_DEPLOY;
    if (!isOld) return;
    await waitUntil(() => accounts.length >= Math.min(attended * share, most));
    const open = accounts.filter((account) => !hasHeardEnding(account)).length;
    books.tally.set("tasks under way at the deploy from the first release", open);
    await restart(AGENT);
    isOld = false;
  };

  const oldPlan = (): Plan => planTask(seed, accounts.length, hooks.length, observer);
  const nextPlan = (): Plan => (isOld ? oldPlan() : modernized(oldPlan(), seed));
  const open = (plan: Plan): Account => {
    const account = books.open(plan);
    accounts.push(account);
    return account;
  };
  const sendTask = (plan: Plan): Promise<void> => {
    const account = open(plan);
    return handOver(world, account).catch((error) => fault(error, account));
  };
  const sendBatch = (partner: number): Promise<void> => {
    const item = (): Account => open(asItem(nextPlan(), partner));
    const first = item();
    const others = Array.from({ length: BATCH_SIZE - 1 }, item);
    return handOverBatch(world, [first, ...others]).catch((error) => fault(error, first));
  };
  const attended = tasks - Math.min(LEFT_ALONE, tasks);
  let sends = 0;
  const sendTasks = async (): Promise<void> => {
    while (accounts.length < attended && !signal.aborted) {
      const isBatch =
        ++sends % BATCH_EVERY === 0 && !isOld && accounts.length + BATCH_SIZE <= attended;
      await (isBatch ? sendBatch((sends / BATCH_EVERY) % hooks.length) : sendTask(nextPlan()));
    }
  };
  // Kills are spread over the tasks and not over time, so that any machine gets them all.
  const killRuntime = async (): Promise<void> => {
    const dice = diceFor(seed, "kills");
    const share = attended / kills;
    for (let done = 1; done < kills && !signal.aborted; done++) {
      const due = done * share + dice.below(share / 2);
      await waitUntil(() => accounts.length >= due);
      await sleep(dice.below(50));
      await kill();
      if (done % 5 === 0) {
        const counts = `${accounts.length} tasks, ${done} kills, ${books.findings.length} findings`;
        console.error(`${Math.round(process.uptime())} s: ${counts}`);
      }
    }
  };

  const recover = new AbortController();
  const goHome = new AbortController();
  const others = [
    review(world, goHome.signal).catch(fault),
    ...hooks.map((hook, index) =>
      hook.misbehave(diceFor(seed, `webhook ${index}`), longestHang, recover.signal),
    ),
  ];
  await Promise.all([killRuntime(), deploy(), ...Array.from({ length: TASKS_AT_ONCE }, sendTasks)]);
  const last = signal.aborted ? 0 : tasks - attended;
  await Promise.all(Array.from({ length: last }, () => sendTask(leftAlone(oldPlan()))));
  // No partner calls after the last kill, so only their alarms can bring the shards back.
  if (kills > 0) await kill();
  recover.abort();
  await waitUntil(() => accounts.every(hasHeardEnding));
  goHome.abort();
  await Promise.all(others);
}
