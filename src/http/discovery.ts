/** What a partner reads before it calls: the card, the keys that sign it, and the contracts. */
import { type Context, Hono } from "hono";
import { contractOf } from "../card/contract.ts";
import { JWKS_PATH, signedCard } from "../card/signed.ts";
import { digest } from "../lib/digest.ts";
import { ApiError } from "../protocol/errors.ts";
import type { ProtocolVersion } from "../protocol/types.ts";
import { authenticatePartner } from "../service/authenticate.ts";
import { operationsFor } from "../service/operations.ts";
import type { Service } from "../service/service.ts";
import { skillsFor } from "../skill/define.ts";
import type { SkillDefinition } from "../skill/types.ts";
import { knownVersion, statedVersion } from "./a2a/call.ts";
import type { HttpEnv } from "./env.ts";

const CORS = { "Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "ETag" };

export const discoveryRoutes: Hono<HttpEnv> = new Hono<HttpEnv>();

function publish(path: string, serve: (c: Context<HttpEnv>) => Promise<Response>): void {
  // A URL that ends in a slash, joined to a path that begins with one.
  const paths = [...new Set([path, `/${path}`, path.replace("/.well-known", "/$&")])];
  discoveryRoutes.on("GET", paths, serve);
  discoveryRoutes.on("OPTIONS", paths, (c) =>
    c.body(null, 204, {
      ...CORS,
      "Access-Control-Allow-Methods": "GET, HEAD",
      // The wildcard does not cover Authorization.
      "Access-Control-Allow-Headers": "*, Authorization",
      "Access-Control-Max-Age": "86400",
    }),
  );
}

// Clients append the well-known path to whichever URL they were given, and may not be redirected.
for (const base of ["", "/a2a", "/a2a/v0.3"]) {
  publish(`${base}/.well-known/agent.json`, (c) => serveCard(c, "0.3"));
  publish(`${base}/.well-known/agent-card.json`, (c) => {
    const asked = base === "/a2a/v0.3" ? "0.3" : knownVersion(statedVersion(c.req.raw) ?? "");
    return serveCard(c, asked ?? "1.0");
  });
}

publish(JWKS_PATH, async (c) => {
  const { jwks } = await c.env.keys();
  return cacheable(c.req.raw, JSON.stringify(jwks), await digest(jwks));
});

publish("/contracts/:file", async (c) => {
  const service = c.env;
  const isNamed = (skill: SkillDefinition): boolean => `${skill.id}.json` === c.req.param("file");
  const skill =
    skillsFor(service.agent).find(isNamed) ??
    (await skillsOfCaller(service, c.req.raw)).find(isNamed);
  if (!skill) {
    throw new ApiError("NOT_FOUND", "There is no such contract. The agent's card lists them.");
  }
  const contract = contractOf(skill);
  const headers = skill.private ? { "Cache-Control": "private, no-cache" } : undefined;
  return cacheable(c.req.raw, JSON.stringify(contract), await digest(contract), headers);
});

async function serveCard(c: Context<HttpEnv>, version: ProtocolVersion): Promise<Response> {
  const service = c.env;
  const { agent, origin } = service;
  const subject = { agent, origin, skills: skillsFor(agent), version };
  const card = await signedCard(subject, await service.keys());
  return cacheable(c.req.raw, card.json, card.digest, {
    "Last-Modified": card.signedAt.toUTCString(),
    Vary: "A2A-Version",
  });
}

/** The skills of the partner whose credential the request carries. Anyone else has none. */
async function skillsOfCaller(service: Service, request: Request): Promise<SkillDefinition[]> {
  try {
    const caller = await authenticatePartner(service, request);
    const granted = await operationsFor(service, caller, { version: "1.0" }).grantedSkills();
    return skillsFor(service.agent, granted);
  } catch (error) {
    const reason = error instanceof ApiError && error.refusal.reason;
    if (reason === "UNAUTHENTICATED" || reason === "FORBIDDEN") return [];
    throw error;
  }
}

/** A JSON document, or a 304 if the client's copy is current. */
function cacheable(
  request: Request,
  json: string,
  tag: string,
  more: Record<string, string> = {},
): Response {
  const headers = { ...CORS, "Cache-Control": "public, max-age=300", ETag: `W/"${tag}"`, ...more };
  const tags = request.headers.get("If-None-Match");
  const since = request.headers.get("If-Modified-Since") ?? "";
  const isCurrent = tags
    ? tags === "*" || tags.includes(`"${tag}"`)
    : Date.parse(since) >= Date.parse(more["Last-Modified"] ?? "");
  return isCurrent
    ? new Response(null, { status: 304, headers })
    : new Response(json, { headers: { ...headers, "Content-Type": "application/json" } });
}
