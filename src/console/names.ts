/** Names in place of ids. */
import { type Names as NamesById, namesOf as readNames } from "../service/admin/names.ts";
import { actor, type Visit } from "./request.ts";

export interface Names {
  partner(id: string): string;
  operator(id: string): string;
}

/** For the rows of one page, in one call. */
export async function namesOf(
  c: Visit,
  rows: { partnerId: string }[],
  operators: (string | undefined)[] = [],
): Promise<Names> {
  const distinct = (ids: (string | undefined)[]): string[] => [
    ...new Set(ids.flatMap((id) => id || [])),
  ];
  const partners = distinct(rows.map(({ partnerId }) => partnerId));
  return namesFrom(await readNames(...actor(c), { partners, operators: distinct(operators) }));
}

export function namesFrom({ partners, operators }: NamesById): Names {
  // An older stored name may be all spaces, and a link on it could not be clicked.
  const nameIn = (names: Record<string, string>, id: string): string =>
    (Object.hasOwn(names, id) && names[id]?.trim()) || id;
  return {
    partner: (id) => nameIn(partners, id),
    operator: (id) => (id === "root" ? id : nameIn(operators, id)),
  };
}
