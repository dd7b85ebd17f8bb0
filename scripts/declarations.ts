/**
 * Finds the declarations that an entry point makes public: its exports, and every type that they
 * lead to. It reads the compiler's own output, where each statement starts in the first column.
 */
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

/** A name in another file, or a declaration's text. */
type Binding = { file: string; name: string } | { text: string };

interface Module {
  scope: Map<string, Binding>;
  /** Each exported name, and what the module calls it. */
  exports: Map<string, string>;
  stars: string[];
}

const LIST = /^(import|export)(?: type)? \{([^}]*)\}(?: from "(.+)")?;/;
const STAR = /^export(?: type)? \* from "(\..+)";/;
const DECLARATION =
  /^(export )?(?:declare |abstract )*(?:function|class|interface|type|const|let) (\w+)/;

function readModule(file: string): Module {
  const module: Module = { scope: new Map(), exports: new Map(), stars: [] };
  for (const statement of readFileSync(file, "utf8").split(/\n(?=[a-z])/)) {
    const [, verb, names = "", from] = LIST.exec(statement) ?? [];
    for (const item of names.split(",").filter((name) => name.trim())) {
      const [name = "", alias = name] = item
        .trim()
        .replace(/^type /, "")
        .split(" as ");
      if (from?.startsWith(".")) module.scope.set(alias, { file: sibling(file, from), name });
      if (verb === "export") module.exports.set(alias, from ? alias : name);
    }
    const [, star] = STAR.exec(statement) ?? [];
    if (star) module.stars.push(sibling(file, star));

    const [, exported, name] = DECLARATION.exec(statement) ?? [];
    if (!name) continue;
    const earlier = module.scope.get(name);
    const overloads = earlier && "text" in earlier ? `${earlier.text}\n` : "";
    const text = statement.replace(/^(export )?(declare )?/, "").trimEnd();
    module.scope.set(name, { text: overloads + text });
    if (exported) module.exports.set(name, name);
  }
  return module;
}

function sibling(file: string, specifier: string): string {
  return join(dirname(file), specifier.replace(/\.[jt]s$/, ".d.ts"));
}

/** Adds the declarations to `found`, and gives the exported names. */
export function collectPublic(entry: string, found: Set<string>): string[] {
  const { exports, stars } = readModule(entry);
  for (const name of exports.values()) collect(entry, name, found);
  return [...exports.keys(), ...stars.flatMap((file) => collectPublic(file, found))];
}

function collect(file: string, name: string, found: Set<string>): void {
  const { scope } = readModule(file);
  const binding = scope.get(name);
  if (!binding) return;
  if ("file" in binding) {
    collect(binding.file, binding.name, found);
    return;
  }

  // Where a type lives is not part of the promise.
  const inline = /import\("(\.[^"]+)"\)\.(\w+)/g;
  const text = binding.text.replace(inline, "$2");
  if (found.has(text)) return;
  found.add(text);
  for (const [, from = "", other = ""] of binding.text.matchAll(inline)) {
    collect(sibling(file, from), other, found);
  }
  // A word before a colon or a parenthesis is a member or a parameter, and no reference.
  for (const word of new Set(text.replace(/"[^"]*"/g, "").match(/\b\w+\b(?!\??[:(])/g))) {
    if (scope.has(word)) collect(file, word, found);
  }
}
