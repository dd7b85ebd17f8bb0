/** Workers at the board of the operated agent. */
import { expect } from "vitest";
import type { Claim } from "../../src/service/admin/board.ts";
import type { RecordLine } from "../../src/shard/api.ts";
import { API, partnerPath, statusOf } from "../service/operated.ts";
import { type Bearer, type Operator, resultOf } from "../support/client.ts";

export type Held = Claim & { input: { number: number } };

export async function tryClaim(
  worker: Bearer,
  queue: string,
  more = {},
): Promise<Held | undefined> {
  const body = { queue, waitSeconds: 0, ...more };
  return (await worker.call<{ claim?: Held }>("POST", `${API}/board/claims`, body)).claim;
}

export function on(worker: Bearer, { id }: Held, call: string, body?: object): Promise<number> {
  return statusOf(worker.request("POST", `${API}/board/claims/${id}/${call}`, body));
}

export function submit(
  worker: Bearer,
  held: Held,
  doubled = held.input.number * 2,
): Promise<number> {
  return on(worker, held, "result", { output: { doubled, by: held.id } });
}

/** Every tenth item is dropped twice with its lease. Each must be accepted exactly once. */
export async function race(
  admin: Operator,
  size: { workers: number; items: number },
): Promise<void> {
  const partner = await admin.addPartner({ shards: 4, limits: { requestsPerSecond: 100_000 } });
  const numbers = Array.from({ length: size.items }, (_, number) => number);
  const batches = Object.values(Object.groupBy(numbers, (number) => Math.floor(number / 10)));
  const tasks = await Promise.all(
    batches.map(async (numbers = []) => {
      return (await partner.start({ skill: "board", data: { queue: "race", numbers } })).id;
    }),
  );
  const workers = await Promise.all(
    numbers.slice(0, size.workers).map(() => admin.addOperator("worker")),
  );
  const accepted = new Map<number, string[]>();
  const dropped: { worker: Bearer; held: Held }[] = [];

  async function work(worker: Bearer): Promise<void> {
    while (accepted.size < numbers.length) {
      const held = await tryClaim(worker, "race", { waitSeconds: 0.1 });
      if (!held) continue;
      const { number } = held.input;
      if (number % 10 === 0 && held.earlier.length < 2) {
        await on(worker, held, "extend", { leaseSeconds: 0.05 });
        dropped.push({ worker, held });
      } else if ((await submit(worker, held)) === 200) {
        accepted.set(number, [...(accepted.get(number) ?? []), held.id]);
      }
    }
  }
  await Promise.all(workers.map(work));

  const late = await Promise.all(dropped.map(({ worker, held }) => submit(worker, held)));
  expect(late).toEqual(Array(size.items / 5).fill(409));
  const completed = await Promise.all(tasks.map((id) => partner.waitFor(id, "COMPLETED")));
  const released = completed.flatMap((task) => resultOf(task));
  expect(released).toEqual(
    batches.flat().map((number = 0) => ({ doubled: number * 2, by: accepted.get(number)?.join() })),
  );
  const exported = await admin.request("GET", `${partnerPath(partner)}/export`);
  const submissions = (await exported.text())
    .trim()
    .split("\n")
    .map((line): RecordLine => JSON.parse(line))
    .filter(({ kind }) => kind === "submitted");
  expect(submissions).toHaveLength(size.items);
}
