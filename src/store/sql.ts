import { SetupError } from "../lib/errors.ts";

export type SqlValue = string | number | null | ArrayBuffer;

/** The part of a Durable Object's storage that the store uses. */
export type Storage = Pick<DurableObjectStorage, "sql" | "transactionSync">;

/** Rows of a query. The caller names their type, which the statement beside it must give. */
export function all<Row>(storage: Storage, query: string, ...values: SqlValue[]): Row[] {
  // SQLite knows nothing of TypeScript's types.
  return storage.sql.exec(query, ...values).toArray() as Row[];
}

export function first<Row>(
  storage: Storage,
  query: string,
  ...values: SqlValue[]
): Row | undefined {
  return all<Row>(storage, query, ...values)[0];
}

export function run(storage: Storage, statement: string, ...values: SqlValue[]): void {
  storage.sql.exec(statement, ...values);
}

/**
 * Brings an object's storage to the newest format. Migration N turns format N − 1 into format N.
 * Released migrations are never edited: a change of format adds one.
 *
 * From format 2 on, each names its oldest reader in the table `readers`. Code that is older than
 * the data opens it if it is no older than that, so a migration that only adds can be rolled back.
 */
export function migrate(storage: Storage, migrations: readonly string[]): void {
  storage.transactionSync(() => {
    run(storage, "CREATE TABLE IF NOT EXISTS format (version INTEGER PRIMARY KEY)");
    const stored = first<{ version: number | null }>(
      storage,
      "SELECT max(version) AS version FROM format",
    );
    const version = stored?.version ?? 0;
    if (version > migrations.length && oldestReader(storage, version) > migrations.length) {
      throw new SetupError(
        `The stored data has format ${version}, and this Waybill reads up to ${migrations.length}. ` +
          "Deploy the newer version again.",
      );
    }
    for (const [index, statements] of migrations.entries()) {
      if (index < version) continue;
      run(storage, statements);
      run(storage, "INSERT INTO format VALUES (?)", index + 1);
    }
  });
}

function oldestReader(storage: Storage, format: number): number {
  if (!first(storage, "SELECT 1 FROM sqlite_master WHERE name = 'readers'")) return format;
  const query = "SELECT oldestReader FROM readers WHERE format = ?";
  return first<{ oldestReader: number }>(storage, query, format)?.oldestReader ?? format;
}
