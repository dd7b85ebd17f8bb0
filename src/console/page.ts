/** The frame around every page of the console, and how a refusal is told in it. */
import { SetupError } from "../lib/errors.ts";
import { logFault } from "../lib/log.ts";
import { ApiError, type Reason } from "../protocol/errors.ts";
import { listInbox } from "../service/admin/inbox.ts";
import { actor, type Visit } from "./request.ts";
import { LOGO, respond } from "./view/document.ts";
import { badge, link, notice, small } from "./view/elements.ts";
import { number } from "./view/format.ts";
import { button, form } from "./view/forms.ts";
import { type Content, html } from "./view/html.ts";

const SECTIONS = [
  "Inbox",
  "Overview",
  "Tasks",
  "Deliveries",
  "Board",
  "Partners",
  "Peers",
] as const;

/** What a redirect may say was done. The address carries only the key, so it can forge no text. */
const DONE = {
  approve: "Your approval is recorded.",
  refuse: "Your refusal is recorded.",
  grant: "Authorised. The task goes on.",
  deny: "The task is rejected.",
  retry: "The task runs again.",
  correct: "Your result goes through the checks. Reload to see their verdict.",
  fail: "The task is failed.",
  cancel: "The task is canceled.",
  erase: "The task is erased.",
  dismiss: "Dismissed.",
  replay: "It is being sent again.",
  save: "Saved.",
};
export type Done = keyof typeof DONE;

const STATUSES: Partial<Record<Reason, number>> = {
  UNAUTHENTICATED: 403,
  FORBIDDEN: 403,
  NOT_FOUND: 404,
  TASK_NOT_FOUND: 404,
  CONFLICT: 409,
  TOO_LARGE: 413,
  INTERNAL: 500,
  OVERLOADED: 503,
  UNAVAILABLE: 503,
};

export interface Refused {
  status: number;
  message: string;
}

export interface Page {
  section?: (typeof SECTIONS)[number];
  /** Default: the section. */
  title?: string;
  lead?: Content;
  refused?: Refused;
}

export async function page(c: Visit, about: Page, ...body: Content[]): Promise<Response> {
  const [service, operator] = actor(c);
  const { section, title = section, lead, refused } = about;
  const { totalSize } = await listInbox(service, operator, { pageSize: 1 });
  const sections = SECTIONS.map((name) => {
    const isInbox = name === "Inbox";
    return html`<a href="/admin${!isInbox && `/${name.toLowerCase()}`}" ${
      name === section && html`aria-current="page"`
    }>${name}${isInbox && totalSize > 0 && badge(number(totalSize), "good")}</a>`;
  });
  const done = Object.entries(DONE).find(([key]) => key === c.req.query("done"));
  return respond(
    `${title} · ${service.agent.name}`,
    html`<a class="skip" href="#main">Skip to the content</a><div class="shell"><div class="side">
<b class="brand">${LOGO}${service.agent.name}</b><nav>${sections}</nav>
${form("/admin/sign-out", small(`${operator.name} · ${operator.role}`), button("Sign out"))}</div>
<main id="main"><header><h1>${title}</h1>${lead && html`<p>${lead}</p>`}</header>
${refused ? notice(refused.message, "bad") : done && notice(done[1], "good")}${body}</main></div>`,
    refused?.status,
  );
}

/** After a form, so that reloading the page does not send it again. */
export function redirect(c: Visit, path: string, done: Done): Response {
  return c.redirect(`${path}?done=${done}`, 303);
}

/** What an operator may be told of a thrown value. A fault is logged, and its text goes no further. */
export function refusalOf(error: unknown): Refused {
  if (error instanceof ApiError) {
    return { status: STATUSES[error.refusal.reason] ?? 400, message: error.message };
  }
  logFault("console", error);
  const message = error instanceof SetupError ? error.message : "The agent had an internal error.";
  return { status: 500, message };
}

/** It asks nothing of the directory, which may be what failed. */
export function errorPage(error: unknown): Promise<Response> {
  const { status, message } = refusalOf(error);
  const title = status === 404 ? "Not found" : "That did not work";
  return respond(
    title,
    html`<main class="narrow">${LOGO}<h1>${title}</h1>${notice(message, "bad")}
<p>${link("/admin", "Back to the inbox")}</p></main>`,
    status,
  );
}
