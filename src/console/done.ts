/**
 * What a page says about the form that led to it. The address carries only a key and a count, so a
 * link cannot put its own text on a page.
 */
import { addressOf, type Visit } from "./request.ts";
import type { Tone } from "./view/elements.ts";
import { number } from "./view/format.ts";

/** `#` stands for the count. */
const DONE = {
  approve: ["Your approval is recorded."],
  refuse: ["Your refusal is recorded."],
  grant: ["Authorised."],
  deny: ["Denied."],
  retry: ["It was started again."],
  correct: ["Your correction is recorded."],
  fail: ["You failed the task, and the partner is told."],
  cancel: ["You canceled the task, and the partner is told."],
  erase: ["The task is erased."],
  dismiss: ["Dismissed."],
  replay: ["It is being sent again."],
  past: ["It waits no longer: it has been sent again, or was dismissed.", "plain"],
  "replay-all": ["Dead letters that are being sent again, each task's in order: #."],
  "dismiss-all": ["Dead letters dismissed: #."],
  paused: ["Queued, but the partner is suspended. Sending begins when it is resumed.", "warn"],
  "retry-all": ["Tasks started again: #. Any that meet another error come back here."],
  "retry-some": [
    "Tasks started again: #. The rest were settled meanwhile, or are still listed below.",
    "warn",
  ],
  save: ["Saved."],
  revoke: ["Revoked. It no longer works."],
  suspend: ["Suspended. Its calls are refused, and its deliveries wait."],
  resume: ["Resumed."],
  "stop-secrets": ["Only the newest webhook secret signs now."],
  remove: ["Removed."],
  "card-read": ["Its card was read, and is trusted."],
  "card-unread": ["Its card could not be read, so the last one stays. The reason is below.", "bad"],
  "card-changed": ["No pinned key has signed its card, so the peer is stopped.", "bad"],
  secret: ["That is a key or a token. An admin finds a key with “Whose key is this?”.", "warn"],
  expired: ["Your sign-in had expired, so nothing was saved. Send the form again.", "warn"],
} satisfies Record<string, [text: string, tone?: Tone]>;
export type Done = keyof typeof DONE;

export interface DoneText {
  done: Done;
  text: string;
  tone: Tone;
}

/** Back to the form's page, so that reloading does not send the form again. */
export function redirect(c: Visit, done: Done, count?: number): Response {
  return c.redirect(withDone(addressOf(c), done, count), 303);
}

export function withDone(path: string, done: Done, count?: number): string {
  return `${path}${path.includes("?") ? "&" : "?"}done=${done}${count === undefined ? "" : `.${count}`}`;
}

export function doneTextOf(c: Visit): DoneText | undefined {
  const [done = "", count] = c.req.query("done")?.split(".") ?? [];
  if (!isDone(done)) return undefined;
  const [text, tone = "good"] = DONE[done];
  return { done, text: text.replace("#", number(Number(count) || 0)), tone };
}

function isDone(key: string): key is Done {
  return Object.hasOwn(DONE, key);
}
