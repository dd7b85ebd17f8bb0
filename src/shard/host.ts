/** What a pass may do to its shard. */
import { MiB } from "../lib/bytes.ts";
import { guardedFetch, readCapped } from "../net/fetch.ts";
import type { Part } from "../protocol/types.ts";
import type { Host } from "../run/host.ts";
import type { EarlierTask } from "../skill/context.ts";
import { MAX_CONTENT_BYTES } from "../skill/files.ts";
import { earlierTasks } from "../store/shard/listing.ts";
import { journalOf, open, openText, rowAt } from "../store/shard/record.ts";
import type { TaskRow } from "../store/shard/tasks.ts";
import { partnersTask } from "./access.ts";
import { createRegistry } from "./registry.ts";
import type { Ticket } from "./scheduler.ts";
import type { Shard } from "./shard.ts";
import { note, publish, update } from "./transitions.ts";

const MAX_EARLIER_TASKS = 50;
const MAX_EARLIER_LENGTH = MiB;

export function hostFor(shard: Shard, task: TaskRow, ticket: Ticket): Host {
  const { storage, scheduler } = shard;
  let wasInterrupted = task.interruptions > 0;
  return {
    now: () => Date.now(),
    journal: async () => (shard.recent.isBare(task.n) ? [] : journalOf(storage, task.n)),

    async read(seq) {
      const row = rowAt(storage, task.n, seq, ["value", "message"]);
      return openText(storage, row, "value") ?? openText(storage, row, "message");
    },

    async append(key, entry, value) {
      if (!scheduler.holds(ticket)) throw new Error("This pass has been stopped.");
      const at = Date.now();
      const isHeadway = wasInterrupted && entry.kind === "step";
      const seq = shard.commit(() => {
        // A task that gets on is not the one that kills the runtime, however many deploys hit it.
        if (isHeadway) update(shard, partnersTask(shard, task.n), { interruptions: 0 });
        return note(shard, task, { key, entry, value }, at);
      });
      if (isHeadway) {
        wasInterrupted = false;
        scheduler.acquit(ticket);
      }
      // The code after a step may crash without ever passing the output gate.
      await storage.sync();
      return { seq, at };
    },

    progress(text) {
      if (!scheduler.holds(ticket) || text === "") return;
      const current = partnersTask(shard, task.n);
      // An open question stays the task's status.
      if (current.state !== "TASK_STATE_WORKING") return;
      const says = { parts: [{ text }] };
      shard.commit(() =>
        publish(shard, current, { entry: { kind: "progress" }, state: current.state, says }),
      );
    },

    registry: createRegistry(shard.platform, shard.settings),
    earlier: async () => earlierOf(shard, task),

    async download(url, signal) {
      const response = await guardedFetch(url, { signal }, { dev: shard.settings.dev });
      if (response.status === 200) return readCapped(response, MAX_CONTENT_BYTES);
      await response.body?.cancel();
      throw new Error(
        `The file's URL answered ${response.status}, not 200. No redirect is followed.`,
      );
    },
  };
}

/** The most recent ones that fit, oldest first. Only what the partner could read itself. */
function earlierOf({ storage }: Shard, task: TaskRow): EarlierTask[] {
  const earlier: EarlierTask[] = [];
  let length = 0;
  for (const { n, id, skill, state, statusSeq } of earlierTasks(storage, task, MAX_EARLIER_TASKS)) {
    const request = open(storage, rowAt(storage, n, 1, ["message"]), "message");
    const result = open(storage, rowAt(storage, n, statusSeq, ["artifact"]), "artifact");
    const one = {
      id,
      skill,
      state,
      request: withoutBytes(request?.parts ?? []),
      ...(result && { result: withoutBytes(result.parts) }),
    };
    length += JSON.stringify(one).length;
    if (length > MAX_EARLIER_LENGTH) break;
    earlier.unshift(one);
  }
  return earlier;
}

function withoutBytes(parts: Part[]): Part[] {
  return parts.map((part) => ("raw" in part ? { ...part, raw: "" } : part));
}
