/** The forms that settle what a task waits for. Each is bound to the wait that the page shows. */
import type { Shape } from "../../skill/types.ts";
import type { Wait } from "../../store/entries.ts";
import { actions, card, notice, small } from "../view/elements.ts";
import { count, when } from "../view/format.ts";
import { button, type Controls, form, type Sheet, twoStep } from "../view/forms.ts";
import { type Content, html } from "../view/html.ts";
import { withQuery } from "../view/links.ts";
import { showValue } from "../view/value.ts";
import { correctionForm } from "./correction.ts";
import { linesOf, type Subject } from "./subject.ts";

/** Who looks at the page, and what it shows them. */
interface Viewing {
  sheet: Sheet;
  operator: string;
  /** Whether there is more to the candidate than the page shows. */
  isPartial: boolean;
  /** What the skill gives, if it gives more than files. */
  shape: Shape | undefined;
}

const NO_RESULT = "This is final: the partner is told, and gets no result.";

export function decisions(subject: Subject, viewing: Viewing): Content {
  const { path, summary, waits } = subject;
  const isDismissed = linesOf(subject, "dismissed").some(({ deliveryId }) => !deliveryId);
  const warning = "This is final: the task leaves the inbox, and stays failed.";
  return [
    waits.map((wait) => decisionFor(wait, subject, viewing)),
    summary.failure === "crashed" &&
      !isDismissed &&
      card("It kept killing the runtime", [
        html`<p>It was failed to protect other tasks. Look for a step that uses too much memory or time.</p>`,
        actions(twoStep(viewing.sheet, "Dismiss", warning, `${path}/dismiss`, note)),
      ]),
  ];
}

export function note({ textarea }: Controls): Content {
  return textarea("Note", "note");
}

function decisionFor(wait: Wait, subject: Subject, viewing: Viewing): Content {
  const { sheet, shape } = viewing;
  const at = (action: string): string => `${subject.path}/${action}?seen=${wait.seq}`;
  /** Go on, or end the task. */
  const choice = (yes: string, action = "retry", no = "Fail the task", ending = "fail"): Content =>
    form(sheet, at(action), (controls) => [
      note(controls),
      actions(button(yes, "primary"), controls.alternative(no, at(ending), NO_RESULT)),
    ]);
  switch (wait.kind) {
    case "approval":
      // Of several, only the one that the page shows can be decided.
      return wait.digest === subject.candidate?.digest && approval(wait, subject, viewing);
    case "authorization":
      return card(`Authorise “${wait.name}”`, [
        showValue(wait.text, { left: 100_000 }),
        choice("Authorise", "grant", "Deny and reject the task", "deny"),
      ]);
    case "held":
      return card("No attempt passed", [
        choice("Try once more"),
        actions(correctionForm(sheet, subject, at("correct"), shape)),
      ]);
    case "error":
      return card("An error holds it", [
        showValue(`${wait.error.name}: ${wait.error.message}`, { left: 4000 }),
        wait.retryable
          ? [
              small("Once the cause is fixed, it can go on. No finished step is repeated."),
              choice("Try again"),
            ]
          : [
              small(
                "It cannot go on: the skill answered this error with calls that may have undone its work.",
              ),
              actions(twoStep(sheet, "Fail the task", NO_RESULT, at("fail"), note)),
            ],
      ]);
    case "outage":
      return notice(
        ["Something that it calls is down. It tries again ", when(wait.until), "."],
        "warn",
      );
    case "question":
    case "callback":
      return notice(
        [
          `It waits for ${wait.kind === "question" ? "the partner's answer to" : "the callback"} “${wait.name}”`,
          wait.expiresAt && [", and goes on without it ", when(wait.expiresAt)],
          ".",
        ],
        "plain",
      );
    case "version":
      return card("Its skill has changed", [html`<p>${wait.detail}</p>`, choice("Restart")]);
    default:
      return undefined;
  }
}

function approval(
  { name, seq, digest, approvers, approvedBy, expiresAt }: Extract<Wait, { kind: "approval" }>,
  { path, names, attemptsLeft, onFailure }: Subject,
  { sheet, operator, isPartial }: Viewing,
): Content {
  const at = (action: string): string => withQuery(`${path}/${action}`, { digest, seen: `${seq}` });
  const hasVoted = approvedBy.includes(operator);
  const voters = approvedBy.length > 0 && `: ${approvedBy.map(names.operator).join(", ")}`;
  const votes = [`${approvedBy.length} of ${approvers} approvals`, voters, "."];
  const final =
    name !== undefined
      ? "This is final: the task goes on without this action."
      : attemptsLeft === 0 &&
        (onFailure === "hold"
          ? "This is the last attempt. Refusing it is final, and the task is then held for an operator."
          : "This is the last attempt. Refusing it is final: the task fails, and the partner gets no result.");
  const title = final
    ? "Note"
    : `Note. If you refuse, the next attempt gets it as feedback (${count(attemptsLeft, "attempt")} left).`;
  const decide = ({ textarea, checkbox, alternative }: Controls): Content => [
    textarea(title, "note"),
    isPartial &&
      !hasVoted &&
      checkbox("I have looked at the files and text that this page does not show.", "read", {
        isRequired: true,
      }),
    actions(!hasVoted && button("Approve", "primary"), alternative("Refuse", at("refuse"), final)),
  ];
  return card("Your decision", [
    approvers > 1 && notice([votes, hasVoted && " It waits for another operator."], "busy"),
    form(sheet, at("approve"), decide),
    small([
      name === undefined && attemptsLeft === 0 && "This is the last attempt. ",
      expiresAt !== undefined && ["The time to decide ends ", when(expiresAt), "."],
    ]),
  ]);
}
