/** Files and whole values, as downloads. A browser never renders one. */
import { fromBase64 } from "../../lib/bytes.ts";
import { ApiError } from "../../protocol/errors.ts";
import { getFile, type TaskRef } from "../../service/admin/tasks.ts";
import { storedFileAt } from "../../skill/files.ts";
import { actor, type Visit } from "../request.ts";
import { attachment } from "../view/document.ts";
import { linesOf, partsIn, subjectOf } from "./subject.ts";

/**
 * `source` is "record", the number of a line, or the open candidate's digest, so that a link never
 * gives a newer candidate than its page showed. `index` picks a file from it.
 */
export async function download(
  c: Visit,
  task: TaskRef & { source: string; index?: string },
): Promise<Response> {
  const { partnerId, taskId, source, index } = task;
  const subject = await subjectOf(c, task);
  const candidate = subject.candidate?.digest === source ? subject.candidate : undefined;
  const line = subject.record.find(({ seq }) => `${seq}` === source);
  const whole = source === "record" ? subject.record : (candidate ?? line);
  if (whole && index === undefined) {
    return attachment(JSON.stringify(whole), `${subject.summary.id}-${source}.json`);
  }
  const parts = candidate?.kind === "result" ? candidate.attachments : line && partsIn(line);
  const part = parts?.[Number(index)];
  if (part && "raw" in part) return attachment(fromBase64(part.raw), part.filename || "file");
  const url = part && "url" in part ? part.url : line?.kind === "file" ? line.url : "";
  const fetched = linesOf(subject, "file").find((file) => file.url === url);
  const sha256 = (fetched ?? storedFileAt(url))?.sha256;
  if (sha256) {
    const filename = part && "url" in part ? part.filename : fetched?.filename;
    return getFile(...actor(c), { partnerId, taskId, sha256, filename }, c.req.raw);
  }
  throw new ApiError("NOT_FOUND", "The task has no such file now. Open its page again.");
}
