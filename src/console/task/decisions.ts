/** The forms that settle what a task waits for. */
import { isTerminal } from "../../protocol/types.ts";
import type { Wait } from "../../store/entries.ts";
import { card, fold, notice, small } from "../view/elements.ts";
import { when } from "../view/format.ts";
import { button, buttons, checkbox, type Fields, form, guarded, textarea } from "../view/forms.ts";
import { type Content, html, INVISIBLE } from "../view/html.ts";
import { showValue } from "../view/value.ts";
import { linesOf, type Subject } from "./subject.ts";

/** Even in the longest encoding, this much fits in a form. */
const MAX_EDITED = 100_000;

/** Who looks at the page, and what it shows them. */
interface Viewing {
  operator: string;
  /** Whether there is more to the candidate than the page shows. */
  isPartial: boolean;
  /** What the skill gives, if it gives more than files. */
  shape: { isText: boolean } | undefined;
  /** What was typed into a form that was refused. */
  typed: Fields;
}

export function decisions(subject: Subject, viewing: Viewing): Content {
  const { path, summary, waits } = subject;
  const isDismissed = linesOf(subject, "dismissed").some(({ deliveryId }) => !deliveryId);
  return [
    waits.map((wait) => decisionFor(wait, subject, viewing)),
    summary.failure === "crashed" &&
      !isDismissed &&
      card("It kept killing the runtime", [
        html`<p>It was failed to protect other tasks. Look for a step that uses too much memory or time.</p>`,
        form(`${path}/dismiss`, note(viewing), button("Dismiss")),
      ]),
  ];
}

export function management({ path, summary }: Subject): Content {
  const reason = textarea("Note", "note");
  return isTerminal(summary.state)
    ? !summary.erased &&
        guarded(
          "Erase the task",
          "Its content and deliveries are removed for good.",
          `${path}/erase`,
          reason,
        )
    : guarded("Cancel the task", "It stops, and the partner is told.", `${path}/cancel`, reason);
}

function decisionFor(wait: Wait, subject: Subject, viewing: Viewing): Content {
  const { path } = subject;
  const retryOrFail = (retry: string): Content =>
    form(
      `${path}/retry`,
      note(viewing),
      buttons(button(retry, "primary"), button("Fail the task", "danger", `${path}/fail`)),
    );
  switch (wait.kind) {
    case "approval":
      // Of several, only the one that the page shows can be decided.
      return wait.digest === subject.candidate?.digest && approval(wait, subject, viewing);
    case "authorization": {
      const name = `?name=${encodeURIComponent(wait.name)}`;
      return card(`Authorise “${wait.name}”`, [
        showValue(wait.text, { left: MAX_EDITED }),
        form(
          `${path}/grant${name}`,
          note(viewing),
          buttons(
            button("Authorise", "primary"),
            button("Deny and reject the task", "danger", `${path}/deny${name}`),
          ),
        ),
      ]);
    }
    case "held":
      return card("No attempt passed", [
        retryOrFail("Try once more"),
        correction(subject, viewing),
      ]);
    case "version":
      return card("Its skill has changed", [html`<p>${wait.detail}</p>`, retryOrFail("Restart")]);
    default:
      return undefined;
  }
}

function approval(
  { name, digest, approvers, approvedBy, expiresAt }: Extract<Wait, { kind: "approval" }>,
  { path }: Subject,
  viewing: Viewing,
): Content {
  const hasVoted = approvedBy.includes(viewing.operator);
  const votes = `${approvedBy.length} of ${approvers} approvals${approvedBy.length > 0 ? `: ${approvedBy.join(", ")}` : ""}.`;
  return card("Your decision", [
    approvers > 1 && notice([votes, hasVoted && " It waits for another operator."], "busy"),
    form(
      `${path}/approve?digest=${digest}`,
      note(
        viewing,
        name === undefined ? "Note. If you refuse, the next attempt gets it as feedback." : "Note",
      ),
      viewing.isPartial &&
        !hasVoted &&
        checkbox(
          "I have looked at the files and text that this page does not show.",
          "read",
          "required",
        ),
      buttons(
        !hasVoted && button("Approve", "primary"),
        button("Refuse", "danger", `${path}/refuse?digest=${digest}`),
        expiresAt !== undefined && small(["Expires ", when(expiresAt)]),
      ),
    ),
  ]);
}

/** Text is edited as it is, unless a text box would change it: then as JSON, with escapes. */
function correction({ path, candidate }: Subject, { typed, shape }: Viewing): Content {
  const output = candidate?.kind === "result" ? candidate.output : undefined;
  const tooLong = small("This result is too long to correct here. Use the operator API.");
  if (!shape) return undefined;
  if (JSON.stringify(output ?? null).length > MAX_EDITED) return tooLong;
  const isPlain =
    shape.isText &&
    typeof output === "string" &&
    !output.includes("\r") &&
    output.search(INVISIBLE) < 0;
  const editable = (isPlain ? output : JSON.stringify(output ?? null, null, 2)).replace(
    INVISIBLE,
    (hidden) =>
      hidden.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`),
  );
  if (editable.length > MAX_EDITED) return tooLong;
  return fold(
    "Correct the result yourself",
    form(
      `${path}/correct?as=${isPlain ? "text" : "json"}`,
      textarea(
        `The result${isPlain ? "" : ", as JSON"}. It must pass the same checks.`,
        "output",
        typed.output ?? editable,
        12,
      ),
      textarea("Note", "note", typed.note),
      button("Check this result", "primary"),
    ),
    typed.output !== undefined,
  );
}

function note({ typed }: Viewing, title = "Note"): Content {
  return textarea(title, "note", typed.note);
}
