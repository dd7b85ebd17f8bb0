/** Finds the result, and what was sent for it, in a task that somebody saved. */
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import { fieldsOf, fromLegacy } from "../client/legacy.ts";
import { copyJson, isObject, type Json } from "../lib/json.ts";
import { type Artifact, EXTENSION, type Part } from "../protocol/types.ts";
import { Failure } from "./failure.ts";
import { parseJson } from "./values.ts";

export interface SavedTask {
  taskId: string | undefined;
  result: Pick<Artifact, "parts" | "metadata">;
  /** The parts of each message from the partner, in order, as far as the file has them. */
  sent: Part[][];
}

// The digests decide whether a part is sound, and must see it exactly as it was saved.
const Parts = z.array(z.custom<Part>(isObject));
const Holder = z.object({
  parts: Parts,
  metadata: z.custom<Artifact["metadata"]>(isObject).optional(),
});

const Saved = z.object({
  id: z.string().optional(),
  taskId: z.string().optional(),
  artifacts: z.array(Holder).optional(),
  artifact: Holder.optional(),
  history: z.array(z.object({ role: z.string(), parts: Parts })).optional(),
});

/** What the REST routes give for a completed task. */
const Plain = z.object({
  id: z.string(),
  receipt: z.string(),
  output: z.custom<Json>().optional(),
  outputParts: Parts.optional(),
  files: z.array(z.looseObject({ bytes: z.unknown().optional() })).default([]),
});

const Text = z.object({ type: z.literal("text"), text: z.string() });
const Named = z.object({ "waybill/filename": z.string() });

/** A file in an MCP tool's result, as the REST routes would give it. */
const FileBlock = z.union([
  z
    .object({ uri: z.string(), name: z.string(), mimeType: z.string() })
    .transform(({ uri, name, mimeType }) => ({ filename: name, mediaType: mimeType, url: uri })),
  z
    .object({ data: z.string(), mimeType: z.string(), _meta: Named })
    .transform(({ data, mimeType, _meta }) => inlineFile(_meta, mimeType, data)),
  z
    .object({ resource: z.object({ blob: z.string(), mimeType: z.string() }), _meta: Named })
    .transform(({ resource, _meta }) => inlineFile(_meta, resource.mimeType, resource.blob)),
]);

function inlineFile(meta: z.infer<typeof Named>, mediaType: string, bytes: string): object {
  return { filename: meta["waybill/filename"], mediaType, bytes };
}

/** What an MCP tool gives for a completed task. */
const ToolResult = z.object({
  content: z.array(z.unknown()),
  structuredContent: z.unknown().optional(),
  _meta: z.object({ "waybill/task": z.looseObject({}), "waybill/receipt": z.string() }),
});

/** What a JSON-RPC reply, a webhook, `send --json` and `task show --json` put around their subject. */
const WRAPPERS = ["result", "task", "artifactUpdate", "message"];

export function readSavedTask(document: unknown, name: string): SavedTask {
  // `send --json` repeats the output beside the task.
  const { output, ...rest } = fieldsOf(document);
  const isRepeated = output !== undefined && "task" in rest;
  const subject = unwrap(isRepeated ? rest : document);
  const saved = Saved.safeParse(subject).data;
  const results = saved?.artifacts ?? [saved?.artifact ?? Holder.safeParse(subject).data];
  const [result, another] = results;
  if (!saved || !result) {
    throw new Failure(
      "failed",
      `${name} holds no released result. Expected a completed task as JSON, from A2A, REST or MCP.`,
    );
  }
  if (another)
    throw new Failure("failed", `${name} holds several results, and a receipt covers one.`);
  if (isRepeated && !isDeepStrictEqual(output, outputIn(result.parts))) {
    throw new Failure("failed", `The output in ${name} differs from its task's result.`);
  }
  const sent = (saved.history ?? []).filter(({ role }) => role === "ROLE_USER");
  return { taskId: saved.id ?? saved.taskId, result, sent: sent.map(({ parts }) => parts) };
}

function unwrap(value: unknown): unknown {
  if (!isObject(value)) return undefined;
  if (typeof value.kind === "string") return fromVersion03(value);
  const inner = WRAPPERS.filter((wrapper) => isObject(value[wrapper]));
  // Beside a wrapped result, another that a reader might take for the verified one.
  const own = ["artifacts", "artifact", "output", "content"].filter((field) => field in value);
  if (inner.length + own.length > 1) return undefined;
  return inner[0] ? unwrap(value[inner[0]]) : (fromPlain(fromToolResult(value) ?? value) ?? value);
}

/** The same task as the REST routes give it. Its text must say what its structured content does. */
function fromToolResult(value: Record<string, unknown>): Record<string, unknown> | undefined {
  const result = ToolResult.safeParse(value).data;
  if (!result) return undefined;
  const { content, structuredContent: structured, _meta } = result;
  const text = Text.safeParse(content[0]).data?.text;
  const files = z.array(FileBlock).safeParse(content.slice(text === undefined ? 0 : 1)).data;
  const isShown = (output: unknown): boolean =>
    typeof output === "string" || output === undefined
      ? output === text
      : isDeepStrictEqual(output, parseJson(text ?? "", "content"));
  // A client of 2025 gets an output that is no object as `{ result }`.
  const wrapped = z.strictObject({ result: z.unknown() }).safeParse(structured).data;
  const output = wrapped && isShown(wrapped.result) ? wrapped.result : structured;
  if (!files || !isShown(output)) {
    throw new Failure("failed", "The result's content differs from its structuredContent.");
  }
  return { ..._meta["waybill/task"], receipt: _meta["waybill/receipt"], output, files };
}

function fromPlain(value: Record<string, unknown>): unknown {
  const plain = Plain.safeParse(value).data;
  if (!plain) return undefined;
  const { id, receipt, output, outputParts, files } = plain;
  if (outputParts && !isDeepStrictEqual(valueIn(outputParts), output)) {
    throw new Failure("failed", "The task's output differs from its outputParts.");
  }
  const own = typeof output === "string" ? { text: output } : { data: output };
  const parts = [
    ...(outputParts ?? (output === undefined ? [] : [own])),
    ...files.map(({ bytes, ...file }) => (bytes === undefined ? file : { ...file, raw: bytes })),
  ];
  return { id, artifact: { parts, metadata: { [EXTENSION]: { receipt } } } };
}

/** The first data part's value, or else the first text. */
function outputIn(parts: Part[]): Json | undefined {
  return parts.find((part) => "data" in part)?.data ?? parts.find((part) => "text" in part)?.text;
}

/** `outputParts` hold data, which may have left as JSON text. */
function valueIn([first]: Part[]): unknown {
  const { data, text } = fieldsOf(first);
  return typeof text === "string" ? parseJson(text, "outputParts") : data;
}

function fromVersion03(value: Record<string, unknown>): unknown {
  // The translation leaves `undefined` members, which a digest must not see.
  const [subject] = Object.values(copyJson(fromLegacy(value)));
  if (!isObject(subject)) return undefined;
  if (value.kind !== "task") return { ...subject, artifacts: undefined };
  const history = [value.history].flat().filter(isObject);
  const sent = history
    .filter(({ role }) => role === "user")
    .map((message) => fromVersion03({ ...message, kind: "message" }));
  return {
    ...subject,
    history: sent.filter(isObject).map(({ parts }) => ({ role: "ROLE_USER", parts })),
  };
}
