/** The token endpoint of OAuth 2.0's client credentials grant (RFC 6749, section 4.4). */
import { Hono } from "hono";
import { SCOPE } from "../card/card.ts";
import { fromBase64, KiB } from "../lib/bytes.ts";
import { isObject } from "../lib/json.ts";
import { isJsonType } from "../lib/media-type.ts";
import { readCapped } from "../net/fetch.ts";
import { ApiError } from "../protocol/errors.ts";
import { issueAccessToken } from "../service/credentials/access-token.ts";
import type { Service } from "../service/service.ts";
import type { HttpEnv } from "./env.ts";
import { errorResponse } from "./errors.ts";

const MAX_BODY = 8 * KiB;
const NO_STORE = { "cache-control": "no-store", pragma: "no-cache" };

export const oauthRoutes: Hono<HttpEnv> = new Hono<HttpEnv>().all("/oauth/token", async (c) => {
  try {
    return await grant(c.env, c.req.raw);
  } catch (error) {
    const refusal = error instanceof ApiError ? error.refusal : undefined;
    if (refusal?.reason === "UNAUTHENTICATED") {
      return refuse("invalid_client", refusal.message, 401, {
        "www-authenticate": 'Basic realm="waybill"',
      });
    }
    if (refusal?.reason === "FORBIDDEN") {
      return refuse("unauthorized_client", refusal.message);
    }
    return errorResponse(error, c.req.raw);
  }
});

async function grant(service: Service, request: Request): Promise<Response> {
  if (request.method !== "POST") {
    return refuse("invalid_request", "Use POST.", 405, { allow: "POST" });
  }
  const form = await readForm(request);
  if (!form) {
    return refuse("invalid_request", `Send a form of ${MAX_BODY} bytes or less, each field once.`);
  }
  const grantType = form.get("grant_type");
  if (grantType !== "client_credentials") {
    const code = grantType ? "unsupported_grant_type" : "invalid_request";
    return refuse(code, "Send grant_type=client_credentials.");
  }
  if ((form.get("scope") ?? "").split(" ").some((scope) => scope && scope !== SCOPE)) {
    return refuse("invalid_scope", `The only scope is ${SCOPE}.`);
  }
  const posted = { id: form.get("client_id"), secret: form.get("client_secret") };
  const client = readBasic(request) ?? { id: posted.id ?? "", secret: posted.secret ?? "" };
  if (
    (posted.id && posted.id !== client.id) ||
    (posted.secret && posted.secret !== client.secret)
  ) {
    return refuse("invalid_request", "The header and the form name different clients.");
  }
  const { token, expiresIn } = await issueAccessToken(service, client);
  return Response.json(
    { access_token: token, token_type: "Bearer", expires_in: expiresIn, scope: SCOPE },
    { headers: NO_STORE },
  );
}

/** The standard asks for a form, but some clients send the same fields as JSON. */
async function readForm(request: Request): Promise<Map<string, string> | undefined> {
  try {
    const text = new TextDecoder().decode(await readCapped(request, MAX_BODY));
    const json: unknown = isJsonType(request.headers.get("content-type") ?? "") && JSON.parse(text);
    const fields = isObject(json) ? Object.entries(json) : [...new URLSearchParams(text.trim())];
    const form = new Map(fields.map(([name, value]) => [name, String(value ?? "")]));
    return form.size === fields.length ? form : undefined;
  } catch {
    return undefined;
  }
}

/** Strict clients form-encode both halves first, "_" and "-" included. */
function readBasic(request: Request): { id: string; secret: string } | undefined {
  const encoded = /^basic +(\S+)$/i.exec(request.headers.get("authorization") ?? "")?.[1];
  if (!encoded) return undefined;
  const [id = "", ...secret] = new TextDecoder().decode(fromBase64(encoded)).split(":");
  try {
    return { id: decodeURIComponent(id), secret: decodeURIComponent(secret.join(":")) };
  } catch {
    return { id, secret: "" };
  }
}

function refuse(error: string, description: string, status = 400, headers = {}): Response {
  return Response.json(
    { error, error_description: description },
    { status, headers: { ...NO_STORE, ...headers } },
  );
}
