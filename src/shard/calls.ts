/** Each RPC call of a shard, and what it does. */

import { decode, type Encoded, encode } from "../lib/json.ts";
import { ApiError } from "../protocol/errors.ts";
import { SMALL_REQUEST } from "../protocol/in-flight.ts";
import { isTerminal } from "../protocol/types.ts";
import { skillsFor } from "../skill/define.ts";
import type { Caller } from "../store/profile.ts";
import { type TaskRow, taskHeading } from "../store/shard/tasks.ts";
import { checkCaller, operatorsTask, partnersTask, taskNotFound } from "./access.ts";
import type { Act, OperatorCalls, PartnerCalls, ShardApi, Submission, TaskSummary } from "./api.ts";
import { BOARD_CALLS } from "./board.ts";
import * as decisions from "./decisions.ts";
import { cancel } from "./endings.ts";
import { exportRecord, figures, inspect, summaryOf } from "./inspection.ts";
import type { Admitted } from "./intake.ts";
import { dismissDelivery, listDeliveries, replayDelivery } from "./letters.ts";
import { listTasks, pageOf } from "./lists.ts";
import { pack } from "./packing.ts";
import { erase } from "./retention.ts";
import { send } from "./sends.ts";
import type { Handlers, Shard } from "./shard.ts";
import { streamMessage, subscribe } from "./streams.ts";
import { taskView } from "./views.ts";
import { createPushConfig, deletePushConfig, getPushConfig, listPushConfigs } from "./webhooks.ts";

const PARTNER_CALLS: Handlers<PartnerCalls> = {
  sendMessage: (shard, sent) => send(shard, admitMessage(shard, sent)).then(pack),
  streamMessage: (shard, sent) => streamMessage(shard, admitMessage(shard, sent)),
  getTask: (shard, asked) => {
    const [caller, { id, historyLength }] = decode(asked);
    const task = taskHeading(admit(shard, caller).storage, id);
    if (!task) throw taskNotFound();
    return pack(taskView(shard.storage, task, { historyLength }));
  },
  listTasks: (shard, caller, query) => pack(listTasks(admit(shard, caller), query)),
  cancelTask: (shard, caller, id) =>
    pack(taskView(shard.storage, cancelTask(admit(shard, caller), id))),
  subscribe: (shard, caller, id, from) => subscribe(admit(shard, caller), caller, id, from),
  createPushConfig: (shard, caller, config, { version }) =>
    createPushConfig(admit(shard, caller), config, version),
  getPushConfig: (shard, caller, ref) => getPushConfig(admit(shard, caller), ref),
  listPushConfigs: (shard, caller, request) => listPushConfigs(admit(shard, caller), request),
  deletePushConfig: (shard, caller, ref) => deletePushConfig(admit(shard, caller), ref),
  grantedSkills: (shard, caller) =>
    skillsFor(shard.agent, admit(shard, caller).profile.skills).map(({ id }) => id),
};

const OPERATOR_CALLS: Handlers<OperatorCalls> = {
  summaries: (shard, filter) => pageOf(shard, filter, summaryOf),
  inspect: (shard, id) => pack(encode(inspect(shard, operatorsTask(shard, id)))),
  decide: deciding(decisions.decide),
  authorize: deciding(decisions.authorize),
  retry: deciding(decisions.retry),
  correct: deciding(decisions.correct),
  fail: deciding(decisions.failByOperator),
  cancel: deciding(decisions.cancelByOperator),
  dismiss: deciding(decisions.dismiss),
  erase: deciding(erase),
  deliveries: listDeliveries,
  replayDelivery,
  dismissDelivery,
  exportRecord,
  figures,
};

export const CALLS: Handlers<ShardApi> = {
  configure: (shard, profile, index) => shard.configure(profile, index),
  ...PARTNER_CALLS,
  ...OPERATOR_CALLS,
  ...BOARD_CALLS,
};

/** The shard, for a caller whose credential holds and who is within its rate. */
function admit(shard: Shard, caller: Caller): Shard {
  checkCaller(shard, caller);
  shard.quota.takeRequest();
  return shard;
}

function admitMessage(shard: Shard, sent: Encoded<Submission>): Admitted {
  const submission = decode(sent);
  admit(shard, submission.caller);
  return { ...submission, bytes: sent.length > SMALL_REQUEST ? sent.length : undefined };
}

function deciding<A extends Act>(
  decision: (shard: Shard, task: TaskRow, act: A) => TaskRow,
): (shard: Shard, id: string, act: A) => TaskSummary {
  return (shard, id, act) =>
    summaryOf(shard.commit(() => decision(shard, operatorsTask(shard, id), act)));
}

function cancelTask(shard: Shard, id: string): TaskRow {
  const task = partnersTask(shard, id);
  if (task.state === "TASK_STATE_CANCELED") return task;
  if (isTerminal(task.state)) {
    throw new ApiError("TASK_NOT_CANCELABLE", `The task has already ended (${task.state}).`);
  }
  return shard.commit(() => cancel(shard, task));
}
