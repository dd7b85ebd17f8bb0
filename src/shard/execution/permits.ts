/**
 * This shard's part in a skill's `concurrency`, which the directory shares out among all shards.
 * The shard calls, and the directory answers once it has permits to give: it never calls back.
 */
import { setImmediate } from "node:timers";
import { logFault } from "../../lib/log.ts";
import { callObject, objectNames, type Platform } from "../../lib/platform.ts";
import { fromReply } from "../../protocol/errors.ts";
import type { PermitCalls } from "../../store/directory/permits.ts";
import type { Tasks } from "../tasks/tasks.ts";

/** The counts only rise, so a call can be repeated or overtaken. */
interface Account {
  granted: number;
  taken: number;
  returned: number;
  /** How many tasks are ready for a permit. */
  waiting: number;
  /** What the latest call said. */
  told?: { returned: number; wanted: number } | undefined;
}

export class Permits {
  readonly #tasks: Tasks;
  readonly #platform: Platform;
  readonly #onGranted: () => void;
  readonly #accounts = new Map<string, Account>();
  /** What an earlier instance held is free, since its passes ended with it. */
  readonly #instance = Date.now();
  #isScheduled = false;

  constructor(tasks: Tasks, platform: Platform, onGranted: () => void) {
    this.#tasks = tasks;
    this.#platform = platform;
    this.#onGranted = onGranted;
  }

  has(skill: string): boolean {
    const { granted, taken } = this.#account(skill);
    return granted > taken;
  }

  take(skill: string): void {
    this.#account(skill).taken++;
  }

  giveBack(skill: string): void {
    this.#account(skill).returned++;
    this.#tellSoon();
  }

  /** Says how many tasks of each skill are ready for a permit. Permits that nobody takes go back. */
  want(waiting: ReadonlyMap<string, number>): void {
    for (const skill of waiting.keys()) this.#account(skill);
    for (const [skill, account] of this.#accounts) {
      const unused = account.granted - account.taken;
      account.waiting = waiting.get(skill) ?? 0;
      account.taken += unused;
      account.returned += unused;
    }
    if (this.#accounts.size > 0) this.#tellSoon();
  }

  /** The directory frees the permits of a shard that it has not heard from. */
  renew(): void {
    for (const account of this.#accounts.values()) {
      if (account.granted > account.returned || account.waiting > 0) account.told = undefined;
    }
    if (this.#accounts.size > 0) this.#tellSoon();
  }

  #account(skill: string): Account {
    const account = this.#accounts.get(skill) ?? { granted: 0, taken: 0, returned: 0, waiting: 0 };
    this.#accounts.set(skill, account);
    return account;
  }

  #tellSoon(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    setImmediate(() => {
      this.#isScheduled = false;
      for (const [skill, account] of this.#accounts) {
        this.#tell(skill, account).catch((error: unknown) => logFault("asking for permits", error));
      }
    });
  }

  async #tell(skill: string, account: Account): Promise<void> {
    const { agent, identity } = this.#tasks;
    const limit = agent.skills.get(skill)?.concurrency ?? 0;
    const { granted, returned, taken, waiting } = account;
    const told = { returned, wanted: taken + Math.min(waiting, limit) };
    if (account.told?.returned === told.returned && account.told.wanted === told.wanted) return;
    account.told = told;
    const from = { shard: identity.name, partnerId: identity.profile.id, instance: this.#instance };
    const total = fromReply(
      await callObject(
        this.#platform,
        "WaybillDirectory",
        objectNames.directory,
        (to: PermitCalls) => to.sharePermits({ ...from, ...told, skill, limit, granted }),
      ),
    );
    account.granted = Math.max(account.granted, total);
    // The directory has answered, so whoever still waits must ask again.
    if (account.told === told && account.granted < told.wanted) account.told = undefined;
    this.#onGranted();
  }
}
