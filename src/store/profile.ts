/** What the directory tells each shard about its partner. */

import type { Binding } from "../keys/seal.ts";
import type { JsonObject } from "../lib/json.ts";

export interface PartnerProfile {
  /** Rises with every change, so that a late copy never replaces a newer one. */
  revision: number;
  id: string;
  name: string;
  metadata: JsonObject;
  /** Granted skills. Absent: every public one. */
  skills?: string[];
  /** The hosts that its webhooks may be on. Empty: any public host. */
  webhookHosts: string[];
  maxWaitSeconds?: number;
  shards: number;
  /** For the partner as a whole. Each shard enforces its share. */
  limits: { requestsPerSecond: number; openTasks: number };
  suspended: boolean;
  /** What a caller may have proved to the Worker: each live key, and its identity provider. */
  credentials: { id: string; expiresAt?: number }[];
  /** `whsec_` secrets, newest first, sealed under `webhookSecretBinding`. */
  webhookSecrets: { sealed: string; expiresAt?: number }[];
}

export function webhookSecretBinding(partnerId: string): Binding {
  return { owner: partnerId, purpose: "webhook-secret" };
}

/** Who a request is from, as the Worker found out. The shard checks that it still holds. */
export interface Caller {
  partnerId: string;
  shards: number;
  /** One of the profile's `credentials`. */
  credentialId: string;
  via: "key" | "oauth" | "jwt";
  /** When the presented token expires, which also ends the streams it opened. */
  expiresAt?: number;
}
