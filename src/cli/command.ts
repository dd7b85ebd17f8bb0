/** How a command is declared, and how its command line is read. */
import { parseArgs } from "node:util";
import { causeOf, Failure } from "./failure.ts";
import type { Terminal } from "./terminal.ts";

export interface Context {
  cwd: string;
  env: Record<string, string | undefined>;
  stdin: NodeJS.ReadableStream;
  terminal: Terminal;
  /** What the user types to run the command, for hints that work as pasted. */
  program: string;
}

/** A flag. With `value`, which names it in the help, it takes one. */
export interface Option {
  help: string;
  value?: string;
  multiple?: true;
}
export type Options = Record<string, Option>;

export type Flags<O extends Options> = {
  [Name in keyof O]: O[Name] extends { multiple: true }
    ? string[] | undefined
    : O[Name] extends { value: string }
      ? string | undefined
      : boolean | undefined;
};

type Args<A extends readonly string[]> = {
  [Index in keyof A]: A[Index] extends `[${string}]` ? string | undefined : string;
};

interface Description<A extends readonly string[], O extends Options> {
  /** One word or two: `"deploy"`, `"partner add"`. */
  name: string;
  /** The names of its arguments. One in brackets may be left out. */
  args: A;
  summary: string;
  details?: string;
  options: O;
  examples: string[];
}

export interface Command extends Description<readonly string[], Options> {
  execute(argv: string[], context: Context): Promise<void>;
}

export const COMMON_OPTIONS: Options = {
  json: { help: "Print the result as JSON" },
  help: { help: "Show this help" },
};

export function command<const A extends readonly string[], const O extends Options>(
  definition: Description<A, O> & {
    run(args: Args<A>, flags: Flags<O>, context: Context): Promise<void>;
  },
): Command {
  const { run, ...description } = definition;
  return {
    ...description,
    execute(argv, context) {
      const { positionals, values } = parse(description, argv);
      // `parse` has held both to the description that their types come from.
      return run(positionals as Args<A>, values as Flags<O>, context);
    },
  };
}

function parse(
  { name, args, options }: Description<readonly string[], Options>,
  argv: string[],
): { positionals: readonly unknown[]; values: object } {
  const wrong = (what: string): Failure =>
    new Failure("usage", `${what}\nSee \`waybill ${name} --help\`.`);
  const all = { ...options, ...COMMON_OPTIONS };
  const declared = Object.entries(all).map(
    ([flag, { value, multiple = false }]) =>
      [flag, { type: value ? "string" : "boolean", multiple }] as const,
  );

  let parsed: ReturnType<typeof parseArgs>;
  try {
    parsed = parseArgs({
      args: joinValues(argv, all),
      options: Object.fromEntries(declared),
      allowPositionals: true,
    });
  } catch (error) {
    throw wrong(causeOf(error).replace(/ To specify a positional argument.*/s, ""));
  }
  const missing = args.find((arg, index) => !arg.startsWith("[") && !parsed.positionals[index]);
  if (missing) throw wrong(`${missing} is missing: waybill ${name} ${args.join(" ")}`);
  const extra = parsed.positionals[args.length];
  if (extra !== undefined) throw wrong(`Unexpected argument "${extra}".`);
  return parsed;
}

/** `parseArgs` refuses a value that starts with a dash, as one digest or fingerprint in 64 does. */
function joinValues(argv: string[], options: Options): string[] {
  const declared = new Map(Object.entries(options).map(([name, option]) => [`--${name}`, option]));
  const isFlag = (word: string): boolean => declared.has(word.replace(/=.*/s, ""));
  const joined: string[] = [];
  for (const [index, word] of argv.entries()) {
    const last = joined.at(-1) ?? "";
    if (declared.get(last)?.value && !isFlag(word)) joined.splice(-1, 1, `${last}=${word}`);
    else if (word === "--") return [...joined, ...argv.slice(index)];
    else joined.push(word);
  }
  return joined;
}
