/** One structured line. Fields are ids, names and numbers: never a payload or a secret. */
export function log(event: string, fields: Record<string, string | number | undefined>): void {
  console.log(JSON.stringify({ event, ...fields }));
}

/** Reports a fault of Waybill or the platform, which no caller is told the details of. */
export function logFault(during: string, error: unknown): void {
  const cause = error instanceof Error ? (error.stack ?? error.message) : String(error);
  console.error(JSON.stringify({ event: "fault", during, cause }));
}
