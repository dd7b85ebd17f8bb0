/** An operator who finds approvals in the inbox, and decides each as its task's plan says. */
import { setTimeout as sleep } from "node:timers/promises";
import { Refused } from "../../test/support/client.ts";
import { Result } from "./job.ts";
import { winningAttempt } from "./plan.ts";
import { persist, type World } from "./world.ts";

interface Item {
  partnerId: string;
  taskId: string;
}

export async function review(world: World, until: AbortSignal): Promise<void> {
  const path = "/admin/api/inbox?kind=approval&pageSize=100";
  while (!until.aborted) {
    const read = (): Promise<{ items: Item[] }> => world.runtime.admin.call("GET", path);
    const { items } = await persist(world, read);
    await Promise.all(items.map((item) => persist(world, () => decide(world, item))));
    await sleep(100);
  }
}

async function decide({ runtime, books }: World, { partnerId, taskId }: Item): Promise<void> {
  const path = `/admin/api/partners/${partnerId}/tasks/${taskId}`;
  type Detail = { candidate?: { digest: string; output: unknown } };
  const { candidate } = await runtime.admin.call<Detail>("GET", path);
  // The inbox follows the tasks by a moment.
  if (!candidate) return;
  const { ticket, attempt, tokens } = Result.parse(candidate.output);
  const account = books.accounts.get(ticket);
  if (!account) throw new Error(`An approval came for no task: ${ticket}`);
  const { job } = account.plan;
  books.follow(account, job.steps + attempt);
  if (attempt <= job.badDrafts) {
    books.find("unverified", "A draft that fails its check was put up for approval.", account);
  }

  const approve = attempt === winningAttempt(account.plan);
  if (approve) books.clear(tokens.at(-1) ?? "");
  try {
    await runtime.admin.call("POST", `${path}/decision`, { digest: candidate.digest, approve });
    books.count(approve ? "approvals" : "approvals refused");
  } catch (error) {
    // It was canceled meanwhile.
    if (!(error instanceof Refused && error.status === 409)) throw error;
  }
}
