/** A2A 0.3 from the caller's side: what is sent to a peer, and what comes back. */
import { isObject } from "../lib/json.ts";
import { toLegacyMessage, WRAPPED } from "../protocol/legacy/replies.ts";
import type { SendMessageRequest } from "../protocol/types.ts";

export function toLegacyRequest({ message, configuration }: SendMessageRequest): object {
  const { returnImmediately, historyLength } = configuration ?? {};
  return {
    message: toLegacyMessage(message),
    configuration: { blocking: !returnImmediately, historyLength, acceptedOutputModes: [] },
  };
}

const EVENTS: Record<string, string> = {
  task: "task",
  message: "message",
  "status-update": "statusUpdate",
  "artifact-update": "artifactUpdate",
};

/** A result or an event, as the 1.0 StreamResponse that holds it. The connection checks its shape. */
export function fromLegacy(result: Record<string, unknown>): Record<string, unknown> {
  const { kind, status, artifact, artifacts } = result;
  const { state, message, timestamp } = fieldsOf(status);
  const event = {
    ...withParts(result),
    status: {
      state: `TASK_STATE_${String(state).toUpperCase().replace("-", "_")}`,
      message: message && withParts(message),
      timestamp,
    },
    artifact: artifact && withParts(artifact),
    artifacts: listOf(artifacts).map(withParts),
    history: [],
  };
  return { [EVENTS[String(kind)] ?? "unknown"]: event };
}

/** A message or an artifact. */
function withParts(holder: unknown): object {
  const { role, parts, ...same } = fieldsOf(holder);
  return {
    ...same,
    role: `ROLE_${String(role).toUpperCase()}`,
    parts: listOf(parts).map(fromLegacyPart),
  };
}

function fromLegacyPart(part: unknown): object {
  const { text, data, file, metadata } = fieldsOf(part);
  const { bytes, uri, name, mimeType } = fieldsOf(file);
  const unwrapped = fieldsOf(metadata)[WRAPPED] === true ? fieldsOf(data).value : data;
  return { text, data: unwrapped, raw: bytes, url: uri, filename: name, mediaType: mimeType };
}

export function fieldsOf(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
