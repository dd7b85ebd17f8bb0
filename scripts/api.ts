/** Writes the snapshot of the public API, or with --check fails if it is out of date. */
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import manifest from "../package.json" with { type: "json" };
import { EXIT_CODES } from "../src/cli/failure.ts";
import { COMMANDS } from "../src/cli/main.ts";
import { collectPublic } from "./declarations.ts";

const SNAPSHOT = "test/public-api.txt";

function describeLibrary(folder: string): string[] {
  const flags = ["--emitDeclarationOnly", "--removeComments", "--outDir", join(folder, "dist")];
  const tsc = ["node_modules/typescript/bin/tsc", "-p", "tsconfig.build.json", ...flags];
  execFileSync(process.execPath, tsc, { stdio: "inherit" });

  const { ".": main, "./package.json": _, ...others } = manifest.exports;
  const entries = Object.entries({ ".": main, ". (workerd)": main.workerd, ...others });
  const declarations = new Set<string>();
  const exported = entries.map(([path, { types }]) => {
    const names = [...new Set(collectPublic(join(folder, types), declarations))].sort();
    return [`waybill${path.slice(1)}`, ...names].join("\n    ");
  });
  const nameOf = (text: string): string => text.slice(text.indexOf(" "));
  const sorted = [...declarations].sort((a, b) => (nameOf(a) < nameOf(b) ? -1 : 1));
  return [
    "# Exports",
    ...exported,
    "# Their declarations, and the types that these use",
    ...sorted,
  ];
}

function describeCommand(): string[] {
  const commands = COMMANDS.map(({ name, args, options }) => {
    const flags = Object.keys(options).map((flag) => `--${flag}`);
    return ["waybill", name, ...args, ...flags.sort()].join(" ");
  });
  const codes = Object.entries(EXIT_CODES).map(([kind, code]) => `exit ${code}: ${kind}`);
  return ["# The command", commands.sort().join("\n"), codes.join("\n")];
}

const folder = mkdtempSync(join(tmpdir(), "waybill-api-"));
try {
  const title =
    "What users depend on. After a deliberate change, `npm run api` rewrites this file.";
  const target = process.argv.includes("--check") ? join(folder, "now.txt") : SNAPSHOT;
  const sections = [title, ...describeLibrary(folder), ...describeCommand()];
  writeFileSync(target, `${sections.join("\n\n")}\n`);
  const diff = ["--no-pager", "diff", "--no-index", SNAPSHOT, target];
  if (target !== SNAPSHOT && spawnSync("git", diff, { stdio: "inherit" }).status !== 0) {
    console.error("The public API has changed. If that is meant, run `npm run api` and commit.");
    process.exitCode = 1;
  }
} finally {
  rmSync(folder, { recursive: true, force: true });
}
