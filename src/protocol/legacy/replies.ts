/** What Waybill says, in the words of A2A 0.3. A member left `undefined` is not written. */
import { isObject } from "../../lib/json.ts";
import type {
  Artifact,
  Message,
  Part,
  SendMessageResponse,
  StreamResponse,
  Task,
  TaskPushNotificationConfig,
  TaskStatus,
} from "../types.ts";

/** Data must be an object in 0.3. The official SDKs wrap anything else, and mark it with this. */
export const WRAPPED = "data_part_compat";

function toLegacyPart(part: Part): object {
  const { metadata } = part;
  if ("text" in part) return { kind: "text", text: part.text, metadata };
  if ("data" in part) {
    return isObject(part.data)
      ? { kind: "data", data: part.data, metadata }
      : { kind: "data", data: { value: part.data }, metadata: { ...metadata, [WRAPPED]: true } };
  }
  const content = "raw" in part ? { bytes: part.raw } : { uri: part.url };
  const file = { ...content, name: part.filename, mimeType: part.mediaType };
  return { kind: "file", file, metadata };
}

export function toLegacyMessage(message: Message): object {
  const role = message.role === "ROLE_USER" ? "user" : "agent";
  return { kind: "message", ...message, role, parts: message.parts.map(toLegacyPart) };
}

function toLegacyArtifact(artifact: Artifact): object {
  return { ...artifact, parts: artifact.parts.map(toLegacyPart) };
}

function toLegacyStatus({ state, message, timestamp }: TaskStatus): object {
  return {
    state: state.replace("TASK_STATE_", "").replace("_", "-").toLowerCase(),
    message: message && toLegacyMessage(message),
    timestamp,
  };
}

export function toLegacyTask(task: Task): object {
  return {
    kind: "task",
    ...task,
    status: toLegacyStatus(task.status),
    artifacts: task.artifacts?.map(toLegacyArtifact),
    history: task.history?.map(toLegacyMessage),
  };
}

export function toLegacyResult(result: SendMessageResponse): object {
  return "task" in result ? toLegacyTask(result.task) : toLegacyMessage(result.message);
}

/** A task's stream must end on an update marked `final`, so a last snapshot is followed by one. */
export function toLegacyEvents(event: StreamResponse, final: boolean): object[] {
  if ("statusUpdate" in event) {
    const { status, ...ids } = event.statusUpdate;
    return [{ kind: "status-update", ...ids, status: toLegacyStatus(status), final }];
  }
  if ("artifactUpdate" in event) {
    const { artifact, ...rest } = event.artifactUpdate;
    return [{ kind: "artifact-update", ...rest, artifact: toLegacyArtifact(artifact) }];
  }
  if (!final || "message" in event) return [toLegacyResult(event)];
  const { id: taskId, contextId, status } = event.task;
  return [
    toLegacyResult(event),
    ...toLegacyEvents({ statusUpdate: { taskId, contextId, status } }, true),
  ];
}

export function toLegacyPushConfig(config: TaskPushNotificationConfig): object {
  const { taskId, authentication, ...webhook } = config;
  return {
    taskId,
    pushNotificationConfig: {
      ...webhook,
      authentication: authentication && { schemes: [authentication.scheme] },
    },
  };
}
