/** A shard's end of one pass's port. Only the session that a task has now may write to it. */

import { setImmediate } from "node:timers";
import type { TaskFileCall } from "../../files/calls.ts";
import type { Keyring } from "../../keys/keyring.ts";
import { deepFreeze, type Encoded } from "../../lib/json.ts";
import { Share } from "../../protocol/in-flight.ts";
import type { Message } from "../../protocol/types.ts";
import type { Footprint, JobData, Outcome, Port, Rest, Update, Write } from "../../run/port.ts";
import type { ItemOutcome } from "../../skill/batch-plan.ts";
import type { EarlierTask } from "../../skill/context.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import type { Journaled } from "../../store/entries.ts";
import { journalOf, open, openText, rowAt } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import { earlierOf } from "../tasks/earlier.ts";
import { taskFileCalls } from "../tasks/files.ts";
import { outcomesOf } from "../tasks/item-outcomes.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Transaction } from "../tasks/transaction.ts";
import { tellProgress } from "../tasks/waits.ts";
import {
  appendFor,
  artifactFor,
  completeWith,
  conclude,
  recordCutOff,
  restFor,
} from "./outcomes.ts";
import { learn, type Placement, type Reservation } from "./placement.ts";

const STOPPED = "This pass has been stopped.";

export interface SessionOwner {
  tasks: Tasks;
  placement: Placement;
  keys(): Promise<Keyring>;
  /** A resting pass wants to go on. This says whether it will be resumed. */
  recall(session: Session): boolean;
  /** Starts the next pass on a runner. The task stays as it is. */
  move(session: Session, to: { lanes: number; told: number }): void;
}

export interface SessionStart {
  reservation: Reservation;
  weight: number;
  told: number;
  /** Given with a task that has just been made, so that it is not read back. */
  firstMessage?: Message | undefined;
}

/** The pass, wherever it runs. */
export interface PassHandle {
  nudge(): void;
  stop(): void;
}

export class Session implements Port {
  readonly n: number;
  readonly attempt: number;
  readonly skill: SkillDefinition;
  readonly reservation: Reservation;
  readonly deadline: number;
  /** The lanes that its pass has been granted. */
  lanes: number;
  readonly weight: number;
  readonly share: Share;
  state: "running" | "resting" | "over" = "running";
  /** The last entry that its pass had seen when it came to rest. */
  restedAt = 0;
  /** Set while the commit that observers follow is its own. */
  isWriting = false;
  hasBegun = false;
  readonly #owner: SessionOwner;
  readonly #told: number;
  #firstMessage: Message | undefined;
  #pass: PassHandle | undefined;
  #resumed: PromiseWithResolvers<void> | undefined;
  /** The last entry that its pass began with. */
  #beganAt = 0;
  #hasNews = false;
  #hasReported = false;
  #wasCutOff = false;

  constructor(owner: SessionOwner, task: TaskRow, skill: SkillDefinition, start: SessionStart) {
    this.#owner = owner;
    this.n = task.n;
    this.attempt = task.attempt;
    this.deadline = task.deadline;
    this.skill = skill;
    this.reservation = start.reservation;
    this.lanes = start.reservation.lanes;
    this.weight = start.weight;
    this.#told = start.told;
    this.#firstMessage = start.firstMessage;
    this.share = new Share("working", owner.tasks.identity.profile.id);
    this.share.count(start.weight);
  }

  /** What its pass starts with. Entries that come from now on nudge the pass. */
  begin(pass: PassHandle): { job: JobData; opening: Update } {
    const { storage, identity } = this.#owner.tasks;
    const task = this.#task;
    const message =
      this.#firstMessage ?? open(storage, rowAt(storage, this.n, 1, ["message"]), "message");
    if (!message) throw new Error("The task's first message is missing from the record.");
    const { id: taskId, contextId, attempt, firstAttempt, deadline, terms } = task;
    const job = {
      ...terms,
      inputVersion: terms.inputVersion ?? task.skillVersion,
      taskId,
      contextId,
      attempt,
      firstAttempt,
      deadline,
      partner: identity.partner,
      message: this.#firstMessage ?? deepFreeze(message),
      lanes: this.lanes,
      weight: this.weight,
      told: this.#told,
    };
    const isUntouched = this.#firstMessage !== undefined && !this.#hasNews;
    this.#firstMessage = undefined;
    this.#pass = pass;
    this.hasBegun = true;
    const now = Math.max(Date.now(), task.createdAt);
    const opening = isUntouched ? { lines: [], seq: 1, now } : this.#wholeJournal();
    this.#beganAt = opening.seq;
    return { job, opening };
  }

