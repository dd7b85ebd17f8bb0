/** Sends whose bodies are written by hand. */
import { once } from "node:events";
import { type ClientRequest, request as httpRequest, type IncomingMessage } from "node:http";
import { text } from "node:stream/consumers";
import { MiB } from "../../../src/lib/bytes.ts";
import type { Binding, HeaderMap } from "./bindings.ts";

/** Starts a send through `node:http`, which unlike `fetch` reads a reply that comes early. */
export function upload(a2a: Binding, headers: HeaderMap): ClientRequest {
  const authorization = `Bearer ${a2a.partner.key}`;
  const options = { method: "POST", agent: false, headers: { authorization, ...headers } };
  const request = httpRequest(a2a.sendUrl, options).on("error", () => {});
  request.flushHeaders();
  return request;
}

export async function replyTo(request: ClientRequest): Promise<Response> {
  const reply: IncomingMessage = (await once(request, "response"))[0];
  const body = await text(reply);
  request.destroy();
  const headers = Object.entries(reply.headers).map(([name, value]) => [name, String(value)]);
  return new Response(body, { status: reply.statusCode, headers });
}

/** Announces 10 MiB, of which the first bytes are nested too deep: it is answered, room or not. */
export function askForRoom(a2a: Binding): Promise<Response> {
  const request = upload(a2a, { "content-length": String(10 * MiB) });
  request.write("[".repeat(70_000));
  return replyTo(request);
}
