import * as z from "zod";
import type { KeyOwner } from "../../directory/credentials.ts";
import type { PartnerAccount, PartnerChange } from "../../directory/partners.ts";
import { seal } from "../../keys/seal.ts";
import { byteLength, KiB, randomHex } from "../../lib/bytes.ts";
import { sha256 } from "../../lib/digest.ts";
import { DAY, SECOND } from "../../lib/duration.ts";
import { ApiError, invalidFields } from "../../protocol/errors.ts";
import { newWebhookSecret } from "../../push/webhook.ts";
import { LOCATION_HINTS, webhookSecretBinding } from "../../store/profile.ts";
import { newSecret, PARTNER_KEY } from "../credentials/secrets.ts";
import type { Service } from "../service.ts";
import { maySee, type Operator, requireInScope, requirePermission, scopeOf } from "./access.ts";
import { AnyObject, formatTime, Id, Name, type PageQuery, Repeatable } from "./fields.ts";
import { once } from "./once.ts";
import { admitProvider, ProviderRequest } from "./provider.ts";

const MAX_SHARDS = 64;
const MAX_METADATA = 16 * KiB;

const Host = z
  .string()
  .toLowerCase()
  .refine((host) => {
    const name = host.replace(/^\*\./, "");
    return !name.includes("*") && URL.parse(`https://${name}`)?.hostname === name;
  }, 'expected a host name with no scheme, port or path: "hooks.example.com" or "*.example.com"');

const Limit = z.int().min(1).optional();

const MonthlySpend = z
  .record(z.string().min(1).max(64), z.number().min(0))
  .refine((amounts) => Object.keys(amounts).length <= 20, "expected at most 20 units");

export const ChangePartnerRequest = z.strictObject({
  name: Name.optional(),
  metadata: AnyObject.refine(
    (metadata) => byteLength(JSON.stringify(metadata)) <= MAX_METADATA,
    `expected at most ${MAX_METADATA} bytes of JSON`,
  ).optional(),
  skills: z.array(z.string()).max(1000).nullish(),
  webhookHosts: z.array(Host).max(100).optional(),
  maxWaitSeconds: z
    .number()
    .min(0)
    .max(DAY / SECOND)
    .nullish(),
  answersByContext: z.boolean().optional(),
  limits: z
    .strictObject({
      requestsPerSecond: Limit,
      openTasks: Limit,
      runningTasks: Limit,
      monthlySpend: MonthlySpend.nullish(),
      uploadBytes: z.int().min(0).optional(),
    })
    .optional(),
  suspended: z.boolean().optional(),
  identityProvider: ProviderRequest.nullish(),
  shards: z.undefined("fixed when a partner is added, since its tasks depend on it").optional(),
  locationHint: z.undefined("fixed when a partner is added, since objects never move").optional(),
});
export type ChangePartnerRequest = z.output<typeof ChangePartnerRequest>;

export const AddPartnerRequest = ChangePartnerRequest.extend({
  ...Repeatable.shape,
  id: Id,
  shards: z.int().min(1).max(MAX_SHARDS).optional(),
  locationHint: z.enum(LOCATION_HINTS).optional(),
});
export type AddPartnerRequest = z.output<typeof AddPartnerRequest>;

export const RotateRequest = Repeatable.extend({
  overlapSeconds: z
    .int()
    .min(0)
    .max((365 * DAY) / SECOND)
    .optional(),
});
export type RotateRequest = z.output<typeof RotateRequest>;

export const FindKeyRequest = z.strictObject({
  key: z
    .string()
    // A leaked key is pasted with whatever stood around it.
    .overwrite((text) => text.match(/wbk_\w*/g)?.join() ?? "")
    .regex(PARTNER_KEY, 'expected a whole key, and only one: "wbk_" and 64 letters and digits'),
});

export interface FoundKey {
  partnerId: string;
  key: PartnerAccount["keys"][number] & Pick<KeyOwner, "state">;
}

type WithPartner<Secrets = object> = Promise<{ partner: PartnerAccount } & Secrets>;

export async function addPartner(
  service: Service,
  operator: Operator,
  request: AddPartnerRequest,
): WithPartner<{ key: string; keyId: string; webhookSecret: string }> {
  requirePermission(operator, "manage");
  const { requestId: _, id, shards = 1, locationHint, ...given } = request;
  const settings = await admitSettings(service, given);
  return once(service, operator, {
    call: ["addPartner"],
    request,
    make: async () => ({ ...newKey(), ...(await newSealedSecret(service, id)) }),
    async run({ secret, key, webhookSecret, sealed }) {
      const added = { id, shards, locationHint, settings, key, sealedWebhookSecret: sealed };
      const partner = await service.directory((directory) =>
        directory.addPartner(added, operator.id),
      );
      return { partner, key: secret, keyId: key.id, webhookSecret };
    },
  });
}

