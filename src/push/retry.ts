import { HOUR, MINUTE, SECOND } from "../lib/duration.ts";

const FIRST_WAITS = [SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR];
const LATER_WAIT = 3 * HOUR;

/** How long a delivery is tried: a webhook that breaks on Friday can be mended on Monday. */
const GIVE_UP_AFTER = 72 * HOUR;

/** The longest `Retry-After` that is honoured in full. */
const LONGEST_PAUSE = 24 * HOUR;

export interface FailedTry {
  /** How many tries have been made, this one included. */
  tries: number;
  /** When the delivery was queued. */
  since: number;
  now: number;
  retryAfterMs?: number | undefined;
}

/** When to try a failed delivery again, or nothing if it is now a dead letter. */
export function nextTry({ tries, since, now, retryAfterMs = 0 }: FailedTry): number | undefined {
  const scheduled = FIRST_WAITS[tries - 1];
  // One that spent those days behind another, or in a suspension, still gets the first tries.
  if (scheduled === undefined && now - since >= GIVE_UP_AFTER) return undefined;
  // Jitter keeps deliveries that failed together from coming back together.
  const wait = (scheduled ?? LATER_WAIT) * (0.8 + 0.4 * Math.random());
  return now + Math.round(Math.max(wait, Math.min(retryAfterMs, LONGEST_PAUSE)));
}
