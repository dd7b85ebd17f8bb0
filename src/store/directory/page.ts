/** Lists that are read a page at a time. */
import { all, type Storage } from "../sql.ts";
import { type Condition, matching } from "./filter.ts";

export interface PageRequest {
  pageSize: number;
  /** The last page's `nextPageToken`. */
  pageToken?: string;
}

export interface Page<Item> {
  items: Item[];
  /** Empty on the last page. */
  nextPageToken: string;
}

interface List<Row, Item> {
  /** The statement, up to its WHERE. */
  select: string;
  conditions?: Condition[];
  /** The column that orders it. A page's token is that column of its last row. */
  by: keyof Row & ("id" | "position");
  isDescending?: boolean;
  item(row: Row): Item;
}

export function readPage<Row, Item>(
  storage: Storage,
  page: PageRequest,
  { select, conditions = [], by, isDescending, item }: List<Row, Item>,
): Page<Item> {
  const last = by === "id" ? page.pageToken : page.pageToken ? Number(page.pageToken) : undefined;
  const { where, values } = matching([
    ...conditions,
    [`${by} ${isDescending ? "<" : ">"} ?`, last],
  ]);
  const query = `${select} WHERE ${where} ORDER BY ${by} ${isDescending ? "DESC" : "ASC"} LIMIT ?`;
  const rows = all<Row>(storage, query, ...values, page.pageSize + 1);
  return pageOf(rows, page, (row) => String(row[by]), item);
}

/** Makes a page of rows that were read with a limit of one more than `pageSize`. */
export function pageOf<Row, Item>(
  rows: Row[],
  { pageSize }: PageRequest,
  cursor: (row: Row) => string | number,
  item: (row: Row) => Item,
): Page<Item> {
  const last = rows.length > pageSize ? rows[pageSize - 1] : undefined;
  return {
    items: rows.slice(0, pageSize).map(item),
    nextPageToken: last === undefined ? "" : String(cursor(last)),
  };
}
