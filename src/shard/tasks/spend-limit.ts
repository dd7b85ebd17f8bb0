/** A partner's `limits.monthlySpend`. It costs a partner without one nothing. */
import { SECOND } from "../../lib/duration.ts";
import { logFault } from "../../lib/log.ts";
import { callObject, objectNames, type Platform } from "../../lib/platform.ts";
import { ApiError, fromReply, type Reply } from "../../protocol/errors.ts";
import { exhaustedUnits, type MonthSpend, monthOf, spanOf, sumAmounts } from "../../store/usage.ts";
import { spendIn } from "./endings.ts";
import type { Identity } from "./identity.ts";
import type { Commit, Observer } from "./transaction.ts";
import type { UsageCounts } from "./usage.ts";

/** The directory sums a partner's shards, and puts the sum in its profile. */
interface Recipient {
  reportSpend(partnerId: string, shard: number, spent: MonthSpend): Promise<Reply<void>>;
}

/** However busy a shard is, the directory hears from it no more often. */
const REPORT_INTERVAL = 200;

export class SpendLimit implements Observer {
  readonly #identity: Identity;
  readonly #usage: UsageCounts;
  readonly #platform: Platform;
  /** Summed when first needed in a month, and followed from then on. */
  #spent: MonthSpend | undefined;
  #reported: MonthSpend | undefined;
  #isReporting = false;

  constructor(identity: Identity, usage: UsageCounts, platform: Platform) {
    this.#identity = identity;
    this.#usage = usage;
    this.#platform = platform;
  }

  /** Throws unless the partner may begin another task. */
  admit(): void {
    const { limits, spent: byAll } = this.#identity.profile;
    if (!limits.monthlySpend) return;
    const { month, spend } = this.#thisMonth();
    this.report();
    const [unit] = [spend, byAll?.month === month ? byAll.spend : {}].flatMap((amounts) =>
      exhaustedUnits(limits.monthlySpend ?? {}, amounts),
    );
    if (unit === undefined) return;
    const reset = spanOf(month).to;
    throw new ApiError(
      "SPEND_LIMIT_REACHED",
      `Your limit of ${limits.monthlySpend[unit]} ${unit} a month is used up. It resets at ` +
        `${new Date(reset).toISOString()}, unless the agent's operator raises it. Open tasks go on.`,
      { retryAfterSeconds: Math.ceil((reset - Date.now()) / SECOND) },
    );
  }

  committed({ changes }: Commit): void {
    if (!this.#spent && !this.#isShared) return;
    let hasSpent = false;
    for (const { after, appended } of changes) {
      const spend = spendIn(appended.map(({ entry }) => entry));
      if (Object.keys(spend).length === 0) continue;
      hasSpent = true;
      const known = this.#spent;
      if (known?.month !== monthOf(after.createdAt) || after.terms.isBatch) continue;
      this.#spent = { month: known.month, spend: sumAmounts([known.spend, spend]) };
    }
    if (hasSpent) this.report();
  }

  /** Reports what has not been, if other shards share the limit. A new profile calls for this too. */
  report(): void {
    if (!this.#isShared || this.#isReporting || this.#reported === this.#thisMonth()) return;
    this.#isReporting = true;
    this.#reportAll()
      .catch((error: unknown) => logFault("reporting a shard's spend", error))
      .finally(() => {
        this.#isReporting = false;
      });
  }

  async #reportAll(): Promise<void> {
    for (let spent = this.#thisMonth(); spent !== this.#reported; spent = this.#thisMonth()) {
      const { profile, index } = this.#identity;
      await callObject(this.#platform, "WaybillDirectory", objectNames.directory, (to: Recipient) =>
        to.reportSpend(profile.id, index, spent),
      ).then(fromReply);
      this.#reported = spent;
      await scheduler.wait(REPORT_INTERVAL);
    }
  }

  get #isShared(): boolean {
    const { shards, limits } = this.#identity.profile;
    return shards > 1 && limits.monthlySpend !== undefined;
  }

  #thisMonth(): MonthSpend {
    const month = monthOf(Date.now());
    if (this.#spent?.month === month) return this.#spent;
    this.#spent = { month, spend: sumAmounts(this.#usage.of(month).map(({ spend }) => spend)) };
    return this.#spent;
  }
}
