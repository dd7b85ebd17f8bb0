/** A fact stands on one page and the others link to it, so a link that leads nowhere loses it. */
import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/bundle.ts";

const prose = (path) => readFileSync(join(ROOT, path), "utf8").replace(/^ *```.*?^ *```$/gms, "");

/** A page's headings, as GitHub writes them in a URL. */
const anchors = (path) =>
  [...prose(path).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("each link within the manual leads to a file, and to a heading in it", () => {
  const pages = globSync(["*.md", "docs/*.md", "examples/*/README.md"], { cwd: ROOT });
  const links = pages.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].map(
      ([, path, anchor]) => ({ page, target: path ? join(dirname(page), path) : page, anchor }),
    ),
  );
  expect(links).not.toEqual([]);
  const broken = links.filter(
    ({ target, anchor }) =>
      !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor)),
  );
  expect(broken).toEqual([]);
});
