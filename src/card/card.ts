/** The Agent Card, in both versions, made from the agent's definition. */
import { digest } from "../lib/digest.ts";
import { isObject } from "../lib/json.ts";
import { EXTENSION, NO_SKILL, type ProtocolVersion } from "../protocol/types.ts";
import { takesText } from "../skill/shape.ts";
import type { AgentDefinition, SkillDefinition } from "../skill/types.ts";
import { contractOf, contractUrl } from "./contract.ts";

/** Whose card it is, and who it is for. */
export interface CardSubject {
  agent: AgentDefinition;
  origin: string;
  /** The skills that the reader may know of. */
  skills: SkillDefinition[];
  version: ProtocolVersion;
}

type ListedSkill = Pick<SkillDefinition, "id" | "name" | "description" | "tags" | "examples"> & {
  inputModes: string[];
  outputModes: string[];
};

const TEXT = "text/plain";
const DATA = "application/json";

/** A 1.0 card must list a skill, and verifiers disagree on whether an empty list is signed. */
const PLACEHOLDER = {
  id: NO_SKILL,
  name: "By arrangement",
  description: "A partner finds the skills that it has been granted on the extended card.",
  tags: ["private"],
};

/** The only OAuth scope. */
export const SCOPE = "a2a";

/** The card without its signatures. `keys` are the fingerprints of the agent's public keys. */
export function unsignedCard(subject: CardSubject, keys: string[]): object {
  const { agent, origin, skills, version } = subject;
  const listed = skills.map(describeSkill);
  const shared = {
    name: agent.name,
    description: agent.description,
    version: agent.version,
    provider: agent.provider && {
      organization: agent.provider.organization,
      url: agent.provider.url,
    },
    documentationUrl: agent.documentationUrl,
    defaultInputModes: union(listed.map((skill) => skill.inputModes)),
    defaultOutputModes: union(listed.map((skill) => skill.outputModes)),
    skills: listed,
  };
  const extensions = [describeExtension(subject, keys)];
  const capabilities = { streaming: true, pushNotifications: true, extensions };
  const { bearer, oauth, jwt } = waysIn(origin);
  const schemes = ["bearer", "oauth", "jwt"];

  if (version === "0.3") {
    return {
      protocolVersion: "0.3.0",
      ...withoutEmpties({ ...shared, capabilities }),
      skills: listed.map(withoutEmpties),
      url: `${origin}/a2a/v0.3`,
      preferredTransport: "JSONRPC",
      supportsAuthenticatedExtendedCard: true,
      securitySchemes: {
        bearer: { type: "http", ...bearer },
        oauth: { type: "oauth2", ...oauth },
        jwt: { type: "http", ...jwt },
      },
      security: schemes.map((scheme) => ({ [scheme]: [SCOPE] })),
    };
  }
  return withoutEmpties({
    ...shared,
    skills: listed.length > 0 ? listed : [PLACEHOLDER],
    supportedInterfaces: [
      { url: `${origin}/a2a`, protocolBinding: "JSONRPC", protocolVersion: "1.0" },
      { url: `${origin}/a2a`, protocolBinding: "HTTP+JSON", protocolVersion: "1.0" },
      { url: `${origin}/a2a/v0.3`, protocolBinding: "JSONRPC", protocolVersion: "0.3" },
    ],
    capabilities: { ...capabilities, extendedAgentCard: true },
    securitySchemes: {
      bearer: { httpAuthSecurityScheme: bearer },
      oauth: { oauth2SecurityScheme: oauth },
      jwt: { httpAuthSecurityScheme: jwt },
    },
    securityRequirements: schemes.map((scheme) => ({ schemes: { [scheme]: { list: [SCOPE] } } })),
  });
}

function describeSkill(skill: SkillDefinition): ListedSkill {
  const { id, name, description, tags, examples, input, output, accepts, fromText } = skill;
  // Any skill reads JSON from a text part. To a caller, `text/plain` says that prose will do.
  const takesProse = !input || fromText || takesText(input.jsonSchema);
  const inputModes = union([input?.isText ? [] : [DATA], takesProse ? [TEXT] : [], accepts]);
  const outputModes = output ? [output.isText ? TEXT : DATA] : ["*/*"];
  return { id, name, description, tags, examples, inputModes, outputModes };
}

function describeExtension(subject: CardSubject, keys: string[]): object {
  const { agent, origin, skills } = subject;
  const contracts = skills.map((skill) => [
    skill.id,
    { url: contractUrl(origin, skill.id), digest: digest(contractOf(skill)) },
  ]);
  return {
    uri: EXTENSION,
    description: "Each skill has a contract. Results are checked against it and carry a receipt.",
    params: {
      contracts: Object.fromEntries(contracts),
      // Anyone can add a signature, so a new key is trusted only once a pinned one has signed for it.
      keys,
      files: agent.files && { url: `${origin}/files`, maxFileSize: agent.maxFileSize },
      jurisdiction: agent.jurisdiction,
    },
  };
}

function waysIn(origin: string): Record<"bearer" | "oauth" | "jwt", object> {
  return {
    bearer: { description: "The key that this agent's operator gave you.", scheme: "Bearer" },
    oauth: {
      description: "Your partner id is the client id, and your key is the client secret.",
      flows: {
        clientCredentials: {
          tokenUrl: `${origin}/oauth/token`,
          scopes: { [SCOPE]: "Send tasks and follow them." },
        },
      },
    },
    jwt: {
      description: "A token from your own identity provider, once the operator has registered it.",
      scheme: "Bearer",
      bearerFormat: "JWT",
    },
  };
}

function union(modes: string[][]): string[] {
  return modes.length > 0 ? [...new Set(modes.flat())] : [TEXT];
}

/** Verifiers disagree on whether empty values are signed. With none, they all see the same card. */
function withoutEmpties(value: object): object {
  const kept = Object.entries(value)
    .map(([key, member]): [string, unknown] => [
      key,
      isObject(member) || Array.isArray(member) ? withoutEmpties(member) : member,
    ])
    .filter(([, member]) =>
      typeof member === "object" ? Object.keys(member ?? {}).length > 0 : (member ?? "") !== "",
    );
  return Array.isArray(value) ? kept.map(([, member]) => member) : Object.fromEntries(kept);
}
