/** Registering a partner's identity provider. */
import { importJWK, type JWK } from "jose";
import * as z from "zod";
import { digest } from "../../lib/digest.ts";
import { whyNotAllowed } from "../../net/address.ts";
import { invalidField } from "../../protocol/errors.ts";
import type { IdentityProvider, Signer, StoredPartner } from "../../store/directory/partners.ts";
import type { Service } from "../service.ts";

const JwtClaim = z.string().min(1).max(512);
const Member = z.string().max(2048).optional();

/** The public members of a key. The rest, such as certificates, are not kept. */
const PublicKey = z.object({
  kty: z.enum(["EC", "RSA", "OKP"]),
  d: z.undefined("this is a private key; send only its public part").optional(),
  kid: Member,
  alg: Member,
  use: z.literal("sig").optional(),
  crv: Member,
  x: Member,
  y: Member,
  n: Member,
  e: Member,
});

export const ProviderRequest = z
  .strictObject({
    issuer: JwtClaim,
    audience: JwtClaim,
    subject: JwtClaim.optional(),
    jwks: z.object({ keys: z.array(PublicKey).min(1).max(10) }).optional(),
    jwksUrl: z.string().max(2048).optional(),
  })
  .refine(
    ({ jwks, jwksUrl }) => (jwks === undefined) !== (jwksUrl === undefined),
    "expected either jwks or jwksUrl",
  );

/** An algorithm that each kind of key can be imported for, to see that it is sound. */
const TRIAL_ALGORITHMS: Record<string, string> = {
  RSA: "RS256",
  "P-256": "ES256",
  "P-384": "ES384",
  "P-521": "ES512",
  Ed25519: "EdDSA",
};

/**
 * Checks a provider and names its signers. A signer's id covers all that its tokens are checked
 * against, so changing any of that revokes what was let in under the old settings.
 */
export async function admitProvider(
  service: Service,
  provider: IdentityProvider,
): Promise<StoredPartner["identity"]> {
  const { jwks, jwksUrl, ...claims } = provider;
  if (URL.parse(claims.issuer)?.origin === service.origin) {
    throw invalidField("identityProvider.issuer", "this agent cannot be a partner's provider");
  }
  const why = jwksUrl !== undefined && whyNotAllowed(jwksUrl, { dev: service.settings.dev });
  if (why) throw invalidField("identityProvider.jwksUrl", why);
  const keys = jwks?.keys ?? [];
  await Promise.all(keys.map(requireImportable));
  const sources = jwksUrl === undefined ? keys.map((jwk) => ({ jwk })) : [{ url: jwksUrl }];
  const signers = sources.map((source): Signer => {
    const covered = digest({ ...claims, ...source });
    return { ...source, credentialId: `idp_${covered.slice(0, 22)}` };
  });
  return { provider, signers };
}

async function requireImportable(jwk: JWK, index: number): Promise<void> {
  try {
    await importJWK(jwk, jwk.alg ?? TRIAL_ALGORITHMS[jwk.crv ?? "RSA"]);
  } catch {
    throw invalidField(
      `identityProvider.jwks.keys[${index}]`,
      "expected a public signing key: RSA, P-256, P-384, P-521 or Ed25519",
    );
  }
}
