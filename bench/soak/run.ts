/** One run: tasks, kills and failing webhooks together, and then the audit. */
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE, SECOND } from "../../src/lib/duration.ts";
import { type Receiver, startReceiver } from "../../test/support/receiver.ts";
import { startRuntime } from "../../test/support/runtime.ts";
import { audit, hasHeardEnding } from "./audit.ts";
import { type Account, Books } from "./books.ts";
import { effects, Hook } from "./hosts.ts";
import { handOver } from "./partner.ts";
import { diceFor, leftAlone, type Plan, planTask } from "./plan.ts";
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
const TASKS_AT_ONCE = 64;
/** So many are sent just before the last kill. */
const LEFT_ALONE = 16;
/** With nothing new in the books for this long, what is still open counts as stuck. */
const STALL = MINUTE;

export async function soak(
  settings: Settings,
  report: (world: World) => Promise<void>,
): Promise<Books> {
  const books = new Books();
  const runtime = await startRuntime({
    entry: "bench/soak/agent.ts",
    onLog(line) {
      if (line.startsWith('{"event":"fault"')) books.find("error", line);
    },
  });
  const observer = await startReceiver(effects(books));
  const receivers: Receiver[] = [];
  const giveUp = new AbortController();
  const world: World = { runtime, books, partners: [], signal: giveUp.signal };
  const deadline = Date.now() + settings.timeLimit;
  const watchdog = setInterval(() => {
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
    await storm(world, settings, hooks, observer.url);
    if (giveUp.signal.aborted) {
      books.find("error", `The run was given up: ${giveUp.signal.reason}.`);
    }
    if (runtime.crashes > 0) books.find("error", `The runtime crashed ${runtime.crashes} times.`);
    const calm = { ...world, signal: AbortSignal.timeout(2 * MINUTE) };
    await audit(calm);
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
): Promise<void> {
  const { books, runtime, signal } = world;
  const accounts: Account[] = [];
  const waitUntil = async (condition: () => boolean): Promise<void> => {
    while (!condition() && !signal.aborted) await sleep(20);
  };
  const fault = (error: unknown, account?: Account): void => {
    if (!signal.aborted) books.find("error", String(error), account);
  };
  const kill = async (): Promise<void> => {
    await runtime.restart();
    books.count("kills");
  };

  const nextPlan = (): Plan => planTask(seed, accounts.length, hooks.length, observer);
  const sendTask = async (plan: Plan): Promise<void> => {
    const account = books.open(plan);
    accounts.push(account);
    await handOver(world, account).catch((error) => fault(error, account));
  };
  const attended = tasks - Math.min(LEFT_ALONE, tasks);
  const sendTasks = async (): Promise<void> => {
    while (accounts.length < attended && !signal.aborted) await sendTask(nextPlan());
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
        console.error(`${Math.round(process.uptime())} s: ${accounts.length} tasks, ${done} kills`);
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
  await Promise.all([killRuntime(), ...Array.from({ length: TASKS_AT_ONCE }, sendTasks)]);
  const last = signal.aborted ? 0 : tasks - attended;
  await Promise.all(Array.from({ length: last }, () => sendTask(leftAlone(nextPlan()))));
  // No partner calls after the last kill, so only their alarms can bring the shards back.
  if (kills > 0) await kill();
  recover.abort();
  await waitUntil(() => accounts.every(hasHeardEnding));
  goHome.abort();
  await Promise.all(others);
}
