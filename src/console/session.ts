/**
 * Signing in, through Cloudflare Access or with a token. The cookie is the operator's token, sealed
 * for this one purpose, so it is no credential anywhere else. The token is checked on every request,
 * so the cookie stops working when the token does.
 */
import { Hono, type Next } from "hono";
import { seal, unseal } from "../keys/seal.ts";
import { fromBase64, toBase64 } from "../lib/bytes.ts";
import { HOUR, SECOND } from "../lib/duration.ts";
import { log } from "../lib/log.ts";
import { ApiError } from "../protocol/errors.ts";
import {
  authenticateAccess,
  authenticateOperator,
  type Operator,
  requirePermission,
  usesAccess,
} from "../service/admin/access.ts";
import { withDone } from "./done.ts";
import { refusalOf } from "./refusal.ts";
import {
  addressOf,
  type ConsoleEnv,
  consolePath,
  formOf,
  readForm,
  type Visit,
} from "./request.ts";
import { LOGO, respond } from "./view/document.ts";
import { code, notice, small } from "./view/elements.ts";
import { button, type Refused } from "./view/forms.ts";
import { html } from "./view/html.ts";

const LIFETIME = 12 * HOUR;
const NOT_LET_IN = new Set(["UNAUTHENTICATED", "FORBIDDEN"]);
const BINDING = { owner: "console", purpose: "session" };

export const sessionRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .get("/sign-in", (c) =>
    operatorByAccess(c).then(
      (operator) => (operator ? c.redirect(destinationOf(c), 303) : signInPage(c)),
      (error: unknown) => signInPage(c, refusalOf(error)),
    ),
  )
  .post("/sign-in", readForm, async (c) => {
    const service = c.env;
    const token = formOf(c).token?.trim() || "none";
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
    return c.redirect(usesAccess(c.env) ? "/cdn-cgi/access/logout" : "/admin/sign-in", 303);
  });

/** Sends a visitor to sign in, and then on to the page that they asked for or sent a form from. */
export async function requireOperator(c: Visit, next: Next): Promise<Response | undefined> {
  const operator = await operatorOf(c);
  if (!operator) {
    const isForm = c.req.method === "POST";
    return c.redirect(signInPath(isForm ? withDone(addressOf(c), "expired") : addressOf(c)), 303);
  }
  c.set("operator", operator);
  const back = c.req.method === "GET" && c.req.query("back");
  if (!back) return void (await next());
  // A GET of a form's address comes from the address bar, or from Access, which drops the form when
  // it has its sender sign in again.
  const wasDropped = usesAccess(c.env) && c.req.header("Sec-Fetch-Site") !== "none";
  return c.redirect(wasDropped ? withDone(consolePath(back), "expired") : consolePath(back), 303);
}

/** Whoever is signed in, if anyone still is. */
async function operatorOf(c: Visit): Promise<Operator | undefined> {
  const operator = await operatorByCookie(c);
  if (operator) return operator;
  try {
    return await operatorByAccess(c);
  } catch (error) {
    // The sign-in page says why, and takes a token instead.
    if (error instanceof ApiError && NOT_LET_IN.has(error.refusal.reason)) return undefined;
    throw error;
  }
}

async function operatorByAccess(c: Visit): Promise<Operator | undefined> {
  const operator = await authenticateAccess(c.env, c.req.raw);
  if (operator) requirePermission(operator, "review");
  return operator;
}

async function operatorByCookie(c: Visit): Promise<Operator | undefined> {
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

function signInPath(next: string): string {
  return `/admin/sign-in${next === "/admin" ? "" : `?next=${encodeURIComponent(next)}`}`;
}

function destinationOf(c: Visit): string {
  return consolePath(c.req.query("next"));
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

function signInPage(c: Visit, refused?: Refused): Response {
  const { name } = c.env.agent;
  const next = destinationOf(c);
  const said = refused
    ? notice(refused.message, "bad")
    : /[?&]done=expired$/.test(next) &&
      notice("Your sign-in has expired, so nothing was saved. Sign in to go back.", "warn");
  return respond(
    `Sign in · ${name}`,
    html`<main class="narrow">${LOGO}<header><h1>Sign in</h1><p>The console of ${name}</p></header>
<form class="card" method="post" action="${signInPath(next)}">${said}<label>Operator token<input name="token" type="password"
autocomplete="current-password" required autofocus></label>${button("Sign in", "primary")}</form>${small(
      [
        "Use a token from ",
        code("waybill operator add"),
        ", or the secret ",
        code("WAYBILL_ADMIN_TOKEN"),
        ".",
      ],
    )}</main>`,
    { status: refused?.status, isBehindAccess: usesAccess(c.env) },
  );
}
