/** Decides which tasks run, and follows each from the commit that starts it to the one that ends it. */
import { setImmediate } from "node:timers";
import type { Keyring } from "../../keys/keyring.ts";
import type { Alarm, Job } from "../../lib/alarm.ts";
import { SECOND } from "../../lib/duration.ts";
import { LIMITS } from "../../lib/limits.ts";
import { logFault } from "../../lib/log.ts";
import type { Platform } from "../../lib/platform.ts";
import { LOOK_AGAIN, Share } from "../../protocol/in-flight.ts";
import { journalOf } from "../../store/shard/record.ts";
import { type TaskRow, tasksThatAre } from "../../store/shard/tasks.ts";
import { fail } from "../tasks/endings.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Change, Commit, Observer, Transaction } from "../tasks/transaction.ts";
import { holdOutdated, wake, whyOutdated } from "../tasks/waits.ts";
import { needsNewChain } from "./chains.ts";
import { type Executor, Runners } from "./executors.ts";
import { Permits } from "./permits.ts";
import { lanesFor, Placement } from "./placement.ts";
import { type Needs, needsOf, Queue } from "./queue.ts";
import { drop, Resting } from "./resting.ts";
import { Session, type SessionOwner, type SessionStart } from "./session.ts";
import { Suspects } from "./suspects.ts";

/** Other work gets a turn after so many starts. */
const STARTS_AT_ONCE = 100;

export interface SchedulerParts {
  /** The object's id. */
  name: string;
  tasks: Tasks;
  alarm: Alarm;
  platform: Platform;
  local: Executor;
  keys(): Promise<Keyring>;
}

interface Running {
  needs: Needs;
  session: Session;
  since: number;
}

export class Scheduler implements Job, Observer, SessionOwner {
  readonly name = "running tasks";
  readonly tasks: Tasks;
  readonly placement = new Placement();
  readonly keys: () => Promise<Keyring>;
  readonly #alarm: Alarm;
  readonly #local: Executor;
  readonly #runners: Runners;
  readonly #permits: Permits;
  readonly #suspects: Suspects;
  readonly #queue = new Queue();
  /** Queued tasks that join the queue when the alarm next rings. */
  readonly #chained = new Set<number>();
  readonly #running = new Map<number, Running>();
  readonly #resting = new Resting();
  #isRecovered = false;
  /** Set if a task may have been left behind by a commit that failed. */
  #isShaken = false;
  #isFilling = false;
  #lookAgain: ReturnType<typeof setTimeout> | undefined;
  #beatAt = 0;

  constructor({ name, tasks, alarm, platform, local, keys }: SchedulerParts) {
    this.tasks = tasks;
    this.keys = keys;
    this.#alarm = alarm;
    this.#local = local;
    this.#runners = new Runners(tasks, platform);
    this.#permits = new Permits(tasks, platform, () => this.fillSoon());
    this.#suspects = new Suspects(name);
  }

  /** Whether a new task may start at once, without passing through SUBMITTED. */
  mayStart(task: Pick<TaskRow, "skill" | "terms">): boolean {
    const needs = needsOf(this.tasks.agent, task);
    const isNext = this.#isRecovered && !this.#queue.hasAhead(needs) && !needsNewChain(task);
    return isNext && this.#room > 0 && this.#lacks(needs, 1) === undefined;
  }

  /** For the platform's alarm, which no caller's chain of invocations leads to. */
  beginChain(): void {
    for (const n of this.#chained) {
      this.#attempt(n, "queueing a task", (_, task) => this.#enqueue(task, true));
    }
    this.#chained.clear();
  }

