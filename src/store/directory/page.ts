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
