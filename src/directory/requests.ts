/** What is kept of an operator's request that has an id, so that a repeat of it changes nothing. */

import type { Job } from "../lib/alarm.ts";
import { DAY, MINUTE } from "../lib/duration.ts";
import { ApiError } from "../protocol/errors.ts";
import {
  expireRequests,
  nextRequestDue,
  readRequest,
  writeRequest,
} from "../store/directory/requests.ts";
import type { Directory } from "./context.ts";

/** How long a repeat gets the first reply. Short, because a reply may hold a secret. */
const REPLY_KEPT = 10 * MINUTE;
/** How long a repeat is still refused after that. */
const KEY_KEPT = 30 * DAY;

/** What the first request under this key stored. If this is the first, that is `sealed`. */
export function beginRequest(directory: Directory, key: string, sealed: string): string {
  const earlier = readRequest(directory.storage, key);
  if (earlier?.sealed) return earlier.sealed;
  if (earlier) {
    throw new ApiError(
      "CONFLICT",
      "That was already done, and was not done again. If it made a secret, that is no longer shown.",
    );
  }
  finishRequest(directory, key, sealed);
  return sealed;
}

export function finishRequest(directory: Directory, key: string, sealed: string): void {
  writeRequest(directory.storage, key, sealed, Date.now() + REPLY_KEPT);
  directory.arm();
}

export function forgetRequestsJob({ storage }: Directory): Job {
  return {
    name: "forgetting operators' requests",
    nextDue: () => nextRequestDue(storage),
    run: async (now) => expireRequests(storage, now, now + KEY_KEPT),
  };
}