  fillSoon(): void {
    if (this.#isFilling) return;
    this.#isFilling = true;
    queueMicrotask(() => this.#fill());
  }

  committed({ changes }: Commit): void {
    for (const change of changes) this.#follow(change);
  }

  nextDue(): number | undefined {
    if (!this.tasks.identity.isKnown) return undefined;
    if (!this.#isRecovered) return 0;
    const isBusy = this.#isShaken || this.#running.size + this.#queue.size > 0;
    return isBusy ? Math.min(this.#beatAt, Date.now()) + LIMITS.heartbeat : undefined;
  }

  run(now: number): void {
    this.#beatAt = now;
    if (!this.#isRecovered || this.#isShaken) this.#recover();
    const busy = [...this.#running.values()].filter(({ since }) => since < now - 5 * SECOND);
    for (const object of new Set(busy.map(({ session }) => session.reservation.object))) {
      if (object > 0) this.#runners.ping(object);
    }
    // A pass that has begun keeps its own time.
    for (const { session } of busy) {
      if (session.hasBegun || now < session.deadline) continue;
      this.#attempt(session.n, "ending a task", failOnDeadline);
    }
    this.#suspects.renew();
    this.#permits.renew();
    this.fillSoon();
  }

  recall(session: Session): boolean {
    const { n, attempt, restedAt } = session;
    const task = this.tasks.at(n);
    const isAtRest = task?.activity === "waiting" || task?.activity === "queued";
    if (!isAtRest || task.attempt !== attempt) return false;
    if (this.#resting.get(n) !== session) {
      // It was let go of. Another pass may have gone on since, and then this one is no use.
      if (journalOf(this.tasks.storage, n, restedAt + 1).length > 0) return false;
      this.#resting.take(n)?.stop();
      this.#resting.keep(session);
    }
    if (task.activity === "waiting") this.tasks.commit((tx) => wake(tx, task));
    return true;
  }

  move(session: Session, { lanes, told }: { lanes: number; told: number }): void {
    const running = this.#running.get(session.n);
    const task = this.tasks.at(session.n);
    if (running?.session !== session || !task) return;
    session.stop();
    const reservation = this.placement.place(lanes, { onRunner: true });
    running.session = this.#launch(task, { reservation, told, weight: session.weight }, undefined);
  }

  /** How many more tasks may run. */
  get #room(): number {
    const { limits, shards } = this.tasks.identity.profile;
    const { runningTasks = LIMITS.runningTasks * shards } = limits;
    return Math.ceil(runningTasks / shards) - this.#running.size;
  }

  /** Only a permit is announced when it comes. For the rest, other shards must make room. */
  #lacks({ permit, weight, suspicion }: Needs, queued: number): "permit" | "room" | undefined {
    const share = new Share("working", this.tasks.identity.profile.id);
    if (!this.#suspects.mayStart(suspicion, queued) || !share.hasRoom(weight)) return "room";
    return permit === undefined || this.#permits.has(permit) ? undefined : "permit";
  }

  #follow({ before, after: task, appended, isAwaited }: Change): void {
    const { n, activity } = task;
    const running = this.#running.get(n);
    // A resting pass may hold a copy of what was erased, and a replay will not.
    if (activity === "erased") this.#resting.stopAll();
    if (activity === "queued") this.#enqueue(task);
    else if (before?.activity === "queued") this.#dequeue(n);

    if (activity !== "running") {
      if (running) this.#leave(running, task);
      else if (task.ending || task.attempt !== before?.attempt) this.#resting.take(n)?.stop();
    } else if (before?.activity !== "running") {
      this.#start(task, before ? undefined : appended[0]?.message, isAwaited);
    } else if (running) {
      if (running.needs.suspicion > 0 && task.interruptions === 0) this.#acquit(running);
      const hasNews = appended.some(({ key }) => key !== undefined);
      if (hasNews && !running.session.isWriting) running.session.nudge();
    }
  }

  #enqueue(task: TaskRow, isNewChain = false): void {
    if (needsNewChain(task) && !isNewChain) {
      this.#chained.add(task.n);
      this.#alarm.need(Date.now());
      return;
    }
    const isNew = task.state === "TASK_STATE_SUBMITTED";
    this.#queue.add(task.n, needsOf(this.tasks.agent, task), isNew);
    this.#alarm.keepAlive();
    this.fillSoon();
  }

  #dequeue(n: number): void {
    this.#queue.delete(n);
    this.#chained.delete(n);
    this.fillSoon();
  }

  #fill(): void {
    clearTimeout(this.#lookAgain);
    const waiting = new Map<string, number>();
    let starts = 0;
    let lacksRoom = false;
    while (this.#queue.size > 0 && this.#room > 0 && starts < STARTS_AT_ONCE) {
      waiting.clear();
      const next = this.#queue.heads().find((head) => {
        const lacks = this.#lacks(head, head.length);
        const { permit = "", length } = head;
        if (lacks === "permit") waiting.set(permit, (waiting.get(permit) ?? 0) + length);
        lacksRoom ||= lacks === "room";
        return lacks === undefined;
      });
      if (!next) break;
      starts++;
      this.#attempt(next.n, "starting a task", (tx, task) => this.#admit(tx, task));
      this.#queue.delete(next.n);
    }
    if (starts === STARTS_AT_ONCE) return void setImmediate(() => this.#fill());
    this.#isFilling = false;
    this.#permits.want(this.#room > 0 ? waiting : new Map());
    if (this.#queue.size === 0) this.#suspects.noteEmptyQueue();
    if (!lacksRoom) return;
    this.#resting.dropHeavy((n) => this.tasks.at(n)?.weight ?? 0);
    this.#lookAgain = setTimeout(() => this.fillSoon(), LOOK_AGAIN);
  }

  #admit(tx: Transaction, task: TaskRow): void {
    if (Date.now() >= task.deadline) return void failOnDeadline(tx, task);
    if (task.state === "TASK_STATE_SUBMITTED") {
      tx.publish(task, { entry: { kind: "status" }, state: "TASK_STATE_WORKING" });
    }
    const outdated = whyOutdated(tx.agent, task);
    if (outdated) holdOutdated(tx, tx.current(task), outdated);
    else tx.update(task, { activity: "running", due: null });
  }

  #start(task: TaskRow, firstMessage: SessionStart["firstMessage"], isAwaited = false): void {
    const { agent, storage } = this.tasks;
    const needs = needsOf(agent, task);
    const { permit, weight, suspicion } = needs;
    let session = this.#resting.take(task.n);
    if (session?.deadline === task.deadline) {
      this.placement.resize(session.reservation, session.lanes);
      if (session.reservation.object === 0) session.share.count(weight);
      session.resume();
    } else {
      session?.stop();
      // A task with open waits may have left them behind, which only a pass in the shard can show.
      const lanes = task.waits.length > 0 ? 0 : lanesFor(this.#skillOf(task));
      const reservation = this.placement.place(lanes, { onRunner: suspicion > 0 });
      // A pass that killed the runtime before its start was on disk would not be counted, and would
      // be run for ever. But nobody knows of an awaited task yet, so that may share a flush.
      const ready = isAwaited ? undefined : storage.sync();
      session = this.#launch(task, { reservation, weight, told: 0, firstMessage }, ready);
    }
    this.#running.set(task.n, { needs, session, since: Date.now() });
    if (permit !== undefined) this.#permits.take(permit);
    this.#suspects.count(suspicion, 1);
    this.#alarm.keepAlive();
  }

  #skillOf(task: TaskRow): Session["skill"] {
    const skill = this.tasks.agent.skills.get(task.skill);
    if (!skill) throw new Error(`A task was started whose skill, "${task.skill}", is gone.`);
    return skill;
  }

