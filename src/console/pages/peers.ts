import { Hono } from "hono";
import { listOf } from "../../lib/list.ts";
import { ApiError, invalidField } from "../../protocol/errors.ts";
import { parseWith } from "../../protocol/validate.ts";
import { may } from "../../service/admin/access.ts";
import {
  AcceptPeerRequest,
  AddPeerRequest,
  acceptPeer,
  addPeer,
  ChangePeerRequest,
  changePeer,
  listPeers,
  type PeerView,
  refreshPeer,
  removePeer,
} from "../../service/admin/peers.ts";
import { redirect } from "../done.ts";
import { page } from "../page.ts";
import { actor, type ConsoleEnv, formOf, requestIdOf, trimmed, type Visit } from "../request.ts";
import {
  actions,
  badge,
  card,
  code,
  columns,
  empty,
  facts,
  notice,
  small,
} from "../view/elements.ts";
import { label, when } from "../view/format.ts";
import {
  action,
  button,
  type Controls,
  type Fields,
  foldedForm,
  form,
  hidden,
  type Sheet,
  twoStep,
} from "../view/forms.ts";
import { type Content, type Html, html } from "../view/html.ts";
import { showText } from "../view/value.ts";

const PATH = "/admin/peers";

export const peerRoutes: Hono<ConsoleEnv> = new Hono<ConsoleEnv>()
  .basePath("/peers")
  .get("/", peersPage)
  .post("/", async (c) => {
    const typed = trimmed(formOf(c));
    const credential = credentialOf(typed);
    if (typed.hadToken && !credential.token && !credential.oauth && !typed.needsNone) {
      throw invalidField("token", "type it again, since a secret is never kept in a page");
    }
    const { id, url, tags } = typed;
    const requestId = requestIdOf(c);
    const request = { id, url, tags: listOf(tags), ...credential, ...trustOf(typed), requestId };
    await addPeer(...actor(c), parseWith(AddPeerRequest, request));
    return redirect(c, "save");
  })
  .post("/:id/credential", async (c) => {
    const credential = credentialOf(trimmed(formOf(c)));
    if (!credential.token && !credential.oauth) {
      throw invalidField("token", "type the new token, or an OAuth client's id and secret");
    }
    await changePeer(...actor(c), c.req.param("id"), parseWith(ChangePeerRequest, credential));
    return redirect(c, "save");
  })
  .post("/:id/accept", async (c) => {
    const trust = parseWith(AcceptPeerRequest, trustOf(trimmed(formOf(c))));
    await acceptPeer(...actor(c), c.req.param("id"), trust);
    return redirect(c, "card-read");
  })
  .post("/:id/refresh", async (c) => {
    const { state, lastError } = (await refreshPeer(...actor(c), c.req.param("id"))).peer;
    return redirect(
      c,
      state === "stopped" ? "card-changed" : lastError ? "card-unread" : "card-read",
    );
  })
  .post("/:id/remove", async (c) => {
    await removePeer(...actor(c), c.req.param("id")).catch((error: unknown) => {
      // The first click of two has removed it.
      if (!(error instanceof ApiError && error.refusal.reason === "NOT_FOUND")) throw error;
    });
    return redirect(c, "remove");
  });

function credentialOf({ token, clientId, clientSecret }: Fields): {
  token?: string;
  oauth?: object;
} {
  return { token, oauth: clientId || clientSecret ? { clientId, clientSecret } : undefined };
}

function trustOf({ fingerprint, allowUnsigned }: Fields): object {
  return { fingerprint, allowUnsigned: allowUnsigned ? true : undefined };
}

async function peersPage(c: Visit): Promise<Response> {
  const { peers } = await listPeers(...actor(c));
  const sheet = may(c.var.operator, "manage") ? c.var.sheet : undefined;
  return page(
    c,
    { section: "Peers", lead: "The agents that this one may hand work to." },
    sheet && actions(foldedForm(sheet, "Add a peer", PATH, addFields, peers.length === 0)),
    peers.length > 0
      ? peers.map((peer) => peerCard(peer, sheet))
      : empty("No peers yet", [
          "Once an admin adds one, a skill calls it with ",
          code("delegate"),
          ".",
        ]),
  );
}

/** Without a sheet it has no forms. */
function peerCard(peer: PeerView, sheet: Sheet | undefined): Html {
  const path = `${PATH}/${peer.id}`;
  const isStopped = peer.state === "stopped";
  const said = (text: string): Content => showText(text, { left: 1000 });
  const keys = (list: string[]): Content =>
    list.length > 0 ? code(list.join(" ")) : "None: the card is unsigned";
  return card(
    [peer.id, " ", badge(label(peer.state), isStopped ? "bad" : "good")],
    [
      html`<p class="text">${said(peer.name)}${small(said(peer.description))}</p>`,
      facts({
        Address: peer.url,
        Skills: said(peer.skills.map(({ id }) => id).join(", ")),
        Tags: peer.tags.join(", "),
        A2A: peer.protocolVersion,
        Credential: peer.authentication,
        "Card last read": when(peer.checkedAt),
        "Pinned keys": keys(peer.fingerprints),
        "Keys of its new card": peer.offered && keys(peer.offered),
      }),
      isStopped &&
        notice(
          "No pinned key signed its new card, so it is not called. Ask its owner for the new fingerprint.",
          "warn",
        ),
      peer.lastError && notice(["The last reading failed. ", said(peer.lastError)], "warn"),
      sheet && [
        // The offered key is not filled in: it counts only once the peer's owner has confirmed it.
        isStopped &&
          form(sheet, `${path}/accept`, (controls) => [
            trustFields(controls),
            button("Accept the new card", "primary"),
          ]),
        actions(
          action(sheet, "Read its card again", `${path}/refresh`),
          foldedForm(sheet, "Change its credential", `${path}/credential`, (controls) => [
            credentialFields(controls),
            small("It replaces the old one, and any headers that were set with it."),
            button("Save the credential", "primary"),
          ]),
          twoStep(sheet, "Remove", "Tasks can no longer hand work to it.", `${path}/remove`),
        ),
      ],
    ],
  );
}

/** What was typed comes back after a refusal, except the secrets, which are asked for again. */
function addFields(controls: Controls): Content {
  const { input, checkbox, typed } = controls;
  const hadToken = typed.token || typed.hadToken;
  return [
    columns(
      input("Id", "id", { isRequired: true }),
      input("Address", "url", { type: "url", isRequired: true }),
    ),
    input("Tags", "tags"),
    credentialFields(controls),
    hadToken && [hidden({ hadToken: "1" }), checkbox("It needs no token after all", "needsNone")],
    trustFields(controls),
    button("Add peer", "primary"),
  ];
}

function credentialFields({ input, typed }: Controls): Content {
  const again = "Type it again: a secret is never kept in a page.";
  const hint = (typed.token || typed.hadToken) && again;
  return [
    input("Bearer token", "token", { type: "password", hint }),
    columns(
      input("Or an OAuth client id", "clientId"),
      input("OAuth client secret", "clientSecret", {
        type: "password",
        hint: typed.clientSecret && again,
      }),
    ),
  ];
}

function trustFields({ input, checkbox }: Controls): Content {
  return [
    input("Fingerprint, from the peer's owner", "fingerprint"),
    checkbox("Allow an unsigned card", "allowUnsigned"),
  ];
}
