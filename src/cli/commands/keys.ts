import type { JWK } from "jose";
import { generateKeys } from "../../keys/generate.ts";
import { type Command, command } from "../command.ts";
import { CONNECTION, connect, sameAgent } from "../connection.ts";
import { lagWarning, shardsOf } from "../examine.ts";
import { Failure, unlessFailed } from "../failure.ts";
import { type KeyFile, openKeyFile } from "../key-file.ts";
import { commandLine } from "../shell.ts";
import { confirm, YES } from "../values.ts";

const list = command({
  name: "keys list",
  args: [],
  summary: "List the agent's own keys",
  options: CONNECTION,
  examples: ["waybill keys list --remote"],
  async run(_, flags, context) {
    const api = await connect(flags, context);
    const live = await api.send("GET /keys", {});
    const use = (kid: string): string => {
      if (kid === live.signing[0]) return "signs receipts, tokens and the card";
      if (live.signing.includes(kid)) return "signs the card, for partners that pinned it";
      if (live.verifying.includes(kid)) return "retired: published for old receipts";
      return kid === live.sealing[0] ? "seals stored credentials" : "opens older credentials";
    };
    const rows = [...live.verifying, ...live.sealing].map((kid) => [kid, use(kid)]);
    context.terminal.result(live, () => context.terminal.table(rows, { head: ["KEY", "USE"] }));
  },
});

const rotate = command({
  name: "keys rotate",
  args: [],
  summary: "Put new signing and sealing keys in front of the old ones",
  details:
    "The old keys stay, so pinned cards, receipts and stored credentials keep working.\n" +
    "It refuses unless the project's file of secrets holds every key that the agent uses.",
  options: {
    "signing-only": { help: "Keep the sealing key, which takes room for ever" },
    ...YES,
    ...CONNECTION,
  },
  examples: ["waybill keys rotate --remote"],
  async run(_, flags, context) {
    const { terminal } = context;
    const file = await openKeyFile(flags, context);
    const liveIds = [...file.live.verifying, ...file.live.sealing];
    // A file that is ahead of the agent is a rotation that did not reach it.
    const isUnfinished = !liveIds.includes(file.keys[0]?.kid ?? "");
    const fresh = (await generateKeys()).keys.filter((key) => key.d || !flags["signing-only"]);
    const keys = isUnfinished ? file.keys : [...fresh, ...file.keys];
    if (!file.fits(keys)) throw noRoom(file, keys, context.program, sameAgent(flags));
    await confirm("Rotate the agent's keys?", flags.yes, context);
    await file.save(keys);
    await file.publish(keys);

    const signing = keys.find((key) => key.d)?.kid;
    terminal.result({ signing, file: file.path }, () => {
      terminal.line(`The new signing key is ${signing}.`, "green");
      terminal.line("Once your partners have pinned it, see `waybill keys retire --help`.");
    });
  },
});

/** Names the fewest old signing keys whose removal would make room, oldest first. */
function noRoom(file: KeyFile, keys: JWK[], program: string, where: string[]): Failure {
  const old = file.live.verifying.filter((kid) => kid !== file.live.signing[0]).toReversed();
  const enough = old
    .map((_, index) => old.slice(0, index + 1))
    .find((removed) => file.fits(keys.filter(({ kid = "" }) => !removed.includes(kid))));
  const run = (...words: string[]): string => `  ${program} ${commandLine("keys", ...words)}`;
  const advice = enough
    ? [
        "Make room by removing the oldest signing keys, and rotate again:",
        ...enough.map((kid) => run("retire", "--leaked", ...where, "--", kid)),
        "Their receipts then verify only against a copy of /.well-known/jwks.json: save one first.",
      ]
    : [
        "Sealing keys fill it, and none can go. Keep the current one:",
        run("rotate", "--signing-only", ...where),
      ];
  const what = "WAYBILL_KEYS would pass the 5 KB that a secret holds. Nothing was changed.";
  return new Failure("failed", [what, ...advice].join("\n"));
}

const retire = command({
  name: "keys retire",
  args: ["KEY"],
  summary: "Stop signing the card with an old key",
  details:
    "Its public part stays, so that old receipts verify. A partner that pinned only this key will\n" +
    "refuse the card. Put `--` before a key that starts with a dash.",
  options: {
    leaked: { help: "Remove its public part too: nothing that it signed verifies any more" },
    ...YES,
    ...CONNECTION,
  },
  examples: ["waybill keys retire --remote -- KEY"],
  async run([kid], flags, context) {
    const file = await openKeyFile(flags, context);
    if (!file.live.verifying.includes(kid)) {
      throw new Failure("usage", `${kid} is not a signing key. See \`waybill keys list\`.`);
    }
    if (kid === file.live.signing[0]) {
      throw new Failure("failed", "That is the current key. Run `waybill keys rotate` first.");
    }
    await confirm(
      "Partners that pinned only this key will refuse the card. Retire it?",
      flags.yes,
      context,
    );
    const keys = file.keys.flatMap((key) => {
      if (key.kid !== kid) return [key];
      return flags.leaked ? [] : [{ ...key, d: undefined }];
    });
    // A shard that missed the rotation would go on signing with the old key. This restarts it.
    const lag = flags.leaked && lagWarning(await unlessFailed(shardsOf(file.api)));
    if (lag) context.terminal.remark(`${lag} Run \`waybill doctor\` until it has.`, "yellow");
    // In this order, the file never lacks a key that the agent still has.
    await file.publish(keys);
    await file.save(keys);
    context.terminal.result({ retired: kid }, () => context.terminal.line(`Retired ${kid}.`));
  },
});

export const keysCommands: Command[] = [list, rotate, retire];
