/** The Durable Object that holds one partner's tasks. Only this file knows all of its parts. */
import { fileStoreOf } from "../files/write.ts";
import { type Keyring, loadKeyring } from "../keys/keyring.ts";
import { Alarm } from "../lib/alarm.ts";
import { digest } from "../lib/digest.ts";
import { decode } from "../lib/json.ts";
import { type ObjectClass, type Platform, withBuild } from "../lib/platform.ts";
import { readSettings } from "../lib/settings.ts";
import { exposeCalls } from "../protocol/errors.ts";
import { buildOf } from "../rollout/build.ts";
import { untilKeyIsPublished } from "../rollout/keep-current.ts";
import { createHost } from "../run/host.ts";
import type { AgentDefinition } from "../skill/types.ts";
import { SHARD_MIGRATIONS } from "../store/shard/schema.ts";
import { migrate } from "../store/sql.ts";
import { type Handlers, SHARD_CALLS, type ShardApi } from "./api.ts";
import { Batches, batchCalls } from "./batches/items.ts";
import { inShard } from "./execution/executors.ts";
import { Scheduler } from "./execution/scheduler.ts";
import { fileCalls } from "./files/calls.ts";
import { citations, lenders } from "./files/citations.ts";
import { fileRemoval, filesOfTasks } from "./files/removal.ts";
import { inbox } from "./notices/inbox.ts";
import { notifier } from "./notices/notifier.ts";
import { storageWatch } from "./notices/storage.ts";
import { caughtUp } from "./rpc/health.ts";
import { operatorCalls } from "./rpc/operator.ts";
import { taskCalls } from "./rpc/partner.ts";
import { Quota } from "./rpc/quota.ts";
import { Watchers } from "./rpc/watchers.ts";
import { boardCalls } from "./tasks/board.ts";
import { takeCall } from "./tasks/callbacks.ts";
import { TaskCounts } from "./tasks/counts.ts";
import { dueTimes } from "./tasks/due.ts";
import { earlierCopies } from "./tasks/earlier.ts";
import { Identity } from "./tasks/identity.ts";
import { Intake } from "./tasks/intake.ts";
import { retention } from "./tasks/retention.ts";
import { SpendLimit } from "./tasks/spend-limit.ts";
import { Tasks } from "./tasks/tasks.ts";
import { UsageCounts } from "./tasks/usage.ts";
import { versionSweep } from "./tasks/versions.ts";
import { configCalls, configOfMessage } from "./webhooks/configs.ts";
import { deliveryCalls } from "./webhooks/deliveries.ts";
import { Sender } from "./webhooks/sender.ts";

interface Shard {
  alarm: Alarm;
  scheduler: Scheduler;
  calls: Handlers<ShardApi>;
}

function assemble(
  { storage, id }: DurableObjectState,
  env: Cloudflare.Env,
  platform: Platform,
  agent: AgentDefinition,
): Shard {
  const settings = readSettings(env);
  const keys = (): Promise<Keyring> => loadKeyring(settings.keys);
  const build = buildOf(agent, env);
  const signingKeys = (): Promise<Keyring> => untilKeyIsPublished(storage, build).then(keys);
  const identity = new Identity(storage);
  const tasks = new Tasks(storage, agent, identity);
  const alarm = new Alarm(storage);

  const counts = new TaskCounts(storage);
  const quota = new Quota(tasks, counts);
  const usage = new UsageCounts(storage);
  const spendLimit = new SpendLimit(identity, usage, platform);
  const watchers = new Watchers();
  const store = fileStoreOf(agent, env);
  const files = fileCalls(tasks, (caller) => quota.admit(caller));
  const lender = lenders(tasks, platform, files);
  const batches = new Batches(tasks, () => spendLimit.admit());
  const local = inShard(env, createHost(platform, settings, store));
  const scheduler = new Scheduler({
    name: String(id),
    tasks,
    alarm,
    platform,
    local,
    keys: signingKeys,
  });
  const sender = new Sender({ tasks, alarm, platform, keys });
  const { cursors } = sender;
  const configs = { tasks, cursors, settings, keys };
  const timed = [
    dueTimes(tasks, alarm),
    retention(tasks, alarm),
    notifier(tasks, alarm, platform),
    fileRemoval(tasks, alarm, store?.bucket, lender),
  ];
  const sweep = versionSweep(tasks);
  const fullness = storageWatch(tasks, alarm);
  const intake = new Intake({
    tasks,
    env,
    settings,
    steps: [configOfMessage(configs), ...(store ? [citations(tasks, lender)] : [])],
    guards: [() => spendLimit.admit(), () => quota.admitTask()],
    mayStart: (task) => scheduler.mayStart(task),
  });

  // A batch changes other tasks in turn, so it comes last.
  tasks.projections.push(counts, usage, earlierCopies, inbox, cursors, filesOfTasks, batches);
  tasks.observers.push(counts, spendLimit, scheduler, watchers, batches, fullness, ...timed);
  alarm.add(scheduler, sender, sweep, fullness, ...timed);

  return {
    alarm,
    scheduler,
    calls: {
      ...taskCalls({ tasks, intake, watchers, quota, counts }),
      ...configCalls(configs, (caller) => quota.admit(caller)),
      ...operatorCalls(tasks, usage),
      ...deliveryCalls(tasks, cursors),
      ...boardCalls(tasks),
      ...batchCalls(tasks),
      ...files,

      configure(profile, index) {
        if (!identity.update(profile, index)) return;
        // Streams and blocked sends look at their credential again, and what was paused goes on.
        watchers.wakeAll();
        alarm.runDue();
        scheduler.fillSoon();
        spendLimit.report();
      },

      health: async () => ({
        build,
        ...fullness.measure(),
        isCaughtUp: await caughtUp(storage, sweep),
      }),

      callBack(address, sent) {
        const body = decode(sent);
        const call = { body, digest: digest(body) };
        const task = tasks.withId(address.taskId);
        return task !== undefined && tasks.commit((tx) => takeCall(tx, task, address, call));
      },
    },
  };
}

/** It answers `ShardApi`. */
export function shardClass(platform: Platform, agent: AgentDefinition): ObjectClass<object> {
  return class WaybillShard extends platform.DurableObject {
    readonly #shard: Shard;

    constructor(ctx: DurableObjectState, env: unknown) {
      super(ctx, env);
      migrate(ctx.storage, SHARD_MIGRATIONS);
      // The platform hands every object the Worker's own bindings.
      this.#shard = assemble(ctx, env as Cloudflare.Env, withBuild(platform, env), agent);
      const { alarm } = this.#shard;
      void ctx.blockConcurrencyWhile(() => alarm.load()).then(() => alarm.runDue());
    }

    alarm(): void {
      this.#shard.alarm.ring();
      this.#shard.scheduler.beginChain();
    }

    static {
      const calls = Object.keys(SHARD_CALLS).map((name) => [
        name,
        ({ calls }: Shard, ...values: unknown[]) => Reflect.get(calls, name)(...values),
      ]);
      exposeCalls(WaybillShard.prototype, Object.fromEntries(calls), (object) => object.#shard);
    }
  };
}
