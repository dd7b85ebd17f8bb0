/** OAuth 2.0 client credentials: a partner trades its key for a token that dies with that key. */
import { errors } from "jose";
import * as z from "zod";
import { signJwt, verifyJwt } from "../../keys/sign.ts";
import { sha256 } from "../../lib/digest.ts";
import { MINUTE, SECOND } from "../../lib/duration.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { Caller } from "../../store/profile.ts";
import { countRefusalOf } from "../refusals.ts";
import type { Service } from "../service.ts";
import { PARTNER_KEY } from "./secrets.ts";

export const ACCESS_TOKEN_TYPE = "waybill-access+jwt";

const LIFETIME = 15 * MINUTE;

const Claims = z.object({ sub: z.string(), key: z.string(), shards: z.int(), exp: z.number() });

export async function issueAccessToken(
  service: Service,
  client: { id: string; secret: string },
): Promise<{ token: string; expiresIn: number }> {
  const hash = PARTNER_KEY.test(client.secret) ? sha256(client.secret) : undefined;
  const holder =
    hash && (await service.directory((directory) => directory.findKey(hash, { orEnded: true })));
  const hasEnded = holder && (holder.state === "expired" || holder.state === "revoked");
  if (!holder || hasEnded || holder.partnerId !== client.id) {
    if (holder) countRefusalOf(service, holder.partnerId, "UNAUTHENTICATED");
    throw new ApiError(
      "UNAUTHENTICATED",
      "Unknown client. The client id is your partner id, and the secret is one of your keys.",
    );
  }
  if (holder.suspended) {
    countRefusalOf(service, holder.partnerId, "FORBIDDEN");
    throw new ApiError("FORBIDDEN", "This partner is suspended.");
  }
  const now = Date.now();
  const iat = Math.floor(now / SECOND);
  const exp = Math.ceil(Math.min(iat * SECOND + LIFETIME, holder.expiresAt ?? Infinity) / SECOND);
  const token = await signJwt(await service.keys(), ACCESS_TOKEN_TYPE, {
    ...issuedBy(service),
    sub: holder.partnerId,
    key: holder.keyId,
    shards: holder.shards,
    iat,
    exp,
  });
  return { token, expiresIn: exp - iat };
}

/** Needs no storage: the shard finds out whether the token's key still lives. */
export async function verifyAccessToken(service: Service, token: string): Promise<Caller> {
  const keyring = await service.keys();
  const { iss: issuer, aud: audience } = issuedBy(service);
  try {
    const payload = await verifyJwt(keyring, ACCESS_TOKEN_TYPE, token, { issuer, audience });
    const { sub, key, shards, exp } = Claims.parse(payload);
    return { partnerId: sub, shards, credentialId: key, via: "oauth", expiresAt: exp * SECOND };
  } catch (error) {
    const fault = error instanceof errors.JWTExpired ? "has expired" : "is not valid here";
    throw new ApiError(
      "UNAUTHENTICATED",
      `The access token ${fault}. Get another at ${service.origin}/oauth/token.`,
    );
  }
}

function issuedBy({ origin }: Service): { iss: string; aud: string } {
  return { iss: origin, aud: `${origin}/a2a` };
}
