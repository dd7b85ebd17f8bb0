import { createInterface } from "node:readline";
import { styleText } from "node:util";

export interface Streams {
  stdin: NodeJS.ReadableStream & { isTTY?: boolean };
  stdout: Output;
  stderr: Output;
}
type Output = NodeJS.WritableStream & { hasColors?(): boolean };
type Style = "bold" | "dim" | "green" | "yellow" | "red";
type Cell = string | number | undefined;

/** Control characters, line separators and the marks that reorder text. */
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

/** Text that cannot steer a terminal. The escapes are JSON's, so JSON keeps its meaning. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/**
 * All that the command prints goes through here, since much of it was written by a partner, a peer
 * or a model. Results go to standard output, and remarks to standard error.
 */
export class Terminal {
  readonly #streams: Streams;
  readonly wantsJson: boolean;

  constructor(streams: Streams, wantsJson = false) {
    this.#streams = streams;
    this.wantsJson = wantsJson;
  }

  /** Exactly one line, whatever the text holds. */
  line(text = "", style?: Style): void {
    write(this.#streams.stdout, text, style);
  }

  lines(text: string, indent = ""): void {
    for (const line of text.split(/\r?\n/)) this.line(line && indent + line);
  }

  remark(text: string, style?: Style): void {
    write(this.#streams.stderr, text, style);
  }

  json(value: unknown, indent = ""): void {
    this.lines(JSON.stringify(value ?? null, null, 2), indent);
  }

  /** A command's result: the value under `--json`, and otherwise what `show` prints. */
  result(value: unknown, show: () => void): void {
    if (this.wantsJson) this.json(value);
    else show();
  }

  /** Aligned columns. */
  table(rows: Cell[][], options: { head?: string[]; indent?: string } = {}): void {
    const { head, indent = "" } = options;
    const cells = (head ? [head, ...rows] : rows).map((row) =>
      row.map((cell) => printable(String(cell ?? ""))),
    );
    const widths = (cells[0] ?? []).map((_, column) =>
      cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0),
    );
    for (const [index, row] of cells.entries()) {
      const text = row.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join("  ");
      this.line(indent + text.trimEnd(), head && index === 0 ? "dim" : undefined);
    }
  }

  /** Labelled values, less those that are absent. */
  fields(fields: Record<string, Cell>): void {
    const present = Object.entries(fields).filter(([, value]) => value !== undefined);
    this.table(present, { indent: "  " });
  }

  /** What the user types. Nothing if there is nobody to ask, or they end the input. */
  async prompt(question: string): Promise<string | undefined> {
    const { stdin: input, stderr: output } = this.#streams;
    if (!input.isTTY) return undefined;
    const reader = createInterface({ input, output });
    const answer = await new Promise<string | undefined>((resolve) => {
      reader.once("close", () => resolve(undefined));
      // At a prompt Ctrl-C is only a key, so it is passed on as the signal that it is elsewhere.
      reader.once("SIGINT", () => {
        output.write("\n");
        if (!process.emit("SIGINT")) process.kill(process.pid, "SIGINT");
        reader.close();
      });
      reader.question(`${printable(question)} `, resolve);
    });
    reader.close();
    return answer;
  }
}

function write(output: Output, text: string, style: Style | undefined): void {
  const safe = printable(text);
  const styled = style && output.hasColors?.();
  output.write(`${styled ? styleText(style, safe, { validateStream: false }) : safe}\n`);
}
