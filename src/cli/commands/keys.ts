import { generateKeys } from "../../keys/generate.ts";
import type { LiveKeys } from "../../service/admin/keys.ts";
import { type Command, command } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { Failure } from "../failure.ts";
import { openKeyFile } from "../key-file.ts";
import { confirm, YES } from "../values.ts";

const list = command({
  name: "keys list",
  args: [],
  summary: "List the agent's own keys",
  options: CONNECTION,
  examples: ["waybill keys list --remote"],
  async run(_, flags, context) {
    const api = await connect(flags, context);
    const live = await api.get<LiveKeys>(["keys"]);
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
  options: { ...YES, ...CONNECTION },
  examples: ["waybill keys rotate --remote"],
  async run(_, flags, context) {
    const { terminal } = context;
    const file = await openKeyFile(flags, context);
    await confirm("Rotate the agent's keys?", flags.yes, context);
    const liveIds = [...file.live.verifying, ...file.live.sealing];
    // A file that is ahead of the agent is a rotation that did not reach it.
    const isUnfinished = !liveIds.includes(file.keys[0]?.kid ?? "");
    const keys = isUnfinished ? file.keys : [...(await generateKeys()).keys, ...file.keys];
    await file.save(keys);
    await file.publish(keys);

    const signing = keys.find((key) => key.d)?.kid;
    terminal.result({ signing, file: file.path }, () => {
      terminal.line(`The new signing key is ${signing}.`, "green");
      terminal.line("Once your partners have pinned it, see `waybill keys retire --help`.");
    });
  },
});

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
    // In this order, the file never lacks a key that the agent still has.
    await file.publish(keys);
    await file.save(keys);
    context.terminal.result({ retired: kid }, () => context.terminal.line(`Retired ${kid}.`));
  },
});

export const keysCommands: Command[] = [list, rotate, retire];
