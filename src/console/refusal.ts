/** The wording of a refusal, and how it is shown when its form is not on the page. */
import { SetupError } from "../lib/errors.ts";
import { logFault } from "../lib/log.ts";
import { ApiError, type Reason } from "../protocol/errors.ts";
import { LOGO, respond } from "./view/document.ts";
import { link } from "./view/elements.ts";
import { complaint, type Fields, type Refused } from "./view/forms.ts";
import { type Content, html, verbatim } from "./view/html.ts";

const STATUSES: Partial<Record<Reason, number>> = {
  UNAUTHENTICATED: 403,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  TASK_NOT_FOUND: 404,
  CONFLICT: 409,
  TOO_LARGE: 413,
  INTERNAL: 500,
  OVERLOADED: 503,
  UNAVAILABLE: 503,
};

/** The fields that take time to write, and are no secret. */
const WRITTEN = { output: "Your correction", note: "Your note" };

/** What an operator may be told of a thrown value. A fault is logged, and its text goes no further. */
export function refusalOf(error: unknown, typed: Fields = {}): Refused {
  if (error instanceof ApiError) {
    const { reason, message, violations = [] } = error.refusal;
    // A form is flat: `limits.openTasks` is its field `openTasks`, and `tags[2]` its `tags`.
    const faults = violations.flatMap(({ field }) => field.split(/[.[]/));
    const plain = violations.reduce(
      (text, { field }) => text.replace(`${field}:`, () => `${plainName(field)}:`),
      message.replace(/expected \w+, received undefined/g, "fill this in"),
    );
    return { status: STATUSES[reason] ?? 400, message: plain, faults, typed };
  }
  logFault("console", error);
  const message = error instanceof SetupError ? error.message : "The agent had an internal error.";
  return { status: 500, message, faults: [], typed };
}

/** `oauth.clientSecret` as "client secret". A path into a result is the writer's own, and stays. */
function plainName(field: string): string {
  if (field.startsWith("output")) return field;
  return field
    .replace(/^\w+\.|\[\d+\]/g, "")
    .replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);
}

/** A refusal whose form is gone, with what was written in it, so that the work is not lost. */
export function showRefusal({ message, typed }: Refused): Content {
  const written = Object.entries(WRITTEN).map(([name, title]) => {
    const text = typed[name];
    return (
      text &&
      html`<label>${title}, which was not saved<textarea readonly rows="4" dir="auto">\n${verbatim(text)}</textarea></label>`
    );
  });
  return [complaint(message), written];
}

/** It asks nothing of the directory, which may be what failed. */
export function errorPage(refused: Refused): Response {
  const title = refused.status === 404 ? "Not found" : "That did not work";
  return respond(
    title,
    html`<main class="narrow">${LOGO}<h1>${title}</h1>${showRefusal(refused)}
<p>${link("/admin", "Back to the inbox")}</p></main>`,
    refused,
  );
}
