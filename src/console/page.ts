/** The frame around every page of the console. */
import { may, type Permission, usesAccess } from "../service/admin/access.ts";
import { countInbox } from "../service/admin/inbox.ts";
import { doneTextOf } from "./done.ts";
import { showRefusal } from "./refusal.ts";
import { actor, queryOf, type Visit } from "./request.ts";
import { LOGO, respond } from "./view/document.ts";
import { badge, notice, small } from "./view/elements.ts";
import { number } from "./view/format.ts";
import { button } from "./view/forms.ts";
import { type Content, type Html, html, verbatim } from "./view/html.ts";

/** Each section, and what it takes to see it. */
const SECTIONS = {
  Inbox: "review",
  Overview: "review",
  Tasks: "review",
  Deliveries: "review",
  Board: "review",
  Partners: "review",
  Peers: "review",
  Usage: "review",
  Operators: "manage",
  Audit: "manage",
} satisfies Record<string, Permission>;

export interface Page {
  section: keyof typeof SECTIONS;
  /** Default: the section. */
  title?: string;
  lead?: Content;
  status?: number;
  /** In place of the usual message about what a form did. */
  outcome?: Content;
  /** A page that holds a form is never refreshed, since that would empty the form. */
  refreshSeconds?: number | undefined;
}

export async function page(c: Visit, about: Page, ...body: Content[]): Promise<Response> {
  const [service, operator] = actor(c);
  const { section, title = section, lead } = about;
  const { refused, drawn } = c.var.sheet;
  const refreshSeconds = drawn.size === 0 && !refused ? about.refreshSeconds : undefined;
  const done = doneTextOf(c);
  const top = refused
    ? !drawn.has(refused.typed.form ?? "") && showRefusal(refused)
    : (about.outcome ?? (done && notice(done.text, done.tone)));
  return respond(
    `${title} · ${service.agent.name}`,
    html`<a class="skip" href="#main">Skip to the content</a><div class="shell"><div class="side">
<b class="brand">${LOGO}${service.agent.name}</b>${searchBox(c)}<nav>${await sections(c, section)}</nav>
<form class="me" method="post" action="/admin/sign-out">${small(`${operator.name} · ${operator.role}`)}${button("Sign out")}</form></div>
<main id="main"><header><h1>${title}</h1>${lead && html`<p>${lead}</p>`}</header>${top}${body}</main></div>`,
    {
      status: refused?.status ?? about.status,
      refreshSeconds,
      isBehindAccess: usesAccess(service),
    },
  );
}

function searchBox(c: Visit): Html {
  return html`<form class="search" role="search" action="/admin/tasks"><input type="search" name="q" value="${verbatim(queryOf(c).q ?? "")}"
aria-label="Search tasks by reference, task id, message id or context id" placeholder="Find a task" required></form>`;
}

async function sections(c: Visit, current: string): Promise<Html[]> {
  const waiting = await countInbox(...actor(c));
  const allowed = Object.entries(SECTIONS).filter(([, needs]) => may(c.var.operator, needs));
  return allowed.map(([name]) => {
    const isInbox = name === "Inbox";
    return html`<a href="/admin${!isInbox && `/${name.toLowerCase()}`}" ${
      name === current && html`aria-current="page"`
    }>${name}${isInbox && waiting > 0 && badge(number(waiting), "good")}</a>`;
  });
}
