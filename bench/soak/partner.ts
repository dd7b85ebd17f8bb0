/** A partner that takes one task through its plan. */
import { setTimeout as sleep } from "node:timers/promises";
import type { Task } from "../../src/protocol/types.ts";
import { type Draft, type Partner, Refused } from "../../test/support/client.ts";
import type { Account } from "./books.ts";
import { taskIdOf } from "./hosts.ts";
import { clientOf, persist, type World } from "./world.ts";

const NOT_FOUND = -32001;
const NOT_CANCELABLE = -32002;
const UNSUPPORTED = -32004;

export function answerTo({ plan }: Account): string {
  return `word for ${plan.job.ticket}`;
}

/** Gives nothing in place of the JSON-RPC error with this code. */
export function unless(code: number): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof Refused && error.code === code) return undefined;
    throw error;
  };
}

export async function handOver(world: World, account: Account): Promise<void> {
  const { books } = world;
  const { job, partner, messageId, contextId, follow, duplicate, cancel } = account.plan;
  const client = clientOf(world, partner, account);
  const book = async (call: () => Promise<Task>): Promise<Task> => {
    const task = await persist(world, call);
    books.see(account, task);
    return task;
  };
  const send = async (draft: Draft): Promise<Task> => {
    const once = (): Promise<Task> => book(() => transmit(world, account, client, draft));
    if (duplicate !== "at once") return once();
    books.count("duplicate sends");
    return (await Promise.all([once(), once()]))[0];
  };

  const url = `${world.partners[partner]?.webhook}/${job.ticket}`;
  const configuration = { taskPushNotificationConfig: { url } };
  const first: Draft = { messageId, contextId, data: job, configuration };
  let task = await send(first);
  const { id } = task;
  if (account.plan.isSpiedOn) await spy(world, account, id);
  if (typeof cancel === "number") {
    await sleep(cancel);
    await book(() => client.cancel(id)).catch(unless(NOT_CANCELABLE));
  }

  for (let pause = 20; follow !== "forget" && !account.ending; pause = Math.min(pause * 2, 500)) {
    if (task.status.state !== "TASK_STATE_INPUT_REQUIRED") {
      if (follow === "stream") await persist(world, () => watch(client, id));
      else await sleep(pause);
      task = await book(() => client.get(id));
    } else if (cancel === "at the question") {
      task = await book(() => client.cancel(id));
    } else {
      task = await send({ messageId: `answer-${messageId}`, taskId: id, text: answerTo(account) });
    }
  }

  if (duplicate === "afterwards") {
    books.count("duplicate sends");
    await book(() => client.start(first));
  }
}

async function transmit(
  { books }: World,
  account: Account,
  client: Partner,
  draft: Draft,
): Promise<Task> {
  const { follow, cancel } = account.plan;
  if (typeof cancel === "number") return client.start(draft);
  if (follow === "block") return client.send(draft);
  if (follow !== "stream") return client.start(draft);
  for await (const { data } of await client.stream(draft)) books.identify(account, taskIdOf(data));
  return client.get(account.taskId ?? "");
}

/** Subscribes until the task asks or ends. */
async function watch(client: Partner, id: string): Promise<void> {
  for await (const { data } of (await client.subscribe(id).catch(unless(UNSUPPORTED))) ?? []) {
    const holder = "task" in data ? data.task : "statusUpdate" in data && data.statusUpdate;
    if (holder && holder.status.state === "TASK_STATE_INPUT_REQUIRED") return;
  }
}

async function spy(world: World, account: Account, id: string): Promise<void> {
  const other = clientOf(world, (account.plan.partner + 1) % world.partners.length, account);
  for (const method of ["GetTask", "CancelTask", "ListTaskPushNotificationConfigs"]) {
    const params = method.startsWith("List") ? { taskId: id } : { id };
    const reply = await persist(world, () => other.rpc(method, params)).catch(unless(NOT_FOUND));
    if (reply) world.books.find("crossed", `${method} worked for another partner.`, account);
    world.books.count("calls on another partner's task");
  }
}
