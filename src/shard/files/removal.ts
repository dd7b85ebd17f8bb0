/** When a task's files go, and the job that takes them out of the bucket. */
import type { Bucket } from "../../files/bucket.ts";
import * as ledger from "../../files/ledger.ts";
import type { Alarm, Job } from "../../lib/alarm.ts";
import { LIMITS } from "../../lib/limits.ts";
import { isStoredPart, ownFileAt } from "../../skill/files.ts";
import {
  dueFiles,
  type FileRow,
  filesOfTask,
  fileWithId,
  nextFileDue,
  saveFile,
} from "../../store/files.ts";
import { parseId } from "../../store/ids.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Observer, Projection } from "../tasks/transaction.ts";
import type { Lender } from "./citations.ts";

const BATCH = 100;

/** Attachments that were not released go when their task ends. Its other files go with its record. */
export const filesOfTasks: Projection = {
  write({ storage, agent }, { before, after, appended: [line] }) {
    if (!agent.files || after.activity !== "ended" || before?.activity === "ended") return;
    const released = (line?.artifact?.parts ?? []).filter(isStoredPart).flatMap((part) => {
      const name = ownFileAt(after.terms.origin, part.url);
      return name?.id === after.id ? { sha256: name.sha256, filename: part.filename ?? null } : [];
    });
    ledger.release(storage, after.n, released);
  },
  remove({ storage }, task) {
    for (const file of filesOfTask(storage, task.n)) ledger.drop(storage, file);
  },
};

/** An agent that has lost its bucket keeps the rows, for when it has it again. */
export function fileRemoval(
  tasks: Tasks,
  alarm: Alarm,
  bucket: Bucket | undefined,
  lender: Lender,
): Job & Observer {
  const { storage } = tasks;
  const nextDue = (): number | undefined => bucket && nextFileDue(storage);

  async function remove(files: FileRow[]): Promise<void> {
    const { citations = [], objects = [] } = Object.groupBy(files, ({ kind }) =>
      kind === "citation" ? "citations" : "objects",
    );
    await bucket?.remove(objects);
    for (const group of Map.groupBy(citations, ({ name }) => parseId(name)?.shard).values()) {
      const loans = group.map(({ id, sha256 }) => ({ loan: id, wasCited: sha256 !== null }));
      await lender(group[0]?.name ?? "", (shard) => shard.returnFiles(loans));
    }
  }

  return {
    name: "removing files",
    nextDue,
    committed({ changes }) {
      // A commit that changes no task is about files, or has removed tasks.
      if (changes.length === 0 || changes.some(({ after }) => after.ending)) alarm.need(nextDue());
    },
    async run(now) {
      const files = dueFiles(storage, now, BATCH);
      tasks.commit(() => {
        const due = now + LIMITS.heartbeat;
        for (const file of files)
          saveFile(storage, file, { ...file, state: "dropped", task: null, due });
      });
      await remove(files);
      tasks.commit(() => {
        for (const { id, expires } of files) {
          const file = fileWithId(storage, id);
          // Its writer may still be running, so the file is removed again when its lease ends.
          const again = file && expires > now ? { ...file, due: file.expires } : undefined;
          saveFile(storage, file, again);
        }
      });
    },
  };
}
