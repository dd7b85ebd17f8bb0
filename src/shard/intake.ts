/** Taking a message in: as a retry, as a new task, or as a reply to one. */
import { deepFreeze } from "../lib/json.ts";
import { whyNotAllowed } from "../net/address.ts";
import { ApiError, invalidField } from "../protocol/errors.ts";
import { Share } from "../protocol/in-flight.ts";
import { digestParts } from "../protocol/parts.ts";
import type { Message, Part } from "../protocol/types.ts";
import { admitOutputModes, chooseSkill } from "../skill/choice.ts";
import type { SkillDefinition } from "../skill/types.ts";
import type { Sender } from "../store/entries.ts";
import { newId } from "../store/ids.ts";
import { findMessage, insertMessage, type SeenMessage } from "../store/shard/messages.ts";
import { append } from "../store/shard/record.ts";
import { highestRow, insertTask, type TaskRow, taskAt } from "../store/shard/tasks.ts";
import { checkCaller, partnersTask } from "./access.ts";
import type { Submission } from "./api.ts";
import { type Conditions, digestConditions, readConditions, shortened } from "./conditions.ts";
import { takeReply } from "./replies.ts";
import type { Shard } from "./shard.ts";
import { logState, statusOf } from "./transitions.ts";
import { prepareWebhook, registerWebhook } from "./webhooks.ts";

/** A message from a caller who has been let in. */
export interface Admitted extends Submission {
  /** Its size, if it is large enough to count against the isolate's memory. */
  bytes: number | undefined;
}

/** A message with what has been worked out from it. */
export interface Arrival extends Admitted {
  conditions: Conditions;
  sender: Sender;
  conditionsDigest: string | null;
}

/**
 * The task that a message belongs to, as it stood once the message was taken. `isAwaited` says
 * that the caller hears nothing until the task comes to rest.
 */
export async function receive(
  shard: Shard,
  submission: Admitted,
  isAwaited: boolean,
): Promise<TaskRow> {
  const { arriving } = shard;
  const { messageKey } = submission;
  // Copies of one message take turns, so that each finds what the one before it stored.
  while (arriving.has(messageKey)) await arriving.get(messageKey);
  const turn = Promise.withResolvers<void>();
  arriving.set(messageKey, turn.promise);
  const share = new Share("shard");
  try {
    if (submission.bytes) share.growTo(submission.bytes);
    return await take(shard, await arrive(submission), isAwaited);
  } finally {
    share.release();
    arriving.delete(messageKey);
    turn.resolve();
  }
}

async function take(shard: Shard, arrival: Arrival, isAwaited: boolean): Promise<TaskRow> {
  const { request, options, caller, messageKey, conditions } = arrival;
  const { message, configuration } = request;
  // A retry is answered before anything that may have changed its mind since the first time.
  const known = findRetry(shard, arrival);
  if (known) return known;

  admitFileUrls(shard, message.parts);
  let skill: SkillDefinition | undefined;
  if (message.taskId === undefined) {
    const { partner, profile, env, agent } = shard;
    const { skillId } = conditions;
    skill = await chooseSkill(agent, { message, skillId, partner, granted: profile.skills, env });
  }
  const config = configuration?.taskPushNotificationConfig;
  const field = "configuration.taskPushNotificationConfig";
  const webhook = config && (await prepareWebhook(shard, config, options.version, field));
  await shard.gathering.join();

  // Nothing is awaited from here on, so what is looked up now still holds when it is written.
  checkCaller(shard, caller);
  const task = shard.commit(() => {
    const taken = skill
      ? create(shard, arrival, skill)
      : takeReply(shard, partnersTask(shard, message.taskId ?? ""), arrival);
    insertMessage(shard.storage, {
      key: messageKey,
      task: taken.n,
      isFirst: skill ? 1 : 0,
      parts: arrival.sender.digest,
      conditions: arrival.conditionsDigest,
    });
    if (webhook) registerWebhook(shard, taken, webhook);
    return taken;
  });
  if (skill) {
    logState(shard, task);
    // Nobody knows of an awaited task yet, so its first pass may share this commit's flush.
    if (task.activity === "running") {
      const ready = isAwaited ? undefined : shard.storage.sync();
      shard.scheduler.start(task, { ready, firstMessage: asStored(message, task) });
    }
  }
  return task;
}

