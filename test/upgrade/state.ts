/** Stored state as gzipped SQL, a file for each object. Unlike a database file, it stays small. */
import { globSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { gunzipSync, gzipSync } from "node:zlib";

function target(directory: string, name: string): string {
  mkdirSync(dirname(join(directory, name)), { recursive: true });
  return join(directory, name);
}

export function dumpState(state: string, to: string): void {
  for (const name of globSync("Waybill{Shard,Directory}/*.sqlite", { cwd: state })) {
    if (name.endsWith("metadata.sqlite")) continue;
    const database = new DatabaseSync(join(state, name));
    const lines: string[] = [];
    const objects = "SELECT type, name, sql FROM sqlite_schema WHERE sql IS NOT NULL";
    for (const { type, name: table, sql } of database.prepare(objects).all()) {
      lines.push(table === "sqlite_sequence" ? "DELETE FROM sqlite_sequence;" : `${sql};`);
      if (type !== "table") continue;
      const columns = database.prepare("SELECT name FROM pragma_table_info(?)").all(table);
      const values = columns.map(({ name }) => `quote("${name}")`).join(" || ',' || ");
      for (const { row } of database.prepare(`SELECT ${values} AS row FROM "${table}"`).all()) {
        lines.push(`INSERT INTO "${table}" VALUES (${row});`);
      }
    }
    database.close();
    writeFileSync(target(to, name.replace(/\.sqlite$/, ".sql.gz")), gzipSync(lines.join("\n")));
  }
}

export function openDump(dump: string, path: string): DatabaseSync {
  const database = new DatabaseSync(path);
  database.exec(`BEGIN; ${gunzipSync(readFileSync(dump))} COMMIT;`);
  return database;
}

export function restoreState(from: string, state: string): void {
  for (const name of globSync("*/*.sql.gz", { cwd: from })) {
    openDump(join(from, name), target(state, name.replace(/\.sql\.gz$/, ".sqlite"))).close();
  }
}
