/** What a partner reads before it calls: the card, the keys that sign it, and the contracts. */
import { type Context, Hono } from "hono";
import { cors } from "hono/cors";
import { etag, RETAINED_304_HEADERS } from "hono/etag";
import { contractAt } from "../card/contract.ts";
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

const fromAnyOrigin = cors({
  allowMethods: ["GET", "HEAD"],
  // The wildcard does not cover Authorization.
  allowHeaders: ["*", "Authorization"],
  exposeHeaders: ["ETag"],
  maxAge: 86_400,
});

const revalidated = etag({
  retainedHeaders: [
    ...RETAINED_304_HEADERS,
    "access-control-allow-origin",
    "access-control-expose-headers",
  ],
});

export const discoveryRoutes: Hono<HttpEnv> = new Hono<HttpEnv>();

function publish(path: string, serve: (c: Context<HttpEnv>) => Promise<Response>): void {
  // A URL that ends in a slash, joined to a path that begins with one.
  const paths = [...new Set([path, `/${path}`, path.replace("/.well-known", "/$&")])];
  discoveryRoutes.on(["GET", "OPTIONS"], paths, fromAnyOrigin, revalidated, serve);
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
  return cacheable(JSON.stringify(jwks), digest(jwks));
});

publish("/contracts/:file", async (c) => {
  const service = c.env;
  const [, id, pin] = /^([^@]+)(?:@(0|[1-9]\d*))?\.json$/.exec(c.req.param("file") ?? "") ?? [];
  const isNamed = (skill: SkillDefinition): boolean => skill.id === id;
  const skill =
    skillsFor(service.agent).find(isNamed) ??
    (await skillsOfCaller(service, c.req.raw)).find(isNamed);
  const contract = skill && contractAt(skill, pin ? Number(pin) : skill.version);
  if (!contract) {
    throw new ApiError("NOT_FOUND", "There is no such contract. The agent's card lists them.");
  }
  const headers = skill.private ? { "Cache-Control": "private, no-cache" } : undefined;
  return cacheable(JSON.stringify(contract), digest(contract), headers);
});

async function serveCard(c: Context<HttpEnv>, version: ProtocolVersion): Promise<Response> {
  const service = c.env;
  const { agent, origin } = service;
  const subject = { agent, origin, skills: skillsFor(agent), version };
  const card = await signedCard(subject, await service.keys());
  const modified = card.signedAt.toUTCString();
  const response = cacheable(card.json, card.digest, {
    "Last-Modified": modified,
    Vary: "A2A-Version",
  });
  // HTTP has If-Modified-Since ignored when there is an If-None-Match.
  const since = c.req.header("If-None-Match") ? "" : (c.req.header("If-Modified-Since") ?? "");
  const isCurrent = Date.parse(since) >= Date.parse(modified);
  return isCurrent ? new Response(null, { status: 304, headers: response.headers }) : response;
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

/** `tag` is a digest of the content alone, since a card's signatures differ each time. */
function cacheable(json: string, tag: string, more: Record<string, string> = {}): Response {
  return new Response(json, {
    headers: {
      "Content-Type": "application/json",
      "Cache-Control": "public, max-age=300",
      ETag: `W/"${tag}"`,
      ...more,
    },
  });
}
