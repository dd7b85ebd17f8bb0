/** A page with filters above its content. An invalid filter is reported below the filters. */
import type * as z from "zod";
import { ApiError } from "../protocol/errors.ts";
import { parseWith } from "../protocol/validate.ts";
import { getPartner, listPartners } from "../service/admin/partners.ts";
import { type Page, page } from "./page.ts";
import { refusalOf } from "./refusal.ts";
import { actor, queryOf, type Visit } from "./request.ts";
import { label } from "./view/format.ts";
import { button, type Choice, complaint, controlsOf, type Fields } from "./view/forms.ts";
import { type Content, type Html, html } from "./view/html.ts";
import { withQuery } from "./view/links.ts";

type Filter = Choice[] | "text" | "date" | "month";

export interface List<Query> extends Page {
  schema: z.ZodType<Query>;
  /** By the name of each one's field in the query. */
  filters: Record<string, Filter | "partner">;
  /** For the fields that the address leaves out. */
  defaults?: Fields;
  draw(query: Query): Promise<Content>;
}

/** Among more partners than this, one is typed and not chosen. */
const MAX_CHOICES = 100;

const TITLES: Fields = { q: "Search", contextId: "Context id", taskId: "Task id" };

export async function listPage<Query>(c: Visit, list: List<Query>): Promise<Response> {
  const query = { ...list.defaults, ...queryOf(c) };
  try {
    const parsed = parseWith(list.schema, query);
    // A misspelt id must not pass for an empty list.
    if (query.partner) await getPartner(...actor(c), query.partner);
    const [body, controls] = await Promise.all([list.draw(parsed), filters(c, list, query, [])]);
    return await page(c, list, controls, body);
  } catch (error) {
    const reason = error instanceof ApiError && error.refusal.reason;
    if (reason !== "INVALID_PARAMS" && reason !== "NOT_FOUND") throw error;
    const { status, message, faults } = refusalOf(error);
    return page(c, { ...list, status }, await filters(c, list, query, faults), complaint(message));
  }
}

export function anyOf(
  values: Iterable<string>,
  textOf: (value: string) => string = label,
): Choice[] {
  return [["", "All"], ...Array.from(values, (value): Choice => [value, textOf(value)])];
}

export function nextPage(c: Visit, pageToken: string): Content {
  const href = withQuery("", { ...queryOf(c), pageToken });
  return pageToken && html`<p><a class="button" rel="next" href="${href}">Next page →</a></p>`;
}

async function filters<Query>(
  c: Visit,
  list: List<Query>,
  query: Fields,
  faults: string[],
): Promise<Content> {
  const { input, select } = controlsOf(c.var.sheet, { typed: query, faults });
  // Whatever narrows the list is shown, and so can be cleared, even if only an address can set it.
  const others = Object.keys(TITLES).flatMap((name) =>
    query[name] ? [[name, "text"] as const] : [],
  );
  const all = Object.entries({ ...Object.fromEntries(others), ...list.filters });
  const controls = all.map(async ([name, given]): Promise<Html> => {
    const filter = given === "partner" ? await partnerFilter(c) : given;
    const [title, value] = [TITLES[name] ?? label(name), query[name]];
    if (typeof filter === "string") return input(title, name, { type: filter });
    const isListed = !value || filter.some(([choice]) => choice === value);
    return select(title, name, isListed ? filter : [...filter, [value, value]]);
  });
  return (
    all.length > 0 &&
    html`<form class="row filters">${await Promise.all(controls)}${button("Filter")}</form>`
  );
}

async function partnerFilter(c: Visit): Promise<Filter> {
  const { partners, nextPageToken } = await listPartners(...actor(c), { pageSize: MAX_CHOICES });
  const names = new Map(partners.map(({ id, name }) => [id, name === id ? id : `${name} (${id})`]));
  return nextPageToken ? "text" : anyOf(names.keys(), (id) => names.get(id) ?? id);
}
