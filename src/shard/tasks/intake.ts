/** Taking a message in: as a retry, as a new task, or as a reply to one. */

import { deepFreeze } from "../../lib/json.ts";
import { LIMITS } from "../../lib/limits.ts";
import type { Settings } from "../../lib/settings.ts";
import { whyNotAllowed } from "../../net/address.ts";
import { ApiError, invalidField } from "../../protocol/errors.ts";
import { isolateId, Share, weigh } from "../../protocol/in-flight.ts";
import { digestParts } from "../../protocol/parts.ts";
import { admitRequest } from "../../skill/choice.ts";
import { taskAnswered } from "../../skill/context-answer.ts";
import { ownFileAt } from "../../skill/files.ts";
import { referenceOf } from "../../skill/reference.ts";
import { readRequest } from "../../skill/request.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import { newestTasks } from "../../store/shard/listing.ts";
import { findMessage, insertMessage, type SeenMessage } from "../../store/shard/messages.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import type { Submission } from "../api.ts";
import {
  type Arrival,
  batchTerms,
  digestConditions,
  readConditions,
  shortened,
} from "./conditions.ts";
import { createTask, type NewTask } from "./create.ts";
import { takeReply } from "./replies.ts";
import type { Tasks } from "./tasks.ts";
import type { Transaction } from "./transaction.ts";

/**
 * Something that a message brings with it. It is prepared ahead, and what that gives is called in
 * the commit that takes the message. Either may throw an `ApiError` to refuse it. A reply has no skill.
 */
export type IntakeStep = (
  arrival: Arrival,
  skill: SkillDefinition | undefined,
) => Promise<(tx: Transaction, task: TaskRow) => void> | undefined;

export interface IntakeParts {
  tasks: Tasks;
  env: Cloudflare.Env;
  settings: Settings;
  steps: IntakeStep[];
  /** Each throws an `ApiError` unless there may be one more task. Retries and replies pass by. */
  guards: (() => void)[];
  /** Whether a new task may start at once, without passing through SUBMITTED. */
  mayStart(task: Pick<TaskRow, "skill" | "terms">): boolean;
}

export class Intake {
  readonly #parts: IntakeParts;
  /** The messages that are being taken in, by key. */
  readonly #arriving = new Map<string, Promise<void>>();

  constructor(parts: IntakeParts) {
    this.#parts = parts;
  }

  /**
   * The task that a message belongs to, as it stood once the message was taken. `isAwaited` says
   * that the caller hears nothing until the task comes to rest.
   */
  async receive(submission: Submission, isAwaited: boolean): Promise<TaskRow> {
    const { messageKey, caller, countedIn } = submission;
    // Copies of one message take turns, so that each finds what the one before it stored.
    while (this.#arriving.has(messageKey)) await this.#arriving.get(messageKey);
    const turn = Promise.withResolvers<void>();
    this.#arriving.set(messageKey, turn.promise);
    const share = new Share("arriving", caller.partnerId);
    try {
      const weight = weigh(submission.request.message);
      if (countedIn !== isolateId()) share.growTo(Math.min(weight, LIMITS.memory.partner));
      return await this.#take(arrive(submission, weight), isAwaited);
    } finally {
      share.release();
      this.#arriving.delete(messageKey);
      turn.resolve();
    }
  }

  async #take(arrival: Arrival, isAwaited: boolean): Promise<TaskRow> {
    const { tasks, settings, steps, guards, mayStart } = this.#parts;
    const { request, caller, messageKey } = arrival;
    // A retry is answered before anything that may have changed its mind since the first time.
    const known = this.#findRetry(arrival);
    if (known) return known;

    // Said now, because a skill that failed to fetch the file could not tell the partner why.
    for (const [index, part] of request.message.parts.entries()) {
      const isForeign =
        "url" in part && !(tasks.agent.files && ownFileAt(arrival.origin, part.url));
      const why = isForeign && whyNotAllowed(part.url, { dev: settings.dev });
      if (why) throw invalidField(`message.parts[${index}].url`, why);
    }
    const taskId = request.message.taskId ?? this.#askingInContext(arrival)?.id;
    const draft = taskId === undefined ? await this.#draft(arrival) : undefined;
    const extras = await Promise.all(steps.map((step) => step(arrival, draft?.skill)));
    await tasks.gathering.join();

    // Nothing is awaited from here on, so what is looked up now still holds when it is written.
    tasks.identity.checkCaller(caller);
    if (draft) for (const guard of guards) guard();
    const startsNow = draft && mayStart({ skill: draft.skill.id, terms: draft.terms });
    return tasks.commit((tx) => {
      const task = draft
        ? createTask(tx, { ...draft, startsNow, isAwaited })
        : takeReply(tx, tasks.forPartner(taskId ?? ""), arrival);
      insertMessage(tx.storage, {
        key: messageKey,
        task: task.n,
        isFirst: draft ? 1 : 0,
        parts: arrival.sender.digest,
        conditions: arrival.conditionsDigest,
      });
      for (const extra of extras) extra?.(tx, task);
      return tx.current(task);
    });
  }

