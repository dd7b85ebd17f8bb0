/** Files and whole values, as downloads. A browser is never let render one. */
import { fromBase64 } from "../../lib/bytes.ts";
import { ApiError } from "../../protocol/errors.ts";
import { PRIVATE } from "../view/document.ts";
import { INVISIBLE } from "../view/html.ts";
import { partsIn, type Subject } from "./subject.ts";

/**
 * `source` is "record", the number of a line, or the open candidate's digest, so that a link never
 * gives a newer candidate than its page showed. `index` picks a file from it.
 */
export function download(subject: Subject, source: string, index: string | undefined): Response {
  const candidate = subject.candidate?.digest === source ? subject.candidate : undefined;
  const line = subject.record.find(({ seq }) => `${seq}` === source);
  const whole = source === "record" ? subject.record : (candidate ?? line);
  if (whole && index === undefined) {
    return attachment(JSON.stringify(whole), `${subject.summary.id}-${source}.json`);
  }
  const parts = candidate?.kind === "result" ? candidate.attachments : line && partsIn(line);
  const part = parts?.[Number(index)];
  if (part && "raw" in part) return attachment(fromBase64(part.raw), part.filename || "file");
  throw new ApiError("NOT_FOUND", "The task has no such file now. Open its page again.");
}

function attachment(body: string | Uint8Array, filename: string): Response {
  // A right-to-left override would disguise the extension.
  const name = encodeURIComponent(filename.slice(-200).replace(INVISIBLE, "_"));
  return new Response(body, {
    headers: {
      ...PRIVATE,
      "Content-Type": "application/octet-stream",
      "Content-Disposition": `attachment; filename*=UTF-8''${name.replace(/['()*]/g, "_")}`,
      "Content-Security-Policy": "default-src 'none'; sandbox",
    },
  });
}
