/** Talking to the scripted skills, and reading their tasks as an operator. */
import { decodeJwt } from "jose";
import type { Task } from "../../src/protocol/types.ts";
import type { RecordLine, TaskDetail } from "../../src/shard/api.ts";
import { type Draft, type Operator, type Partner, resultOf } from "../support/client.ts";
import { until } from "../support/until.ts";
import type { Move } from "./skills.ts";

export const OURS = "urn:waybill:v1";

export function script(
  moves: Move[],
  { drafts, ...draft }: Draft & { drafts?: unknown[] } = {},
): Draft {
  return { skill: "script", data: { moves, drafts }, ...draft };
}

export const stateOf = (task: Task) => task.status.state.replace("TASK_STATE_", "");
export const resultsOf = (task: Task) => resultOf(task)?.results;
export const toldOf = (task: Task) => task.status.message?.metadata?.[OURS];
export const receiptOf = (task: Task) => decodeJwt(task.artifacts[0].metadata[OURS].receipt);

/** An operator's handle on one task. */
export function desk(operator: Operator, partner: Partner, { id }: { id: string }) {
  const path = `/admin/api/partners/${partner.id}/tasks/${id}`;
  const read = () => operator.call<TaskDetail>("GET", path);
  return {
    read,
    act: (action: string, body = {}, as = operator) => as.call("POST", `${path}/${action}`, body),
    entries: async (kind: string): Promise<RecordLine[]> =>
      (await read()).record.filter((line) => line.kind === kind),
    /** Waits until the task has a wait of this kind, in this attempt if one is given. */
    waitFor: (kind: string, attempt?: number) =>
      until(async () => {
        const detail = await read();
        const isThere = detail.summary.attempt === (attempt ?? detail.summary.attempt);
        return isThere && detail.waits.some((wait) => wait.kind === kind) && detail;
      }, `a wait for ${kind}`),
  };
}
