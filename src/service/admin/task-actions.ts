/** What an operator can do to a task. The shard decides, and writes who did it in the record. */
import * as z from "zod";
import { fromBase64, toBase64 } from "../../lib/bytes.ts";
import type { Reply } from "../../protocol/errors.ts";
import { MAX_ATTACHMENTS } from "../../run/attach.ts";
import type { ShardApi, TaskSummary } from "../../shard/api.ts";
import type { Service } from "../service.ts";
import { type Operator, type Permission, requirePermission } from "./access.ts";
import { droppedFields } from "./dropped.ts";
import { AnyJson, Line, Note } from "./fields.ts";
import { callShardOf } from "./shards.ts";
import { type TaskRef, type TaskView, viewOf } from "./tasks.ts";

export const NoteRequest = z.strictObject({
  note: Note,
  /** The `seq` of the wait that the operator saw. The call then settles that wait or nothing. */
  seen: z.int().min(1).optional(),
});

export const DecisionRequest = NoteRequest.extend({
  digest: z.string().min(1).max(256),
  approve: z.boolean(),
});

export const AuthorizationRequest = NoteRequest.extend({
  granted: z.boolean(),
  name: z.string().max(256).optional(),
});

const File = z.strictObject({ filename: Line, mediaType: Line });
const Raw = z.base64().transform((raw) => toBase64(fromBase64(raw)));

export const ResultRequest = NoteRequest.extend({
  output: AnyJson.optional(),
  attachments: z
    .array(
      z.union([File.extend({ raw: Raw }), File.extend({ url: z.url({ protocol: /^https?$/ }) })]),
    )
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
    const summary = await callShardOf(service, operator, partnerId, taskId, (shard) =>
      call(shard, taskId, { ...request, operator: operator.id }),
    );
    return { summary: viewOf(partnerId, summary) };
  };
}

type Noted = TaskAction<z.output<typeof NoteRequest>>;

/** One vote on the candidate or action with that digest. */
export const decide: TaskAction<z.output<typeof DecisionRequest>> = async (
  service,
  operator,
  task,
  request,
) => {
  requirePermission(operator, "review");
  const revoked = await service.directory((directory) => directory.revokedOperators());
  return vote(service, operator, task, { ...request, revoked });
};

const vote = taskAction<z.output<typeof DecisionRequest> & { revoked: string[] }>(
  "review",
  (shard, id, act) => shard.decide(id, act),
);

export const authorize: TaskAction<z.output<typeof AuthorizationRequest>> = taskAction(
  "review",
  (shard, id, act) => shard.authorize(id, act),
);

/** Supplies a result for a held task. It goes through the gate like any other. */
export async function correct(
  service: Service,
  operator: Operator,
  task: TaskRef,
  request: z.output<typeof ResultRequest>,
): Promise<{ summary: TaskView; dropped?: string[] }> {
  const { summary } = await submit(service, operator, task, request);
  const dropped = await droppedFields(
    service.agent.skills.get(summary.skill)?.output,
    request.output,
  );
  return { summary, ...(dropped.length > 0 && { dropped }) };
}

const submit = taskAction<z.output<typeof ResultRequest>>("review", (shard, id, act) =>
  shard.correct(id, act),
);

export const retry: Noted = taskAction("review", (shard, id, act) => shard.retry(id, act));
export const fail: Noted = taskAction("review", (shard, id, act) => shard.fail(id, act));
export const dismiss: Noted = taskAction("review", (shard, id, act) => shard.dismiss(id, act));
export const cancel: Noted = taskAction("manage", (shard, id, act) => shard.cancel(id, act));
export const erase: Noted = taskAction("manage", (shard, id, act) => shard.erase(id, act));
