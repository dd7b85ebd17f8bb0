import { MiB } from "../../lib/bytes.ts";
import { encode } from "../../lib/json.ts";
import type { Part } from "../../protocol/types.ts";
import type { EarlierTask } from "../../skill/context.ts";
import { earlierTasks, laterTasks } from "../../store/shard/listing.ts";
import { journalOf, open, rowAt, valueAt } from "../../store/shard/record.ts";
import { rewriteValue } from "../../store/shard/rewrite.ts";
import { type TaskRow, taskWithId } from "../../store/shard/tasks.ts";
import type { Storage } from "../../store/sql.ts";
import type { Projection } from "./transaction.ts";

const MAX_TASKS = 50;
const MAX_LENGTH = MiB;

/** The latest tasks of its context that fit, oldest first. Only what the partner could read itself. */
export function earlierOf(storage: Storage, task: TaskRow): EarlierTask[] {
  const earlier: EarlierTask[] = [];
  let length = 0;
  for (const { n, id, skill, state, statusSeq } of earlierTasks(storage, task, MAX_TASKS)) {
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
    if (length > MAX_LENGTH) break;
    earlier.unshift(one);
  }
  return earlier;
}

/** What `task.earlier()` gave is recorded with the task that read it. Erasing a task removes it there. */
export const earlierCopies: Projection = {
  remove({ storage }, task, cause) {
    if (cause !== "erased") return;
    // A task that is further on had too many between to reach this one. A batch's items go together.
    for (const n of laterTasks(storage, task, MAX_TASKS)) {
      const read = journalOf(storage, n).find(({ entry }) => entry.kind === "earlier");
      if (read) leaveOut(storage, n, read.seq, (id) => id === task.id);
    }
  },

  write({ storage }, { after, appended: [line] }) {
    if (line?.entry.kind !== "earlier") return;
    // One may have been erased between a pass's reading and its recording.
    leaveOut(storage, after.n, line.seq, (id) => taskWithId(storage, id)?.activity === "erased");
  },
};

function leaveOut(
  storage: Storage,
  task: number,
  seq: number,
  isErased: (id: string) => boolean,
): void {
  const copies = valueAt<EarlierTask[]>(storage, task, seq) ?? [];
  const kept = copies.filter(({ id }) => !isErased(id));
  if (kept.length < copies.length) rewriteValue(storage, task, seq, encode(kept));
}

function withoutBytes(parts: Part[]): Part[] {
  return parts.map((part) => ("raw" in part ? { ...part, raw: "" } : part));
}
