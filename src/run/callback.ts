/** A URL at which another system wakes the task. */
import { randomHex } from "../lib/bytes.ts";
import type { Duration } from "../lib/duration.ts";
import { encode } from "../lib/json.ts";
import { validate } from "../lib/schema.ts";
import type { Callback, Schema } from "../skill/context.ts";
import type { OpenCallback } from "../store/callback.ts";
import { askedShape } from "./ask.ts";
import { isKind, type Line } from "./journal.ts";
import { never } from "./pass.ts";
import {
  type Call,
  enclosingStep,
  mayWait,
  type Replay,
  type TakenName,
  takeName,
  withinLimit,
} from "./replay.ts";
import { awaitEntry, expiryOf, withdrawalTurn } from "./waits.ts";

export async function callback(
  replay: Replay,
  call: Call,
  { body, within }: { body?: Schema; within?: Duration } = {},
): Promise<Callback<unknown>> {
  const { pass, journal, host, job } = replay;
  const taken = takeName(replay, call, ["callback", "called", "withdrawn"]);
  if (!taken || !mayWait(replay, taken)) return never();
  const { key, label, named } = taken;
  const shape = askedShape(body);
  if (typeof shape === "string") return pass.misuse(`${label}, body: ${shape}.`);

  let opened = journal.history(key).find((line) => isKind(line, "callback"));
  if (!opened) {
    const expiry = expiryOf(replay, taken, within);
    if (!expiry || !withinLimit(replay, "steps")) return never();
    const address = { partnerId: job.partner.id, taskId: job.taskId, id: randomHex(8) };
    const url = await pass.busy(() => host.callbackUrl(job.origin, address));
    const value = encode<OpenCallback>({ url, schema: shape?.jsonSchema });
    opened = await pass.append(
      key,
      { kind: "callback", ...named, id: address.id, ...expiry },
      value,
    );
  }
  const { url } = await pass.read<OpenCallback>(opened);
  await pass.turn(opened);

  let result: Promise<unknown> | undefined;
  const wait = (): Promise<unknown> => {
    if (enclosingStep(replay)) {
      return pass.misuse(`${label}: wait() was called inside a step. Call it from \`run\`.`);
    }
    result ??= awaitCall(replay, taken, opened, body);
    return result;
  };
  return Object.freeze({ url, wait });
}

async function awaitCall(
  replay: Replay,
  taken: TakenName,
  opened: Line<"callback">,
  schema: Schema | undefined,
): Promise<unknown> {
  const { pass, journal } = replay;
  const { key, seq, at: since, entry } = opened;
  const { name, expiresAt } = entry;
  const history = journal.history(key);
  for (let index = 1; ; index++) {
    const id = index === 1 ? { id: entry.id } : {};
    const wait = { kind: "callback", key, seq, since, name, expiresAt, ...id } as const;
    if (!history[index]) await awaitEntry(replay, taken, wait, history[index - 1] ?? opened);
    const line = history[index];
    if (!isKind(line, "called")) return withdrawalTurn(replay, taken);
    // The shard checked the JSON Schema, which cannot say all that the author's schema does.
    const given = await pass.read(line);
    const parsed = schema
      ? await pass.prepare(() => validate(schema, given, "body"))
      : { value: given };
    if (parsed.faults) continue;
    await pass.turn(line);
    return parsed.value;
  }
}
