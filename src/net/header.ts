/** Whether text goes into an HTTP header unchanged: printable ASCII, with no space at either end. */
export function isHeaderSafe(text: string): boolean {
  return /^[\x20-\x7e]*$/.test(text) && text === text.trim();
}

/** How long a `Retry-After` header asks us to wait, in milliseconds. It holds seconds or a date. */
export function retryAfter(headers: Headers, now: number): number | undefined {
  const value = headers.get("retry-after") ?? "";
  if (/^\d+$/.test(value)) return Math.min(Number(value) * 1000, Number.MAX_SAFE_INTEGER);
  // `Date.parse` would find a date in "-1" too.
  const date = value.endsWith(" GMT") ? Date.parse(value) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(0, date - now);
}
