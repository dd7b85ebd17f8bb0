import { encode } from "../../lib/json.ts";
import type { DelegationEntry, DelegationStage } from "../../store/delegation.ts";
import type { Journaled } from "../../store/entries.ts";
import { isKind } from "../journal.ts";
import type { Claim, Replay } from "../replay.ts";

export type Line = Journaled<DelegationEntry>;

/** One delegation's entries. A pass reads them in order, and adds to them once it has caught up. */
export class Ledger {
  readonly #replay: Replay;
  readonly #claim: Claim;
  readonly #lines: Line[];
  #read = 0;
  peer: string | undefined;
  remoteTaskId: string | undefined;

  constructor(replay: Replay, claim: Claim) {
    this.#replay = replay;
    this.#claim = claim;
    this.#lines = replay.journal.entries.flatMap((found) =>
      found.key === claim.key && isKind(found, "delegation") ? [found] : [],
    );
    this.peer = this.#lines.at(-1)?.entry.peer;
    this.remoteTaskId = this.#lines.at(-1)?.entry.remoteTaskId;
  }

  /** The next entry that steers the delegation, if an earlier pass got that far. */
  next(): Line | undefined {
    for (const line of this.#lines.slice(this.#read)) {
      this.#read++;
      if (line.entry.stage !== "accepted" && line.entry.stage !== "delayed") return line;
    }
    return undefined;
  }

  /** The newest entry, other than a note of delay. */
  get latest(): Line | undefined {
    return this.#lines.findLast(({ entry }) => entry.stage !== "delayed");
  }

  /** Whether the last message is not yet known to have arrived. */
  get hasUnsent(): boolean {
    const stage = this.latest?.entry.stage;
    return stage === "sent" || stage === "answered";
  }

  count(stage: DelegationStage["stage"]): number {
    return this.#lines.filter(({ entry }) => entry.stage === stage).length;
  }

  get isDelayed(): boolean {
    return this.#lines.at(-1)?.entry.stage === "delayed";
  }

  async add(stage: DelegationStage, value?: unknown): Promise<Line> {
    const { key, named } = this.#claim;
    const { peer, remoteTaskId } = this;
    const entry: DelegationEntry = { kind: "delegation", ...named, peer, remoteTaskId, ...stage };
    const line = await this.#replay.journal.append(
      key,
      entry,
      value === undefined ? undefined : encode(value),
    );
    this.#read = this.#lines.push(line);
    return line;
  }
}
