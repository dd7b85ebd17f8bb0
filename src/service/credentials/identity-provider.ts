/** JWTs from a partner's own identity provider. */
import { createLocalJWKSet, errors, type JWTPayload, type JWTVerifyGetKey, jwtVerify } from "jose";
import type { Trust } from "../../directory/credentials.ts";
import { DAY, MINUTE, SECOND } from "../../lib/duration.ts";
import { ApiError } from "../../protocol/errors.ts";
import type { Signer } from "../../store/directory/partners.ts";
import type { Caller } from "../../store/profile.ts";
import type { Service } from "../service.ts";
import { createCache } from "./cache.ts";
import { CLOCK_TOLERANCE, remoteKeys } from "./key-sets.ts";

/** Public-key algorithms only. */
const ALGORITHMS = ["RS", "PS", "ES"]
  .flatMap((family) => [`${family}256`, `${family}384`, `${family}512`])
  .concat("EdDSA", "Ed25519");

const trustsByIssuer = createCache<Trust[]>(1000);
const keysBySigner = createCache<JWTVerifyGetKey>(1000);

/** The caller that a token stands for, or nothing. `claims` are its own, not yet verified. */
export async function verifyProviderToken(
  service: Service,
  token: string,
  claims: JWTPayload,
): Promise<Caller | undefined> {
  const issuer = claims.iss;
  if (typeof issuer !== "string") return undefined;
  const cached = trustsByIssuer.get(issuer);
  // A provider may have been added or changed since, so only the directory can say no.
  const known = cached && (await verify(service, token, claims, cached).catch(() => undefined));
  if (known) return known;
  const trusts = await service.directory((directory) => directory.findTrusts(issuer));
  if (cached || trusts.length > 0) trustsByIssuer.set(issuer, trusts, Date.now() + MINUTE);
  return verify(service, token, claims, trusts);
}

async function verify(
  service: Service,
  token: string,
  claims: JWTPayload,
  trusts: Trust[],
): Promise<Caller | undefined> {
  const audiences = [claims.aud].flat();
  const [trust, another] = trusts.filter(
    ({ audience, subject }) => audiences.includes(audience) && (!subject || subject === claims.sub),
  );
  // A token that fits two partners stands for neither.
  if (!trust || another) return undefined;
  for (const signer of trust.signers) {
    const expiresAt = await expiryIfSigned(token, keysOf(service, signer));
    if (expiresAt === undefined) continue;
    const { partnerId, shards } = trust;
    return { partnerId, shards, credentialId: signer.credentialId, via: "jwt", expiresAt };
  }
  return undefined;
}

async function expiryIfSigned(token: string, keys: JWTVerifyGetKey): Promise<number | undefined> {
  try {
    const { payload } = await jwtVerify(token, keys, {
      algorithms: ALGORITHMS,
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_TOLERANCE / SECOND,
    });
    return (payload.exp ?? 0) * SECOND + CLOCK_TOLERANCE;
  } catch (error) {
    if (error instanceof ApiError) throw error;
    // The claims are looked at after the signature, so only a true token's holder is told this.
    if (error instanceof errors.JWTExpired || error instanceof errors.JWTClaimValidationFailed) {
      throw new ApiError("UNAUTHENTICATED", `The JWT was refused: ${error.message}.`);
    }
    return undefined;
  }
}

function keysOf(service: Service, signer: Signer): JWTVerifyGetKey {
  const cached = keysBySigner.get(signer.credentialId);
  if (cached) return cached;
  const { dev } = service.settings;
  const keys =
    "jwk" in signer
      ? createLocalJWKSet({ keys: [signer.jwk] })
      : remoteKeys(signer.url, "your identity provider", dev);
  keysBySigner.set(signer.credentialId, keys, Date.now() + DAY);
  return keys;
}
