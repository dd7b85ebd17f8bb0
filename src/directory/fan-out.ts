/** Asking many shards, a bounded number at a time. */

/** Bounds how many shards' replies are in memory before they are merged. */
export const AT_ONCE = 50;

/** Like `Promise.all` over a map, with `AT_ONCE` under way. */
export async function fanOut<Source, T>(
  sources: readonly Source[],
  ask: (source: Source) => Promise<T>,
): Promise<T[]> {
  const results: T[] = [];
  const queue = sources.entries();
  const work = async (): Promise<void> => {
    for (const [at, source] of queue) results[at] = await ask(source);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return results;
}
