/** How an MCP client finds `/oauth/token`: RFC 9728's document, which points to RFC 8414's. */
import { Hono } from "hono";
import { cors } from "hono/cors";
import { SCOPE } from "../card/card.ts";
import type { HttpEnv } from "../http/env.ts";

const RESOURCE_PATH = "/.well-known/oauth-protected-resource";
const SERVER_PATH = "/.well-known/oauth-authorization-server";
const CACHED = { "Cache-Control": "public, max-age=300" };

/** What a 401 adds to its challenge. */
export function challengeParameters(origin: string): string {
  return `resource_metadata="${origin}${RESOURCE_PATH}/mcp", scope="${SCOPE}"`;
}

export function oauthMetadataRoutes(): Hono<HttpEnv> {
  const routes = new Hono<HttpEnv>();
  const publish = (path: string, describe: (service: HttpEnv["Bindings"]) => object): void => {
    routes.use(path, cors({ allowMethods: ["GET"] }));
    routes.get(path, (c) => Response.json(describe(c.env), { headers: CACHED }));
  };
  // A client checks that `resource` is the URL from which it derived this document's address.
  for (const path of ["/mcp", ""]) {
    publish(RESOURCE_PATH + path, ({ origin, agent }) => ({
      resource: origin + path,
      resource_name: agent.name,
      resource_documentation: agent.documentationUrl,
      authorization_servers: [origin],
      scopes_supported: [SCOPE],
      bearer_methods_supported: ["header"],
    }));
  }
  publish(SERVER_PATH, ({ origin }) => ({
    issuer: origin,
    token_endpoint: `${origin}/oauth/token`,
    grant_types_supported: ["client_credentials"],
    token_endpoint_auth_methods_supported: ["client_secret_basic", "client_secret_post"],
    scopes_supported: [SCOPE],
    // RFC 8414 lets this be left out, but the official client then refuses the document.
    authorization_endpoint: `${origin}/oauth/authorize`,
    response_types_supported: [],
  }));
  return routes.get("/oauth/authorize", (c) =>
    c.json(
      {
        error: "unsupported_response_type",
        error_description:
          "This agent has no sign-in. Give your client your key as a bearer token, or your " +
          "partner id and key as its client id and secret for the client credentials grant.",
      },
      400,
    ),
  );
}