  nudge(): void {
    this.#hasNews = true;
    this.#pass?.nudge();
  }

  resume(): void {
    this.state = "running";
    if (this.#resumed) this.#resumed.resolve();
    else this.nudge();
    this.#resumed = undefined;
  }

  /** `hasEnded` says that it is the task that is over, and not just this pass. */
  stop(hasEnded = false): void {
    if (this.state === "over") return;
    this.state = "over";
    this.#wasCutOff = hasEnded;
    this.release();
    this.#resumed?.resolve();
    this.#pass?.stop();
  }

  release(): void {
    this.share.release();
    this.#owner.placement.resize(this.reservation, 0);
  }

  exchange(seen: number, writes: Write[]): Promise<Update> {
    if (this.state !== "resting") return this.#exchange(seen, writes, false);
    return this.#whenRunning().then(() => this.#exchange(seen, writes, true));
  }

  async read(seq: number): Promise<Encoded<unknown> | undefined> {
    const { storage } = this.#owner.tasks;
    const row = rowAt(storage, this.n, seq, ["value", "message"]);
    return openText(storage, row, "value") ?? openText(storage, row, "message");
  }

  async earlier(): Promise<EarlierTask[]> {
    return earlierOf(this.#owner.tasks.storage, this.#task);
  }

  readonly files: TaskFileCall = async (name, ...values) => {
    const calls = taskFileCalls(this.#owner.tasks, () => this.#task);
    return Reflect.apply(calls[name], calls, values);
  };

  async items(from: number, form: "whole" | "brief"): Promise<ItemOutcome[]> {
    return outcomesOf(this.#owner.tasks, this.n, from, form);
  }

  async reserveLanes(count: number, mayMove: boolean): Promise<boolean> {
    const { placement } = this.#owner;
    // Steps that call nothing have given their lanes back by the next turn.
    if (mayMove && !placement.hasRoom(this.reservation, count)) await new Promise(setImmediate);
    if (this.state === "over") return true;
    if (mayMove && !placement.hasRoom(this.reservation, count)) return false;
    placement.resize(this.reservation, count);
    this.lanes = count;
    return true;
  }

  async rest(rest: Rest, seen: number, footprint: Footprint): Promise<"committed" | "behind"> {
    if (this.#isBehind(seen)) return "behind";
    const task = this.#task;
    learn(this.skill, footprint.lanes);
    // A runner's pass will be stopped, so one that has got on gets its second look however late it is.
    const isOwedALook = this.reservation.object > 0 && seen > this.#beganAt && rest.mayGoOnSince;
    const due = isOwedALook ? { ...rest, mayGoOnSince: Date.now() } : rest;
    this.#commit((tx) => {
      restFor(tx, task, due, Math.max(task.weight, footprint.weight));
      this.restedAt = seen;
      this.state = "resting";
    });
    return "committed";
  }

  async finish(
    outcome: Outcome,
    seen: number,
    writes: Write[],
    { weight, lanes }: Footprint,
  ): Promise<void> {
    const { tasks } = this.#owner;
    if (outcome.kind === "stopped" || this.state === "over") {
      const task = this.#wasCutOff && writes.length > 0 ? tasks.at(this.n) : undefined;
      if (task?.activity === "ended") tasks.commit((tx) => recordCutOff(tx, task, writes));
      return;
    }
    if (this.state === "resting") await this.#whenRunning();
    const isBehind = outcome.kind === "waiting" && this.#isBehind(seen);
    if (writes.length > 0) this.#commit((tx) => this.#write(tx, writes));
    if (outcome.kind === "moved") return this.#owner.move(this, outcome);
    if (outcome.kind !== "again") learn(this.skill, lanes);
    if (outcome.kind === "verified") return this.#release(outcome);
    const task = this.#task;
    const facts = { weight: Math.max(task.weight, weight), isBehind };
    this.#commit((tx) => conclude(tx, task, outcome, facts));
  }

  /** The task, for as long as this session may write to it. */
  get #task(): TaskRow {
    const task = this.state === "over" ? undefined : this.#owner.tasks.at(this.n);
    if (!task) throw new Error(STOPPED);
    return task;
  }

  async #whenRunning(): Promise<void> {
    if (this.state !== "resting") return;
    this.#resumed = Promise.withResolvers();
    const { promise } = this.#resumed;
    if (this.#owner.recall(this)) await promise;
    else this.stop();
  }

  // Not an async function, which would keep the writes for as long as the flush takes.
  #exchange(seen: number, writes: Write[], wasResting: boolean): Promise<Update> {
    const update = new Promise<Update>((resolve) => resolve(this.#commitWrites(seen, writes)));
    return this.#onceOnDisk(update, wasResting);
  }

  #commitWrites(seen: number, writes: Write[]): Update {
    return this.#commit((tx) => {
      const missed = tx.last(this).seq > seen ? journalOf(tx.storage, this.n, seen + 1) : [];
      const lines = [...missed, ...this.#write(tx, writes)];
      const { seq, at } = tx.last(this);
      return { lines, seq, now: Math.max(Date.now(), at) };
    });
  }

  /** The code that follows may crash without ever passing the output gate. */
  async #onceOnDisk(pending: Promise<Update>, wasResting: boolean): Promise<Update> {
    const update = await pending;
    if (wasResting || update.lines.length > 0) await this.#owner.tasks.storage.sync();
    return update;
  }

