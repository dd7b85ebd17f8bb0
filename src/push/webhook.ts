import { toBase64 } from "../lib/bytes.ts";
import { type AddressRules, whyNotAllowed } from "../net/address.ts";
import { isHeaderSafe } from "../net/header.ts";
import { invalidFields } from "../protocol/errors.ts";
import type { Webhook } from "../protocol/types.ts";

const MAX_URL_LENGTH = 2048;
const MAX_HEADER_LENGTH = 4096;

/** RFC 9110's `token`, which is what an authentication scheme is. */
const SCHEME = /^[\w!#$%&'*+.^`|~-]{1,64}$/;

/** Refuses a webhook that could not be called exactly as given. `field` is its place in the request. */
export function admitWebhook(webhook: Webhook, rules: AddressRules, field: string): void {
  const { url, token, authentication } = webhook;
  const faults = {
    url: url.length > MAX_URL_LENGTH ? tooLong(MAX_URL_LENGTH) : whyNotUrl(url, rules),
    token: token && whyNotHeader(token),
    "authentication.scheme":
      authentication &&
      !SCHEME.test(authentication.scheme) &&
      'expected an HTTP authentication scheme, such as "Bearer" or "Basic"',
    "authentication.credentials": authentication && whyNotCredentials(authentication),
  };
  const violations = Object.entries(faults).flatMap(([name, description]) =>
    description ? [{ field: field ? `${field}.${name}` : name, description }] : [],
  );
  if (violations.length > 0) throw invalidFields(violations);
}

/** Whether the receiver asks for a token of our own making, having given us none. */
export function wantsJwt({ authentication }: Pick<Webhook, "authentication">): boolean {
  return authentication?.scheme.toLowerCase() === "bearer" && !authentication.credentials;
}

/** A Standard Webhooks secret. */
export function newWebhookSecret(): string {
  return `whsec_${toBase64(crypto.getRandomValues(new Uint8Array(32)))}`;
}

function whyNotUrl(url: string, rules: AddressRules): string | undefined {
  // The URL parser would drop these silently, and call another address than the one given.
  if (/\p{Cc}/u.test(url)) return "a URL may not hold a line break or another control character";
  return whyNotAllowed(url, rules);
}

function whyNotCredentials(
  authentication: NonNullable<Webhook["authentication"]>,
): string | undefined {
  if (authentication.credentials) return whyNotHeader(authentication.credentials);
  if (wantsJwt({ authentication })) return undefined;
  return "required, unless the scheme is Bearer and you want a JWT signed by this agent";
}

function whyNotHeader(value: string): string | undefined {
  if (value.length > MAX_HEADER_LENGTH) return tooLong(MAX_HEADER_LENGTH);
  if (isHeaderSafe(value)) return undefined;
  return "it travels in an HTTP header, so expected printable ASCII with no space at either end";
}

function tooLong(limit: number): string {
  return `expected at most ${limit} characters`;
}