export async function changePartner(
  service: Service,
  operator: Operator,
  id: string,
  request: ChangePartnerRequest,
): WithPartner {
  requirePermission(operator, "manage");
  const change = await admitSettings(service, request);
  return {
    partner: await service.directory((directory) =>
      directory.changePartner(id, change, operator.id),
    ),
  };
}

export async function getPartner(service: Service, operator: Operator, id: string): WithPartner {
  requirePermission(operator, "review");
  return { partner: await findPartner(service, operator, id) };
}

/** The way to a partner for every call that names one, whatever the role. */
export async function findPartner(
  service: Service,
  operator: Operator,
  id: string,
): Promise<PartnerAccount> {
  requireInScope(operator, id);
  return service.directory((directory) => directory.getPartner(id));
}

export async function listPartners(
  service: Service,
  operator: Operator,
  query: PageQuery,
): Promise<{ partners: PartnerAccount[]; nextPageToken: string }> {
  requirePermission(operator, "review");
  const page = await service.directory((directory) =>
    directory.listPartners({ ...query, ...scopeOf(operator) }),
  );
  return { partners: page.items, nextPageToken: page.nextPageToken };
}

/** The older keys work until they are revoked, or for `overlapSeconds` if that is given. */
export async function addKey(
  service: Service,
  operator: Operator,
  id: string,
  request: RotateRequest,
): WithPartner<{ key: string; keyId: string }> {
  requirePermission(operator, "manage");
  const overlap = request.overlapSeconds && request.overlapSeconds * SECOND;
  return once(service, operator, {
    call: ["addKey", id],
    request,
    make: newKey,
    run: async ({ secret, key }) => ({
      partner: await service.directory((directory) =>
        directory.addKey(id, key, overlap, operator.id),
      ),
      key: secret,
      keyId: key.id,
    }),
  });
}

export async function revokeKey(
  service: Service,
  operator: Operator,
  id: string,
  keyId: string,
): WithPartner {
  requirePermission(operator, "manage");
  return {
    partner: await service.directory((directory) => directory.revokeKey(id, keyId, operator.id)),
  };
}

/** Says whose a key is, and by which id to revoke it. */
export async function findKey(
  service: Service,
  operator: Operator,
  { key }: z.output<typeof FindKeyRequest>,
): Promise<FoundKey> {
  requirePermission(operator, "review");
  const hash = sha256(key);
  const found = await service.directory((directory) => directory.findKey(hash, { orEnded: true }));
  if (!found || !maySee(operator, found.partnerId)) {
    throw new ApiError("NOT_FOUND", "No partner has or had that key.");
  }
  const { partnerId, keyId: id, state, createdAt, expiresAt } = found;
  const ends = expiresAt ? { expiresAt: formatTime(expiresAt) } : {};
  return { partnerId, key: { id, state, createdAt: formatTime(createdAt), ...ends } };
}

/** Deliveries are signed with the older secrets as well for `overlapSeconds`, by default a day. */
export async function rotateWebhookSecret(
  service: Service,
  operator: Operator,
  id: string,
  request: RotateRequest,
): WithPartner<{ webhookSecret: string }> {
  requirePermission(operator, "manage");
  const overlap = (request.overlapSeconds ?? DAY / SECOND) * SECOND;
  return once(service, operator, {
    call: ["rotateWebhookSecret", id],
    request,
    make: () => newSealedSecret(service, id),
    run: async ({ webhookSecret, sealed }) => ({
      partner: await service.directory((directory) =>
        directory.addWebhookSecret(id, sealed, overlap, operator.id),
      ),
      webhookSecret,
    }),
  });
}

export async function stopOldWebhookSecrets(
  service: Service,
  operator: Operator,
  id: string,
): WithPartner {
  requirePermission(operator, "manage");
  return {
    partner: await service.directory((directory) =>
      directory.stopOldWebhookSecrets(id, operator.id),
    ),
  };
}

async function admitSettings(
  service: Service,
  { identityProvider, shards: _, locationHint: __, ...settings }: ChangePartnerRequest,
): Promise<PartnerChange> {
  const { skills } = service.agent;
  const unknown = (settings.skills ?? []).flatMap((id, index) =>
    skills.has(id) ? [] : [{ field: `skills[${index}]`, description: "no such skill" }],
  );
  if (unknown.length > 0) {
    throw invalidFields(unknown, `this agent has ${[...skills.keys()].join(", ")}`);
  }
  const identity = identityProvider && (await admitProvider(service, identityProvider));
  return { ...settings, identity };
}

function newKey(): { secret: string; key: { id: string; hash: string } } {
  const { secret, hash } = newSecret("wbk");
  return { secret, key: { id: `key_${randomHex(8)}`, hash } };
}

async function newSealedSecret(
  service: Service,
  partnerId: string,
): Promise<{ webhookSecret: string; sealed: string }> {
  const webhookSecret = newWebhookSecret();
  const sealed = await seal(await service.keys(), webhookSecret, webhookSecretBinding(partnerId));
  return { webhookSecret, sealed };
}
