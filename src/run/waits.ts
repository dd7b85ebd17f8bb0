/** Waiting for time and for operators, and what all waits with a time limit share. */
import { digest } from "../lib/digest.ts";
import { DURATION_HINT, type Duration, parseDuration } from "../lib/duration.ts";
import { clip } from "../lib/errors.ts";
import { decode } from "../lib/json.ts";
import type { Approval, Prompt } from "../skill/context.ts";
import type { EntryPosition, Journaled, Wait } from "../store/entries.ts";
import { isKind, type Line } from "./journal.ts";
import { never } from "./pass.ts";
import {
  type Call,
  mayWait,
  type Replay,
  recordable,
  type TakenName,
  takeName,
  withinLimit,
} from "./replay.ts";

/** A time comes after the entry that set it, however short it was. */
function positionOf(time: number, { at, seq }: Journaled): EntryPosition {
  return { at: Math.max(time, at), seq };
}

export async function sleep(replay: Replay, call: Call, duration: Duration): Promise<void> {
  const { pass, host } = replay;
  const taken = takeName(replay, call, ["sleep"]);
  if (!taken || !mayWait(replay, taken)) return never();
  const { key, label, named, found } = taken;

  let asleep = isKind(found, "sleep") ? found : undefined;
  if (!asleep) {
    const milliseconds = parseDuration(duration);
    if (milliseconds === undefined) return pass.misuse(`${label}: ${DURATION_HINT}.`);
    if (!withinLimit(replay, "steps")) return never();
    asleep = await pass.append(key, { kind: "sleep", ...named, until: host.now() + milliseconds });
  }
  await pass.until(asleep.entry.until);
  return pass.turn(positionOf(asleep.entry.until, asleep));
}

export function hasText(prompt: { text: string }): boolean {
  return typeof prompt?.text === "string" && prompt.text.trim() !== "";
}

/** When something that is asked now expires. It gives nothing if the pass can go no further. */
export function expiryOf(
  { host, pass }: Replay,
  { label }: TakenName,
  within: unknown,
): { expiresAt?: number } | undefined {
  if (within === undefined) return {};
  const milliseconds = parseDuration(within);
  if (milliseconds !== undefined) return { expiresAt: host.now() + milliseconds };
  void pass.misuse(`${label}, within: ${DURATION_HINT}.`);
  return undefined;
}

/**
 * Waits for an entry after `last`. If the wait expires first, that entry is its withdrawal. The
 * shard takes nothing for it from then on, so the two cannot cross.
 */
export async function awaitEntry(
  { pass, journal }: Replay,
  { key, named }: TakenName,
  wait: Wait & { expiresAt?: number },
  last: Journaled,
): Promise<Journaled | undefined> {
  await pass.wait(wait, last, wait.expiresAt);
  if (journal.get(key)?.seq === last.seq) {
    await pass.prepare(() => pass.append(key, { kind: "withdrawn", ...named }));
  }
  return journal.get(key);
}

/** A withdrawal takes its turn at the time when the wait expired, not when that was noticed. */
export function withdrawalTurn({ pass, journal }: Replay, { key }: TakenName): Promise<void> {
  for (const line of journal.history(key).toReversed()) {
    const { expiresAt } = "expiresAt" in line.entry ? line.entry : {};
    if (expiresAt !== undefined) return pass.turn(positionOf(expiresAt, line));
  }
  return pass.fail(new Error("A wait was withdrawn that had no time limit."));
}

export async function authorize(
  replay: Replay,
  call: Call,
  request: { text: string },
): Promise<void> {
  const { pass } = replay;
  const taken = takeName(replay, call, ["authorization", "authorized"]);
  if (!taken || !mayWait(replay, taken)) return never();
  const { key, label, named } = taken;

  let line = taken.found;
  while (!isKind(line, "authorized")) {
    if (!hasText(request)) return pass.misuse(`${label} needs { text } to say what is wanted.`);
    if (!line && !withinLimit(replay, "steps")) return never();
    const text = clip(request.text);
    line ??= await pass.append(key, { kind: "authorization", ...named, text });
    const { seq, at: since } = line;
    const wait = { kind: "authorization", key, seq, since, name: named.name, text } as const;
    line = await awaitEntry(replay, taken, wait, line);
  }
  return pass.turn(line);
}

export async function requestApproval(
  replay: Replay,
  call: Call,
  prompt: Prompt & { within?: Duration },
): Promise<Approval> {
  const { pass, job } = replay;
  const taken = takeName(replay, call, ["approval", "decision", "withdrawn"]);
  if (!taken || !mayWait(replay, taken)) return never();
  const { key, label, named } = taken;
  if (!hasText(prompt)) return pass.misuse(`${label} needs { text } to say what is to be done.`);
  const expiry = expiryOf(replay, taken, prompt.within);
  if (!expiry || (!taken.found && !withinLimit(replay, "steps"))) return never();

  const { text, data } = prompt;
  const value = await recordable(replay, taken, "request", { text, data });
  // A decision holds for what the operator saw. If the request has changed, it is put again.
  const asked = digest({ task: job.taskId, key, ...decode(value) });
  for (let line = taken.found; ; ) {
    if (isKind(line, "withdrawn")) {
      await withdrawalTurn(replay, taken);
      return { approved: false, expired: true };
    }
    if (isKind(line, "decision") && line.entry.digest === asked) {
      await pass.turn(line);
      const { approved, note } = line.entry;
      return { approved, ...(note !== undefined && { note }) };
    }
    const request = { kind: "approval", ...named, digest: asked, approvers: 1, ...expiry } as const;
    const open =
      isKind(line, "approval") && line.entry.digest === asked
        ? line
        : await pass.append(key, request, value);
    line = await awaitEntry(replay, taken, approvalWait(open), open);
  }
}

export function approvalWait({ key, seq, at, entry }: Line<"approval">): Wait {
  const { attempt: _, ...request } = entry;
  return { ...request, key, seq, since: at, approvedBy: [] };
}
