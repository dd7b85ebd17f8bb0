import { encode } from "../../lib/json.ts";
import type { DelegationEntry, DelegationStage } from "../../store/delegation.ts";
import type { Journaled, Wait } from "../../store/entries.ts";
import { isKind, type Journal } from "../journal.ts";
import type { Replay, TakenName } from "../replay.ts";

export type Line = Journaled<DelegationEntry>;

/** One delegation's entries. A pass reads them in order, and adds to them once it has caught up. */
export class History {
  readonly #replay: Replay;
  readonly #name: TakenName;
  readonly #lines: Line[];
  #read = 0;
  peer: string | undefined;
  remoteTaskId: string | undefined;

  constructor(replay: Replay, name: TakenName) {
    this.#replay = replay;
    this.#name = name;
    this.#lines = linesInForce(replay.journal, name.key);
    this.peer = this.#lines.at(-1)?.entry.peer;
    this.remoteTaskId = this.#lines.at(-1)?.entry.remoteTaskId;
  }

  /** The next entry that steers the delegation, if an earlier pass got that far. */
  next(): Line | undefined {
    for (const line of this.#lines.slice(this.#read)) {
      this.#read++;
      if (line.entry.stage !== "accepted" && !isAboutDelay(line)) return line;
    }
    return undefined;
  }

  /** The newest entry, other than those about a delay. */
  get latest(): Line | undefined {
    return this.#lines.findLast((line) => !isAboutDelay(line));
  }

  /** Whether the last message is not yet known to have arrived. */
  get hasUnsent(): boolean {
    const stage = this.latest?.entry.stage ?? "sent";
    return stage === "sent" || stage === "answered";
  }

  count(stage: DelegationStage["stage"]): number {
    return this.#lines.filter(({ entry }) => entry.stage === stage).length;
  }

  get startedAt(): number | undefined {
    return this.#lines[0]?.at;
  }

  /** The entry at which the present delay began, if there is one. */
  get delay(): Line | undefined {
    return this.#lines[this.#lines.findLastIndex(({ entry }) => entry.stage !== "delayed") + 1];
  }

  /** When the present delay became one that counts against `limits.outage`, if it is such a one. */
  get limitedSince(): number | undefined {
    const isOther = ({ entry }: Line): boolean => entry.stage !== "delayed" || !entry.isLimited;
    return this.#lines[this.#lines.findLastIndex(isOther) + 1]?.at;
  }

  /** The entry that holds a result whose checks met an outage. An operator's retry keeps it. */
  get unverified(): Line | undefined {
    return this.#replay.journal
      .history(this.#name.key)
      .filter((line) => isKind(line, "delegation"))
      .find(({ entry }) => entry.stage === "delayed" && entry.hasResult);
  }

  /** Whether there has been a delay since the last news. */
  get hadDelay(): boolean {
    return this.latest !== this.#lines.at(-1);
  }

  /** The time that the peer has asked to be left alone until, or 0. */
  get notBefore(): number {
    const entry = this.#lines.at(-1)?.entry;
    return (entry?.stage === "delayed" && entry.notBefore) || 0;
  }

  /** What the task waits for during a delay. */
  outageUntil(until: number): Wait | undefined {
    const { delay } = this;
    return delay && { kind: "outage", key: delay.key, seq: delay.seq, since: delay.at, until };
  }

  async add(stage: DelegationStage, value?: unknown): Promise<Line> {
    const { key, named } = this.#name;
    const { peer, remoteTaskId } = this;
    const entry: DelegationEntry = { kind: "delegation", ...named, peer, remoteTaskId, ...stage };
    const line = await this.#replay.pass.append(
      key,
      entry,
      value === undefined ? undefined : encode(value),
    );
    this.#read = this.#lines.push(line);
    return line;
  }
}

function isAboutDelay({ entry }: Line): boolean {
  return entry.stage === "delayed" || entry.stage === "resumed";
}

/**
 * A delegation that an outage ended goes on if that put the task on hold and an operator has
 * retried it. Not so if `run` began anything in answer, which may have done the work another way.
 */
function linesInForce(journal: Journal, key: string): Line[] {
  const lines: Line[] = [];
  for (const line of journal.history(key)) {
    if (!isKind(line, "delegation")) continue;
    if (!wasRetried(journal, line)) lines.push(line);
    else while (lines.at(-1)?.entry.stage === "delayed") lines.pop();
  }
  return lines;
}

function wasRetried(journal: Journal, { seq, entry }: Line): boolean {
  if (entry.stage !== "failed" || entry.code !== "unreachable") return false;
  const [held, decided] = journal.entries.filter((later) => later.seq > seq);
  return isKind(held, "errored") && isKind(decided, "retried");
}
