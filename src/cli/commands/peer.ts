import { listOf } from "../../lib/list.ts";
import type { PeerView } from "../../service/admin/peers.ts";
import type { Input } from "../api.ts";
import { type Command, type Context, command, type Flags } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { Failure } from "../failure.ts";
import { LISTING, shortTime, showList } from "../listing.ts";
import type { Terminal } from "../terminal.ts";
import { confirm, jsonValue, secretValue, YES } from "../values.ts";

const SETTINGS = {
  key: { value: "KEY", help: "The bearer key that the peer gave you, or @FILE, or @- for stdin" },
  "client-id": { value: "ID", help: "Use OAuth client credentials, with --key as the secret" },
  "token-url": { value: "URL", help: "The OAuth token endpoint. Default: the card's" },
  scope: { value: "SCOPE", help: "The OAuth scope to ask for" },
  headers: { value: "JSON", help: "Headers to send instead, such as an API key, or @FILE" },
  tags: { value: "A,B", help: "What skills may find it by. Default: the tags on its card" },
  ...CONNECTION,
} as const;

const TRUST = {
  fingerprint: {
    value: "KEY",
    help: "The key that must have signed its card, as its owner told you",
  },
  "allow-unsigned": { help: "Take a card that has no signature" },
} as const;

async function settingsFrom(
  flags: Flags<typeof SETTINGS>,
  context: Context,
): Promise<Omit<Input<"PATCH /peers/:id">, "id">> {
  const { "client-id": clientId, "token-url": tokenUrl, scope } = flags;
  const key = await secretValue("key", flags.key, context);
  if ((clientId || tokenUrl || scope) && !(clientId && key)) {
    throw new Failure("usage", "OAuth needs both --client-id and --key.");
  }
  return {
    ...(clientId ? { oauth: { clientId, clientSecret: key, tokenUrl, scope } } : { token: key }),
    headers: await jsonValue("headers", flags.headers, context),
    tags: listOf(flags.tags),
  };
}

function trustFrom(flags: Flags<typeof TRUST>): Omit<Input<"POST /peers/:id/accept">, "id"> {
  return { fingerprint: flags.fingerprint, allowUnsigned: flags["allow-unsigned"] };
}

function showPeer(reply: { peer: PeerView }, terminal: Terminal): void {
  const { peer } = reply;
  terminal.result(reply, () => {
    terminal.line(`${peer.id}: ${peer.name}`, "bold");
    terminal.fields({
      State: peer.state,
      URL: peer.url,
      A2A: peer.protocolVersion,
      Tags: peer.tags.join(", ") || "none",
      Skills: peer.skills.map(({ id }) => id).join(", ") || "none",
      Credential: peer.authentication,
      Pinned: peer.fingerprints.join(", ") || "nothing: its card is unsigned",
      Checked: shortTime(peer.checkedAt),
      "Last error": peer.lastError,
    });
    if (!peer.offered) return;
    terminal.line(`Its card is now signed by: ${peer.offered.join(", ") || "nobody"}`, "yellow");
    terminal.line(`Ask its owner why. To go on: waybill peer accept ${peer.id} --fingerprint=KEY`);
  });
}

const add = command({
  name: "peer add",
  args: ["ID", "URL"],
  summary: "Register an agent that skills may delegate to, and pin its key",
  options: { ...TRUST, ...SETTINGS },
  examples: ["waybill peer add agency https://agency.example.com --key @agency.key"],
  async run([id, url], flags, context) {
    const body = { id, url, ...trustFrom(flags), ...(await settingsFrom(flags, context)) };
    const api = await connect(flags, context);
    showPeer(await api.send("POST /peers", body), context.terminal);
  },
});

const list = command({
  name: "peer list",
  args: [],
  summary: "List the peers",
  options: LISTING,
  examples: ["waybill peer list"],
  async run(_, flags, context) {
    await showList(
      {
        route: "GET /peers",
        query: {},
        field: "peers",
        whenEmpty: "There are no peers. Add one with `waybill peer add ID URL --key KEY`.",
        columns: {
          ID: (peer) => peer.id,
          NAME: (peer) => peer.name,
          STATE: (peer) => peer.state,
          TAGS: (peer) => peer.tags.join(", "),
          URL: (peer) => peer.url,
        },
      },
      flags,
      context,
    );
  },
});

const show = command({
  name: "peer show",
  args: ["ID"],
  summary: "Show a peer",
  options: { refresh: { help: "Fetch and verify its card first" }, ...CONNECTION },
  examples: ["waybill peer show agency --refresh"],
  async run([id], flags, context) {
    const api = await connect(flags, context);
    const reply = await api.send(flags.refresh ? "POST /peers/:id/refresh" : "GET /peers/:id", {
      id,
    });
    showPeer(reply, context.terminal);
    if (flags.refresh && reply.peer.lastError) {
      context.terminal.remark(
        "Its card could not be read and trusted, so the old one is kept.",
        "yellow",
      );
    }
  },
});

const update = command({
  name: "peer update",
  args: ["ID"],
  summary: "Replace a peer's credential or tags",
  options: SETTINGS,
  examples: ["waybill peer update agency --tags translation,de"],
  async run([id], flags, context) {
    const body = await settingsFrom(flags, context);
    if (Object.values(body).every((value) => value === undefined)) {
      throw new Failure("usage", "Say what to change: --key, --headers or --tags.");
    }
    const api = await connect(flags, context);
    showPeer(await api.send("PATCH /peers/:id", { id, ...body }), context.terminal);
  },
});

const accept = command({
  name: "peer accept",
  args: ["ID"],
  summary: "Trust a peer's new key, and use the peer again",
  options: { ...TRUST, ...CONNECTION },
  examples: ["waybill peer accept agency --fingerprint=FINGERPRINT"],
  async run([id], flags, context) {
    const api = await connect(flags, context);
    showPeer(
      await api.send("POST /peers/:id/accept", { id, ...trustFrom(flags) }),
      context.terminal,
    );
  },
});

const remove = command({
  name: "peer remove",
  args: ["ID"],
  summary: "Forget a peer and its credential",
  options: { ...YES, ...CONNECTION },
  examples: ["waybill peer remove agency --yes"],
  async run([id], flags, context) {
    const api = await connect(flags, context);
    await confirm(`Remove ${id}? Delegations that wait for it will fail.`, flags.yes, context);
    const reply = await api.send("DELETE /peers/:id", { id });
    context.terminal.result(reply, () => context.terminal.line(`Removed ${id}.`));
  },
});

export const peerCommands: Command[] = [add, list, show, update, accept, remove];