  async #draft(arrival: Arrival): Promise<NewTask & { skill: SkillDefinition }> {
    const { tasks, env } = this.#parts;
    const { request, options, conditions, sender, origin, bytes } = arrival;
    const { message, configuration } = request;
    const { skillId, skillVersion, accept, hops } = conditions;
    const { partner, profile } = tasks.identity;
    const { skill, terms } = await admitRequest(tasks.agent, {
      message,
      skillId,
      skillVersion,
      partner,
      env,
      acceptedOutputModes: configuration?.acceptedOutputModes,
      through: options.through,
      granted: profile.skills,
    });
    const hasInput = skill.reference && !terms.fromText;
    const read = hasInput ? await readRequest(skill, message, terms.inputVersion) : undefined;
    const { traceparent, digest: inputDigest } = sender;
    return {
      skill,
      message,
      sender,
      deadline: shortened(Date.now() + skill.limits.deadline, conditions),
      reference: read && referenceOf(skill, read.input),
      terms: {
        origin,
        inputDigest,
        accept,
        traceparent,
        hops,
        bytes,
        ...terms,
        ...batchTerms(skill, conditions),
      },
    };
  }

  /** The task that a message answers by naming only its context, if its partner may do that. */
  #askingInContext({ request, options, conditions }: Arrival): TaskRow | undefined {
    const { tasks } = this.#parts;
    const { contextId } = request.message;
    if (!tasks.identity.profile.answersByContext || options.through || !contextId) return undefined;
    const criteria = { contextId, state: "TASK_STATE_INPUT_REQUIRED" } as const;
    const asking = newestTasks(tasks.storage, criteria, undefined, 100)
      .map(({ n }) => tasks.forPartner(n))
      .filter(({ parent }) => parent === null);
    return taskAnswered(asking, conditions.skillId);
  }

  #findRetry(arrival: Arrival): TaskRow | undefined {
    const { tasks } = this.#parts;
    const seen = findMessage(tasks.storage, arrival.messageKey);
    const task = seen && tasks.at(seen.task);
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
}

function arrive(submission: Submission, weight: number): Arrival {
  const { request, caller, options, messageKey } = submission;
  const conditions = readConditions(request);
  // `route` is shown the message, and must not change what is stored.
  const { parts } = deepFreeze(request.message);
  return {
    ...submission,
    conditions,
    conditionsDigest: digestConditions(conditions),
    bytes: weight > LIMITS.memory.small ? weight : undefined,
    sender: {
      messageKey,
      digest: digestParts(parts),
      via: caller.via,
      credentialId: caller.credentialId,
      protocol: options.version,
      through: options.through,
      traceparent: options.traceparent,
    },
  };
}

function clashOf(arrival: Arrival, seen: SeenMessage, task: TaskRow): string | undefined {
  const { taskId, contextId } = arrival.request.message;
  const context = contextId ?? (seen.isFirst ? arrival.messageKey : task.contextId);
  // An answer may have named only its context.
  const answered = taskId ?? (contextId === undefined ? undefined : task.id);
  if (seen.isFirst ? taskId !== undefined : answered !== task.id) return "another taskId";
  if (context !== task.contextId) return "another contextId";
  if (arrival.sender.digest !== seen.parts) return "other parts";
  if (seen.isFirst && (arrival.conditions.skillId ?? task.skill) !== task.skill) {
    return "another skillId";
  }
  if (arrival.conditionsDigest !== seen.conditions) {
    return "other conditions (accept, deadline, questionId or skillVersion)";
  }
  return undefined;
}
