/**
 * Signing in. The cookie is the operator's token, sealed for this one purpose: it is no credential
 * anywhere else, and since the token is checked on every request, it dies with the token.
 */
import { Hono } from "hono";

import { seal, unseal } from "../keys/seal.ts";
import { fromBase64, toBase64 } from "../lib/bytes.ts";
import { HOUR, SECOND } from "../lib/duration.ts";
import { log } from "../lib/log.ts";
import { ApiError } from "../protocol/errors.ts";
import { authenticateOperator, type Operator, requirePermission } from "../service/admin/access.ts";
import { type Refused, refusalOf } from "./page.ts";
import { type ConsoleEnv, formOf, type Visit } from "./request.ts";
import { LOGO, respond } from "./view/document.ts";
import { code, notice, small } from "./view/elements.ts";
import { button, form, input } from "./view/forms.ts";
import { html } from "./view/html.ts";

const LIFETIME = 12 * HOUR;
const BINDING = { owner: "console", purpose: "session" };

export const sessionRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get("/sign-in", (c) => signInPage(c))
  .post("/sign-in", async (c) => {
    const service = c.env;
    const token = (await formOf(c)).token?.trim() || "none";
    try {
      const operator = await authenticateOperator(service, token);
      requirePermission(operator, "review");
      log("console.signed-in", { operator: operator.id });
    } catch (error) {
      return signInPage(c, refusalOf(error));
    }
    const session = `${Date.now() + LIFETIME} ${token}`;
    writeCookie(c, await seal(await service.keys(), session, BINDING), LIFETIME);
    return c.redirect(destinationOf(c), 303);
  })
  .post("/sign-out", (c) => {
    writeCookie(c, "", 0);
    return c.redirect("/admin/sign-in", 303);
  });

/** Whoever is signed in, if anyone still is. */
export async function operatorOf(c: Visit): Promise<Operator | undefined> {
  const service = c.env;
  const [, cookie = ""] =
    c.req.header("Cookie")?.match(`(?:^|; *)${cookieName(c)}=([\\w-]+)`) ?? [];
  const sealed = new TextDecoder().decode(fromBase64(cookie));
  const session = await unseal(await service.keys(), sealed, BINDING).catch(() => "");
  const [expiresAt, token] = session.split(" ");
  if (!(Date.now() < Number(expiresAt))) return undefined;
  try {
    return await authenticateOperator(service, token);
  } catch (error) {
    if (error instanceof ApiError && error.refusal.reason === "UNAUTHENTICATED") return undefined;
    throw error;
  }
}

/** Sends a visitor to sign in, and then on to the page that they asked for. */
export function askToSignIn(c: Visit): Response {
  const { pathname, search } = new URL(c.req.url);
  const next = c.req.method === "POST" ? "/admin" : pathname + search;
  return c.redirect(signInPath(next), 303);
}

function signInPath(next: string): string {
  return `/admin/sign-in${next === "/admin" ? "" : `?next=${encodeURIComponent(next)}`}`;
}

function destinationOf(c: Visit): string {
  const next = c.req.query("next") ?? "";
  return /^\/admin[/?][!-~]*$/.test(next) ? next : "/admin";
}

/** The prefix keeps a neighbouring subdomain from setting it. The port tells local agents apart. */
function cookieName(c: Visit): string {
  const { protocol, port } = new URL(c.env.origin);
  return protocol === "https:" ? "__Host-waybill" : `waybill${port}`;
}

function writeCookie(c: Visit, sealed: string, lifetime: number): void {
  const name = cookieName(c);
  // A sealed value ends in its key's id, which may be any text.
  const value = toBase64(new TextEncoder().encode(sealed), "base64url");
  // Lax, so that a link in a chat message opens its task. No GET changes anything.
  const flags = `Path=/; HttpOnly; SameSite=Lax${name.startsWith("__Host-") ? "; Secure" : ""}`;
  c.header("Set-Cookie", `${name}=${value}; Max-Age=${lifetime / SECOND}; ${flags}`);
}

function signInPage(c: Visit, refused?: Refused): Promise<Response> {
  const { name } = c.env.agent;
  const secret = html`type="password" autocomplete="current-password" required autofocus`;
  return respond(
    `Sign in · ${name}`,
    html`<main class="narrow">${LOGO}<header><h1>Sign in</h1><p>The console of ${name}</p></header>
${refused && notice(refused.message, "bad")}<div class="card">${form(
      signInPath(destinationOf(c)),
      input("Operator token", "token", "", secret),
      button("Sign in", "primary"),
    )}</div>${small([
      "Use a token from ",
      code("waybill operator add"),
      ", or the secret ",
      code("WAYBILL_ADMIN_TOKEN"),
      ".",
    ])}</main>`,
    refused?.status,
  );
}
