/** What follows the scheme, up to the path: the host, with any user name and port. */
const AUTHORITY = /^[^:]*:[\s/\\]*([^/\\?#]*)/;

/** A real host name has at most 253 characters. Parsing a huge one into Punycode takes seconds. */
const MAX_AUTHORITY_LENGTH = 1000;

/** `URL.parse`, for text that somebody else chose. An impossibly long host makes it no URL. */
export function parseUrl(text: string): URL | null {
  const [, authority = ""] = AUTHORITY.exec(text) ?? [];
  return authority.length > MAX_AUTHORITY_LENGTH ? null : URL.parse(text);
}
