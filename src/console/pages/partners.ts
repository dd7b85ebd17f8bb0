import { Hono } from "hono";
import type { PartnerAccount } from "../../directory/partners.ts";
import { fingerprint } from "../../keys/fingerprint.ts";
import { LIMITS } from "../../lib/limits.ts";
import { parseWith } from "../../protocol/validate.ts";
import { may } from "../../service/admin/access.ts";
import { PageQuery } from "../../service/admin/fields.ts";
import {
  AddPartnerRequest,
  addKey,
  addPartner,
  changePartner,
  FindKeyRequest,
  findKey,
  getPartner,
  listPartners,
  revokeKey,
  rotateWebhookSecret,
  stopOldWebhookSecrets,
} from "../../service/admin/partners.ts";
import { redirect } from "../done.ts";
import { listPage, nextPage } from "../list.ts";
import { page } from "../page.ts";
import {
  actor,
  type ConsoleEnv,
  formOf,
  queryOf,
  requestIdOf,
  ticked,
  type Visit,
} from "../request.ts";
import { secretsPage } from "../secrets.ts";
import {
  actions,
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
import { amounts, number, when } from "../view/format.ts";
import { action, button, type Fields, foldedForm, twoStep } from "../view/forms.ts";
import { type Content, type Html, html } from "../view/html.ts";
import { partnerPath, withQuery } from "../view/links.ts";
import { showValue } from "../view/value.ts";

const PATH = "/admin/partners";

export const partnerRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .post("/keys/find", async (c) => {
    const request = parseWith(FindKeyRequest, { key: formOf(c).key });
    const { partnerId, key } = await findKey(...actor(c), request);
    return c.redirect(withQuery(partnerPath(partnerId), { key: key.id }), 303);
  })
  .basePath("/partners")
  .get("/", partnersPage)
  .post("/", async (c) => {
    const typed = formOf(c);
    const granted = ticked(typed, "skill");
    const request = parseWith(AddPartnerRequest, {
      id: typed.id?.trim(),
      name: typed.name,
      skills: granted.length > 0 ? granted : undefined,
      requestId: requestIdOf(c),
    });
    const { partner, key, keyId, webhookSecret } = await addPartner(...actor(c), request);
    return showSecrets(c, partner, { Key: key, "Key id": keyId, "Webhook secret": webhookSecret });
  })
  .get("/:id", async (c) =>
    partnerPage(c, (await getPartner(...actor(c), c.req.param("id"))).partner),
  )
  .post("/:id/keys", async (c) => {
    const requestId = requestIdOf(c);
    const { partner, key, keyId } = await addKey(...actor(c), c.req.param("id"), { requestId });
    return showSecrets(c, partner, { Key: key, "Key id": keyId });
  })
  .post("/:id/webhook-secret", async (c) => {
    const { partner, webhookSecret } = await rotateWebhookSecret(...actor(c), c.req.param("id"), {
      requestId: requestIdOf(c),
      overlapSeconds: formOf(c).leaked ? 0 : undefined,
    });
    return showSecrets(c, partner, { "Webhook secret": webhookSecret });
  })
  .post("/:id/webhook-secret/stop", async (c) => {
    await stopOldWebhookSecrets(...actor(c), c.req.param("id"));
    return redirect(c, "stop-secrets");
  })
  .post("/:id/keys/:keyId/revoke", async (c) => {
    await revokeKey(...actor(c), c.req.param("id"), c.req.param("keyId"));
    return redirect(c, "revoke");
  })
  .post("/:id/suspension", async (c) => {
    const suspended = c.req.query("on") === "true";
    await changePartner(...actor(c), c.req.param("id"), { suspended });
    return redirect(c, suspended ? "suspend" : "resume");
  });

function partnersPage(c: Visit): Promise<Response> {
  return listPage(c, {
    section: "Partners",
    lead: "The companies that may send tasks to this agent.",
    schema: PageQuery,
    filters: {},
    async draw(query) {
      const { partners, nextPageToken } = await listPartners(...actor(c), query);
      const rows = partners.map((partner) => [
        [link(partnerPath(partner.id), nameOf(partner)), small(partner.id)],
        stateBadge(partner),
        skillsOf(partner),
        partner.keys.length,
        when(partner.createdAt),
      ]);
      return [
        may(c.var.operator, "manage") && listForms(c, rows.length === 0),
        rows.length > 0
          ? table(["Partner", "State", "Skills", "Keys", "Added"], rows)
          : empty("No partners yet", "Nobody can call this agent until an admin adds a partner."),
        nextPage(c, nextPageToken),
      ];
    },
  });
}

function listForms(c: Visit, isFirst: boolean): Html {
  const { sheet } = c.var;
  return actions(
    foldedForm(
      sheet,
      "Add a partner",
      PATH,
      ({ input, checkbox }) => [
        columns(input("Id (permanent)", "id", { isRequired: true }), input("Name", "name")),
        small("Skills. With none chosen, it may use every public one."),
        html`<div class="row">${[...c.env.agent.skills.values()].map(({ id, private: isPrivate }) =>
          checkbox([id, isPrivate && " (private)"], `skill:${id}`),
        )}</div>`,
        button("Add partner", "primary"),
      ],
      isFirst,
    ),
    foldedForm(sheet, "Whose key is this?", "/admin/keys/find", ({ input }) => [
      input("The key, such as one that has leaked", "key", { type: "password", isRequired: true }),
      button("Find the key", "primary"),
    ]),
  );
}

function partnerPage(c: Visit, partner: PartnerAccount): Promise<Response> {
  const { id, limits, webhookHosts } = partner;
  const { sheet, operator } = c.var;
  const path = partnerPath(id);
  const mayManage = may(operator, "manage");
  const found = queryOf(c).key;
  const keys = partner.keys.map((key) =>
    actions(
      html`<div class="about">${code(key.id)} ${key.id === found && badge("The key that you pasted", "warn")}${small(
        ["Added ", when(key.createdAt), key.expiresAt && [", expires ", when(key.expiresAt)]],
      )}</div>`,
      mayManage &&
        twoStep(
          sheet,
          "Revoke",
          "This is final: it stops working at once.",
          `${path}/keys/${key.id}/revoke`,
        ),
    ),
  );
  const hasEnded =
    /^key_\w{16}$/.test(found ?? "") && !partner.keys.some((key) => key.id === found);
  const lists = ["inbox", "tasks", "deliveries", "overview", "usage"].map((list) =>
    link(`/admin${list === "inbox" ? "" : `/${list}`}?partner=${id}`, `Its ${list}`),
  );
  return page(
    c,
    { section: "Partners", title: nameOf(partner), lead: [stateBadge(partner), " ", id] },
    html`<p class="row links">${lists}${mayManage && link(`/admin/audit?subject=${id}`, "Its changes")}</p>`,
    hasEnded && notice(`The key that you pasted, ${found}, no longer works.`, "plain"),
    card("Keys", [
      keys.length > 0 ? keys : small("It has no key that works."),
      mayManage && action(sheet, "Add a key", `${path}/keys`),
    ]),
    card("Settings", [
      facts({
        Skills: skillsOf(partner),
        "Requests a second": number(limits.requestsPerSecond),
        "Open tasks": number(limits.openTasks),
        "Running tasks": limits.runningTasks
          ? number(limits.runningTasks)
          : `${LIMITS.runningTasks} a shard`,
        "Monthly spend": amounts(limits.monthlySpend),
        Shards: partner.shards,
        Location: partner.locationHint,
        "Webhook hosts": webhookHosts.join(", ") || "Any public host",
        "Longest wait, in seconds": partner.maxWaitSeconds,
        "Answers by context": partner.answersByContext && "Yes",
        "Identity provider": partner.identityProvider?.issuer,
      }),
      fold("Metadata", showValue(partner.metadata, { left: 20_000 })),
      small(["Change these with ", code(`waybill partner update ${id}`), "."]),
    ]),
    mayManage && card("Manage", management(c, partner)),
  );
}

function management(c: Visit, { id, suspended, oldWebhookSecretUntil }: PartnerAccount): Html {
  const { sheet } = c.var;
  const path = partnerPath(id);
  return actions(
    twoStep(
      sheet,
      "Replace the webhook secret",
      "The old one signs too for a day, so that the partner can change over.",
      `${path}/webhook-secret`,
      ({ checkbox }) => checkbox("It has leaked: stop the old one at once", "leaked"),
    ),
    oldWebhookSecretUntil &&
      twoStep(
        sheet,
        "Stop the old webhook secret",
        [
          "It would stop by itself ",
          when(oldWebhookSecretUntil),
          ". This is final: a partner that knows only the old one will refuse its notifications.",
        ],
        `${path}/webhook-secret/stop`,
      ),
    suspended
      ? action(sheet, "Resume", `${path}/suspension?on=false`, "primary")
      : twoStep(
          sheet,
          "Suspend",
          "Its calls are refused and its deliveries pause. Nothing is lost.",
          `${path}/suspension?on=true`,
        ),
  );
}

async function showSecrets(c: Visit, partner: PartnerAccount, secrets: Fields): Promise<Response> {
  const { jwks, signing } = await c.env.keys();
  const signer = jwks.keys.find(({ kid }) => kid === signing[0].kid);
  const lead = link(partnerPath(partner.id), partner.id);
  return secretsPage(c, { section: "Partners", title: nameOf(partner), lead }, "the partner", {
    Agent: c.env.origin,
    "Partner id": partner.id,
    ...secrets,
    "Fingerprint of the card's signing key": signer && (await fingerprint(signer)),
  });
}

function nameOf({ id, name }: PartnerAccount): string {
  return name.trim() || id;
}

function stateBadge({ suspended }: PartnerAccount): Html {
  return suspended ? badge("Suspended", "warn") : badge("Active", "good");
}

function skillsOf({ skills }: PartnerAccount): Content {
  return skills ? skills.join(", ") || "None" : "All public ones";
}
