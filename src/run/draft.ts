/** Getting an attempt's draft: from the author's `run`, or from the operator who corrected it. */
import { byteLength } from "../lib/bytes.ts";
import { copyJson, encode, type Json, whyNotJson } from "../lib/json.ts";
import type { Feedback } from "../skill/context.ts";
import { MAX_CONTENT_BYTES } from "../skill/files.ts";
import { readRequest } from "../skill/request.ts";
import { type Candidate, problemsIn } from "../store/entries.ts";
import { TOO_LARGE, weightOf } from "./attach.ts";
import { attemptContext, taskContext } from "./context.ts";
import { isKind, ownKey } from "./journal.ts";
import type { Replay } from "./replay.ts";

export async function makeDraft(replay: Replay): Promise<Candidate> {
  const { job, journal } = replay;
  const refused = journal.get(ownKey(job.attempt - 1, "candidate"));
  if (!isKind(refused, "candidate")) return callRun(replay, undefined);

  const previous = await journal.read<Candidate>(refused);
  const hold = journal.get(ownKey(job.attempt - 1, "hold"));
  if (isKind(hold, "corrected")) {
    const { output, attachments } = await journal.read<Partial<Candidate>>(hold);
    const { answers } = previous;
    return { output, attachments: attachments ?? previous.attachments, answers };
  }
  const problems = problemsIn(refused.entry.findings);
  if (isKind(hold, "retried") && hold.entry.note) {
    problems.push({ check: "operator", detail: hold.entry.note });
  }
  return callRun(replay, problems.length > 0 ? { previous: previous.output, problems } : undefined);
}

async function callRun(replay: Replay, feedback: Feedback | undefined): Promise<Candidate> {
  const { job, pass } = replay;
  const { run, output: shape } = job.skill;
  const request = await pass.busy(() => readRequest(job.skill, job.message));
  const returned = await run(taskContext(replay, request), attemptContext(replay, feedback));

  const result = shape ? returned : undefined;
  const why = result === undefined ? undefined : whyNotJson(result, "result");
  if (why) return pass.misuse(`run returned what is not JSON: ${why}. Return plain JSON.`);
  // It has just been found to be JSON. From here on the author holds no reference to it.
  const output = copyJson(result as Json | undefined);

  await pass.close();
  const attachments = [...replay.attachments];
  const bytes =
    byteLength(typeof output === "string" ? output : encode(output ?? "")) + weightOf(attachments);
  if (bytes > MAX_CONTENT_BYTES) return pass.misuse(TOO_LARGE);
  return { output, attachments, answers: replay.answers };
}
