/** What came of an action on a task. It is read from the task as it is now, never assumed. */
import type { Done, DoneText } from "../done.ts";
import { notice, type Tone } from "../view/elements.ts";
import { count } from "../view/format.ts";
import type { Content } from "../view/html.ts";
import { refusedCorrection } from "./correction.ts";
import { explain, waitsOf } from "./state.ts";
import { linesOf, type Subject } from "./subject.ts";

/** The actions after which the task goes on by itself, for better or worse. */
const OPEN_ENDED: Done[] = ["approve", "refuse", "grant", "deny", "retry", "correct"];

export function outcomeOf({ done, text, tone }: DoneText, subject: Subject, me: string): Content {
  if (done === "cancel" && linesOf(subject, "canceled").at(-1)?.operator !== me) {
    return notice("Somebody else had already canceled the task.", "plain");
  }
  if (!OPEN_ENDED.includes(done)) return notice(text, tone);
  // The form itself shows why it was refused.
  if (done === "correct" && refusedCorrection(subject)) return false;
  const [standing, look] = whereItStands(subject, me);
  return notice(`${text} ${standing}`, look);
}

function whereItStands(subject: Subject, me: string): [string, Tone] {
  const { summary, waits } = subject;
  const failure = linesOf(subject, "failed").at(-1)?.failure;
  if (failure) {
    return [`The task has failed. ${explain(failure, subject.names).split("\n")[0]}`, "bad"];
  }
  switch (summary.state) {
    case "TASK_STATE_COMPLETED":
      return ["The result was released to the partner.", "good"];
    case "TASK_STATE_REJECTED":
      return ["The task is rejected, and the partner is told.", "warn"];
    case "TASK_STATE_CANCELED":
      return ["The task has been canceled.", "warn"];
  }
  for (const wait of waits) {
    if (wait.kind === "held") return ["No attempt has passed, so the task is held.", "warn"];
    if (wait.kind === "error") return ["An error holds the task.", "bad"];
    if (wait.kind !== "approval") continue;
    const what = wait.name === undefined ? `Attempt ${summary.attempt}` : `“${wait.name}”`;
    return wait.approvedBy.includes(me)
      ? [`It needs ${count(wait.approvers - wait.approvedBy.length, "more approval")}.`, "busy"]
      : [`${what} now waits for approval.`, "busy"];
  }
  return waits.length > 0
    ? [`The task now waits for ${waitsOf(summary).toLowerCase()}.`, "warn"]
    : ["The task is working, and there is no result yet.", "busy"];
}
