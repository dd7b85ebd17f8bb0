import { COMMON_OPTIONS, type Command } from "./command.ts";
import type { Terminal } from "./terminal.ts";

const indent = "  ";

function usageOf({ name, args }: Command): string {
  return [name, ...args].join(" ");
}

export function listCommands(commands: Command[], terminal: Terminal): void {
  terminal.line("Usage: waybill COMMAND [OPTIONS]", "bold");
  terminal.line();
  terminal.table(
    commands.map((command) => [usageOf(command), command.summary]),
    { indent },
  );
  terminal.line();
  terminal.line("`waybill COMMAND --help` shows its options and examples.");
}

export function explainCommand(command: Command, terminal: Terminal): void {
  terminal.line(`Usage: waybill ${usageOf(command)} [OPTIONS]`, "bold");
  terminal.line();
  terminal.line(`${command.summary}.`);
  if (command.details) terminal.lines(command.details);
  terminal.line();
  terminal.line("Options", "bold");
  terminal.table(
    Object.entries({ ...command.options, ...COMMON_OPTIONS }).map(([flag, option]) => [
      `--${flag} ${option.value ?? ""}`,
      option.multiple ? `${option.help} (repeatable)` : option.help,
    ]),
    { indent },
  );
  terminal.line();
  terminal.line("Examples", "bold");
  terminal.lines(command.examples.join("\n"), indent);
}
