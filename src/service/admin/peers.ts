import * as z from "zod";
import type { DirectoryApi } from "../../directory/object.ts";
import { whyNotAllowed } from "../../net/address.ts";
import { isHeaderSafe } from "../../net/header.ts";
import { invalidField, type Reply } from "../../protocol/errors.ts";
import type { Peer } from "../../protocol/peer.ts";
import type { StoredPeer } from "../../store/directory/peers.ts";
import type { Service } from "../service.ts";
import { type Operator, requirePermission } from "./access.ts";
import { formatTime, Id, Repeatable } from "./fields.ts";
import { once } from "./once.ts";

/** A peer as operators see it: without its credential. */
export interface PeerView extends Peer {
  url: string;
  /** `"stopped"`: no pinned key has signed its card, so it is not called until one is accepted. */
  state: "active" | "stopped";
  protocolVersion: string;
  authentication: StoredPeer["authentication"];
  /** The pinned keys. Empty if its card is unsigned. */
  fingerprints: string[];
  /** While stopped: the keys that have signed the card that it serves now. */
  offered?: string[];
  lastError?: string;
  checkedAt: string;
  createdAt: string;
}

const Url = z.string().max(2048);
const Secret = z.string("required, as text").min(1).max(8192);
const HeaderValue = Secret.refine(
  isHeaderSafe,
  "expected printable ASCII with no space at either end",
);

const SETTINGS = {
  token: HeaderValue.optional(),
  oauth: z
    .strictObject({
      clientId: Secret,
      clientSecret: Secret,
      tokenUrl: Url.optional(),
      scope: Secret.optional(),
    })
    .optional(),
  headers: z
    .record(z.string().regex(/^[A-Za-z][\w-]{0,63}$/, "expected a header's name"), HeaderValue)
    .optional(),
  tags: z.array(z.string().min(1).max(64)).max(50).optional(),
};

const TRUST = {
  fingerprint: z
    .string()
    .trim()
    .regex(/^[\w-]{43}$/, "expected a key's RFC 7638 fingerprint: 43 characters")
    .optional(),
  allowUnsigned: z.boolean().optional(),
};

const hasOneBearer = ({ token, oauth }: { token?: unknown; oauth?: unknown }): boolean =>
  !(token && oauth);
const TWO_BEARERS = { path: ["oauth"], error: "give a token or oauth, not both" };

export const AddPeerRequest = Repeatable.extend({ id: Id, url: Url, ...SETTINGS, ...TRUST }).refine(
  hasOneBearer,
  TWO_BEARERS,
);
export const ChangePeerRequest = z.strictObject(SETTINGS).refine(hasOneBearer, TWO_BEARERS);
export const AcceptPeerRequest = z
  .strictObject(TRUST)
  .refine((trust) => trust.fingerprint || trust.allowUnsigned, {
    path: ["fingerprint"],
    error: "name the new key, once the peer's owner has confirmed it, or give allowUnsigned",
  });

type WithPeer = Promise<{ peer: PeerView }>;

export async function addPeer(
  service: Service,
  operator: Operator,
  request: z.output<typeof AddPeerRequest>,
): WithPeer {
  requirePermission(operator, "manage");
  const why = whyNotAllowed(request.url, service.settings);
  if (why) throw invalidField("url", why);
  return once(service, operator, {
    call: ["addPeer"],
    request,
    make: () => Date.now(),
    run: (createdAt) =>
      askForPeer(service, (directory) => directory.addPeer({ ...request, createdAt }, operator.id)),
  });
}

export async function listPeers(
  service: Service,
  operator: Operator,
): Promise<{ peers: PeerView[] }> {
  requirePermission(operator, "review");
  return { peers: (await service.directory((directory) => directory.listPeers())).map(viewOf) };
}

export async function getPeer(service: Service, operator: Operator, id: string): WithPeer {
  requirePermission(operator, "review");
  return askForPeer(service, (directory) => directory.getPeer(id));
}

export async function changePeer(
  service: Service,
  operator: Operator,
  id: string,
  change: z.output<typeof ChangePeerRequest>,
): WithPeer {
  requirePermission(operator, "manage");
  return askForPeer(service, (directory) => directory.changePeer(id, change, operator.id));
}

export async function refreshPeer(service: Service, operator: Operator, id: string): WithPeer {
  requirePermission(operator, "manage");
  return askForPeer(service, (directory) => directory.refreshPeer(id, operator.id));
}

export async function acceptPeer(
  service: Service,
  operator: Operator,
  id: string,
  trust: z.output<typeof AcceptPeerRequest>,
): WithPeer {
  requirePermission(operator, "manage");
  return askForPeer(service, (directory) => directory.acceptPeer(id, trust, operator.id));
}

export async function removePeer(
  service: Service,
  operator: Operator,
  id: string,
): Promise<Record<string, never>> {
  requirePermission(operator, "manage");
  // Looked up first, since removing is safe to repeat and so cannot report a wrong id.
  await service.directory((directory) => directory.getPeer(id));
  await service.directory((directory) => directory.removePeer(id, operator.id));
  return {};
}

async function askForPeer(
  service: Service,
  call: (directory: DirectoryApi) => Promise<Reply<StoredPeer>>,
): WithPeer {
  return { peer: viewOf(await service.directory(call)) };
}

function viewOf(peer: StoredPeer): PeerView {
  const { id, url, tags, card, authentication, offered, lastError } = peer;
  return {
    id,
    url,
    state: offered ? "stopped" : "active",
    tags,
    name: card.name,
    description: card.description,
    skills: card.skills,
    protocolVersion: card.endpoint.version,
    authentication,
    fingerprints: card.fingerprints,
    offered,
    lastError,
    checkedAt: formatTime(peer.checkedAt),
    createdAt: formatTime(peer.createdAt),
  };
}
