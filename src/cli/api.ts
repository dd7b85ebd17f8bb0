/** The operator API, as the command calls it. */
import { globalFetch, READ_TIMEOUT, request, within } from "../client/http.ts";
import { MiB } from "../lib/bytes.ts";
import { Failure } from "./failure.ts";

/** What one of the service's functions answers, so that the command follows its types. */
export type ReplyOf<F extends (...args: never[]) => unknown> = Awaited<ReturnType<F>>;

type Query = Record<string, string | undefined>;

/** A task with its drafts and files can be many times the size of a message. */
const MAX_REPLY = 256 * MiB;
const MAX_PAGE = 100;

export class Api {
  readonly origin: string;
  readonly #token: string;

  constructor(origin: string, token: string) {
    this.origin = origin;
    this.#token = token;
  }

  /** `path` is the segments after /admin/api. */
  async call<T>(method: string, path: string[], body?: object, query?: Query): Promise<T> {
    const url = this.#url(path, query);
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const init = { method, headers, body: body && JSON.stringify(body) };
    const response = await within(READ_TIMEOUT, undefined, (signal) =>
      request(globalFetch, url, { ...init, signal }, MAX_REPLY),
    );
    return response.json<T>().catch(() => {
      throw new Failure("failed", `${this.origin} did not answer as a Waybill agent does.`);
    });
  }

  get<T>(path: string[], query?: Query): Promise<T> {
    return this.call("GET", path, undefined, query);
  }

  /** Up to `limit` of a list's items, across its pages, and whether there are more. */
  async list<Item>(
    path: string[],
    field: string,
    query: Query,
    limit: number,
  ): Promise<{ items: Item[]; more: boolean }> {
    const items: Item[] = [];
    let pageToken = "";
    do {
      const pageSize = String(Math.min(MAX_PAGE, limit - items.length));
      const page = await this.get<Record<string, Item[]> & { nextPageToken: string }>(path, {
        ...query,
        pageSize,
        pageToken,
      });
      items.push(...(page[field] ?? []));
      pageToken = page.nextPageToken;
    } while (pageToken && items.length < limit);
    return { items, more: Boolean(pageToken) };
  }

  /** A reply of any length, as it arrives. */
  async *stream(path: string[], query: Query): AsyncGenerator<Uint8Array> {
    const url = this.#url(path, query);
    const headers = { authorization: `Bearer ${this.#token}` };
    let body: ReadableStream<Uint8Array> | null | undefined;
    // `request` would read it whole, so it is shown only a refusal.
    const holdBack: typeof globalFetch = async (url, init) => {
      const response = await fetch(url, init);
      if (!response.ok) return response;
      body = response.body;
      return new Response();
    };
    await request(holdBack, url, { headers });
    try {
      yield* body ?? [];
    } catch {
      throw new Failure("unreachable", `${this.origin} broke off its reply, which is incomplete.`);
    }
  }

  #url(path: string[], query: Query = {}): string {
    // A URL parser resolves these even when they are escaped, which would call another route.
    const dots = path.find((segment) => /^\.{0,2}$/.test(segment));
    if (dots !== undefined) throw new Failure("usage", `"${dots}" is not an id.`);
    const url = new URL(`/admin/api/${path.map(encodeURIComponent).join("/")}`, this.origin);
    for (const [name, value] of Object.entries(query)) if (value) url.searchParams.set(name, value);
    return url.href;
  }
}
