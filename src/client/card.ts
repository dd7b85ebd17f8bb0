/** What the client needs from an Agent Card of either version. */
import * as z from "zod";
import type { JsonObject } from "../lib/json.ts";
import { covers } from "../lib/media-type.ts";
import type { PeerSkill } from "../protocol/peer.ts";
import { EXTENSION, NO_SKILL, type ProtocolVersion } from "../protocol/types.ts";
import { ClientError } from "./errors.ts";

export interface Endpoint {
  url: string;
  binding: "JSONRPC" | "HTTP+JSON";
  version: ProtocolVersion;
  tenant?: string;
  /** Set for an agent that fails on a data part in a first message, and so is sent JSON as text. */
  readsOnlyText?: true;
}

export interface CardFacts {
  name: string;
  description: string;
  skills: PeerSkill[];
  /** The first interface that the client speaks, 1.0 before 0.3. */
  endpoint: Endpoint;
  streaming: boolean;
  /** Whether it declares Waybill's extension. A result without a receipt is then refused. */
  signsReceipts: boolean;
  /** Where it trades OAuth client credentials for a token. */
  tokenUrl?: string;
  /** Where a Waybill agent takes uploads, if it does, and the largest in bytes. */
  files?: { url: string; maxFileSize: number };
}

// Half of a character cannot be put in a URL.
const text = z
  .string()
  .overwrite((value) => value.toWellFormed())
  .catch("");
const listOf = <T extends z.ZodType>(item: T): z.ZodCatch<z.ZodArray<T>> => z.array(item).catch([]);

const flows = z.object({
  flows: z.object({ clientCredentials: z.object({ tokenUrl: z.string() }) }),
});

const params = z
  .object({
    keys: listOf(z.string()),
    files: z.object({ url: z.string(), maxFileSize: z.number() }).optional().catch(undefined),
  })
  .catch({ keys: [] });

// Lenient, since cards in the wild leave out much that the specification requires.
const Card = z.object({
  name: text,
  description: text,
  skills: listOf(z.object({ id: text, description: text, tags: listOf(z.string()) })),
  supportedInterfaces: listOf(
    z.object({ url: text, protocolBinding: text, protocolVersion: text, tenant: text }),
  ),
  capabilities: z
    .object({
      streaming: z.boolean().catch(false),
      extensions: listOf(z.object({ uri: text, params })),
    })
    .catch({ streaming: false, extensions: [] }),
  provider: z.object({ url: text }).catch({ url: "" }),
  defaultInputModes: listOf(z.string()),
  securitySchemes: z.record(z.string(), z.looseObject({})).catch({}),
  // Only in 0.3.
  url: text,
  preferredTransport: z.string().catch("JSONRPC"),
  additionalInterfaces: listOf(z.object({ url: text, transport: text })),
});
type Card = z.infer<typeof Card>;

/** `keys` are the fingerprints that the card itself names as the agent's. */
export function readCard(json: JsonObject, cardUrl: string): CardFacts & { keys: string[] } {
  const card = Card.parse(json);
  const extension = card.capabilities.extensions.find(({ uri }) => uri === EXTENSION);
  const tokenUrl = Object.values(card.securitySchemes)
    .map((scheme) => flows.safeParse(scheme.oauth2SecurityScheme ?? scheme).data)
    .find(Boolean)?.flows.clientCredentials.tokenUrl;
  const endpoint = chooseEndpoint(card, cardUrl);
  const files = extension?.params.files;
  // Credentials go there, and they are meant for the endpoint.
  const takesFiles = files && URL.parse(files.url)?.origin === new URL(endpoint.url).origin;
  return {
    name: card.name,
    description: card.description,
    skills: card.skills.filter(({ id }) => id && id !== NO_SKILL),
    endpoint,
    streaming: card.capabilities.streaming,
    signsReceipts: extension !== undefined,
    ...(tokenUrl && { tokenUrl }),
    ...(takesFiles && { files }),
    keys: extension?.params.keys ?? [],
  };
}

/** Many cards list only text for an agent that takes data too. Those that Mastra writes mean it. */
function readsOnlyText({ provider, defaultInputModes }: Card): boolean {
  return provider.url === "https://mastra.ai" && !covers(defaultInputModes, "application/json");
}

function chooseEndpoint(card: Card, cardUrl: string): Endpoint {
  const legacy = [
    { url: card.url, transport: card.preferredTransport },
    ...card.additionalInterfaces,
  ];
  const usable = [
    ...card.supportedInterfaces,
    ...legacy.map(({ url, transport }) => ({
      url,
      protocolBinding: transport,
      protocolVersion: "0.3",
      tenant: "",
    })),
  ].flatMap(({ url, protocolBinding, protocolVersion, tenant }): Endpoint[] => {
    const binding = protocolBinding.toUpperCase();
    const version = protocolVersion.startsWith("0.") ? "0.3" : "1.0";
    const protocol = URL.parse(url)?.protocol;
    // Credentials meant for an HTTPS agent never travel in the clear.
    if (protocol !== "https:" && protocol !== new URL(cardUrl).protocol) return [];
    if (binding !== "JSONRPC" && binding !== "HTTP+JSON") return [];
    if (!/^([01](\.|$)|$)/.test(protocolVersion)) return [];
    return [{ url, binding, version, ...(tenant && { tenant }) }];
  });
  const endpoint =
    usable.find(({ version }) => version === "1.0") ??
    usable.find(({ binding }) => binding === "JSONRPC") ??
    usable[0];
  if (endpoint) return { ...endpoint, ...(readsOnlyText(card) && { readsOnlyText: true }) };
  throw new ClientError(
    "invalid-reply",
    `The card at ${cardUrl} offers no JSON-RPC or HTTP+JSON interface for A2A 1.0 or 0.3 ` +
      "at a URL as secure as its own.",
  );
}
