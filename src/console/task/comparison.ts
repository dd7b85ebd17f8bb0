/** The request beside the result, with each check's verdict and what changed since the last attempt. */

import type { Json } from "../../lib/json.ts";
import type { Part } from "../../protocol/types.ts";
import { formatSize } from "../../skill/files.ts";
import { withoutTextCopy } from "../../skill/result-parts.ts";
import type { Finding } from "../../store/verdicts.ts";
import { changesBetween, showChanges } from "../view/diff.ts";
import { card, columns, fold, link, notice, small } from "../view/elements.ts";
import { count } from "../view/format.ts";
import { type Content, html } from "../view/html.ts";
import { type Room, showParts, showValue } from "../view/value.ts";
import { OMITTED, verdicts } from "./state.ts";
import { candidateIn, linesOf, partsIn, type Subject, sourceOf } from "./subject.ts";

/** Of each side. */
const MAX_CHARACTERS = 100_000;

interface Result {
  title: string;
  source: string;
  attempt: number;
  findings: Finding[];
  output?: Json;
  attachments: Part[];
}

export interface Comparison {
  view: Content;
  /** Whether what is to be judged has more to it than the page shows: clipped text, or files. */
  isPartial: boolean;
}

export function compare(subject: Subject): Comparison {
  const { candidate } = subject;
  const room: Room = { left: MAX_CHARACTERS };
  const request = requestCard(subject);
  if (candidate?.kind === "action") {
    const { name, text, data, digest } = candidate;
    const shown = [showValue(text, room), data !== undefined && showValue(data, room)];
    const action = card(`Action: ${name}`, [warnings(room, sourceOf(subject, digest)), shown]);
    return { view: columns(request, action), isPartial: !!room.isClipped };
  }

  const result = resultOf(subject);
  if (!result) return { view: request, isPartial: false };
  const { title, source, output, attachments, findings } = result;
  const shown = [
    output !== undefined && showValue(output, room),
    showParts(attachments, source, room),
  ];
  return {
    view: [
      remarksCard(findings),
      columns(request, card(title, [warnings(room, source), shown])),
      columns(
        findings.length > 0 && card("Checks", verdicts(findings)),
        changesCard(subject, result),
      ),
    ],
    isPartial: !!room.isClipped || attachments.length > 0,
  };
}

/** Doubts are why a reviewer was called, so they come before all else, and warnings with them. */
function remarksCard(findings: Finding[]): Content {
  const [doubts = [], warnings = []] = ["review", "warn"].map((effect) =>
    findings.filter((finding) => !finding.passed && finding.effect === effect),
  );
  const title =
    doubts.length > 0 ? count(doubts.length, "doubt") : count(warnings.length, "warning");
  return doubts.length + warnings.length > 0 && card(title, verdicts([...doubts, ...warnings]));
}

function requestCard(subject: Subject): Content {
  const room: Room = { left: MAX_CHARACTERS };
  const messages = linesOf(subject, "received", "derived", "answer").filter(
    ({ message, omitted }) => message || omitted,
  );
  const shown = messages.map((line) => [
    line.kind === "answer" && html`<h3>Answer to “${line.name}”</h3>`,
    line.kind === "derived" && html`<h3>The input that was made of it</h3>`,
    showParts(partsIn(line), sourceOf(subject, line.seq), room),
    line.omitted && OMITTED,
  ]);
  const copies = linesOf(subject, "file")
    .filter(({ cited }) => !cited)
    .map(
      ({ seq, filename, size }) =>
        html`<p class="file">${link(`${sourceOf(subject, seq)}/0`, filename || "Unnamed file")}${small(`The copy that was fetched · ${formatSize(size)}`)}</p>`,
    );
  const accept = subject.accept && fold("Acceptance condition", showValue(subject.accept, room));
  return (
    shown.length > 0 &&
    card("Request", [warnings(room, sourceOf(subject, "record")), shown, copies, accept])
  );
}

/** What waits to be judged, or else what was released, or else the last that was refused. */
function resultOf(subject: Subject): Result | undefined {
  const { candidate } = subject;
  if (candidate?.kind === "result") {
    const title = `Candidate, attempt ${candidate.attempt}`;
    return { ...candidate, title, source: sourceOf(subject, candidate.digest) };
  }
  const line = linesOf(subject, "candidate", "released").at(-1);
  if (!line || line.omitted) return undefined;
  const about = { ...line, source: sourceOf(subject, line.seq), attachments: partsIn(line) };
  return line.kind === "released"
    ? { ...about, title: "Released result", attachments: withoutTextCopy(about.attachments) }
    : {
        ...about,
        title: `Attempt ${line.attempt}, not released`,
        output: candidateIn(line)?.output,
      };
}

/** About all that has been shown in this room, so it is called last and placed first. */
function warnings(room: Room, source: string): Content {
  return [
    room.isClipped &&
      notice(
        ["This is too long to show in full. ", link(source, "Download all of it"), "."],
        "warn",
      ),
    room.hasInvisible &&
      notice("This holds invisible characters. Each is shown by its code.", "warn"),
  ];
}

function changesCard(subject: Subject, { attempt, output, attachments }: Result): Content {
  const line = linesOf(subject, "candidate").findLast((judged) => judged.attempt < attempt);
  if (!line || output === undefined) return undefined;
  const title = `Changes since attempt ${line.attempt}`;
  const before = candidateIn(line);
  if (!before) return card(title, small("That attempt is too large to compare."));

  const room: Room = { left: MAX_CHARACTERS };
  const { changes, more } = changesBetween(before.output, output);
  const objections = line.findings.filter(({ passed, effect }) => !passed && effect !== "warn");
  return card(title, [
    changes.length > 0 ? showChanges(changes, room) : small("The result is the same."),
    more && notice("More fields changed than are shown.", "warn"),
    JSON.stringify(before.attachments) !== JSON.stringify(attachments) &&
      html`<p>The files changed.</p>`,
    objections.length > 0 && [small("Why that attempt was refused"), verdicts(objections)],
  ]);
}
