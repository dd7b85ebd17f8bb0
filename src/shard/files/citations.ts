/**
 * A message that cites a stored file borrows it from the shard that keeps it, which may be this one.
 * The row is written before the loan is asked for and removed after it is returned, so a crash
 * between two shards leaves no file kept for ever.
 */

import type { FileCalls } from "../../files/calls.ts";
import * as ledger from "../../files/ledger.ts";
import { callObject, objectNames, type Platform } from "../../lib/platform.ts";
import { ApiError, fromReply, invalidField, type Reply } from "../../protocol/errors.ts";
import { ownFileAt } from "../../skill/files.ts";
import { fileKey } from "../../store/files.ts";
import { shardOfTask } from "../../store/ids.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import type { Handlers } from "../api.ts";
import type { IntakeStep } from "../tasks/intake.ts";
import type { Tasks } from "../tasks/tasks.ts";
import type { Transaction } from "../tasks/transaction.ts";

type Lending = Pick<FileCalls, "lendFile" | "returnFiles">;

/** Calls the shard that keeps the files with this id in their URL. */
export type Lender = <T>(name: string, call: (shard: Lending) => Promise<Reply<T>>) => Promise<T>;

export function lenders({ identity }: Tasks, platform: Platform, own: Handlers<FileCalls>): Lender {
  // An object that called itself by name would only add to the depth of its calls.
  const self = {
    lendFile: async (name, loan) => ({ value: await own.lendFile(name, loan) }),
    returnFiles: async (loans) => ({ value: await own.returnFiles(loans) }),
  } satisfies Lending;
  return async (name, call) => {
    const { id, shards } = identity.profile;
    const index = shardOfTask(name, shards);
    if (index === identity.index) return fromReply(await call(self));
    return fromReply(
      await callObject(platform, "WaybillShard", objectNames.shard(id, index), call),
    );
  };
}

type AddToTask = (tx: Transaction, task: TaskRow) => void;

export function citations(tasks: Tasks, lender: Lender): IntakeStep {
  const { storage, identity } = tasks;
  return ({ request, origin }, skill) => {
    const loans = request.message.parts.flatMap((part, index) => {
      if (!("url" in part)) return [];
      const { url, filename } = part;
      const name = ownFileAt(origin, url);
      if (!name) return [];
      const { id } = tasks.commit(() =>
        ledger.lease(storage, identity.profile.id, { kind: "citation", name: name.id }),
      );
      const refuse = (error: unknown): never => {
        if (!(error instanceof ApiError && error.refusal.reason === "NOT_FOUND")) throw error;
        const why = "names no file of yours. If it has expired or been erased, upload it again";
        throw invalidField(`message.parts[${index}].url`, why);
      };
      return lender(name.id, (shard) => shard.lendFile(name, id)).then(
        ({ key, sha256, size }): AddToTask =>
          (tx, task) => {
            const facts = { key, sha256, size, task: task.n, filename: filename ?? null };
            ledger.keep(storage, ledger.leased(storage, id), facts);
            const entry = { kind: "file", url, filename, sha256, size, cited: true } as const;
            if (skill) tx.note(task, { key: fileKey(index), entry });
          },
        refuse,
      );
    });
    if (loans.length === 0) return undefined;
    return Promise.all(loans).then((additions) => (tx, task) => {
      for (const add of additions) add(tx, task);
    });
  };
}
