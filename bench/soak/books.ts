/** The observer's books. All that is in them came over HTTP: nothing is read from storage. */
import { randomHex } from "../../src/lib/bytes.ts";
import { isTerminal, type StreamResponse, type Task } from "../../src/protocol/types.ts";
import type { Effect } from "./job.ts";
import type { Plan } from "./plan.ts";

export const RULES = {
  lost: "Acknowledged tasks lost or stuck",
  doubled: "Tasks made twice",
  rerun: "Recorded steps rerun, or steps rerun under another key",
  unverified: "Unverified drafts seen",
  crossed: "Things of one partner's seen by another",
  delivery: "Tasks with a change not delivered, or out of order",
  outcome: "Wrong outcomes, results or receipts",
  error: "Unexpected errors, logged faults and crashes",
};
export type Rule = keyof typeof RULES;

export interface Account {
  readonly plan: Plan;
  taskId?: string;
  /** By position, the key and the result of each step's latest effect. */
  readonly steps: { idempotencyKey: string; token: string }[];
  /** Something has followed each step before this position, so those are recorded. */
  recordedUpTo: number;
  wasAsked: boolean;
  /** The task as its partner first saw it ended. */
  ending?: Task;
  /** What its webhook has taken, less repeats. */
  readonly deliveries: { id: string; body: string; event: StreamResponse }[];
}

export class Books {
  readonly accounts = new Map<string, Account>();
  readonly findings: { rule: Rule; text: string; account: Account | undefined }[] = [];
  /** How often each thing happened, to show that the run tried what it claims to. */
  readonly tally = new Map<string, number>();
  /** When the books last got further. */
  movedAt = Date.now();
  /** The drafts that a partner may see. */
  readonly #cleared = new Set<string>();
  readonly #byTaskId = new Map<string, Account>();

  open(plan: Plan): Account {
    const account = { plan, steps: [], recordedUpTo: 0, wasAsked: false, deliveries: [] };
    this.accounts.set(plan.job.ticket, account);
    return account;
  }

  count(what: string): void {
    this.tally.set(what, (this.tally.get(what) ?? 0) + 1);
  }

  find(rule: Rule, text: string, account?: Account): void {
    const isKnown = this.findings.some((old) => old.rule === rule && old.account === account);
    if (!account || !isKnown) this.findings.push({ rule, text, account });
  }

  /** Every source must give one ticket the same task id, and no other ticket that id. */
  identify(account: Account, taskId: string): void {
    account.taskId ??= taskId;
    if (account.taskId !== taskId) this.find("doubled", `It is also task ${taskId}.`, account);
    const owner = this.#byTaskId.get(taskId) ?? account;
    if (owner !== account) {
      this.find("crossed", `It was given the task of ${owner.plan.job.ticket}`, account);
    }
    this.#byTaskId.set(taskId, owner);
  }

  /** Books a step's effect, and gives a result that no other effect has had. */
  takeEffect(account: Account, { taskId, position, idempotencyKey }: Effect): string {
    const { steps, badDrafts, needsApproval } = account.plan.job;
    this.identify(account, taskId);
    this.movedAt = Date.now();
    const earlier = account.steps[position];
    this.count(earlier ? "steps run again before they were recorded" : "steps");
    if (position < account.recordedUpTo) {
      this.find("rerun", `Step ${position} ran after something that follows it.`, account);
    }
    if (earlier && earlier.idempotencyKey !== idempotencyKey) {
      this.find("rerun", `Step ${position} ran again under another key.`, account);
    }
    this.follow(account, position);

    const token = `${position < steps ? "step" : "draft"}-${randomHex(8)}`;
    account.steps[position] = { idempotencyKey, token };
    if (position >= steps + badDrafts && !needsApproval) this.clear(token);
    return token;
  }

  /** Notes that the task has got past all steps before this position. */
  follow(account: Account, position: number): void {
    account.recordedUpTo = Math.max(account.recordedUpTo, position);
  }

  clear(draft: string): void {
    this.#cleared.add(draft);
  }

  /** Reads text that reached a partner, whatever it is: a reply, an error, a stream, a webhook. */
  scan(partner: number, text: string, account?: Account): void {
    for (const [draft] of text.matchAll(/draft-[0-9a-f]{16}/g)) {
      if (!this.#cleared.has(draft)) this.find("unverified", `${draft} was seen.`, account);
    }
    for (const [ticket, owner] of text.matchAll(/ticket-(\d+)-\d+\./g)) {
      if (Number(owner) === partner) continue;
      this.find("crossed", `Partner ${partner} saw it.`, this.accounts.get(ticket));
    }
  }

  /** Books a task as its partner was shown it. */
  see(account: Account, task: Task): void {
    const { state } = task.status;
    this.identify(account, task.id);
    if (state === "TASK_STATE_INPUT_REQUIRED") {
      account.wasAsked = true;
      this.follow(account, account.plan.job.steps);
    }
    if (!isTerminal(state)) return;
    // A step that was under way at a cancel may still arrive.
    if (state !== "TASK_STATE_CANCELED") this.follow(account, Infinity);
    if (!account.ending) this.movedAt = Date.now();
    account.ending ??= task;
    if (account.ending.status.state !== state) {
      this.find("outcome", `It was ${account.ending.status.state}, and is now ${state}.`, account);
    }
  }
}
