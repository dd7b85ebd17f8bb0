/** The copy of Waybill that is running: a checkout, or an installed package. */
import { type ChildProcess, spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Failure } from "./failure.ts";
import { formatJson } from "./files.ts";
import { outcomeOf } from "./wrangler.ts";

export const PACKAGE_ROOT = join(import.meta.dirname, "..", "..");

interface Manifest {
  version: string;
  dependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

export async function ownManifest(): Promise<Manifest> {
  return JSON.parse(await readFile(join(PACKAGE_ROOT, "package.json"), "utf8"));
}

export function spawnNpm(args: string[], cwd: string, output: "pipe" | 2 = "pipe"): ChildProcess {
  // On Windows npm is a batch file, which only a shell runs. No argument holds a user's text.
  const shell = process.platform === "win32";
  return spawn("npm", args, { cwd, shell, stdio: ["ignore", output, output] });
}

/** Packs this copy into a folder, and gives the tarball's name. */
export async function packInto(folder: string): Promise<string> {
  const stage = await mkdtemp(join(tmpdir(), "waybill-pack-"));
  try {
    for (const name of ["docs", "examples/starter", "README.md", "LICENSE"]) {
      const source = join(PACKAGE_ROOT, name);
      if (existsSync(source)) await cp(source, join(stage, name), { recursive: true });
    }
    await compileInto(join(stage, "dist"));
    // Without its scripts: packing would run the build, and an installed copy has no source.
    const manifest = await ownManifest();
    await writeFile(join(stage, "package.json"), formatJson({ ...manifest, scripts: undefined }));
    await succeed("Packing Waybill", spawnNpm(["pack"], stage));

    const tarball = `waybill-${manifest.version}.tgz`;
    await cp(join(stage, tarball), join(folder, tarball));
    return tarball;
  } finally {
    await rm(stage, { recursive: true, force: true });
  }
}

function compileInto(dist: string): Promise<void> {
  const config = join(PACKAGE_ROOT, "tsconfig.build.json");
  if (!existsSync(config)) return cp(join(PACKAGE_ROOT, "dist"), dist, { recursive: true });
  const tsc = join(PACKAGE_ROOT, "node_modules", "typescript", "bin", "tsc");
  return succeed(
    "Building Waybill",
    spawn(process.execPath, [tsc, "-p", config, "--outDir", dist]),
  );
}

async function succeed(what: string, child: ChildProcess): Promise<void> {
  const { ok, stdout, stderr } = await outcomeOf(child);
  if (!ok) throw new Failure("failed", `${what} failed.\n${stdout}${stderr}`);
}
