/** A task as a tool's result. */
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/server";
import { essence } from "../lib/media-type.ts";
import type { PlainFile, PlainTask } from "../service/plain/view.ts";

/** MCP's rules for a `_meta` key leave no room for `urn:waybill:v1`. */
const TASK_KEY = "waybill/task";
const RECEIPT_KEY = "waybill/receipt";

/** Only a completed task gives `structuredContent`. Any other says, in words, what to do next. */
export function resultOf(task: PlainTask): CallToolResult {
  const { output, files = [], receipt, ...summary } = task;
  const _meta = { [TASK_KEY]: summary, ...(receipt && { [RECEIPT_KEY]: receipt }) };
  if (task.state !== "completed") {
    const content = [text(adviceOn(task)), text(JSON.stringify(summary))];
    return { content, _meta, ...(task.failure && { isError: true }) };
  }
  const attached = files.map((file, index) => blockOf(file, task.id, index));
  if (output === undefined) return { content: attached, _meta };
  const shown = text(typeof output === "string" ? output : JSON.stringify(output));
  return { content: [shown, ...attached], structuredContent: output, _meta };
}

export function adviceOn({ id, failure, question, message }: PlainTask): string {
  if (failure) return failure.message;
  if (question) {
    return (
      `The task has a question: ${question.text}\n` +
      `Call answer_task with taskId "${id}", questionId "${question.id}" and the answer.`
    );
  }
  return (
    `The task is not finished yet.${message ? ` It says: ${message}` : ""}\n` +
    `Do not start it again. Call get_task with taskId "${id}".`
  );
}

function text(words: string): ContentBlock {
  return { type: "text", text: words };
}

function blockOf(file: PlainFile, taskId: string, index: number): ContentBlock {
  const { filename: name, mediaType: mimeType, size } = file;
  if ("url" in file) return { type: "resource_link", uri: file.url, name, mimeType, size };
  // A receipt covers each file's name, for which these kinds of content have no field.
  const _meta = { "waybill/filename": name };
  const [type] = essence(mimeType).split("/");
  if (type === "image" || type === "audio") return { type, data: file.bytes, mimeType, _meta };
  const uri = `waybill://tasks/${taskId}/${index}/${encodeURIComponent(name)}`;
  return { type: "resource", resource: { uri, mimeType, blob: file.bytes }, _meta };
}
