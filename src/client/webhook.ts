import { isSignedWith } from "../keys/webhook-signature.ts";
import { MiB } from "../lib/bytes.ts";
import { MINUTE, SECOND } from "../lib/duration.ts";
import { GuardError, readCapped } from "../net/fetch.ts";
import type { StreamResponse } from "../protocol/types.ts";
import { ClientError } from "./errors.ts";

/** A request as Node's servers give it. `body` is exactly what arrived, not parsed. */
export interface RawRequest {
  headers: Headers | Record<string, string | string[] | undefined>;
  body: string | Uint8Array;
}

export interface Notification<Event = StreamResponse> {
  /** The same on every retry of this notification: keep it, to drop repeats. */
  id: string;
  /** When this try was signed. */
  timestamp: Date;
  event: Event;
}

/** A captured request is good for no longer than this. */
const TOLERANCE = 5 * MINUTE;
const MAX_BODY = 32 * MiB;

/**
 * Checks a notification's Standard Webhooks signature, and returns its event. Throws a
 * `ClientError` with the code `"webhook-invalid"` for one that is forged, changed or stale.
 * A webhook that was registered through A2A 0.3 gets a 0.3 Task as its event.
 *
 * @example
 * const { id, event } = await verifyWebhook(request, { secret: env.WEBHOOK_SECRET });
 */
export async function verifyWebhook<Event = StreamResponse>(
  request: Request | RawRequest,
  options: { /** Your `whsec_` secret, or several. */ secret: string | readonly string[] },
): Promise<Notification<Event>> {
  const secrets = [options.secret].flat();
  if (secrets.length === 0 || !secrets.every((secret) => /^whsec_[\w+/=-]{16,}$/.test(secret))) {
    throw new TypeError('secret: expected your webhook secret, which starts with "whsec_".');
  }
  const id = header(request, "webhook-id");
  const timestamp = header(request, "webhook-timestamp");
  const signature = header(request, "webhook-signature");
  const signedAt = Number(timestamp) * SECOND;
  if (!(Math.abs(Date.now() - signedAt) <= TOLERANCE)) {
    throw invalid("Its webhook-timestamp is more than five minutes from this clock.");
  }
  const body = await bodyOf(request);
  for (const secret of secrets) {
    if (await isSignedWith({ id, timestamp, body }, signature, secret)) {
      return {
        id,
        timestamp: new Date(signedAt),
        event: JSON.parse(new TextDecoder().decode(body)),
      };
    }
  }
  throw invalid("No signature matches: check the secret, and pass the body exactly as it arrived.");
}

function header({ headers }: Request | RawRequest, name: string): string {
  const entries = Symbol.iterator in headers ? [...headers] : Object.entries(headers);
  const value = entries.find(([key]) => key.toLowerCase() === name)?.[1];
  if (!value) throw invalid(`It has no ${name} header.`);
  return [value].flat().join(" ");
}

async function bodyOf(request: Request | RawRequest): Promise<Uint8Array> {
  if ("arrayBuffer" in request) {
    return readCapped(request, MAX_BODY).catch((error) => {
      throw error instanceof GuardError ? invalid("It is larger than any notification.") : error;
    });
  }
  if (typeof request.body === "string") return new TextEncoder().encode(request.body);
  if (ArrayBuffer.isView(request.body)) return request.body;
  throw new TypeError(
    "body: expected the request's bytes or text, before any JSON parser has read them.",
  );
}

function invalid(why: string): ClientError {
  return new ClientError("webhook-invalid", `The notification is not genuine. ${why}`);
}
