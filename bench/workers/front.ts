/** What the servers that Waybill is compared with have in common. */
import { exports } from "cloudflare:workers";
import { Gathering } from "../../src/lib/gathering.ts";

/** A Worker that hands each request's body to one object of the exported class `Tasks`. */
export const front = {
  async fetch(request: Request): Promise<Response> {
    const tasks = Reflect.get(exports, "Tasks").getByName("tasks");
    const reply = await tasks.handle(await request.text(), request.headers.get("a2a-version"));
    return new Response(reply, { headers: { "content-type": "application/json" } });
  },
};

/** Waybill's shared commits: the requests that wait here together are written in one flush. */
export const gathering = new Gathering();
