import { type AddressRules, whyNotAllowed } from "./address.ts";

/** A call was not made, or its reply not read, because of a rule of ours. Trying again won't help. */
export class GuardError extends Error {
  override name = "GuardError";
}

/**
 * The one way to call a URL that somebody else chose. A redirect is returned, never followed:
 * it would carry our headers to an address that nobody checked.
 */
export async function guardedFetch(
  url: string,
  init: RequestInit,
  rules: AddressRules,
): Promise<Response> {
  const why = whyNotAllowed(url, rules);
  if (why) throw new GuardError(`The address is not allowed: ${why}.`);
  return fetch(url, { ...init, redirect: "manual" });
}

/** The body of a reply or a request. Past `maxBytes` it stops reading and throws, whatever the headers promised. */
export async function readCapped(
  response: Pick<Response, "body">,
  maxBytes: number,
): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of response.body ?? []) {
    size += chunk.byteLength;
    if (size > maxBytes) throw new GuardError(`The reply is larger than ${maxBytes} bytes.`);
    chunks.push(chunk);
  }
  return new Blob(chunks).bytes();
}
