/** What REST and MCP can do with tasks. It only translates, onto the operations of A2A. */
import { digest } from "../../lib/digest.ts";
import { SECOND } from "../../lib/duration.ts";
import { clip } from "../../lib/errors.ts";
import { decode, type JsonObject } from "../../lib/json.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { CallOptions, Frame, Frames, Operations } from "../../protocol/operations.ts";
import {
  EXTENSION,
  isInterrupted,
  isTerminal,
  type Message,
  type Part,
  type StreamResponse,
  type Task,
} from "../../protocol/types.ts";
import { skillsFor } from "../../skill/define.ts";
import type { SkillDefinition } from "../../skill/types.ts";
import type { Caller } from "../../store/profile.ts";
import { operationsFor } from "../operations.ts";
import type { Service } from "../service.ts";

/** How long a call waits unless it is told otherwise. Many clients give up after 30 seconds. */
export const DEFAULT_WAIT_SECONDS = 25;

/** Cloudflare's proxy ends a request that is silent for much longer. */
export const MAX_WAIT_SECONDS = 90;

export interface Waiting {
  /** How long to wait for the task to end or ask. */
  waitSeconds: number;
  /** Called with the task once it is accepted, and after each change while the call waits. */
  onChange?: ((task: Task) => void) | undefined;
}

interface Sending extends Waiting {
  parts: Part[];
  /** The message's id. */
  idempotencyKey?: string | undefined;
}

export interface Start extends Sending {
  contextId?: string | undefined;
  /** As in A2A's `metadata["urn:waybill:v1"]`. */
  conditions?: JsonObject;
}

export interface Answer extends Sending {
  questionId?: string | undefined;
}

/** One partner's tasks. Each call throws an `ApiError` to refuse. */
export interface PlainTasks {
  skills(): Promise<SkillDefinition[]>;
  /** Nothing for a private skill that the partner has not been granted, as for an unknown one. */
  skill(id: string): Promise<SkillDefinition | undefined>;
  start(skill: SkillDefinition, start: Start): Promise<Task>;
  answer(taskId: string, answer: Answer): Promise<Task>;
  get(taskId: string, waiting?: Waiting): Promise<Task>;
  cancel(taskId: string): Promise<Task>;
}

const KEY_NAMES = { rest: "Idempotency-Key", mcp: "idempotencyKey" };

export function plainTasksFor(
  service: Service,
  caller: Caller,
  options: CallOptions & { through: "mcp" | "rest" },
): PlainTasks {
  const operations = operationsFor(service, caller, options);
  let granted: Promise<string[]> | undefined;

  async function skills(): Promise<SkillDefinition[]> {
    granted ??= operations.grantedSkills();
    return skillsFor(service.agent, await granted);
  }

  async function send(message: Message, { waitSeconds, onChange }: Waiting): Promise<Task> {
    const returnImmediately = waitSeconds === 0 || onChange !== undefined;
    const request = { message, configuration: { historyLength: 0, returnImmediately } };
    const reply = await operationsFor(service, caller, { ...options, waitSeconds })
      .sendMessage(request)
      .catch((error: unknown) => {
        throw reworded(error, KEY_NAMES[options.through], message);
      });
    const task = taskIn(decode(reply));
    if (!onChange || waitSeconds === 0 || hasEndedOrAsks(task)) return task;
    // The task exists. A refusal now would make its caller start another.
    return follow(operations, task.id, { waitSeconds, onChange }).catch(() => task);
  }

  return {
    skills,
    async skill(id: string): Promise<SkillDefinition | undefined> {
      const skill = service.agent.skills.get(id);
      // For a public skill, the shard checks the grant along with the message.
      return skill && !skill.private ? skill : (await skills()).find((own) => own === skill);
    },
    start(skill: SkillDefinition, start: Start): Promise<Task> {
      const { parts, contextId, conditions, idempotencyKey = crypto.randomUUID() } = start;
      const metadata = { skillId: skill.id, ...(conditions && { [EXTENSION]: conditions }) };
      const message = { messageId: idempotencyKey, ...(contextId && { contextId }), parts };
      return send({ ...message, role: "ROLE_USER", metadata }, start);
    },
    async answer(taskId: string, answer: Answer): Promise<Task> {
      const { parts, questionId, idempotencyKey } = answer;
      // The same answer to the same question is a retry, and needs no key to be known as one.
      const messageId =
        idempotencyKey ?? (questionId ? digest([taskId, questionId, parts]) : crypto.randomUUID());
      const pinned = questionId && { metadata: { [EXTENSION]: { questionId } } };
      return send({ messageId, taskId, role: "ROLE_USER", parts, ...pinned }, answer);
    },
    get: (id, waiting) =>
      waiting?.waitSeconds ? follow(operations, id, waiting) : fetchTask(operations, id),
    cancel: async (id) => decode(await operations.cancelTask({ id })),
  };
}

