import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { COMMON_OPTIONS } from "../../src/cli/command.ts";
import { COMMANDS } from "../../src/cli/main.ts";
import { ROOT } from "../support/bundle.ts";

test("each flag that the manual gives a command is one that it takes", () => {
  const manual = globSync(["*.md", "docs/*.md"], { cwd: ROOT })
    .map((page) => readFileSync(join(ROOT, page), "utf8"))
    .join("");
  const given = COMMANDS.flatMap(({ name, options }) => {
    const uses = manual.match(new RegExp(`(\`|waybill (-- )?)${name} [^\`\\n]*`, "g")) ?? [];
    return (uses.join(" ").match(/(?<= --)[a-z-]+/g) ?? []).map((flag) => ({
      line: `${name} --${flag}`,
      isTaken: flag in options || flag in COMMON_OPTIONS,
    }));
  });
  expect(given).not.toEqual([]);
  expect(given.filter(({ isTaken }) => !isTaken)).toEqual([]);
});
