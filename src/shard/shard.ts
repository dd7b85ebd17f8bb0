import type { Keyring } from "../keys/keyring.ts";
import { loadKeyring } from "../keys/keyring.ts";
import { Gathering } from "../lib/gathering.ts";
import { deepFreeze } from "../lib/json.ts";
import type { Platform } from "../lib/platform.ts";
import { readSettings, type Settings } from "../lib/settings.ts";
import { ApiError, type Reply } from "../protocol/errors.ts";
import type { Partner } from "../skill/context.ts";
import type { AgentDefinition } from "../skill/types.ts";
import type { PartnerProfile } from "../store/profile.ts";
import { readMeta, writeMeta } from "../store/shard/meta.ts";
import { Alarm } from "./alarm.ts";
import { Courier } from "./courier.ts";
import { Notifier } from "./notifier.ts";
import { Quota } from "./quota.ts";
import { Recent } from "./recent.ts";
import { Scheduler } from "./scheduler.ts";
import { Watchers } from "./watchers.ts";

/** The functions behind some RPC calls: each takes the shard, and throws an `ApiError` to refuse. */
export type Handlers<Api> = {
  [Name in keyof Api]: Api[Name] extends (...values: infer Values) => Promise<Reply<infer T>>
    ? (shard: Shard, ...values: Values) => T | Promise<T>
    : never;
};

export interface Surroundings {
  storage: DurableObjectStorage;
  /** The object's id. */
  name: string;
  agent: AgentDefinition;
  env: Cloudflare.Env;
  platform: Platform;
}

/**
 * One partner's tasks, and the parts that act on them. Storage is the truth: what these parts
 * hold in memory only says what is under way, and a restart may lose all of it.
 */
export class Shard {
  readonly storage: DurableObjectStorage;
  readonly agent: AgentDefinition;
  readonly env: Cloudflare.Env;
  readonly platform: Platform;
  readonly settings: Settings;
  readonly alarm: Alarm;
  readonly scheduler: Scheduler;
  readonly courier = new Courier(this);
  readonly notifier = new Notifier(this);
  readonly quota = new Quota(this);
  /** The messages that are being taken in, by key. */
  readonly arriving = new Map<string, Promise<void>>();
  readonly gathering = new Gathering();
  readonly recent = new Recent();
  readonly watchers = new Watchers();
  #identity: { profile: PartnerProfile; index: number } | undefined;

  constructor({ storage, name, agent, env, platform }: Surroundings) {
    this.storage = storage;
    this.agent = agent;
    this.env = env;
    this.platform = platform;
    this.settings = readSettings(env);
    this.alarm = new Alarm(storage);
    this.scheduler = new Scheduler(this, name);
    this.#identity = deepFreeze(readMeta(storage, "identity"));
  }

  get isConfigured(): boolean {
    return this.#identity !== undefined;
  }

  get profile(): PartnerProfile {
    if (this.#identity) return this.#identity.profile;
    throw new ApiError("UNAVAILABLE", "This partner is still being set up. Try again shortly.");
  }

  get index(): number {
    return this.#identity?.index ?? 0;
  }

  /** The partner as skills see it. */
  get partner(): Partner {
    const { id, name, metadata } = this.profile;
    return Object.freeze({ id, name, metadata });
  }

  keys(): Promise<Keyring> {
    return loadKeyring(this.settings.keys);
  }

  configure(profile: PartnerProfile, index: number): void {
    if (this.#identity && this.#identity.profile.revision >= profile.revision) return;
    writeMeta(this.storage, "identity", { profile, index });
    this.#identity = deepFreeze({ profile, index });
    // Open streams and blocked sends look at their credential again, and paused deliveries go on.
    this.watchers.wakeAll();
    this.courier.sweep();
    this.scheduler.fill();
  }

  /** Writes all of a change or none of it: state, record, outboxes and alarm. */
  commit<T>(change: () => T): T {
    const { armedFor } = this.alarm;
    const { openTasks } = this.quota;
    try {
      return this.storage.transactionSync(change);
    } catch (error) {
      // The rollback does not reach memory.
      this.alarm.armedFor = armedFor;
      this.quota.openTasks = openTasks;
      this.recent.clear();
      throw error;
    }
  }
}
