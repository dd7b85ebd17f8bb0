/**
 * A2A 0.3 from the caller's side: what is sent to an agent, and what comes back. Its JSON-RPC tells
 * objects apart by `kind`, and its HTTP+JSON is the JSON of its protocol buffers.
 */
import { isObject } from "../lib/json.ts";
import { toLegacyMessage, WRAPPED } from "../protocol/legacy/replies.ts";
import type { Message, Part, SendMessageRequest } from "../protocol/types.ts";
import type { Endpoint } from "./card.ts";

export function toLegacyRequest(
  { message, configuration = {} }: SendMessageRequest,
  binding: Endpoint["binding"],
): object {
  const { returnImmediately, historyLength, taskPushNotificationConfig: config } = configuration;
  const { scheme, credentials } = config?.authentication ?? {};
  const webhook = config && {
    ...config,
    authentication: scheme && { schemes: [scheme], credentials },
  };
  const shared = { blocking: !returnImmediately, historyLength, acceptedOutputModes: [] };
  return binding === "JSONRPC"
    ? {
        message: toLegacyMessage(message),
        configuration: { ...shared, pushNotificationConfig: webhook },
      }
    : { message: toProtoMessage(message), configuration: { ...shared, pushNotification: webhook } };
}

function toProtoMessage({ parts, ...same }: Message): object {
  return { ...same, content: parts.map(toProtoPart) };
}

function toProtoPart(part: Part): object {
  if ("text" in part) return { text: part.text };
  if ("data" in part)
    return { data: { data: isObject(part.data) ? part.data : { value: part.data } } };
  const content = "raw" in part ? { fileWithBytes: part.raw } : { fileWithUri: part.url };
  return { file: { ...content, mimeType: part.mediaType } };
}

/** The member of a 1.0 event for each `kind`, and for each member of an event of HTTP+JSON. */
const MEMBERS = new Map([
  ["task", "task"],
  ["message", "message"],
  ["msg", "message"],
  ["status-update", "statusUpdate"],
  ["statusUpdate", "statusUpdate"],
  ["status_update", "statusUpdate"],
  ["artifact-update", "artifactUpdate"],
  ["artifactUpdate", "artifactUpdate"],
  ["artifact_update", "artifactUpdate"],
]);

/** A result or an event, as the 1.0 StreamResponse that holds it. The connection checks its shape. */
export function fromLegacy(event: Record<string, unknown>): Record<string, unknown> {
  const [name = "", content] =
    typeof event.kind === "string"
      ? [event.kind, event]
      : (Object.entries(event).find(([key, value]) => value && MEMBERS.has(key)) ?? []);
  const { status, artifact, artifacts } = fieldsOf(content);
  const { state, message, timestamp } = fieldsOf(status);
  const translated = {
    ...withParts(content),
    status: { state: fromLegacyState(state), message: message && withParts(message), timestamp },
    artifact: artifact && withParts(artifact),
    artifacts: listOf(artifacts).map(withParts),
    history: [],
  };
  return { [MEMBERS.get(name) ?? "unknown"]: translated };
}

function fromLegacyState(state: unknown): unknown {
  if (typeof state !== "string") return state;
  const name = state.toUpperCase().replace("-", "_").replace("CANCELLED", "CANCELED");
  return name.replace(/^(TASK_STATE_)?/, "TASK_STATE_");
}

/** A message or an artifact. */
function withParts(holder: unknown): object {
  const { role, parts, content, ...same } = fieldsOf(holder);
  return {
    ...same,
    role: typeof role === "string" && /user/i.test(role) ? "ROLE_USER" : "ROLE_AGENT",
    parts: listOf(parts ?? content).map(fromLegacyPart),
  };
}

function fromLegacyPart(part: unknown): object {
  const { kind, type, text, data, file, metadata } = fieldsOf(part);
  const { [WRAPPED]: isWrapped, ...notes } = fieldsOf(metadata);
  const isProto = (kind ?? type) === undefined && isObject(fieldsOf(data).data);
  const value = isProto ? fieldsOf(data).data : data;
  const given = fieldsOf(file);
  return {
    text,
    data: isWrapped === true ? fieldsOf(value).value : value,
    raw: given.bytes ?? given.fileWithBytes ?? given.file_with_bytes,
    url: given.uri ?? given.fileWithUri ?? given.file_with_uri,
    filename: given.name,
    mediaType: given.mimeType ?? given.mime_type,
    ...(Object.keys(notes).length > 0 && { metadata: notes }),
  };
}

export function fieldsOf(value: unknown): Record<string, unknown> {
  return isObject(value) ? value : {};
}

function listOf(value: unknown): unknown[] {
  return Array.isArray(value) ? value : [];
}
