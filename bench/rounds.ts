/** What a measure is given. */
export interface Bench {
  /** Fewer and shorter rounds on less data: enough to see a change, too little to publish. */
  quick: boolean;
  /** Has a server stopped when the measure ends. */
  own<Server extends { stop(): Promise<void> }>(server: Server): Server;
}

/**
 * Gives each contestant one turn a round, and returns each one's results in order of round.
 * Who goes first rotates, so that none always has the same place.
 */
export async function interleave<Name extends string, Result>(
  names: readonly Name[],
  { quick }: Bench,
  turn: (name: Name) => Promise<Result>,
): Promise<(name: Name) => Result[]> {
  const results = new Map(names.map((name): [Name, Result[]] => [name, []]));
  for (let round = 0; round < (quick ? 3 : 7); round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)]) {
      results.get(name)?.push(await turn(name));
    }
  }
  return (name) => results.get(name) ?? [];
}
