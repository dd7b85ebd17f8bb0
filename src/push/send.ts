/** One try at one notification. Its caller decides what is sent, and when. */
import type { Keyring } from "../keys/keyring.ts";
import { signJwt } from "../keys/sign.ts";
import { signWebhook } from "../keys/webhook-signature.ts";
import { randomHex } from "../lib/bytes.ts";
import { sha256 } from "../lib/digest.ts";
import { formatDuration, SECOND } from "../lib/duration.ts";
import { clip, summarizeError } from "../lib/errors.ts";
import { GuardError, guardedFetch } from "../net/fetch.ts";
import { retryAfter } from "../net/header.ts";
import type { Webhook } from "../protocol/types.ts";
import { wantsJwt } from "./webhook.ts";

export const DELIVERY_TIMEOUT = 15 * SECOND;
export const GONE = "The webhook answered 410 Gone.";

const PUSH_TOKEN_TYPE = "waybill-push+jwt";
const PUSH_TOKEN_SECONDS = 300;

export interface Delivery {
  /** The `webhook-id`: the same on every try, so that the receiver can drop repeats. */
  id: string;
  webhook: Webhook;
  body: Uint8Array;
  contentType: string;
  /** Every live `whsec_` secret, so that the receiver can change over at its own pace. */
  secrets: string[];
  /** The agent's origin. */
  issuer: string;
  taskId?: string;
  /** The partner's `webhookHosts` as they are now, not as they were when it registered. */
  hosts: string[];
}

export type DeliveryResult = {
  /** `"gone"`: the receiver wants no more. */
  outcome: "delivered" | "failed" | "gone";
  status?: number;
  /** For the operator. It holds nothing of the reply's body. */
  reason?: string;
  retryAfterMs?: number;
};

/** What a runner answers over RPC. */
export interface RunnerApi {
  /** Makes one try. A repeat is harmless: it carries the same `webhook-id`. */
  deliver(delivery: Delivery): Promise<DeliveryResult>;
}

/** Whatever the receiver does, this returns a result. */
export async function sendDelivery(
  delivery: Delivery,
  keyring: Keyring,
  dev: boolean,
): Promise<DeliveryResult> {
  const headers = await headersFor(delivery, keyring);
  // Not `AbortSignal.timeout`, whose timer would keep the object awake after a quick reply.
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), DELIVERY_TIMEOUT);
  try {
    const response = await guardedFetch(
      delivery.webhook.url,
      { method: "POST", headers, body: delivery.body, signal: timeout.signal },
      { dev, hosts: delivery.hosts },
    );
    // The status is the answer, even if the body then breaks off.
    response.body?.cancel().catch(() => {});
    return resultOf(response);
  } catch (error) {
    return { outcome: "failed", reason: reasonFor(error, timeout.signal) };
  } finally {
    clearTimeout(timer);
  }
}

async function headersFor(delivery: Delivery, keyring: Keyring): Promise<Record<string, string>> {
  const { id, body, webhook } = delivery;
  const now = Math.floor(Date.now() / SECOND);
  const timestamp = String(now);
  const credentials = wantsJwt(webhook)
    ? await signJwt(keyring, PUSH_TOKEN_TYPE, {
        iss: delivery.issuer,
        aud: webhook.url,
        iat: now,
        exp: now + PUSH_TOKEN_SECONDS,
        // New on each try: a receiver that refuses a replayed token must still take a retry.
        jti: randomHex(16),
        taskId: delivery.taskId,
        bodyDigest: sha256(body),
      })
    : webhook.authentication?.credentials;
  return {
    "content-type": delivery.contentType,
    "user-agent": "Waybill",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": await signWebhook({ id, timestamp, body }, delivery.secrets),
    ...(credentials && { authorization: `${webhook.authentication?.scheme} ${credentials}` }),
    ...(webhook.token && {
      "x-a2a-notification-token": webhook.token,
      "a2a-notification-token": webhook.token,
    }),
  };
}

function resultOf({ ok, status, headers }: Response): DeliveryResult {
  if (ok) return { outcome: "delivered", status };
  if (status === 410) return { outcome: "gone", status, reason: GONE };
  const advice = status < 400 ? " Redirects are not followed: register the final URL." : "";
  const retryAfterMs = retryAfter(headers, Date.now());
  return {
    outcome: "failed",
    status,
    reason: `The webhook answered ${status}.${advice}`,
    ...(retryAfterMs !== undefined && { retryAfterMs }),
  };
}

function reasonFor(error: unknown, timeout: AbortSignal): string {
  if (timeout.aborted) return `The webhook did not answer in ${formatDuration(DELIVERY_TIMEOUT)}.`;
  if (error instanceof GuardError) return error.message;
  return `The webhook could not be reached: ${clip(summarizeError(error).message, 200)}`;
}
