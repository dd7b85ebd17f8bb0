/** The server that the agent's steps and its judge call. It is slow, down and fatal as plans say. */
import { setTimeout as sleep } from "node:timers/promises";
import { randomHex } from "../../src/lib/bytes.ts";
import { SECOND } from "../../src/lib/duration.ts";
import type { Answer, Received } from "../../test/support/receiver.ts";
import type { Account } from "./books.ts";
import { DIE, type Effect, type SideEffect } from "./job.ts";
import { persist, type World } from "./world.ts";

/** One more than a step's own tries, so that the task itself has to wait. */
const REFUSALS = 4;

/** Well over a step's own backoff and a busy machine's delays, either of which would pass for it. */
const RETRY_AFTER = 3 * SECOND;
/** A runner that has been told to die may go on for this long. */
const DYING = 3 * SECOND;

/** Long enough for a skill to count as slow, and so to be given runners. */
const SLOW = 300;

export function effects(world: World): (request: Pick<Received, "body">) => Promise<Answer> {
  return async ({ body }) => {
    const effect: Effect | SideEffect = JSON.parse(body);
    const account = world.books.accounts.get(effect.ticket);
    if (!account) throw new Error(`An effect came for no task: ${body}`);
    if (effect.taskId) world.books.identify(account, effect.taskId);
    if (!("side" in effect)) return step(world, account, effect);
    if (effect.side === "race") return race(world, account, effect);
    if (effect.side === "judge") return judge(world, account, effect);
    return callBack(world, account, effect.url);
  };
}

async function step(world: World, account: Account, effect: Effect): Promise<Answer> {
  const { books } = world;
  const { stumblesAt, outageAt, diesAt } = account.plan;
  const { position, isOnRunner } = effect;
  const stumbles = stumblesAt === position && !account.steps[position];
  const token = books.takeEffect(account, effect);
  if (isOnRunner) books.count("steps on a runner");
  const refusal = outageAt === position && !stumbles && refuse(world, account, REFUSALS);
  if (refusal) return refusal;
  // Long enough for a kill to fall between an effect and its record.
  await sleep(diesAt === position ? SLOW : 20);
  if (diesAt === position && isOnRunner && !account.hasKilledRunner) {
    account.hasKilledRunner = true;
    books.runnerKilledAt.set(account.plan.partner, Date.now());
    books.count("runners killed");
    return DIE;
  }
  return stumbles ? 500 : { status: 200, body: token };
}

/** A 429 that asks for some peace, until there have been so many. */
function refuse({ books }: World, account: Account, most: number): Answer | undefined {
  const { refusals = 0, at = 0 } = account.outage ?? {};
  const now = Date.now();
  // A refusal that a crash kept from the record binds nobody.
  const killedAt = books.runnerKilledAt.get(account.plan.partner) ?? 0;
  if (at > Math.max(books.restartedAt + SECOND, killedAt + DYING)) {
    books.count("waits after an outage that were timed");
    if (now < at + RETRY_AFTER) books.find("early", `It came back after ${now - at} ms.`, account);
  }
  account.outage = refusals < most ? { refusals: refusals + 1, at: now } : { refusals, at: 0 };
  if (refusals === most) return undefined;
  books.count("calls met with an outage");
  return { status: 429, headers: { "retry-after": `${RETRY_AFTER / SECOND}` } };
}

async function race(
  { books }: World,
  account: Account,
  { racer, sentAt = 0 }: { racer: string; sentAt?: number },
): Promise<Answer> {
  const isOvertaken = sentAt < (account.racers?.[racer]?.sentAt ?? 0);
  if (account.winner?.startsWith(racer) && !isOvertaken) {
    books.find("rerun", `The ${racer} ran again after it had won.`, account);
  }
  const token = `${racer}-${randomHex(8)}`;
  if (isOvertaken) books.count("calls that arrived after their rerun");
  else account.racers = { ...account.racers, [racer]: { token, sentAt } };
  books.count("racing steps");
  // Close enough for the two to finish in either order, or together.
  await sleep(Math.random() * 30);
  return { status: 200, body: token };
}

function judge(world: World, account: Account, asked: { attempt: number; draft: string }): Answer {
  const { books } = world;
  const { attempt, draft } = asked;
  account.judged ??= new Map();
  if (attempt <= account.plan.job.badDrafts) {
    books.find("doubt", "The judge was asked about a draft that fails another check.", account);
  }
  if (account.judged.get(draft) === "recorded") {
    books.find("doubt", "The judge was asked again after a reviewer saw its doubt.", account);
  }
  const refusal = account.plan.outageAt === "judge" && refuse(world, account, 1);
  if (refusal) return refusal;
  account.judged.set(draft, "asked");
  books.count("doubts");
  return 200;
}

function callBack(world: World, account: Account, url: string): Answer {
  const { books } = world;
  if (!account.callback) {
    account.callback = { url, token: `call-${randomHex(8)}` };
    ring(world, account, account.callback).catch((error) => {
      if (!world.signal.aborted) books.find("error", String(error), account);
    });
  } else if (account.callback.url !== url) {
    books.find("callback", "A replay gave another URL.", account);
  }
  return 200;
}

/** Calls before the wait begins or after it, then repeats that, and then tries another token. */
async function ring(
  world: World,
  account: Account,
  { url, token }: { url: string; token: string },
): Promise<void> {
  const post = (sent: string): Promise<number> =>
    persist(world, async () => {
      const response = await fetch(url, {
        method: "POST",
        body: JSON.stringify({ token: sent }),
        headers: { "content-type": "application/json" },
      });
      const { status } = response;
      await response.text();
      if (status === 429 || status === 503) throw new TypeError("Busy.", { cause: status });
      return status;
    });
  if (Math.random() < 0.5) await sleep(Math.random() * 500);
  const first = await post(token);
  if (first === 410 && account.plan.cancel !== undefined) return;
  const statuses = [first, await post(token)];
  if (statuses.some((status) => status >= 300)) {
    world.books.find("callback", `It and its repeat got ${statuses.join(" and ")}.`, account);
  }
  world.books.count("callbacks");
  await post("call-too-late");
}