function hasEndedOrAsks({ status }: Task): boolean {
  return isTerminal(status.state) || isInterrupted(status.state);
}

async function fetchTask(operations: Operations, id: string): Promise<Task> {
  return decode(await operations.getTask({ id, historyLength: 0 }));
}

/** A skill with `reply: "message"` has a task all the same, and the message is its artifact. */
function taskIn(reply: { task: Task } | { message: Message }): Task {
  if ("task" in reply) return reply.task;
  const { messageId: artifactId, taskId = "", contextId = "", parts, metadata } = reply.message;
  const artifacts = [{ artifactId, parts, metadata }];
  return { id: taskId, contextId, status: { state: "TASK_STATE_COMPLETED" }, artifacts };
}

/** The task once it has ended or asks, or as it stands when the time is up or its shard restarts. */
async function follow(operations: Operations, id: string, waiting: Waiting): Promise<Task> {
  let frames: Frames;
  try {
    frames = await operations.subscribe({ id });
  } catch (error) {
    const hasEnded = error instanceof ApiError && error.refusal.reason === "UNSUPPORTED_OPERATION";
    if (hasEnded) return fetchTask(operations, id);
    throw error;
  }
  const reader = frames.getReader();
  const stop = (): void => void reader.cancel().catch(() => {});
  const timer = setTimeout(stop, waiting.waitSeconds * SECOND);
  const next = (): Promise<Frame | "idle" | undefined> =>
    reader.read().then(
      ({ value }) => value,
      (error: unknown) => (error instanceof ApiError ? Promise.reject(error) : undefined),
    );
  let task: Task | undefined;
  try {
    for (let frame = await next(); frame; frame = await next()) {
      if (frame === "idle") continue;
      task = afterEvent(task, decode(frame.event));
      if (task && hasEndedOrAsks(task)) break;
      if (task) waiting.onChange?.(task);
    }
  } finally {
    clearTimeout(timer);
    stop();
  }
  return task ?? fetchTask(operations, id);
}

function afterEvent(task: Task | undefined, event: StreamResponse): Task | undefined {
  if ("statusUpdate" in event) return task && { ...task, status: event.statusUpdate.status };
  if ("artifactUpdate" in event) {
    return task && { ...task, artifacts: [event.artifactUpdate.artifact] };
  }
  return taskIn(event);
}

/** A refusal in the words of a caller who has sent no A2A message. */
function reworded(error: unknown, keyName: string, sent: Message): unknown {
  if (!(error instanceof ApiError)) return error;
  const { reason, message, violations, ...rest } = error.refusal;
  if (violations?.[0]?.field === "message.messageId") {
    const advice = "A retry must be the same, and a new request needs a new key.";
    return new ApiError("CONFLICT", `This ${keyName} was used for another request. ${advice}`);
  }
  if (reason === "UNSUPPORTED_OPERATION") {
    const advice = "Get the task to see how it stands.";
    return new ApiError("CONFLICT", `The task has no open question to answer. ${advice}`);
  }
  if (reason === "UNAVAILABLE") {
    // The message may have been taken, under an id that only this request has known.
    return new ApiError(reason, `${message} Retry with the ${keyName} "${sent.messageId}".`, rest);
  }
  const subject = sent.taskId ? "answer" : "input";
  const rename = (text: string): string =>
    text
      .replace(/^message\.parts\[\d+\]\.url/, "files: url")
      .replace(/^message\.parts/, reason === "CONTENT_TYPE_NOT_SUPPORTED" ? "files" : subject)
      .replace(/^message\./, "")
      .replace(`metadata["${EXTENSION}"].`, "")
      .replace("expected a text part", "expected a string");
  return new ApiError(reason, rename(message), {
    ...rest,
    ...(violations && {
      violations: violations.map(({ field, description }) => ({
        field: rename(field),
        description: rename(description),
      })),
    }),
  });
}

export function unknownSkill(id: string, own: SkillDefinition[]): string {
  const choices = own.map((skill) => skill.id).join(", ") || "none";
  return `There is no skill "${clip(id, 80)}". Yours are: ${choices}.`;
}
