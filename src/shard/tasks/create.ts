import type { Message } from "../../protocol/types.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import type { Sender } from "../../store/entries.ts";
import { newId } from "../../store/ids.ts";
import { highestRow, type TaskRow, type Terms } from "../../store/shard/tasks.ts";
import { statusOf, type Transaction } from "./transaction.ts";

export interface NewTask {
  skill: Pick<SkillDefinition, "id" | "version">;
  /** Without a context, it is in that of its own key. */
  message: Message;
  sender: Sender;
  terms: Terms;
  deadline: number;
  reference?: string | undefined;
  parent?: number | undefined;
  /** Set only by whoever has just found that there is room. Otherwise the task waits in line. */
  startsNow?: boolean;
  /** Whether nobody hears of it until it comes to rest. */
  isAwaited?: boolean;
}

export function createTask(tx: Transaction, draft: NewTask): TaskRow {
  const { skill, sender, terms, deadline, startsNow } = draft;
  const now = Date.now();
  const n = highestRow(tx.storage) + 1;
  const contextId = draft.message.contextId ?? sender.messageKey;
  const task: TaskRow = {
    n,
    id: newId(tx.identity.index, n),
    contextId,
    contextGiven: contextId === sender.messageKey ? 0 : 1,
    skill: skill.id,
    skillVersion: skill.version,
    state: startsNow ? "TASK_STATE_WORKING" : "TASK_STATE_SUBMITTED",
    activity: startsNow ? "running" : "queued",
    due: startsNow ? null : deadline,
    attempt: 1,
    firstAttempt: 1,
    interruptions: 0,
    createdAt: now,
    updatedAt: now,
    deadline,
    statusSeq: 1,
    waits: [],
    ending: null,
    terms,
    weight: 0,
    turns: [],
    reference: draft.reference ?? null,
    parent: draft.parent ?? null,
  };
  const versions = { skillVersion: skill.version, agentVersion: tx.agent.version };
  const received = {
    entry: { kind: "received", skill: skill.id, ...versions, deadline, ...sender },
    status: statusOf(task.state, now),
    message: Object.freeze({ ...draft.message, taskId: task.id, contextId }),
  } as const;
  tx.insert(task, received, draft.isAwaited ?? false);
  return task;
}
