/** A task's record, from the request to the last delivery. */
import type { RecordLine } from "../../shard/api.ts";
import { formatSize } from "../../skill/files.ts";
import { findingsWith, problemsIn } from "../../store/verdicts.ts";
import type { Names } from "../names.ts";
import { fold, link, small, type Tone } from "../view/elements.ts";
import { amounts, clock, count, label, number, span, when } from "../view/format.ts";
import { type Content, type Html, html } from "../view/html.ts";
import { type Room, showParts, showText, showValue } from "../view/value.ts";
import { explain, OMITTED, verdicts } from "./state.ts";
import { candidateIn, partsIn, type Subject, sourceOf } from "./subject.ts";

/** Of a longer record, this many lines are shown from each end. */
const END = 150;
const LINE_CHARACTERS = 2000;

/** What happened, how it looks, and what was said about it. */
type Description = [title: Content, tone?: Tone, said?: string];

export function timeline(subject: Subject): Content {
  const { record } = subject;
  const show = (lines: RecordLine[]): Html[] => lines.map((line) => showLine(line, subject));
  const skipped = record.length - 2 * END;
  const gap = html`<li class="warn"><mark>… ${number(skipped)} more not shown</mark></li>`;
  const lines =
    skipped > 0 ? [show(record.slice(0, END)), gap, show(record.slice(-END))] : show(record);
  return html`<ol class="timeline">${lines}</ol>
${small(["Times are UTC. ", link(sourceOf(subject, "record"), "Download the record"), "."])}`;
}

function showLine(line: RecordLine, subject: Subject): Html {
  const source = sourceOf(subject, line.seq);
  const [title, tone = "plain", said] = describe(line, subject.names, source);
  const room: Room = { left: LINE_CHARACTERS };
  const words = [said, "note" in line && line.note].map(
    (text) => text && html`<small class="text">${showText(text, room)}</small>`,
  );
  const value =
    line.kind === "candidate"
      ? candidateIn(line)?.output
      : line.kind === "items"
        ? undefined
        : line.value;
  const parts = partsIn(line);
  const isBrief = line.status?.message && !line.artifact;
  const content = [
    value !== undefined && showValue(value, room),
    showParts(parts, source, room),
    "findings" in line && verdicts(line.findings),
  ];
  return html`<li class="${tone}"><time datetime="${line.at}">${clock(line.at)}</time>${title}${words}${
    isBrief
      ? html`<div class="said">${content}</div>`
      : (value !== undefined || parts.length > 0) &&
        fold("Content", [content, small(link(source, "Download"))])
  }${line.omitted && OMITTED}</li>`;
}

