/** What an operator can do to a task. The shard decides, and writes who did it in the record. */
import * as z from "zod";
import { fromBase64, toBase64 } from "../../lib/bytes.ts";
import type { Reply } from "../../protocol/errors.ts";
import { MAX_ATTACHMENTS } from "../../run/attach.ts";
import type { ShardApi, TaskSummary } from "../../shard/api.ts";
import type { Service } from "../service.ts";
import { type Operator, type Permission, requirePermission } from "./access.ts";
import { AnyJson, Name, Note } from "./fields.ts";
import { callHolder } from "./shards.ts";
import { type TaskRef, type TaskView, viewOf } from "./tasks.ts";

export const NoteRequest = z.strictObject({ note: Note });

export const DecisionRequest = NoteRequest.extend({
  digest: z.string().min(1).max(256),
  approve: z.boolean(),
});

export const AuthorizationRequest = NoteRequest.extend({
  granted: z.boolean(),
  name: z.string().max(256).optional(),
});

const File = z.strictObject({ filename: Name, mediaType: Name });
const Raw = z.base64().transform((raw) => toBase64(fromBase64(raw)));

export const ResultRequest = NoteRequest.extend({
  output: AnyJson.optional(),
  attachments: z
    .array(z.union([File.extend({ raw: Raw }), File.extend({ url: z.httpUrl() })]))
    .max(MAX_ATTACHMENTS)
    .optional(),
}).refine(({ output, attachments }) => output !== undefined || attachments !== undefined, {
  path: ["output"],
  error: "required: the corrected result",
});

export type TaskAction<Request> = (
  service: Service,
  operator: Operator,
  task: TaskRef,
  request: Request,
) => Promise<{ summary: TaskView }>;

function taskAction<Request>(
  permission: Permission,
  call: (
    shard: ShardApi,
    taskId: string,
    act: Request & { operator: string },
  ) => Promise<Reply<TaskSummary>>,
): TaskAction<Request> {
  return async (service, operator, { partnerId, taskId }, request) => {
    requirePermission(operator, permission);
    const summary = await callHolder(service, partnerId, taskId, (shard) =>
      call(shard, taskId, { ...request, operator: operator.id }),
    );
    return { summary: viewOf(partnerId, summary) };
  };
}

type Noted = TaskAction<z.output<typeof NoteRequest>>;

/** One vote on the candidate or action with that digest. */
export const decide: TaskAction<z.output<typeof DecisionRequest>> = taskAction(
  "review",
  (shard, id, act) => shard.decide(id, act),
);

export const authorize: TaskAction<z.output<typeof AuthorizationRequest>> = taskAction(
  "review",
  (shard, id, act) => shard.authorize(id, act),
);

/** Supplies a result for a held task. It goes through the gate like any other. */
export const correct: TaskAction<z.output<typeof ResultRequest>> = taskAction(
  "review",
  (shard, id, act) => shard.correct(id, act),
);

export const retry: Noted = taskAction("review", (shard, id, act) => shard.retry(id, act));
export const fail: Noted = taskAction("review", (shard, id, act) => shard.fail(id, act));
export const dismiss: Noted = taskAction("review", (shard, id, act) => shard.dismiss(id, act));
export const cancel: Noted = taskAction("manage", (shard, id, act) => shard.cancel(id, act));
export const erase: Noted = taskAction("manage", (shard, id, act) => shard.erase(id, act));