  #write(tx: Transaction, writes: Write[]): Journaled[] {
    return writes.flatMap((write) => {
      const task = tx.current(this);
      if ("key" in write)
        return [{ key: write.key, entry: write.entry, ...appendFor(tx, task, write) }];
      if (this.#hasReported || !isStatus(tx, task, write.progress)) {
        tellProgress(tx, task, write.progress);
      }
      this.#hasReported = true;
      return [];
    });
  }

  #wholeJournal(): Update {
    const { tasks } = this.#owner;
    const { seq, at } = tasks.lastOf(this.n);
    // The first entry is the request, which is no part of the journal.
    const lines = seq > 1 ? journalOf(tasks.storage, this.n) : [];
    return { lines, seq, now: Math.max(Date.now(), at) };
  }

  #isBehind(seen: number): boolean {
    return journalOf(this.#owner.tasks.storage, this.#task.n, seen + 1).length > 0;
  }

  #commit<T>(change: (tx: Transaction) => T): T {
    if (this.state !== "running") throw new Error(STOPPED);
    this.isWriting = true;
    try {
      return this.#owner.tasks.commit(change);
    } finally {
      this.isWriting = false;
    }
  }

  /** A cancel or an answer may come at any await, up to and including the one that signs. */
  async #release(outcome: Extract<Outcome, { kind: "verified" }>): Promise<void> {
    const { tasks, keys } = this.#owner;
    const keyring = await keys();
    while (this.state === "running") {
      const signedFor = this.#task;
      const artifact = await artifactFor(tasks, signedFor, this.skill, outcome, keyring);
      const task = this.state === "running" ? this.#task : undefined;
      if (task && task.turns?.length === signedFor.turns?.length) {
        this.#commit((tx) => completeWith(tx, task, outcome, artifact));
      }
    }
  }
}

/** A replay may come by the last report again, where nothing recorded follows it. */
function isStatus({ storage }: Transaction, task: TaskRow, text: string): boolean {
  if (task.statusSeq === 1) return false;
  const status = open(storage, rowAt(storage, task.n, task.statusSeq, ["status"]), "status");
  return status?.message?.parts.some((part) => "text" in part && part.text === text) ?? false;
}