function describe(line: RecordLine, names: Names, source: string): Description {
  const name = "name" in line && line.name !== undefined ? `“${line.name}”` : "the result";
  const who = "operator" in line && line.operator && names.operator(line.operator);
  switch (line.kind) {
    case "received":
      return [
        "Request received",
        "busy",
        `${line.through?.toUpperCase() ?? `A2A ${line.protocol}`}, by ${line.via} (${line.credentialId})`,
      ];
    case "status":
      return [label(line.status?.state ?? "status")];
    case "step":
    case "step-failed": {
      const cost = [
        span(line.milliseconds),
        line.tries > 1 && `try ${line.tries}`,
        amounts(line.spend),
      ];
      const figures = cost.filter(Boolean).join(" · ");
      return line.kind === "step"
        ? [`Step ${name}`, "plain", figures]
        : [`Step ${name} failed`, "bad", `${figures}\n${line.error.name}: ${line.error.message}`];
    }
    case "sleep":
      return [[`Sleep ${name}, ending `, when(line.until)]];
    case "question":
      return [`Asked ${name}`, "warn", line.refused];
    case "answer":
      return [`The partner answered ${name}`, "busy"];
    case "authorization":
      return [`Asked to authorise ${name}`, "warn", line.text];
    case "authorized":
      return [`${who} authorised ${name}`, "good"];
    case "candidate": {
      const { attempt, findings } = line;
      const said = findings
        .filter(({ passed }) => !passed)
        .map(({ check, threw }) => (threw ? `${check} (could not run)` : check))
        .join(", ");
      if (problemsIn(findings).length > 0) return [`Attempt ${attempt} was refused`, "bad", said];
      return findingsWith(findings, "review").length > 0
        ? [`Attempt ${attempt} is in doubt`, "warn", said]
        : [`Attempt ${attempt} passed its checks`, "good", said && `Warnings: ${said}`];
    }
    case "check": {
      const figures = [span(line.milliseconds), amounts(line.spend)].filter(Boolean).join(" · ");
      return line.error
        ? [`Check ${name} could not run`, "bad", `${figures}\n${line.error.message}`]
        : [`Check ${name} ran`, "plain", figures];
    }
    case "approval":
      return [`Asked ${count(line.approvers, "operator")} to approve ${name}`, "warn"];
    case "vote":
      return line.approve ? [`${who} approved`, "good"] : [`${who} refused`, "bad"];
    case "decision":
      return [line.approved ? "Approved" : "Not approved"];
    case "vote-withdrawn":
      return [`The approval of ${who} no longer counts`, "warn"];
    case "withdrawn":
      return [`The time for ${name} ran out, so it was withdrawn`, "warn"];
    case "outage":
      return [
        ["Paused by an outage, to try again ", when(line.until)],
        "warn",
        `${line.error.name}: ${line.error.message}`,
      ];
    case "errored":
      return ["Held for an error", "bad", line.error.stack ?? line.error.message];
    case "callback":
      return [`Opened the callback ${name}`];
    case "called":
      return [`The callback ${name} was called`, "busy"];
    case "draft":
      return [`Attempt ${line.attempt} waits to be checked`];
    case "derived":
      return ["The input was made from the partner's text"];
    case "file":
      return [
        [
          line.cited ? "Took the upload " : "Fetched ",
          link(`${source}/0`, line.filename || "a file"),
        ],
        "plain",
        `${formatSize(line.size)} from ${line.url}`,
      ];
    case "items":
      if (line.skips) return ["The partner declined the rest of the items", "warn"];
      return [`Began the first ${number(line.upTo)} of ${count(line.total, "item")}`];
    case "items-ended":
      return [`${count(line.completed, "item")} completed, and ${number(line.failed)} failed`];
    case "held":
      return ["Held for an operator", "warn"];
    case "released":
      return [
        "Released, with a receipt",
        "good",
        line.agentVersion && `Agent version ${line.agentVersion}`,
      ];
    case "failed":
      return ["Failed", "bad", explain(line.failure, names)];
    case "interrupted":
      return ["Interrupted by a restart", "warn"];
    case "outdated":
      return ["Its skill changed", "warn", line.detail];
    case "delivery": {
      const said = line.reason ?? (line.httpStatus ? `HTTP ${line.httpStatus}` : "");
      return [
        `Notification to ${line.host}: ${line.outcome}`,
        line.outcome === "delivered" ? "good" : "bad",
        said,
      ];
    }
    case "delegation": {
      const title = `Delegation ${name} to ${line.peer ?? "no peer"}: ${line.stage}`;
      if (line.stage !== "failed") {
        return [title, "busy", "reason" in line ? line.reason : line.remoteTaskId];
      }
      const problems = line.problems.map(({ check, detail }) => `${check}: ${detail}`);
      // The reason for a refused result only repeats its problems.
      return [title, "bad", problems.join("\n") || line.reason];
    }
    case "posted":
      return [`Posted ${name} to the queue ${line.queue}`, "warn"];
    case "claimed":
    case "submitted":
      return [`${names.operator(line.worker)} ${line.kind} ${name}`, "busy"];
    case "lapsed":
      return [
        `The claim of ${names.operator(line.worker)} on ${name} ended: ${line.cause}`,
        "warn",
        line.reason,
      ];
    case "earlier":
      return ["Read earlier tasks"];
    case "peers":
      return ["Read the peers"];
    case "noted":
      return ["The partner sent a message"];
    default:
      return describeAny(line, who);
  }
}

/** For an entry with no wording of its own: its kind, and whichever usual fields it has. */
function describeAny(line: { kind: string }, who: Content): Description {
  const [name, detail, reason] = ["name", "detail", "reason"].map((field) => {
    const value = Reflect.get(line, field);
    return typeof value === "string" ? value : undefined;
  });
  const title = [label(line.kind), name && ` “${name}”`, who && [" by ", who]];
  return [title, "plain", detail ?? reason];
}
