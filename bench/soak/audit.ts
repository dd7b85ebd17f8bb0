/** At the end: what the agent says it holds, against the observer's books. */
import { isDeepStrictEqual } from "node:util";
import { type ReceiptOptions, verifyReceipt } from "../../src/client/receipt.ts";
import { isObject } from "../../src/lib/json.ts";
import type { Receipt } from "../../src/protocol/receipt.ts";
import type { ListTasksResponse, Task } from "../../src/protocol/types.ts";
import { labelOf, resultOf } from "../../test/support/client.ts";
import { type Account, type Books, ENDINGS } from "./books.ts";
import { partsOf, sightingOf } from "./doors.ts";
import { fingerprint } from "./hook.ts";
import { attachmentOf, Job, type Result } from "./job.ts";
import { answerTo, courseOf, winningAttempt } from "./plan.ts";
import { clientOf, download, type World } from "./world.ts";

export function hasHeardEnding({ plan, ending, deliveries }: Account): boolean {
  if (plan.door !== "a2a") return ending !== undefined;
  return deliveries.some(({ label }) => ENDINGS.includes(label));
}

export async function audit(world: World): Promise<void> {
  const { books, runtime } = world;
  const jwks = await runtime.admin.call<ReceiptOptions["jwks"]>("GET", "/.well-known/jwks.json");
  const unlisted = new Set(books.accounts.values());
  for (const [index, { client }] of world.partners.entries()) {
    for await (const task of tasksOf(world, index)) {
      if (books.batches.has(task.id)) continue;
      const [part] = task.history?.[0]?.parts ?? [];
      const { data } = Job.safeParse(part && "data" in part && part.data);
      const account = books.accounts.get(data?.ticket ?? "");
      if (!account || !unlisted.delete(account)) {
        books.find("doubled", `Task ${task.id} is one too many.`, account);
        continue;
      }
      books.see(account, sightingOf(task));
      auditTask(books, account, task);
      if (!task.artifacts?.length) continue;
      await auditFiles(world, account, task);
      const expected = { jwks, issuer: runtime.origin, audience: client.id };
      await verifyReceipt(task, { ...expected, input: partsOf(account) }).then(
        (receipt) => auditReceipt(books, account, receipt),
        (error) => books.find("outcome", String(error), account),
      );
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

export function auditTask(books: Books, account: Account, task: Task): void {
  const { plan } = account;
  const state = labelOf({ task });
  const result = state === "COMPLETED" ? resultFor(account) : undefined;
  const isCanceled = state === "CANCELED" && plan.cancel !== undefined;
  books.count(`tasks ${state.toLowerCase()}`);
  auditCallback(books, account, task);
  if (!ENDINGS.includes(state)) {
    books.find("lost", `It is stuck at ${state}.`, account);
  } else if (!isCanceled && state !== courseOf(plan).at(-1)) {
    books.find("outcome", `It ended as ${JSON.stringify(task.status)}.`, account);
  } else if (!isDeepStrictEqual(resultOf(task), result)) {
    const [given, right] = [resultOf(task), result].map((one) => JSON.stringify(one));
    books.find("outcome", `Its result is ${given}, not ${right}.`, account);
  } else if (plan.door === "a2a") {
    auditDeliveries(books, account, task);
  }
}

/** A call that was taken leads on to a draft, and it is that call which the result has. */
function auditCallback(books: Books, account: Account, task: Task): void {
  const { callback, steps, plan } = account;
  if (!callback) return;
  const result = resultOf(task);
  if (isObject(result) && result.called !== callback.token) {
    books.find("callback", `Its result has ${result.called}, not ${callback.token}.`, account);
  } else if (!ENDINGS.includes(labelOf({ task })) && !steps[plan.job.steps]) {
    books.find("callback", "It was called, and got no further.", account);
  }
}

function auditDeliveries(books: Books, account: Account, task: Task): void {
  const course = courseOf(account.plan);
  const labels = account.deliveries.map(({ label }) => label);
  const heard = labels.slice(labels[0] === "SUBMITTED" ? 1 : 0);
  // A cancel cuts the course short: after any question that was seen, and before the result.
  const upTo = Math.max(heard.length - 1, account.wasAsked ? 2 : 0);
  const before = course.slice(0, course.lastIndexOf("WORKING") + 1).slice(0, upTo);
  const expected = labelOf({ task }) === "CANCELED" ? [...before, "CANCELED"] : course;
  if (!isDeepStrictEqual(heard, expected)) {
    books.find("delivery", `Its webhook got [${heard}], not [${expected}].`, account);
  }
  const sent = account.deliveries.flatMap(({ artifact }) => artifact ?? []);
  if (!isDeepStrictEqual(sent, (task.artifacts ?? []).map(fingerprint))) {
    books.find("delivery", "Its webhook did not get the artifact that the task has.", account);
  }
}

export function auditReceipt(books: Books, account: Account, receipt: Receipt): void {
  const { reviewed = [], approvals } = receipt;
  const { doubts } = account.plan.job;
  if (!isDeepStrictEqual(reviewed, doubts ? ["is sure"] : []) || (doubts && approvals !== 1)) {
    books.find("doubt", `Its receipt has [${reviewed}] reviewed, by ${approvals}.`, account);
  }
}

/** A task with a file leaves with the attachment of its released draft, and with no other. */
export async function auditFiles(world: World, account: Account, task: Task): Promise<void> {
  const { books, partners } = world;
  const { file, partner } = account.plan;
  const contents: (string | undefined)[] = [];
  for (const part of task.artifacts?.[0]?.parts.slice(1) ?? []) {
    const url = "url" in part ? part.url : "";
    contents.push(await download(world, partner, url, account));
    if (await download(world, (partner + 1) % partners.length, url, account)) {
      books.find("crossed", "Another partner could download its file.", account);
    }
    books.count("stored files read back");
  }
  const draft = resultFor(account).tokens.at(-1) ?? "";
  if (!isDeepStrictEqual(contents, file ? [attachmentOf(draft, file)] : [])) {
    const starts = contents.map((content) => content?.slice(0, 60));
    books.find("file", `Its files begin ${JSON.stringify(starts)}, not with ${draft}.`, account);
  }
}

/** A batch gives each item's own task and outcome, in the order sent. */
export function auditBatch(books: Books, items: Account[], result: unknown): void {
  const given = isObject(result) && Array.isArray(result.items) ? result.items : [];
  for (const [index, account] of items.entries()) {
    const { taskId, output, failure } = given[index] ?? {};
    const state = courseOf(account.plan).at(-1) ?? "";
    const expected =
      state === "COMPLETED" ? [resultFor(account), undefined] : [undefined, "checks"];
    const isRight = isDeepStrictEqual(
      [taskId, output, failure?.kind],
      [account.taskId, ...expected],
    );
    if (isRight && given.length === items.length) books.see(account, { id: taskId, state });
    else books.find("batch", `It is item ${index} of ${JSON.stringify(result)}.`, account);
    // Nothing else will tell of its end.
    account.ending ??= state;
  }
}

/** It is made of what each step's last effect was given. */
function resultFor(account: Account): Result {
  const { plan, racers = {}, callback } = account;
  const { ticket, steps, asks, races, awaitsCall } = plan.job;
  const attempt = winningAttempt(plan);
  const used = [...account.steps.slice(0, steps), account.steps[steps + attempt - 1]];
  return {
    ticket,
    attempt,
    tokens: used.map((step) => step?.token ?? ""),
    ...(asks && { answer: answerTo(plan) }),
    ...(races && {
      winner: Object.values(racers).find(({ token }) => token === account.winner)?.token,
    }),
    ...(awaitsCall && { called: callback?.token }),
  };
}
