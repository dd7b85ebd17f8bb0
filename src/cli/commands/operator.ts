import type { OperatorAccount } from "../../store/directory/operators.ts";
import { type Command, command } from "../command.ts";
import { CONNECTION, connect } from "../connection.ts";
import { Failure } from "../failure.ts";
import { LISTING, shortTime, showList } from "../listing.ts";
import type { Terminal } from "../terminal.ts";
import { confirm, listOf, YES } from "../values.ts";

interface Issued {
  operator: OperatorAccount;
  token: string;
}

function showToken(issued: Issued, terminal: Terminal): void {
  const { id, role } = issued.operator;
  terminal.result(issued, () => {
    terminal.line(`The token of ${id} (${role}), shown only this once:`);
    terminal.line(`  ${issued.token}`);
  });
}

const add = command({
  name: "operator add",
  args: ["ID"],
  summary: "Add an operator, and print their token",
  options: {
    role: { value: "ROLE", help: "admin (everything), reviewer (the inbox) or worker (the board)" },
    name: { value: "NAME", help: "Their name" },
    queues: { value: "A,B", help: "The only queues that a worker may claim from. Default: all" },
    ...CONNECTION,
  },
  examples: ["waybill operator add night-shift --role reviewer"],
  async run([id], flags, context) {
    const { role, name } = flags;
    if (!role) throw new Failure("usage", "Give --role: admin, reviewer or worker.");
    const api = await connect(flags, context);
    const body = { id, role, name, queues: listOf(flags.queues) };
    showToken(await api.call("POST", ["operators"], body), context.terminal);
  },
});

const list = command({
  name: "operator list",
  args: [],
  summary: "List the operators",
  options: LISTING,
  examples: ["waybill operator list"],
  async run(_, flags, context) {
    await showList<OperatorAccount>(
      {
        path: ["operators"],
        field: "operators",
        whenEmpty: "There is only root, who holds WAYBILL_ADMIN_TOKEN.",
        columns: {
          ID: (operator) => operator.id,
          NAME: (operator) => operator.name,
          ROLE: ({ role, queues }) => (queues ? `${role} (${queues.join(", ")})` : role),
          ADDED: (operator) => shortTime(operator.createdAt),
          REVOKED: (operator) => shortTime(operator.revokedAt),
        },
      },
      flags,
      context,
    );
  },
});

const rotate = command({
  name: "operator rotate-token",
  args: ["ID"],
  summary: "Replace an operator's token, at once",
  options: CONNECTION,
  examples: ["waybill operator rotate-token night-shift"],
  async run([id], flags, context) {
    const api = await connect(flags, context);
    showToken(await api.call("POST", ["operators", id, "token"]), context.terminal);
  },
});

const revoke = command({
  name: "operator revoke",
  args: ["ID"],
  summary: "End an operator's access, for good",
  options: { ...YES, ...CONNECTION },
  examples: ["waybill operator revoke night-shift --yes"],
  async run([id], flags, context) {
    const api = await connect(flags, context);
    await confirm(`Revoke ${id} for good?`, flags.yes, context);
    const reply = await api.call("DELETE", ["operators", id]);
    context.terminal.result(reply, () => context.terminal.line(`Revoked ${id}.`));
  },
});

export const operatorCommands: Command[] = [add, list, rotate, revoke];
