/** A2A 1.0 in its canonical JSON form: what parsers produce and what Waybill emits. */
import { isObject, type Json, type JsonObject } from "../lib/json.ts";

/** The metadata key under which everything of Waybill's own travels. */
export const EXTENSION = "urn:waybill:v1";

/** The id of the one skill on a card that has none to show. No real skill can have it. */
export const NO_SKILL = `${EXTENSION}:no-skill`;

export const TASK_STATES = [
  "TASK_STATE_SUBMITTED",
  "TASK_STATE_WORKING",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_INPUT_REQUIRED",
  "TASK_STATE_REJECTED",
  "TASK_STATE_AUTH_REQUIRED",
] as const;
export type TaskState = (typeof TASK_STATES)[number];

export const TERMINAL_STATES = [
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_REJECTED",
] as const satisfies TaskState[];
export type TerminalState = (typeof TERMINAL_STATES)[number];

export function isTerminal(state: TaskState): state is TerminalState {
  return TERMINAL_STATES.some((terminal) => terminal === state);
}

export function isInterrupted(state: TaskState): boolean {
  return state === "TASK_STATE_INPUT_REQUIRED" || state === "TASK_STATE_AUTH_REQUIRED";
}

/** `raw` is standard, padded base64. */
export type Part = ({ text: string } | { data: Json } | { raw: string } | { url: string }) & {
  filename?: string;
  mediaType?: string;
  metadata?: JsonObject;
};

export interface Message {
  messageId: string;
  contextId?: string;
  taskId?: string;
  role: "ROLE_USER" | "ROLE_AGENT";
  parts: Part[];
  metadata?: JsonObject;
  extensions?: string[];
  referenceTaskIds?: string[];
}

export interface Artifact {
  artifactId: string;
  name?: string;
  description?: string;
  parts: Part[];
  metadata?: JsonObject;
  extensions?: string[];
}

export interface TaskStatus {
  state: TaskState;
  message?: Message;
  timestamp?: string;
}

export interface Task {
  id: string;
  contextId: string;
  status: TaskStatus;
  artifacts?: Artifact[];
  history?: Message[];
  metadata?: JsonObject;
}

export interface TaskStatusUpdateEvent {
  taskId: string;
  contextId: string;
  status: TaskStatus;
}

export interface TaskArtifactUpdateEvent {
  taskId: string;
  contextId: string;
  artifact: Artifact;
  lastChunk?: boolean;
}

export type SendMessageResponse = { task: Task } | { message: Message };

export type StreamResponse =
  | SendMessageResponse
  | { statusUpdate: TaskStatusUpdateEvent }
  | { artifactUpdate: TaskArtifactUpdateEvent };

export type ProtocolVersion = "1.0" | "0.3";

/** Where notifications go, and what they carry to be let in. */
export interface Webhook {
  url: string;
  token?: string;
  authentication?: { scheme: string; credentials?: string };
}

export interface TaskPushNotificationConfig extends Webhook {
  id: string;
  taskId: string;
}

export interface SendMessageRequest {
  message: Message;
  configuration?: {
    acceptedOutputModes?: string[];
    taskPushNotificationConfig?: Webhook & { id?: string };
    historyLength?: number;
    returnImmediately?: boolean;
  };
  metadata?: JsonObject;
}

export interface GetTaskRequest {
  id: string;
  historyLength?: number;
}

export interface ListTasksRequest {
  contextId?: string;
  status?: TaskState;
  pageSize?: number;
  pageToken?: string;
  historyLength?: number;
  /** As `Date.toISOString` writes it. */
  statusTimestampAfter?: string;
  includeArtifacts?: boolean;
}

export interface ListTasksResponse {
  tasks: Task[];
  nextPageToken: string;
  pageSize: number;
  totalSize: number;
}

export interface CreatePushConfigRequest extends Webhook {
  taskId: string;
  id?: string;
}

export interface PushConfigRef {
  taskId: string;
  id: string;
}

export interface ListPushConfigsRequest {
  taskId: string;
  pageSize?: number;
  pageToken?: string;
}

export interface ListPushConfigsResponse {
  configs: TaskPushNotificationConfig[];
  nextPageToken: string;
}

/** What a Waybill agent says in the metadata of a task, a message or an artifact. */
export function notesOn(holder: { metadata?: JsonObject } | undefined): JsonObject {
  const notes = holder?.metadata?.[EXTENSION];
  return isObject(notes) ? notes : {};
}
