import { Hono } from "hono";
import type { PartnerAccount } from "../../directory/partners.ts";
import { fingerprint } from "../../keys/fingerprint.ts";
import { parseWith } from "../../protocol/validate.ts";
import { may } from "../../service/admin/access.ts";
import { PageQuery } from "../../service/admin/fields.ts";
import {
  AddPartnerRequest,
  addKey,
  addPartner,
  changePartner,
  getPartner,
  listPartners,
  revokeKey,
  rotateWebhookSecret,
} from "../../service/admin/partners.ts";
import { page, type Refused, redirect, refusalOf } from "../page.ts";
import { actor, type ConsoleEnv, formOf, parseQuery, queryOf, type Visit } from "../request.ts";
import {
  badge,
  card,
  code,
  columns,
  empty,
  facts,
  fold,
  link,
  notice,
  small,
  table,
} from "../view/elements.ts";
import { number, when } from "../view/format.ts";
import {
  button,
  buttons,
  checkbox,
  type Fields,
  form,
  guarded,
  input,
  nextPage,
} from "../view/forms.ts";
import { type Content, type Html, html } from "../view/html.ts";
import { partnerLink, partnerPath } from "../view/links.ts";
import { showValue } from "../view/value.ts";

export const partnerRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .basePath("/partners")
  .get("/", (c) => listPage(c))
  .post("/", async (c) => {
    const typed = await formOf(c);
    const granted = [...c.env.agent.skills.keys()].filter((id) => typed[`skill:${id}`]);
    const skills = granted.length > 0 ? granted : undefined;
    try {
      const request = parseWith(AddPartnerRequest, { id: typed.id, name: typed.name, skills });
      const { partner, key, webhookSecret } = await addPartner(...actor(c), request);
      return await secretsPage(c, partner, { Key: key, "Webhook secret": webhookSecret });
    } catch (error) {
      return listPage(c, refusalOf(error), typed);
    }
  })
  .get("/:id", async (c) =>
    partnerPage(c, (await getPartner(...actor(c), c.req.param("id"))).partner),
  )
  .post("/:id/keys", async (c) => {
    const { partner, key } = await addKey(...actor(c), c.req.param("id"), {});
    return secretsPage(c, partner, { Key: key });
  })
  .post("/:id/webhook-secret", async (c) => {
    const { partner, webhookSecret } = await rotateWebhookSecret(
      ...actor(c),
      c.req.param("id"),
      {},
    );
    return secretsPage(c, partner, { "Webhook secret": webhookSecret });
  })
  .post("/:id/keys/:keyId/revoke", async (c) => {
    const { id, keyId } = c.req.param();
    await revokeKey(...actor(c), id, keyId);
    return redirect(c, partnerPath(id), "save");
  })
  .post("/:id/suspension", async (c) => {
    const id = c.req.param("id");
    await changePartner(...actor(c), id, { suspended: c.req.query("on") === "true" });
    return redirect(c, partnerPath(id), "save");
  });

async function listPage(c: Visit, refused?: Refused, typed: Fields = {}): Promise<Response> {
  const [service, operator] = actor(c);
  const found = await listPartners(service, operator, parseQuery(c, PageQuery));
  const rows = found.partners.map((partner) => [
    [link(partnerPath(partner.id), partner.name), small(partner.id)],
    standingOf(partner),
    skillsOf(partner),
    partner.keys.length,
    when(partner.createdAt),
  ]);
  const skills = [...service.agent.skills.values()].map(({ id, private: isPrivate }) =>
    checkbox([id, isPrivate && " (private)"], `skill:${id}`, typed[`skill:${id}`] && "checked"),
  );
  const adding = form(
    "/admin/partners",
    columns(
      input("Id (permanent)", "id", typed.id, html`required`),
      input("Name", "name", typed.name),
    ),
    small("Skills. With none chosen, it may use every public one."),
    skills,
    button("Add partner", "primary"),
  );
  return page(
    c,
    { section: "Partners", lead: "The companies that may send tasks to this agent.", refused },
    rows.length > 0
      ? table(["Partner", "State", "Skills", "Keys", "Added"], rows)
      : empty("No partners yet", "Nobody can call this agent until an admin adds a partner."),
    nextPage(queryOf(c), found.nextPageToken),
    may(operator, "manage") &&
      html`<div class="card">${fold("Add a partner", adding, !!refused || rows.length === 0)}</div>`,
  );
}

function partnerPage(c: Visit, partner: PartnerAccount): Promise<Response> {
  const { id, name, limits, webhookHosts, suspended } = partner;
  const path = partnerPath(id);
  const mayManage = may(c.get("operator"), "manage");
  const keys = partner.keys.map((key) => [
    [code(key.id), key.expiresAt && small(["Expires ", when(key.expiresAt)])],
    when(key.createdAt),
    mayManage && guarded("Revoke", "It stops working at once.", `${path}/keys/${key.id}/revoke`),
  ]);
  const lists = ["tasks", "deliveries", "overview"].map((list) => [
    " · ",
    link(`/admin/${list}?partner=${id}`, list),
  ]);
  return page(
    c,
    { section: "Partners", title: name, lead: [standingOf(partner), " ", id, lists] },
    card("Settings", [
      facts({
        Skills: skillsOf(partner),
        "Requests a second": number(limits.requestsPerSecond),
        "Open tasks": number(limits.openTasks),
        Shards: partner.shards,
        "Webhook hosts": webhookHosts.join(", ") || "Any public host",
        "Longest wait, in seconds": partner.maxWaitSeconds,
        "Identity provider": partner.identityProvider?.issuer,
      }),
      fold("Metadata", showValue(partner.metadata, { left: 20_000 })),
      small(["Change these with ", code(`waybill partner update ${id}`), "."]),
    ]),
    card("Keys", [
      keys.length > 0 ? table(["Key", "Added", ""], keys) : small("It has no key that works."),
      mayManage && form(`${path}/keys`, buttons(button("Add a key"))),
    ]),
    mayManage &&
      card("Manage", [
        guarded(
          "Replace the webhook secret",
          "The old one signs too, for a day.",
          `${path}/webhook-secret`,
        ),
        suspended
          ? form(`${path}/suspension?on=false`, button("Resume", "primary"))
          : guarded(
              "Suspend",
              "Its calls are refused and its deliveries pause. Nothing is lost.",
              `${path}/suspension?on=true`,
            ),
      ]),
  );
}

/** The reply to the form itself, since a secret is kept nowhere that a redirect could read it. */
async function secretsPage(c: Visit, partner: PartnerAccount, secrets: Fields): Promise<Response> {
  const { origin, keys } = c.env;
  const { jwks, signing } = await keys();
  const signer = jwks.keys.find(({ kid }) => kid === signing[0].kid);
  const shown = Object.entries({
    Agent: origin,
    "Partner id": partner.id,
    ...secrets,
    "Fingerprint of the card's signing key": signer && (await fingerprint(signer)),
  });
  return page(
    c,
    { section: "Partners", title: partner.name, lead: partnerLink(partner.id) },
    notice("Copy this now, and send it by a private channel. It is not shown again.", "warn"),
    card(
      "For the partner",
      shown.map(([name, value]) => html`<div>${small(name)}<pre>${value}</pre></div>`),
    ),
  );
}

function standingOf({ suspended }: PartnerAccount): Html {
  return suspended ? badge("Suspended", "warn") : badge("Active", "good");
}

function skillsOf({ skills }: PartnerAccount): Content {
  return skills ? skills.join(", ") || "None" : "All public ones";
}
