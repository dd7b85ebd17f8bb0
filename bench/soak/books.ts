/** The observer's books. All that is in them came over HTTP: nothing is read from storage. */
import { randomHex } from "../../src/lib/bytes.ts";
import type { Effect } from "./job.ts";
import { isReviewed, type Plan } from "./plan.ts";

export const RULES = {
  lost: "Acknowledged tasks lost or stuck",
  doubled: "Tasks made twice",
  rerun: "Recorded steps rerun, or steps rerun under another key",
  unverified: "Unverified drafts seen",
  crossed: "Things of one partner's seen by another",
  delivery: "Tasks with a change not delivered, or out of order",
  race: "Races whose winner changed",
  early: "Calls that came before an outage's time was up",
  callback: "Callbacks lost, refused or moved",
  doubt: "Doubts skipped, asked again or left out of a receipt",
  file: "Files that differ from what was attached",
  batch: "Batches that differ from their items",
  outcome: "Wrong outcomes, results or receipts",
  error: "Unexpected errors, logged faults and crashes",
  untried: "Things that the run was to try, and did not",
};
export type Rule = keyof typeof RULES;

export const ENDINGS = ["COMPLETED", "FAILED", "CANCELED", "REJECTED"];

/** A task as its partner was shown it, by any protocol. */
export interface Sighting {
  id: string;
  /** As in A2A, less `TASK_STATE_`. */
  state: string;
  questionId?: string | undefined;
}

export interface Account {
  readonly plan: Plan;
  taskId?: string;
  /** By position, the key and the result of each step's latest effect. */
  readonly steps: { idempotencyKey: string; token: string; sentAt: number }[];
  /** Something has followed each step before this position, so those are recorded. */
  recordedUpTo: number;
  wasAsked: boolean;
  /** The state in which its partner first saw it ended. */
  ending?: string;
  /** What its webhook has taken, less repeats. Digests stand for bodies, which would fill memory. */
  readonly deliveries: { id: string; digest: string; label: string; artifact?: string }[];
  /** The latest token of each racer, and the one that later steps say has won. */
  racers?: Record<string, { token: string; sentAt: number }>;
  winner?: string | undefined;
  /** How often its outage has refused it, and when it last did. */
  outage?: { refusals: number; at: number };
  callback?: { url: string; token: string };
  /** The drafts that the judge has been asked about. Once a reviewer has seen one, it is recorded. */
  judged?: Map<string, "asked" | "recorded">;
  hasKilledRunner?: boolean;
  /** Where its file was uploaded to. */
  fileUrl?: string;
  /** Its webhook has answered 410, and an operator has or has not replayed that. */
  gone?: "dead" | "replayed";
}

export class Books {
  readonly accounts = new Map<string, Account>();
  readonly findings: { rule: Rule; text: string; account: Account | undefined }[] = [];
  /** How often each thing happened, to show that the run tried what it claims to. */
  readonly tally = new Map<string, number>();
  /** When the books last got further. */
  movedAt = Date.now();
  /** When passes may last have died with something unrecorded: any, and each partner's. */
  restartedAt = 0;
  readonly runnerKilledAt = new Map<number, number>();
  /** The ids of the batches' own tasks. */
  readonly batches = new Set<string>();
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

  accountOf(taskId: string): Account | undefined {
    return this.#byTaskId.get(taskId);
  }

  /** Books a step's effect, and gives a result that no other effect has had. */
  takeEffect(account: Account, effect: Effect): string {
    const { taskId, position, idempotencyKey, winner, sentAt = 0 } = effect;
    const { steps, badDrafts } = account.plan.job;
    this.identify(account, taskId);
    this.movedAt = Date.now();
    const earlier = account.steps[position];
    this.count(earlier ? "steps run again before they were recorded" : "steps");
    const isOvertaken = earlier !== undefined && sentAt < earlier.sentAt;
    if (position < account.recordedUpTo && !isOvertaken) {
      this.find("rerun", `Step ${position} ran after something that follows it.`, account);
    }
    if (earlier && earlier.idempotencyKey !== idempotencyKey) {
      this.find("rerun", `Step ${position} ran again under another key.`, account);
    }
    account.winner ??= winner;
    if (winner !== account.winner) {
      this.find("race", `The winner was ${account.winner}, and is now ${winner}.`, account);
    }
    this.follow(account, position);

    const token = `${position < steps ? "step" : "draft"}-${randomHex(8)}`;
    if (isOvertaken) {
      this.count("calls that arrived after their rerun");
      return token;
    }
    account.steps[position] = { idempotencyKey, token, sentAt };
    if (position >= steps + badDrafts && !isReviewed(account.plan.job)) this.clear(token);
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

  see(account: Account, { id, state }: Sighting): void {
    this.identify(account, id);
    if (state === "INPUT_REQUIRED") {
      account.wasAsked = true;
      this.follow(account, account.plan.job.steps);
    }
    if (!ENDINGS.includes(state)) return;
    // A step that was under way at a cancel may still arrive.
    if (state !== "CANCELED") this.follow(account, Infinity);
    if (!account.ending) this.movedAt = Date.now();
    account.ending ??= state;
    if (account.ending !== state) {
      this.find("outcome", `It was ${account.ending}, and is now ${state}.`, account);
    }
  }
}
