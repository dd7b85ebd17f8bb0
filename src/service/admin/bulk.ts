/** Acting on many items of the inbox at once, as after an outage or a fix. */
import * as z from "zod";
import { fanOut } from "../../directory/fan-out.ts";
import { invalidFields } from "../../protocol/errors.ts";
import { shardOfTask } from "../../store/ids.ts";
import type { InboxKind } from "../../store/notice.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission, scopeOf } from "./access.ts";
import { formatTime, IdFilter, Note, Repeatable, Term, Time } from "./fields.ts";
import { once } from "./once.ts";
import { findPartner } from "./partners.ts";
import { refsOf } from "./shards.ts";

export const RetryHeldRequest = Repeatable.extend({
  skill: Term.min(1),
  partner: IdFilter.optional(),
  kind: z.enum(["held", "error", "version"]).optional(),
  until: Time.optional(),
  note: Note,
});
export type RetryHeldRequest = z.output<typeof RetryHeldRequest>;

export const DeadLettersRequest = Repeatable.extend({
  taskId: Term.optional(),
  until: Time.optional(),
  note: Note,
});
export type DeadLettersRequest = z.output<typeof DeadLettersRequest>;

export interface Retried {
  retried: number;
  /** Those that somebody else had settled meanwhile. */
  skipped: number;
  /** Those that one call had no room for. Call again with the same `until`. */
  remaining: number;
  until: string;
}

/** Each task may be on a shard of its own, and a request may make only so many calls. */
const MAX_RETRIED = 5000;

/** What a shard retries in one call, so that its partner's calls get a turn between. */
const BATCH = 100;

/**
 * Retries each task of a skill that was held by `until`, by default now. A task that is held again
 * meanwhile is left alone, so no task gets two attempts from one call or from its repeat.
 */
export async function retryHeld(
  service: Service,
  operator: Operator,
  request: RetryHeldRequest,
): Promise<Retried> {
  requirePermission(operator, "review");
  const { skill, partner, kind, note } = request;
  if (partner !== undefined) await findPartner(service, operator, partner);
  const { skills } = service.agent;
  if (!skills.has(skill)) {
    throw invalidFields(
      [{ field: "skill", description: "no such skill" }],
      `this agent has ${[...skills.keys()].join(", ")}`,
    );
  }
  const kinds: InboxKind[] = kind ? [kind] : ["held", "error"];
  return once(service, operator, {
    call: ["retryHeld"],
    request,
    runsAlone: true,
    make: () => request.until ?? service.directory((directory) => directory.inboxTime()),
    async run(until) {
      const filter = { ...scopeOf(operator, partner), skill, kinds, until };
      const { tasks, total } = await service.directory((directory) =>
        directory.listHeld(filter, MAX_RETRIED),
      );
      const byShard = Map.groupBy(tasks, (task) => `${task.partnerId}/${shardOf(task.taskId)}`);
      let retried = 0;
      await fanOut([...byShard.values()], async (queue) => {
        for (let [next] = queue; next; [next] = queue) {
          const batch = queue.splice(0, BATCH);
          const count = await service.shard(next.partnerId, shardOf(next.taskId), (shard) =>
            shard.retryAll(batch, { operator: operator.id, note }),
          );
          retried += count;
        }
      });
      const skipped = tasks.length - retried;
      return { retried, skipped, remaining: total - tasks.length, until: formatTime(until) };
    },
  });
}

/** Each task's notifications go on in order. `paused`: they wait until the partner is resumed. */
export async function replayDeadLetters(
  service: Service,
  operator: Operator,
  partnerId: string,
  request: DeadLettersRequest,
): Promise<{ replayed: number; paused: boolean }> {
  const { count, paused } = await actOnDeadLetters(service, operator, partnerId, request, "replay");
  return { replayed: count, paused };
}

export async function dismissDeadLetters(
  service: Service,
  operator: Operator,
  partnerId: string,
  request: DeadLettersRequest,
): Promise<{ dismissed: number }> {
  const { count } = await actOnDeadLetters(service, operator, partnerId, request, "dismiss");
  return { dismissed: count };
}

async function actOnDeadLetters(
  service: Service,
  operator: Operator,
  partnerId: string,
  request: DeadLettersRequest,
  how: "replay" | "dismiss",
): Promise<{ count: number; paused: boolean }> {
  requirePermission(operator, "review");
  const { taskId, until, note } = request;
  const partner = await findPartner(service, operator, partnerId);
  const shards = refsOf(partner).filter(
    ({ index }) => taskId === undefined || index === shardOfTask(taskId, partner.shards),
  );
  return once(service, operator, {
    call: ["settleDeadLetters", how, partnerId],
    request,
    runsAlone: true,
    make: () => null,
    async run() {
      let count = 0;
      await fanOut(shards, async ({ index }) => {
        const which: { taskId?: string; until?: number; next?: number } = { taskId, until };
        do {
          const batch = await service.shard(partnerId, index, (shard) =>
            shard.settleDeadLetters(how, which, { operator: operator.id, note }),
          );
          count += batch.count;
          which.next = batch.next;
        } while (which.next);
      });
      return { count, paused: partner.suspended };
    },
  });
}

/** The id came from a shard's own notice, so the shard that it names exists. */
function shardOf(taskId: string): number {
  return shardOfTask(taskId, Number.POSITIVE_INFINITY);
}
