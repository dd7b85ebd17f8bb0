import { logFault } from "../lib/log.ts";
import type { RunningPass } from "../run/attempt.ts";
import { queuedTasks, runningTasks, type TaskRow } from "../store/shard/tasks.ts";
import { fail } from "./endings.ts";
import { hasMemoryFor, mayStartOrdinary, mayStartSuspect, takeSeat } from "./isolate.ts";
import { conduct, type Start } from "./passes.ts";
import type { Shard } from "./shard.ts";
import { note, publish, update } from "./transitions.ts";

const MAX_PASSES = 64;
const SUSPECT_AT = 2;
const MAX_INTERRUPTIONS = 5;
/** Shards cannot wake each other, so one that waits for the isolate looks again this often. */
const POLL = 100;

/** A task's right to run. Only the pass that holds the current ticket may write. */
export interface Ticket {
  readonly task: number;
  readonly bytes: number;
  pass?: RunningPass;
  isSuspect: boolean;
  /** Something was settled that this pass has not seen. */
  isStale: boolean;
}

/** Decides which tasks run: up to 64 at once, and the rest in order. */
export class Scheduler {
  readonly #shard: Shard;
  readonly #name: string;
  readonly #tickets = new Map<number, Ticket>();
  #mayHaveQueued = true;
  #bytes = 0;
  #suspects = 0;
  #suspectsSince: number | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(shard: Shard, name: string) {
    this.#shard = shard;
    this.#name = name;
  }

  /** Whether a new task may start at once, without passing through SUBMITTED. */
  hasRoomFor(bytes: number | undefined): boolean {
    const isFirstInLine = !this.#mayHaveQueued && this.#tickets.size < MAX_PASSES;
    return isFirstInLine && mayStartOrdinary() && hasMemoryFor(bytes);
  }

  holds(ticket: Ticket): boolean {
    return this.#tickets.get(ticket.task) === ticket;
  }

  /** Runs a task that is stored as running. */
  start(task: TaskRow, start: Start): void {
    const ticket = {
      task: task.n,
      bytes: task.terms.bytes ?? 0,
      isSuspect: task.interruptions >= SUSPECT_AT,
      isStale: false,
    };
    this.#tickets.set(task.n, ticket);
    this.#bytes += ticket.bytes;
    if (ticket.isSuspect) this.#suspects++;
    this.#takeSeat();
    this.#shard.alarm.keepAlive();
    conduct(this.#shard, task, ticket, start).catch((error: unknown) => {
      // The task is still stored as running, so the heartbeat takes it for interrupted.
      logFault("running a task", error);
      if (this.holds(ticket)) this.stop(task.n);
    });
  }

  /** Ends a task's pass, if it has one, and frees its place. */
  stop(task: number): void {
    const ticket = this.#tickets.get(task);
    if (!ticket) return;
    ticket.pass?.stop();
    this.#tickets.delete(task);
    this.#bytes -= ticket.bytes;
    this.acquit(ticket);
    if (this.#mayHaveQueued) this.fillSoon();
  }

  /** For a pass that has shown it does no harm. */
  acquit(ticket: Ticket): void {
    if (ticket.isSuspect) {
      ticket.isSuspect = false;
      this.#suspects--;
      this.fillSoon();
    }
    this.#takeSeat();
  }

  /** Asks for another pass after the current one, and says whether there is a current one. */
  repeat(task: number): boolean {
    const ticket = this.#tickets.get(task);
    if (ticket) ticket.isStale = true;
    return ticket !== undefined;
  }

  fillSoon(delay = 0): void {
    this.#mayHaveQueued = true;
    this.#shard.alarm.keepAlive();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => {
      try {
        this.#startQueued();
      } catch (error) {
        logFault("starting tasks", error);
      }
    }, delay);
  }

  /** Takes up what a restart cut short, and starts what there is room for. */
  fill(): void {
    for (const task of runningTasks(this.#shard.storage)) {
      if (!this.#tickets.has(task.n)) this.#shard.commit(() => this.#requeue(task));
    }
    this.#startQueued();
  }

  #requeue(task: TaskRow): void {
    const shard = this.#shard;
    const count = task.interruptions + 1;
    note(shard, task, { entry: { kind: "interrupted", count } });
    if (count >= MAX_INTERRUPTIONS) fail(shard, task, { kind: "crashed" });
    else update(shard, task, { activity: "queued", interruptions: count, due: task.deadline });
  }

  #startQueued(): void {
    const shard = this.#shard;
    const room = MAX_PASSES - this.#tickets.size;
    // Tasks that must wait for the isolate are passed over, so look further than there is room.
    const limit = room + (this.#suspectsSince === undefined && room === 0 ? 1 : MAX_PASSES);
    const queued = queuedTasks(shard.storage, limit);
    const hasSuspects = this.#suspects > 0 || queued.some((t) => t.interruptions >= SUSPECT_AT);
    this.#suspectsSince = hasSuspects ? (this.#suspectsSince ?? Date.now()) : undefined;
    this.#takeSeat();

    let left = queued.length;
    for (const task of queued) {
      if (this.#tickets.size >= MAX_PASSES) break;
      const isSuspect = task.interruptions >= SUSPECT_AT;
      if (!(isSuspect ? mayStartSuspect(this.#suspectsSince) : mayStartOrdinary())) continue;
      if (!hasMemoryFor(task.terms.bytes)) continue;
      const changes = { activity: "running", due: null } as const;
      const running = shard.commit(() =>
        task.state === "TASK_STATE_SUBMITTED"
          ? publish(
              shard,
              task,
              { entry: { kind: "status" }, state: "TASK_STATE_WORKING" },
              changes,
            )
          : update(shard, task, changes),
      );
      this.start(running, { ready: shard.storage.sync() });
      left--;
    }

    this.#mayHaveQueued = left > 0;
    if (left > 0 && this.#tickets.size < MAX_PASSES) this.fillSoon(POLL);
    if (left > 0 || this.#tickets.size > 0) shard.alarm.keepAlive();
  }

  #takeSeat(): void {
    takeSeat(this.#name, {
      passes: this.#tickets.size,
      bytes: this.#bytes,
      hasSuspectRunning: this.#suspects > 0,
      suspectsSince: this.#suspectsSince,
    });
  }
}
