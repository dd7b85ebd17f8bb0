import * as z from "zod";
import { log } from "../../lib/log.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { Term, Time } from "./fields.ts";
import { shardsOf } from "./shards.ts";

export const ExportQuery = z
  .strictObject({ from: Time.optional(), to: Time.optional(), skill: Term.optional() })
  .refine(({ from = -Infinity, to = Infinity }) => from <= to, {
    path: ["to"],
    error: "expected a time after from",
  });
export type ExportQuery = z.output<typeof ExportQuery>;

/**
 * The record of each task that a partner sent in [from, to), as JSON Lines. It is read a shard at
 * a time and as fast as the caller takes it. A fault breaks the stream off, never ends it early.
 */
export async function exportRecord(
  service: Service,
  operator: Operator,
  partnerId: string,
  range: ExportQuery,
): Promise<Response> {
  requirePermission(operator, "manage");
  const shards = await shardsOf(service, operator, partnerId);
  log("record.exported", { operator: operator.id, partner: partnerId, ...range });
  async function* lines(): AsyncGenerator<Uint8Array> {
    for (const { index } of shards) {
      yield* await service.shard(partnerId, index, (shard) => shard.exportRecord(range));
    }
  }
  const chunks = lines();
  const body = new ReadableStream<Uint8Array>({
    async pull(stream) {
      const next = await chunks.next();
      if (next.done) stream.close();
      else stream.enqueue(next.value);
    },
    async cancel() {
      await chunks.return(undefined);
    },
  });
  return new Response(body, { headers: { "content-type": "application/jsonl; charset=utf-8" } });
}