async function arrive(submission: Admitted): Promise<Arrival> {
  const { request, caller, options, messageKey } = submission;
  const conditions = readConditions(request);
  // `route` is shown the message, and must not change what is stored.
  const { parts } = deepFreeze(request.message);
  const sender: Sender = {
    messageKey,
    digest: await digestParts(parts),
    via: caller.via,
    credentialId: caller.credentialId,
    protocol: options.version,
    traceparent: options.traceparent,
  };
  return {
    ...submission,
    conditions,
    sender,
    conditionsDigest: await digestConditions(conditions),
  };
}

/** Said now, because a skill that failed to fetch the file could not tell the partner why. */
function admitFileUrls({ settings }: Shard, parts: readonly Part[]): void {
  for (const [index, part] of parts.entries()) {
    const why = "url" in part && whyNotAllowed(part.url, { dev: settings.dev });
    if (why) throw invalidField(`message.parts[${index}].url`, why);
  }
}

function findRetry({ storage }: Shard, arrival: Arrival): TaskRow | undefined {
  const seen = findMessage(storage, arrival.messageKey);
  const task = seen && taskAt(storage, seen.task);
  if (!seen || !task) return undefined;
  if (task.activity === "erased") {
    throw new ApiError(
      "TASK_NOT_FOUND",
      "This message's task has been erased. It will not run again.",
    );
  }
  const clash = clashOf(arrival, seen, task);
  if (!clash) return task;
  throw invalidField(
    "message.messageId",
    `was used before with ${clash}; a retry must be the same, and a new message needs a new id`,
  );
}

function clashOf(arrival: Arrival, seen: SeenMessage, task: TaskRow): string | undefined {
  const { taskId, contextId } = arrival.request.message;
  const context = contextId ?? (seen.isFirst ? arrival.messageKey : task.contextId);
  if (taskId !== (seen.isFirst ? undefined : task.id)) return "another taskId";
  if (context !== task.contextId) return "another contextId";
  if (arrival.sender.digest !== seen.parts) return "other parts";
  if (seen.isFirst && (arrival.conditions.skillId ?? task.skill) !== task.skill) {
    return "another skillId";
  }
  if (arrival.conditionsDigest !== seen.conditions) {
    return "other conditions (accept, deadline or questionId)";
  }
  return undefined;
}

function asStored(message: Message, { id: taskId, contextId }: TaskRow): Message {
  return Object.freeze({ ...message, taskId, contextId });
}

function create(shard: Shard, arrival: Arrival, skill: SkillDefinition): TaskRow {
  const { storage, scheduler, recent } = shard;
  const { request, conditions, sender, origin, messageKey } = arrival;
  const now = Date.now();
  const deadline = shortened(now + skill.limits.deadline, conditions);
  const outputModes = admitOutputModes(skill, request.configuration?.acceptedOutputModes);
  shard.quota.takeTask();

  const n = (recent.highestRow ?? highestRow(storage)) + 1;
  const { accept, hops } = conditions;
  const { bytes } = arrival;
  const { traceparent, digest: inputDigest } = sender;
  const task: TaskRow = {
    n,
    id: newId(shard.index, n),
    contextId: request.message.contextId ?? messageKey,
    contextGiven: (request.message.contextId ?? messageKey) === messageKey ? 0 : 1,
    skill: skill.id,
    skillVersion: skill.version,
    ...(scheduler.hasRoomFor(bytes)
      ? { state: "TASK_STATE_WORKING", activity: "running", due: null }
      : { state: "TASK_STATE_SUBMITTED", activity: "queued", due: deadline }),
    attempt: 1,
    firstAttempt: 1,
    interruptions: 0,
    createdAt: now,
    updatedAt: now,
    deadline,
    statusSeq: 1,
    waits: [],
    ending: null,
    terms: { origin, inputDigest, accept, outputModes, traceparent, hops, bytes },
  };
  insertTask(storage, task);
  recent.putNew(task);
  const received = {
    entry: { kind: "received", skill: skill.id, skillVersion: skill.version, deadline, ...sender },
    status: statusOf(task.state, now),
    message: asStored(request.message, task),
  } as const;
  append(storage, n, now, received, 1);
  if (task.activity === "queued") {
    shard.alarm.need(deadline);
    scheduler.fillSoon();
  }
  return task;
}
