/** Finds out which partner a request is from. */
import { decodeJwt, decodeProtectedHeader, type JWTPayload } from "jose";
import { KiB } from "../lib/bytes.ts";
import { sha256 } from "../lib/digest.ts";
import { MINUTE } from "../lib/duration.ts";
import { ApiError } from "../protocol/errors.ts";
import type { Caller } from "../store/profile.ts";
import { ACCESS_TOKEN_TYPE, verifyAccessToken } from "./credentials/access-token.ts";
import { createCache } from "./credentials/cache.ts";
import { verifyProviderToken } from "./credentials/identity-provider.ts";
import { bearerToken, PARTNER_KEY } from "./credentials/secrets.ts";
import { attribute } from "./refusals.ts";
import type { Service } from "./service.ts";

const MAX_TOKEN_LENGTH = 8 * KiB;

/** The `typ` of a provider's token, if it has one. Receipts and webhook tokens have others. */
const PROVIDER_TOKEN_TYPE = /^(application\/)?(at\+)?jwt$/i;

/** How long a credential is routed without another look. A provider's settings can change. */
const REMEMBERED = { key: 10 * MINUTE, oauth: 10 * MINUTE, jwt: MINUTE };

/**
 * Says where a request goes, never that it is let in: the shard checks the credential on every
 * call, so a revocation does not wait for this cache.
 */
const callers = createCache<{ caller: Caller; origin: string }>(1000);

export async function authenticatePartner(service: Service, request: Request): Promise<Caller> {
  const caller = await callerOf(service, request);
  attribute(service, request, caller.partnerId);
  return caller;
}

async function callerOf(service: Service, request: Request): Promise<Caller> {
  const token = bearerToken(request);
  if (!token) {
    throw new ApiError(
      "UNAUTHENTICATED",
      'Send your key or token in the header "Authorization: Bearer ...".',
    );
  }
  const cached = callers.get(token);
  if (cached?.origin === service.origin) return cached.caller;
  const caller = await identify(service, request, token);
  if (!caller) {
    throw new ApiError(
      "UNAUTHENTICATED",
      "The bearer token is not a live key, access token or JWT of any partner of this agent.",
    );
  }
  const until = Math.min(Date.now() + REMEMBERED[caller.via], caller.expiresAt ?? Infinity);
  callers.set(token, { caller, origin: service.origin }, until);
  return caller;
}

async function identify(
  service: Service,
  request: Request,
  token: string,
): Promise<Caller | undefined> {
  if (PARTNER_KEY.test(token)) {
    const hash = sha256(token);
    const holder = await service.directory((directory) =>
      directory.findKey(hash, { orEnded: true }),
    );
    if (!holder) return undefined;
    // A partner that still sends an old key is worth an operator's notice.
    attribute(service, request, holder.partnerId);
    if (holder.state === "expired" || holder.state === "revoked") return undefined;
    const { partnerId, shards, keyId } = holder;
    return { partnerId, shards, credentialId: keyId, via: "key" };
  }
  const jwt = readUnverified(token);
  if (!jwt) return undefined;
  if (jwt.typ === ACCESS_TOKEN_TYPE) return verifyAccessToken(service, token);
  return PROVIDER_TOKEN_TYPE.test(jwt.typ)
    ? verifyProviderToken(service, token, jwt.claims)
    : undefined;
}

function readUnverified(token: string): { typ: string; claims: JWTPayload } | undefined {
  if (token.length > MAX_TOKEN_LENGTH) return undefined;
  try {
    return { typ: String(decodeProtectedHeader(token).typ ?? "JWT"), claims: decodeJwt(token) };
  } catch {
    return undefined;
  }
}
