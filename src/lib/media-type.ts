/** `Text/HTML; charset=utf-8` without its parameters and capitals. */
export function essence(mediaType: string): string {
  return (mediaType.split(";", 1)[0] ?? "").trim().toLowerCase();
}

export function isJsonType(mediaType: string): boolean {
  return /^(application|text)\/([\w.+-]+\+)?json$/.test(essence(mediaType));
}

/** Whether one of the ranges, which may hold wildcards, covers a media type. */
export function covers(ranges: readonly string[], mediaType: string): boolean {
  const type = essence(mediaType);
  return ranges
    .map(essence)
    .some(
      (range) =>
        range === type ||
        range === "*/*" ||
        (range.endsWith("/*") && type.startsWith(range.slice(0, -1))),
    );
}
