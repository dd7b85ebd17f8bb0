import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { Pace } from "../../src/lib/pace.ts";

test("a burst goes at once, the rest in order a few to a turn, and a quiet spell restores the burst", async () => {
  const pace = new Pace({ burst: 4, eachTurn: 2 });
  for (const _ of ["first", "after a quiet spell"]) {
    const gone = [];
    for (let n = 1; n <= 7; n++) void pace.turn().then(() => gone.push(n));
    await undefined;
    expect(gone).toEqual([1, 2, 3, 4]);
    await nextTurn();
    expect(gone).toEqual([1, 2, 3, 4, 5, 6]);
    await nextTurn();
    expect(gone).toEqual([1, 2, 3, 4, 5, 6, 7]);
    await nextTurn();
    await nextTurn();
  }
});
