import { Hono } from "hono";
import { parseWith } from "../../protocol/validate.ts";
import { may } from "../../service/admin/access.ts";
import {
  AcceptPeerRequest,
  AddPeerRequest,
  acceptPeer,
  addPeer,
  listPeers,
  type PeerView,
  refreshPeer,
  removePeer,
} from "../../service/admin/peers.ts";
import { page, type Refused, redirect, refusalOf } from "../page.ts";
import { actor, type ConsoleEnv, formOf, type Visit } from "../request.ts";
import { badge, card, code, columns, empty, facts, fold, notice, small } from "../view/elements.ts";
import { when } from "../view/format.ts";
import { button, checkbox, type Fields, form, guarded, input } from "../view/forms.ts";
import { type Content, type Html, html } from "../view/html.ts";
import { showText } from "../view/value.ts";

const PATH = "/admin/peers";

export const peerRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .basePath("/peers")
  .get("/", (c) => peersPage(c))
  .post("/", async (c) => {
    const typed = await formOf(c);
    const { id, url, token, clientId, clientSecret } = typed;
    const oauth = clientId || clientSecret ? { clientId, clientSecret } : undefined;
    const tags = typed.tags?.split(/[\s,]+/).filter(Boolean);
    const request = { id, url, token, oauth, tags, ...trustOf(typed) };
    return change(c, () => addPeer(...actor(c), parseWith(AddPeerRequest, request)), typed);
  })
  .post("/:id/accept", (c) =>
    change(c, async () => {
      const trust = parseWith(AcceptPeerRequest, trustOf(await formOf(c)));
      await acceptPeer(...actor(c), c.req.param("id"), trust);
    }),
  )
  .post("/:id/refresh", (c) => change(c, () => refreshPeer(...actor(c), c.req.param("id"))))
  .post("/:id/remove", (c) => change(c, () => removePeer(...actor(c), c.req.param("id"))));

function trustOf({ fingerprint, allowUnsigned }: Fields): object {
  return { fingerprint: fingerprint?.trim(), allowUnsigned: allowUnsigned ? true : undefined };
}

function change(c: Visit, work: () => Promise<unknown>, typed?: Fields): Promise<Response> {
  return Promise.try(work).then(
    () => redirect(c, PATH, "save"),
    (error) => peersPage(c, refusalOf(error), typed),
  );
}

async function peersPage(c: Visit, refused?: Refused, typed?: Fields): Promise<Response> {
  const { peers } = await listPeers(...actor(c));
  const mayManage = may(c.get("operator"), "manage");
  return page(
    c,
    { section: "Peers", lead: "The agents that this one may hand work to.", refused },
    peers.length > 0
      ? peers.map((peer) => peerCard(peer, mayManage))
      : empty("No peers yet", [
          "Once an admin adds one, a skill calls it with ",
          code("delegate"),
          ".",
        ]),
    mayManage &&
      html`<div class="card">${fold("Add a peer", addForm(typed), !!typed || peers.length === 0)}</div>`,
  );
}

function peerCard(peer: PeerView, mayManage: boolean): Html {
  const path = `${PATH}/${peer.id}`;
  const isStopped = peer.state === "stopped";
  const said = (text: string): Content => showText(text, { left: 1000 });
  const keys = (list: string[]): Content =>
    list.length > 0 ? code(list.join(" ")) : "None: the card is unsigned";
  return card(
    [peer.id, " ", isStopped ? badge("Stopped", "bad") : badge("Active", "good")],
    [
      html`<p class="text">${said(peer.name)}${small(said(peer.description))}</p>`,
      facts({
        Address: peer.url,
        Skills: said(peer.skills.map(({ id }) => id).join(", ")),
        Tags: peer.tags.join(", "),
        A2A: peer.protocolVersion,
        Credential: peer.authentication,
        Checked: when(peer.checkedAt),
        "Pinned keys": keys(peer.fingerprints),
        "Keys of its new card": peer.offered && keys(peer.offered),
      }),
      isStopped
        ? notice(
            "No pinned key signed its new card, so it is not called. Ask its owner for the new fingerprint.",
            "warn",
          )
        : peer.lastError && notice(said(peer.lastError), "warn"),
      mayManage && [
        // The offered key is not filled in: it counts only once the peer's owner has confirmed it.
        isStopped &&
          form(`${path}/accept`, trustFields({}), button("Accept the new card", "primary")),
        form(`${path}/refresh`, button("Read its card again")),
        guarded("Remove", "Tasks can no longer hand work to it.", `${path}/remove`),
      ],
    ],
  );
}

/** What was typed comes back after a refusal, except the secrets. */
function addForm(typed: Fields = {}): Html {
  const secret = html`type="password" autocomplete="new-password"`;
  return form(
    PATH,
    columns(
      input("Id", "id", typed.id, html`required`),
      input("Address", "url", typed.url, html`type="url" required`),
    ),
    columns(input("Tags", "tags", typed.tags), input("Bearer token", "token", "", secret)),
    columns(
      input("Or an OAuth client id", "clientId", typed.clientId),
      input("OAuth client secret", "clientSecret", "", secret),
    ),
    trustFields(typed),
    button("Add peer", "primary"),
  );
}

function trustFields({ fingerprint, allowUnsigned }: Fields): Content {
  return [
    input("Fingerprint, from the peer's owner", "fingerprint", fingerprint),
    checkbox("Allow an unsigned card", "allowUnsigned", allowUnsigned && "checked"),
  ];
}
