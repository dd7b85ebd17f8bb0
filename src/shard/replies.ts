/** A message to a task that already exists. */
import { canonical } from "../lib/digest.ts";
import type { Json, JsonObject } from "../lib/json.ts";
import { type Fault, validateJson } from "../lib/schema.ts";
import { ApiError, invalidField, invalidFields } from "../protocol/errors.ts";
import { isInterrupted, isTerminal } from "../protocol/types.ts";
import { besides, readAnswer } from "../skill/request.ts";
import { rows } from "../store/shard/record.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import { CONDITIONS, shortened } from "./conditions.ts";
import type { Arrival } from "./intake.ts";
import type { Shard } from "./shard.ts";
import { note, update } from "./transitions.ts";
import { questionAt, questionIdOf, settle, shownWait } from "./waits.ts";

const STILL_OPEN = "the question is still open, with its schema in the task's status";

/** Messages at AUTH_REQUIRED change nothing, so nothing else would bound them. */
const MAX_MESSAGES = 100;

export function takeReply(shard: Shard, task: TaskRow, arrival: Arrival): TaskRow {
  const { request, conditions, sender } = arrival;
  if ((request.message.contextId ?? task.contextId) !== task.contextId) {
    throw invalidField("message.contextId", "is not the context of the task that taskId names");
  }
  const wait = isInterrupted(task.state) ? shownWait(task) : undefined;
  if (!wait) {
    throw new ApiError(
      "UNSUPPORTED_OPERATION",
      isTerminal(task.state)
        ? `The task has ended (${task.state}). For more work, send a message without a taskId.`
        : `The task has no open question (${task.state}). Wait for it, or cancel it.`,
    );
  }
  if (conditions.accept && canonical(conditions.accept) !== canonical(task.terms.accept)) {
    throw invalidField(`${CONDITIONS}.accept`, "is fixed by a task's first message");
  }
  const deadline = shortened(task.deadline, conditions);
  // A pass that is under way knows only the old deadline, so the alarm must see to the new one.
  const changes =
    deadline < task.deadline ? { deadline, due: Math.min(task.due ?? deadline, deadline) } : {};
  const message = { ...request.message, contextId: task.contextId };

  if (wait.kind === "authorization") {
    if (rows(shard.storage, task.n, ["status"], { having: "message" }).length >= MAX_MESSAGES) {
      throw invalidField("message", `a task takes ${MAX_MESSAGES} messages at most`);
    }
    note(shard, task, { entry: { kind: "noted", ...sender }, message });
    return update(shard, task, changes);
  }

  const open = questionIdOf(wait);
  if ((conditions.questionId ?? open) !== open) {
    throw invalidField(`${CONDITIONS}.questionId`, `is not that of the open question, "${open}"`);
  }
  const { schema } = questionAt(shard, task, wait);
  const { content, rest } = readAnswer(message, schema);
  const skill = shard.agent.skills.get(task.skill);
  if (skill) besides(skill, rest);
  const faults = schema ? faultsOf(schema, content) : [];
  if (faults.length > 0) throw invalidFields(faults, STILL_OPEN);
  const entry = { kind: "answer", name: wait.name, ...sender } as const;
  return settle(shard, task, wait, { entry, message }, changes);
}

function faultsOf(schema: JsonObject, answer: Json): Fault[] {
  try {
    return validateJson(schema, answer, "answer", {
      firstOnly: JSON.stringify(answer).length > 1e4,
    });
  } catch {
    // The validator cannot run this schema. The author's own still judges the answer on replay.
    return [];
  }
}
