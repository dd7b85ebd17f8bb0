/** What a reader needs to know of the machine to judge the figures. */
import { closeSync, fdatasyncSync, mkdtempSync, openSync, rmSync, writeSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism, cpus, loadavg, tmpdir, totalmem, type } from "node:os";
import { join } from "node:path";
import { figure, median } from "./figures.ts";

/** Local workerd flushes the disk at each commit, so this decides what sharing commits is worth. */
function flushTime(): number {
  const directory = mkdtempSync(join(tmpdir(), "waybill-flush-"));
  const file = openSync(join(directory, "page"), "w");
  const times = Array.from({ length: 200 }, () => {
    const start = performance.now();
    writeSync(file, Buffer.alloc(4096, 1));
    fdatasyncSync(file);
    return performance.now() - start;
  });
  closeSync(file);
  rmSync(directory, { recursive: true });
  return median(times);
}

export function describeMachine(): string {
  const { version: workerd } = createRequire(import.meta.url)("workerd/package.json");
  return (
    `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, ` +
    `${Math.round(totalmem() / 2 ** 30)} GiB, ${type()}; workerd ${workerd}, ` +
    `Node ${process.versions.node}.\nBeforehand, a disk flush took ${figure(flushTime())} ms ` +
    `and the load average was ${loadavg()[0]?.toFixed(1)}.`
  );
}
