/** Waiting for time and for operators. */
import { digest } from "../lib/digest.ts";
import { DURATION_HINT, type Duration, parseDuration } from "../lib/duration.ts";
import { clip } from "../lib/errors.ts";
import { decode } from "../lib/json.ts";
import type { Approval, Prompt } from "../skill/context.ts";
import type { JournalEntry, Journaled, Wait } from "../store/entries.ts";
import { hasText } from "./ask.ts";
import { isKind } from "./journal.ts";
import { never } from "./pass.ts";
import { type Call, claim, mayWait, type Replay, recordable, withinLimit } from "./replay.ts";

export async function sleep(replay: Replay, call: Call, duration: Duration): Promise<void> {
  const { pass, journal, host } = replay;
  const claimed = claim(replay, call, ["sleep"]);
  if (!claimed || !mayWait(replay, claimed)) return never();
  const { key, label, named, found } = claimed;

  let asleep = isKind(found, "sleep") ? found : undefined;
  if (!asleep) {
    const milliseconds = parseDuration(duration);
    if (milliseconds === undefined) return pass.misuse(`${label}: ${DURATION_HINT}.`);
    if (!withinLimit(replay, "steps")) return never();
    const until = host.now() + milliseconds;
    asleep = await journal.append(key, { kind: "sleep", ...named, until });
  }
  const { until } = asleep.entry;
  if (until > host.now()) await pass.until(until);
  return journal.turn({ at: until, seq: asleep.seq });
}

export async function authorize(
  replay: Replay,
  call: Call,
  request: { text: string },
): Promise<void> {
  const { pass, journal } = replay;
  const claimed = claim(replay, call, ["authorization", "authorized"]);
  if (!claimed || !mayWait(replay, claimed)) return never();
  const { key, label, named, found } = claimed;

  if (isKind(found, "authorized")) return journal.turn(found);
  if (!hasText(request)) return pass.misuse(`${label} needs { text } to say what is wanted.`);
  if (!found && !withinLimit(replay, "steps")) return never();
  const text = clip(request.text);
  const { seq, at } =
    found ?? (await journal.append(key, { kind: "authorization", ...named, text }));
  return pass.wait({ kind: "authorization", key, seq, since: at, name: named.name, text });
}

export async function requestApproval(
  replay: Replay,
  call: Call,
  prompt: Prompt,
): Promise<Approval> {
  const { pass, journal, job } = replay;
  const claimed = claim(replay, call, ["approval", "decision"]);
  if (!claimed || !mayWait(replay, claimed)) return never();
  const { key, label, named, found } = claimed;
  if (!hasText(prompt)) return pass.misuse(`${label} needs { text } to say what is to be done.`);
  if (!found && !withinLimit(replay, "steps")) return never();

  const { text, data } = prompt;
  const value = await recordable(replay, claimed, "request", { text, data });
  // A decision holds for what the operator saw. If the request has changed, it is put again.
  const asked = await pass.busy(() => digest({ task: job.taskId, key, ...decode(value) }));
  if (isKind(found, "decision") && found.entry.digest === asked) {
    await journal.turn(found);
    const { approved, note } = found.entry;
    return { approved, ...(note !== undefined && { note }) };
  }
  const open =
    isKind(found, "approval") && found.entry.digest === asked
      ? found
      : await journal.append(
          key,
          { kind: "approval", ...named, digest: asked, approvers: 1 },
          value,
        );
  return pass.wait(approvalWait(open));
}

export function approvalWait({
  key,
  seq,
  at,
  entry,
}: Journaled<Extract<JournalEntry, { kind: "approval" }>>): Wait {
  const { attempt: _, ...request } = entry;
  return { ...request, key, seq, since: at, approvedBy: [] };
}