  #launch(task: TaskRow, start: SessionStart, ready: Promise<void> | undefined): Session {
    const session = new Session(this, task, this.#skillOf(task), start);
    const executor = start.reservation.object === 0 ? this.#local : this.#runners;
    void Promise.resolve(ready)
      .then(() => (session.state === "over" ? undefined : executor.run(session)))
      .catch((error: unknown) => session.state !== "over" && logFault("running a task", error))
      .then(() => this.#lose(session));
    return session;
  }

  /** A pass is gone. If its task is still taken for running, that was an interruption. */
  #lose(session: Session): void {
    const { n, hasBegun, reservation } = session;
    if (this.#resting.get(n) === session) this.#resting.take(n);
    session.stop();
    const requeue = (counts: boolean): void => {
      if (this.#running.get(n)?.session !== session) return;
      this.#attempt(n, "recovering a task", (tx, task) =>
        counts ? interrupt(tx, task) : tx.update(task, { activity: "queued", due: task.deadline }),
      );
    };
    if (hasBegun || reservation.object === 0) requeue(true);
    // A runner that cannot be reached, or is on other code, is no fault of the task.
    else if (this.#running.get(n)?.session === session) setTimeout(requeue, SECOND, false);
  }

  #leave(running: Running, task: TaskRow): void {
    const { session, needs } = running;
    this.#running.delete(task.n);
    this.#suspects.count(needs.suspicion, -1);
    if (needs.permit !== undefined) this.#permits.giveBack(needs.permit);
    if (this.#queue.size > 0) this.fillSoon();
    if (session.state !== "resting") {
      session.stop(task.ending !== null);
      return;
    }
    const mayWakeSoon =
      (task.due ?? 0) <= Date.now() + LIMITS.idle ||
      task.waits.some(({ kind }) => kind !== "outage");
    if (mayWakeSoon) this.#resting.keep(session);
    else drop(session);
  }

  #acquit(running: Running): void {
    this.#suspects.count(running.needs.suspicion, -1);
    running.needs = { ...running.needs, suspicion: 0 };
    this.fillSoon();
  }

  /** Takes up what a restart cut short: a task that is stored as running and has no pass. */
  #recover(): void {
    const { storage } = this.tasks;
    this.#isRecovered = true;
    this.#isShaken = false;
    for (const n of tasksThatAre(storage, "queued")) {
      this.#attempt(n, "queueing a task", (_, task) => this.#enqueue(task));
    }
    for (const n of tasksThatAre(storage, "running")) {
      const session = this.#running.get(n)?.session;
      if (!session || session.state === "over") this.#attempt(n, "recovering a task", interrupt);
    }
  }

  /** One task's fault blocks no other. That task is looked for again at a later heartbeat. */
  #attempt(n: number, during: string, change: (tx: Transaction, task: TaskRow) => unknown): void {
    try {
      this.tasks.commit((tx) => change(tx, tx.current({ n })));
    } catch (error) {
      logFault(during, error);
      this.#isShaken = true;
      this.#alarm.keepAlive();
    }
  }
}

function failOnDeadline(tx: Transaction, task: TaskRow): TaskRow {
  return fail(tx, task, { kind: "limit", limit: "deadline" });
}

/** The count is on disk before the task runs again, and goes back to zero when it records a step. */
function interrupt(tx: Transaction, task: TaskRow): void {
  const count = task.interruptions + 1;
  const entry = { kind: "interrupted", count } as const;
  if (count < LIMITS.interruptions) {
    tx.note(task, { entry }, { activity: "queued", interruptions: count, due: task.deadline });
  } else {
    tx.note(task, { entry });
    fail(tx, task, { kind: "crashed" });
  }
}
