/** At the end: what the agent says it holds, against the observer's books. */
import { isDeepStrictEqual } from "node:util";
import { type ReceiptOptions, verifyReceipt } from "../../src/client/receipt.ts";
import type { ListTasksResponse, Task } from "../../src/protocol/types.ts";
import { labelOf, resultOf } from "../../test/support/client.ts";
import type { Account, Books } from "./books.ts";
import { Job } from "./job.ts";
import { answerTo } from "./partner.ts";
import { courseOf, winningAttempt } from "./plan.ts";
import { clientOf, type World } from "./world.ts";

const ENDINGS = ["COMPLETED", "FAILED", "CANCELED", "REJECTED"];

export function hasHeardEnding({ deliveries }: Account): boolean {
  return deliveries.some(({ event }) => ENDINGS.includes(labelOf(event)));
}

export async function audit(world: World): Promise<void> {
  const { books, runtime } = world;
  const jwks = await runtime.admin.call<ReceiptOptions["jwks"]>("GET", "/.well-known/jwks.json");
  const unlisted = new Set(books.accounts.values());
  for (const [index, { client }] of world.partners.entries()) {
    for await (const task of tasksOf(world, index)) {
      const [part] = task.history?.[0]?.parts ?? [];
      const { ticket } = Job.parse(part && "data" in part && part.data);
      const account = books.accounts.get(ticket);
      if (!account || !unlisted.delete(account)) {
        books.find("doubled", `Task ${task.id} is one too many.`, account);
        continue;
      }
      books.see(account, task);
      auditTask(books, account, task);
      if (!task.artifacts?.length) continue;
      const input = [{ data: account.plan.job }];
      const expected = { jwks, issuer: runtime.origin, audience: client.id, input };
      await verifyReceipt(task, expected).catch((error) => {
        books.find("outcome", String(error), account);
      });
    }
  }
  for (const account of unlisted) books.find("lost", "It is not in its partner's list.", account);
}

async function* tasksOf(world: World, partner: number): AsyncGenerator<Task> {
  let pageToken = "";
  do {
    const query = { pageSize: 100, includeArtifacts: true, pageToken };
    const page = await clientOf(world, partner).rpc<ListTasksResponse>("ListTasks", query);
    yield* page.tasks;
    pageToken = page.nextPageToken;
  } while (pageToken);
}

function auditTask(books: Books, account: Account, task: Task): void {
  const { plan } = account;
  const state = labelOf({ task });
  const result = state === "COMPLETED" ? resultFor(account) : undefined;
  const isCanceled = state === "CANCELED" && plan.cancel !== undefined;
  books.count(`tasks ${state.toLowerCase()}`);
  if (!ENDINGS.includes(state)) {
    books.find("lost", `It is stuck at ${state}.`, account);
  } else if (!isCanceled && state !== courseOf(plan).at(-1)) {
    books.find("outcome", `It ended as ${JSON.stringify(task.status)}.`, account);
  } else if (!isDeepStrictEqual(resultOf(task), result)) {
    books.find("outcome", `Its result is ${JSON.stringify(resultOf(task))}.`, account);
  } else {
    auditDeliveries(books, account, task);
  }
}

function auditDeliveries(books: Books, account: Account, task: Task): void {
  const course = courseOf(account.plan);
  const labels = account.deliveries.map(({ event }) => labelOf(event));
  const heard = labels.slice(labels[0] === "SUBMITTED" ? 1 : 0);
  // A cancel cuts the course short: after any question that was seen, and before the result.
  const upTo = Math.max(heard.length - 1, account.wasAsked ? 2 : 0);
  const before = course.slice(0, course.lastIndexOf("WORKING") + 1).slice(0, upTo);
  const expected = labelOf({ task }) === "CANCELED" ? [...before, "CANCELED"] : course;
  if (!isDeepStrictEqual(heard, expected)) {
    books.find("delivery", `Its webhook got [${heard}], not [${expected}].`, account);
  }
  const sent = account.deliveries.flatMap(({ event }) =>
    "artifactUpdate" in event ? [event.artifactUpdate.artifact] : [],
  );
  if (!isDeepStrictEqual(sent, task.artifacts ?? [])) {
    books.find("delivery", "Its webhook did not get the artifact that the task has.", account);
  }
}

/** It is made of what each step's last effect was given. */
function resultFor(account: Account): object {
  const { ticket, steps, asks } = account.plan.job;
  const attempt = winningAttempt(account.plan);
  const used = [...account.steps.slice(0, steps), account.steps[steps + attempt - 1]];
  const tokens = used.map((step) => step?.token);
  return { ticket, attempt, tokens, ...(asks && { answer: answerTo(account) }) };
}
