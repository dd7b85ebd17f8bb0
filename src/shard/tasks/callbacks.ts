/** Taking a POST to a callback's URL. */
import { encode, type Json } from "../../lib/json.ts";
import { ApiError, invalidFields } from "../../protocol/errors.ts";
import type { CallbackAddress, OpenCallback } from "../../store/callback.ts";
import { callbackEntries } from "../../store/shard/callbacks.ts";
import { valueAt } from "../../store/shard/record.ts";
import type { TaskRow } from "../../store/shard/tasks.ts";
import { faultsOf } from "./replies.ts";
import type { Transaction } from "./transaction.ts";
import { settle, waitsOf } from "./waits.ts";

/**
 * A body that fits the JSON Schema may still fail the author's own, which only a pass can tell. So
 * those that differ are kept, and the pass takes the first that fits.
 */
const MAX_BODIES = 100;

interface Found {
  key: string;
  seq: number;
  name: string;
  attempt?: number | undefined;
  expiresAt?: number | undefined;
  /** The digests of the bodies that have come. */
  earlier: string[];
}

/** A callback that is waited for and has had no call is found without reading the record. */
function find({ storage }: Transaction, task: TaskRow, id: string): Found | undefined {
  const wait = waitsOf(task, "callback").find((one) => one.id === id);
  if (wait) return { ...wait, earlier: [] };
  const [opened, ...later] = callbackEntries(storage, task.n, id);
  if (opened?.entry.kind !== "callback") return undefined;
  if (later.some(({ entry }) => entry.kind === "withdrawn")) return undefined;
  const earlier = later.flatMap(({ entry }) => (entry.kind === "called" ? entry.digest : []));
  return { ...opened.entry, key: opened.key, seq: opened.seq, earlier };
}

/** Says whether the callback has had its call, now or before. If not, it is too late for one. */
export function takeCall(
  tx: Transaction,
  task: TaskRow,
  { id }: CallbackAddress,
  { body, digest }: { body: Json; digest: string },
): boolean {
  const found = find(tx, task, id);
  if (!found) return false;
  const { key, seq, name, attempt = task.attempt, expiresAt = task.deadline, earlier } = found;
  const isOpen =
    !task.ending && attempt === task.attempt && Date.now() < Math.min(expiresAt, task.deadline);
  if (!isOpen || earlier.includes(digest)) return earlier.length > 0;
  if (earlier.length >= MAX_BODIES) {
    throw new ApiError(
      "CONFLICT",
      `This callback has had ${MAX_BODIES} bodies, which is the limit.`,
    );
  }

  const schema = valueAt<OpenCallback>(tx.storage, task.n, seq)?.schema;
  const faults = schema ? faultsOf(schema, body, "body") : [];
  if (faults.length > 0) throw invalidFields(faults);
  const called = { entry: { kind: "called", name, digest }, value: encode(body) } as const;
  const wait = waitsOf(task, "callback").find((one) => one.key === key);
  if (wait) settle(tx, task, wait, called);
  else tx.note(task, { ...called, key });
  return true;
}
