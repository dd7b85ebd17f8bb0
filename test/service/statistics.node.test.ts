import { expect, test } from "vitest";
import { readFairly } from "../../src/service/admin/statistics.ts";

test.each([
  { sizes: [], counted: [], partial: false },
  { sizes: [3, 3, 3, 3], counted: [3, 3, 3, 3], partial: false },
  { sizes: [11, 0, 0, 1], counted: [11, 0, 0, 1], partial: false },
  { sizes: [50, 2, 50, 0], counted: [5, 2, 5, 0], partial: true },
  { sizes: [4, 4, 4, 4], counted: [3, 3, 3, 3], partial: true },
])("with room for 12, shards of $sizes count $counted", async ({ sizes, counted, partial }) => {
  const found = await readFairly([...sizes.entries()], 12, async ([shard, size], limit) =>
    Array.from({ length: Math.min(size, limit) }, () => shard),
  );
  expect(sizes.map((_, shard) => found.items.filter((of) => of === shard).length)).toEqual(counted);
  expect(found.partial).toBe(partial);
});
